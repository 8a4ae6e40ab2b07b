#include "execute/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "execute/check.hpp"
#include "execute/footprint.hpp"
#include "execute/host_device.hpp"
#include "execute/infer.hpp"

namespace tandem::execute {
namespace {

/// With this many units a finer cut gains nothing.
constexpr std::uint64_t ample_units = 256;
/// With this many for each device, it gains less than slices do.
constexpr std::uint64_t enough_units_each = 8;
/// Each run is a transfer of its own, and thousands of short ones took 15 to 60 times as long.
constexpr std::uint64_t max_runs = 16;
/// A cut across rows gives each piece in flight a buffer that spans nearly the whole array.
constexpr std::uint64_t pieces_in_flight = 4;

std::size_t smallest_group_limit(const Machine& machine) {
  std::size_t limit = memory::unbounded;
  for (const DeviceState& state : machine.devices) {
    limit = std::min(limit, state.device().max_group_items);
  }
  return limit;
}

bool is_declared(const Binding& binding) {
  return binding.sliced && !binding.memory().reach.inferred;
}
bool is_inferred(const Binding& binding) {
  return binding.sliced && binding.memory().reach.inferred;
}

/// Whether some device could not hold these arrays whole, so many times over.
bool crowd_a_device(std::span<const Binding> bindings, bool (*counts)(const Binding&),
                    std::uint64_t times, const Machine& machine) {
  std::uint64_t total = 0;
  for (const Binding& binding : bindings) total += counts(binding) ? binding.bytes : 0;
  return std::any_of(machine.devices.begin(), machine.devices.end(), [&](const DeviceState& state) {
    return total > std::min(state.budget() / times, state.device().max_allocation_bytes);
  });
}

/// Its reach tells pieces apart only by the rows of the last dimension.
bool follows_rows(const Binding& binding) {
  const Reach::Kind kind = binding.memory().reach.kind;
  return binding.sliced && (kind == Reach::Kind::row || kind == Reach::Kind::custom);
}

bool tied_to_rows(const Binding& binding) { return follows_rows(binding) && binding.written(); }

/// Engines cannot take back a sliced update, as they must if their copies of a result conflict. The
/// cut may have made such a result of one that had a reach.
void keep_updates_repeatable(std::span<Binding> bindings) {
  const bool may_conflict = std::ranges::any_of(bindings, [](const Binding& binding) {
    return binding.written() && !binding.sliced &&
           binding.memory().reach.kind != Reach::Kind::reduced;
  });
  for (Binding& binding : bindings) {
    if (may_conflict && is_inferred(binding) && binding.role == Binding::Role::update)
      binding.sliced = false;
  }
}

/// In how many runs of memory a piece's own elements lie.
std::uint64_t runs_of_a_piece(const Shape& shape, unsigned cut) {
  std::uint64_t runs = 1;
  for (unsigned d = cut + 1; d < shape.dimensions; ++d) runs *= shape.size[d];
  return runs;
}

/// What a kernel leaves unwritten in a list is found by a marker of one word.
bool has_parts_below_a_word(const Type& type) {
  if (type.fields.empty()) return size_of(type.scalar) < 4;
  return std::ranges::any_of(type.fields, [](const Field& one) { return size_of(one.scalar) < 4; });
}

}  // namespace

std::shared_ptr<Launch> Launch::prepare(const std::shared_ptr<KernelState>& kernel,
                                        const RunOptions& options, const Grid& grid,
                                        std::vector<Argument> arguments, std::size_t engines) {
  ProgramState& program = kernel->program();
  try {
    check_options(options, program.machine().devices.size());
    // A device still building may take other types, as when `real` is double only where it can be.
    std::exception_ptr refusal;
    std::uint64_t version = 0;
    do {
      version = program.version();
      const auto signatures = kernel->signatures();
      for (const Signature& signature : *signatures) {
        std::optional<Shape> shape;
        try {
          shape.emplace(
              grid, signature.facts, signature.rewritten,
              std::min(signature.max_group_items, smallest_group_limit(program.machine())));
          check_arguments(signature.facts.parameters, *shape, arguments);
        } catch (const ArgumentError&) {
          if (!refusal) refusal = std::current_exception();
          continue;
        }
        // The host's function may touch more than this kernel, and so may another engine's.
        if (program.machine().options.infer_reaches && !options.host &&
            (engines == 0 || !signature.facts.varies_by_device))
          infer_reaches(signature.facts, *shape, arguments);
        return std::make_shared<Launch>(kernel,
                                        std::shared_ptr<const Signature>(signatures, &signature),
                                        nullptr, options, *shape, std::move(arguments), engines);
      }
    } while (program.wait_for_news(version));
    std::rethrow_exception(refusal);
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("Kernel '{}': {}", kernel->name(), error.what()));
  }
}

