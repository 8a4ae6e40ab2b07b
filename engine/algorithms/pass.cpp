#include "algorithms/pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "algorithms/conversions.hpp"
#include "algorithms/program_cache.hpp"
#include "algorithms/rounded_run.hpp"
#include "algorithms/scalars.hpp"
#include "algorithms/source.hpp"
#include "memory/arithmetic.hpp"

namespace tandem::algorithms {
namespace {

/// Enough blocks to fill the widest GPU several times over, and few enough for the host to finish.
constexpr std::uint64_t ample_blocks = 4096;
/// One tile of narrow elements, and sixteen of wide ones: see reduce.cl.
constexpr std::uint64_t min_block_items = 4096;
constexpr std::uint64_t max_block_items = 32768;

void require_unwritten(const Memory& table, const std::vector<Argument>& arrays) {
  for (const Argument& argument : arrays) {
    const auto& array = std::get<Memory>(argument);
    if (array.direction == Direction::in || !overlap(array, table)) continue;
    throw ArgumentError(
        "The output overlaps a function's lookup table, which would change while it is read. "
        "Write to a separate array.");
  }
}

std::shared_ptr<const ProgramCache::Entry> program_for(
    Engine& engine, ProgramCache& cache, const untyped::Query& query, const Operator* op,
    std::initializer_list<std::string_view> files) {
  std::string form = form_of(query, op, files);
  if (auto known = cache.find(form)) return known;
  const Source source = generate(query, op, files);
  try {
    return cache.build(engine, std::move(form), source, &Tuning::build_options);
  } catch (const BuildError& error) {
    std::string functions;
    for (std::size_t k = 0; k < source.functions.size(); ++k) {
      functions += fmt::format("\n  function {}: {}", k + 1, source.functions[k]);
    }
    throw BuildError(fmt::format("An algorithm on {} elements does not compile.{}\n{}",
                                 to_string(query.type()), functions, error.what()));
  }
}

}  // namespace

std::uint64_t usual_block_items(std::uint64_t size) {
  return std::clamp(std::bit_floor(size / ample_blocks), min_block_items, max_block_items);
}

struct Pass::Shared {
  std::uint64_t size = 0;
  std::uint64_t block_items = 0;
  std::shared_ptr<const std::vector<Tuning>> tunings;
  std::vector<Value> values;
  std::vector<std::int64_t> skipped_bytes;  ///< Of each input.
};

Pass::Blocks::Blocks(const Shared& shared, DevicePiece& on_piece, std::size_t first_input)
    : piece(on_piece),
      tuning((*shared.tunings)[piece.device()]),
      first(piece.piece().begin[0] / shared.block_items),
      count(piece.piece().end[0] / shared.block_items - first),
      shared_(shared),
      first_input_(first_input) {}

void Pass::Blocks::enqueue(std::string_view kernel, std::vector<DevicePiece::Argument> own,
                           std::uint64_t group_elements) const {
  if (group_elements == 0 || group_elements > shared_.block_items) {
    group_elements = shared_.block_items;
  }
  const std::uint64_t begin = piece.piece().begin[0];
  const std::uint64_t end = std::min(piece.piece().end[0], shared_.size);
  own.reserve(own.size() + 2 + shared_.values.size() + shared_.skipped_bytes.size());
  own.emplace_back(value_of(begin / group_elements));
  own.emplace_back(value_of(static_cast<std::uint32_t>(group_elements)));
  enqueue_groups(kernel, memory::divide_up(end - begin, group_elements), std::move(own));
}

void Pass::Blocks::enqueue_groups(std::string_view kernel, std::uint64_t groups,
                                  std::vector<DevicePiece::Argument> own) const {
  own.insert(own.end(), shared_.values.begin(), shared_.values.end());
  for (std::size_t k = 0; k < shared_.skipped_bytes.size(); ++k) {
    own.emplace_back(piece.array(first_input_ + k) + shared_.skipped_bytes[k]);
  }
  piece.enqueue(kernel, tuning.groups(groups), own);
}

Pass::Pass(Engine& engine, const RunOptions& options, const untyped::Query& given,
           const Operator* op, std::initializer_list<std::string_view> files,
           std::optional<std::uint64_t> own_block_items)
    : engine_(engine) {
  const std::optional<untyped::Query> retyped = check_conversions(engine, options, given);
  const untyped::Query& query = retyped ? *retyped : given;
  ProgramCache& cache = ProgramCache::of(engine);
  const auto built = program_for(engine, cache, query, op, files);
  program_ = built->program;
  SlotContents contents = contents_of(built->slots, query, op);
  Shared shared{.size = query.size(),
                .block_items = own_block_items.value_or(usual_block_items(query.size())),
                .tunings = cache.tunings(),
                .values = std::move(contents.values)};
  for (const untyped::Query::Step& step : query.steps()) {
    if (step.kind != untyped::Query::Step::Kind::load) continue;
    const Memory input = as_argument(step.memory, Direction::in);
    const auto shifted = [first = step.first](const Piece& piece) {
      return std::vector<Elements>{{first + piece.begin[0], first + piece.end[0]}};
    };
    inputs_.push_back(step.first == 0 ? input.per_item() : input.touches(shifted));
    shared.skipped_bytes.push_back(static_cast<std::int64_t>(step.first * input.type.size));
  }
  tables_ = std::move(contents.tables);
  for (const Memory& table : tables_) {
    inputs_.push_back(as_argument(table, Direction::in));
    shared.skipped_bytes.push_back(0);
  }
  shared_ = std::make_shared<const Shared>(std::move(shared));
}

std::uint64_t Pass::block_items() const { return shared_->block_items; }

std::uint64_t Pass::blocks() const { return memory::divide_up(shared_->size, block_items()); }

Report Pass::run(const RunOptions& options, const std::string& kernel,
                 std::vector<Argument> own) const {
  std::vector<Argument> arrays;
  std::vector<DevicePiece::Argument> arguments;
  arrays.reserve(own.size() + inputs_.size());
  arguments.reserve(own.size());
  for (Argument& argument : own) {
    if (Value* const value = std::get_if<Value>(&argument)) {
      arguments.emplace_back(std::move(*value));
    } else {
      arguments.emplace_back(DevicePointer{});
      arrays.push_back(std::move(argument));
    }
  }
  return run(options, kernel, std::move(arrays),
             [kernel, arguments = std::move(arguments)](const Blocks& blocks) {
               std::vector<DevicePiece::Argument> placed = arguments;
               std::size_t position = 0;
               for (DevicePiece::Argument& argument : placed) {
                 if (std::holds_alternative<DevicePointer>(argument))
                   argument = blocks.piece.array(position++);
               }
               blocks.enqueue(kernel, std::move(placed));
             });
}

Report Pass::run(const RunOptions& options, std::string name, std::vector<Argument> arrays,
                 std::function<void(const Blocks&)> work, Manner manner) const {
  for (const Memory& table : tables_) require_unwritten(table, arrays);
  const Routine routine{
      .name = std::move(name),
      .enqueue = [shared = shared_, work = std::move(work), first_input = arrays.size()](
                     DevicePiece& piece) { work(Blocks(*shared, piece, first_input)); },
      .program = program_,
      .divisible = manner.divisible,
      .fills_outputs = true,
      .only_enqueues = !manner.waits};
  arrays.insert(arrays.end(), inputs_.begin(), inputs_.end());
  return run_rounded(engine_, routine, options, shared_->size, block_items(), std::move(arrays));
}

bool overwrites(const Memory& output, const untyped::Query& query) {
  return query.size() != 0 && std::ranges::any_of(query.steps(), [&](const auto& step) {
           const bool in_step = step.memory.identity() == output.identity() && step.first == 0 &&
                                step.memory.type.size == output.type.size;
           return !in_step && overlap(step.memory, output);
         });
}

untyped::Query fitted_to(const untyped::Query& query, const Memory& output,
                         std::string_view algorithm) {
  require_scalar(output.type, "the output");
  if (query.filtered()) {
    throw ArgumentError(fmt::format(
        "{} writes one value for each element, so its input cannot have a filter. Use copy or "
        "collect for that.",
        algorithm));
  }
  if (query.size() != count_of(output)) {
    throw ArgumentError(
        fmt::format("{}: the input has {} elements, but the output has {}. Give them one length.",
                    algorithm, query.size(), count_of(output)));
  }
  if (overwrites(output, query)) {
    throw ArgumentError(fmt::format(
        "{}: the output overlaps an input at other positions, so elements would be overwritten "
        "before they are read. Write to a separate array.",
        algorithm));
  }
  return query.as(output.type, untyped::Conversion::checked);
}

RunOptions stage_of(const RunOptions& options, double from, double to) {
  RunOptions stage = options;
  stage.progress = nullptr;
  if (options.progress && from < to) {
    stage.progress = [tell = &options.progress, from, to](double done) {
      (*tell)(from + done * (to - from));
    };
  }
  return stage;
}

Report after(const Report& other, Report main) {
  if (other.devices.empty()) return main;
  if (other.seconds > main.seconds) {
    main.limit = other.limit;
    main.advice = other.advice;
  }
  const double start = std::min(main.start_seconds, other.start_seconds);
  const auto join_timeline = [start](DeviceReport& to, const DeviceReport& from,
                                     double from_start) {
    for (Activity activity : from.timeline) {
      activity.begin_seconds += from_start - start;
      activity.end_seconds += from_start - start;
      to.timeline.push_back(activity);
    }
    for (Decision decision : from.decisions) {
      decision.seconds += from_start - start;
      to.decisions.push_back(decision);
    }
  };
  for (std::size_t d = 0; d < other.devices.size(); ++d) {
    DeviceReport& device = main.devices[d];
    const DeviceReport& more = other.devices[d];
    device.bytes_in += more.bytes_in;
    device.bytes_out += more.bytes_out;
    device.busy_seconds += more.busy_seconds;
    if (device.error.empty()) device.error = more.error;
    const DeviceReport own{.timeline = std::exchange(device.timeline, {}),
                           .decisions = std::exchange(device.decisions, {})};
    join_timeline(device, own, main.start_seconds);
    join_timeline(device, more, other.start_seconds);
  }
  main.seconds =
      std::max(main.start_seconds + main.seconds, other.start_seconds + other.seconds) - start;
  main.start_seconds = start;
  main.expected_seconds += other.expected_seconds;
  return main;
}

}  // namespace tandem::algorithms