std::shared_ptr<Launch> Launch::prepare(const std::shared_ptr<KernelState>& state,
                                        const Routine& routine, const RunOptions& options,
                                        const Grid& grid, std::vector<Argument> arguments) {
  try {
    if (!routine.enqueue) throw ArgumentError("it has no function. Set Routine::enqueue.");
    check_options(options, state->program().machine().devices.size());
    auto signature = std::make_shared<const Signature>(arguments);
    const Shape shape(grid, signature->facts, /*rewritten=*/true, /*group_limit=*/1);
    check_arguments(signature->facts.parameters, shape, arguments);
    return std::make_shared<Launch>(state, std::move(signature),
                                    std::make_shared<const Routine>(routine), options, shape,
                                    std::move(arguments));
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("Routine '{}': {}", routine.name, error.what()));
  }
}

Launch::Launch(std::shared_ptr<KernelState> of_kernel,
               std::shared_ptr<const Signature> as_signature,
               std::shared_ptr<const Routine> as_routine, RunOptions with_options,
               const Shape& over_shape, std::vector<Argument> checked_arguments,
               std::size_t engines)
    : kernel(std::move(of_kernel)),
      signature(std::move(as_signature)),
      routine(std::move(as_routine)),
      options(std::move(with_options)),
      shape(over_shape),
      arguments(std::move(checked_arguments)),
      bindings(bind_arrays(*signature, arguments)) {
  for (Binding& binding : bindings) {
    if (!binding.sliced || !binding.written() || shape.items() == 0) continue;
    const auto end = end_of_plane(binding.memory().reach, shape);
    binding.sliced = end.has_value();
    binding.plane_end = end.value_or(memory::unbounded);
  }
  find_obstacle();
  if (shape.part) {
    cut_along(shape.part->dimension);
  } else if (whole_because.empty()) {
    choose_cut(engines != 0 ? engines : machine().devices.size());
  }
  if (engines != 0) keep_updates_repeatable(bindings);
  units = shape.units_to_run();
  if (!whole_because.empty() && !units.empty() && units.size() < shape.units()) {
    throw ArgumentError("it cannot run in parts, so drop Grid::only. " + whole_because);
  }
  if (engines == 0) check_at_hand(parameters(), shape, bindings);
  if (options.host) check_host_function(*this);
  if (units.empty()) return;
  for (Binding& binding : bindings) {
    binding.touched = lasts(binding) ? memory::ByteSet(binding.whole())
                                     : binding.footprint(shape, shape.box(units));
    binding.filled = routine && routine->fills_outputs && binding.role == Binding::Role::output;
  }
}

void Launch::find_obstacle() {
  const analysis::KernelFacts& facts = signature->facts;
  if (routine && !routine->divisible)
    return keep_whole("The work is not divisible, so it runs on one device.");
  if (!facts.obstacle.empty()) {
    return keep_whole(
        fmt::format("The kernel {}, so it runs whole on one device.", facts.obstacle));
  }
  for (const Binding& binding : bindings) {
    for (const Binding::Use& use : binding.uses) {
      const Reach::Kind kind = use.memory->reach.kind;
      const bool declared = kind == Reach::Kind::reduced || kind == Reach::Kind::appended;
      if (declared && !binding.combined()) {
        return keep_whole(
            fmt::format("'{}' overlaps another argument, so the kernel runs whole on one device.",
                        parameters()[use.index].name));
      }
      if (kind == Reach::Kind::appended && has_parts_below_a_word(parameters()[use.index].type)) {
        return keep_whole(fmt::format(
            "The list '{}' is not made of 32- or 64-bit values, so the kernel runs whole on one "
            "device.",
            parameters()[use.index].name));
      }
      if (facts.usage[use.index].synchronises && !declared) {
        return keep_whole(fmt::format(
            "The kernel uses atomics or volatile access on '{}', which is not declared reduced or "
            "a counter, so it runs whole on one device.",
            parameters()[use.index].name));
      }
    }
  }
}

void Launch::keep_whole(std::string why) {
  whole_because = std::move(why);
  for (Binding& binding : bindings) {
    if (binding.combined()) binding.role = Binding::Role::update;
  }
}

void Launch::choose_cut(std::uint64_t sharers) {
  const std::uint64_t rows = shape.units();
  if (rows >= ample_units) return;
  const auto any = [&](auto test) { return std::ranges::any_of(bindings, test); };
  // Cutting across rows makes their declarations useless, so it has to be the only way to share.
  const auto holds_cut = [](const Binding& binding) {
    return (is_declared(binding) && tied_to_rows(binding)) || binding.memory().remote;
  };
  if (rows >= sharers && any(holds_cut)) return;
  if (rows > 1 && crowd_a_device(bindings, is_declared, pieces_in_flight, machine())) return;
  const std::uint64_t enough = enough_units_each * sharers;
  // Inferred reaches give way more readily, since the caller is not counting on them.
  if (rows >= enough && any(is_inferred)) return;
  if (rows > 1 && crowd_a_device(bindings, is_inferred, 1, machine())) return;

  // The later the dimension, the longer the runs of memory that a piece touches.
  for (unsigned d = shape.cut; d-- > 0 && shape.units() < ample_units;) {
    if (shape.units() >= enough && runs_of_a_piece(shape, d) > max_runs && any(is_declared)) break;
    if (shape.units(d) >= 4 * shape.units() || (shape.units() < sharers && shape.units(d) > rows)) {
      shape.cut = d;
    }
  }
  cut_along(shape.cut);
}

void Launch::cut_along(unsigned dimension) {
  shape.cut = dimension;
  if (dimension == shape.dimensions - 1) return;
  const std::uint64_t runs = runs_of_a_piece(shape, dimension);
  const bool better_whole =
      runs > max_runs ||
      (runs > 1 && crowd_a_device(bindings, is_inferred, pieces_in_flight, machine()));
  for (Binding& binding : bindings) {
    if (is_inferred(binding) ? better_whole || follows_rows(binding) : tied_to_rows(binding))
      binding.sliced = false;
  }
}

void Launch::cancel() const {
  throw Cancelled(fmt::format("Kernel '{}' was cancelled. No output was changed.", kernel->name()));
}

Piece Launch::box(schedule::Range range) const {
  return shape.box({units.begin + range.begin, units.begin + range.end});
}

memory::ByteSet Launch::footprint(const Binding& binding, const Piece& piece) const {
  const std::lock_guard lock(touches_mutex_);
  return binding.footprint(shape, piece);
}

const Binding& Launch::counter_of(const Binding& list) const {
  return *std::find_if(bindings.begin(), bindings.end(), [&](const Binding& binding) {
    return binding.uses.front().index == list.memory().reach.counter_index;
  });
}

bool Launch::lasts(const Binding& binding) const {
  // A device's pieces are redone if it fails, so none may have changed the caller's data for good.
  return !binding.sliced || (binding.role == Binding::Role::update && deferred());
}

bool Launch::relies_on_indexing() const {
  return std::ranges::any_of(arguments, [](const Argument& argument) {
    const Memory* const memory = std::get_if<Memory>(&argument);
    return memory && memory->reach.inferred;
  });
}

bool Launch::deferred() const {
  return std::any_of(bindings.begin(), bindings.end(),
                     [](const Binding& binding) { return binding.written() && !binding.sliced; });
}

}  // namespace tandem::execute
