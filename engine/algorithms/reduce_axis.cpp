// Reductions along one axis. The array is a sequence of slabs, each of which has a row for each
// position on the axis, and is reduced to one row. Devices take whole slabs.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "algorithms/conversions.hpp"
#include "algorithms/operators.hpp"
#include "algorithms/pass.hpp"
#include "algorithms/scalars.hpp"
#include "memory/arithmetic.hpp"
#include "queue/engine_state.hpp"
#include "reduce_axis.cl.hpp"

namespace tandem::untyped {

using namespace algorithms;

namespace {

/// Small slabs are handed out in blocks of at least this many elements.
constexpr std::uint64_t min_slab_block_items = 4096;
/// A lone slab is cut into about this many parts for the devices to share, if they are not small.
constexpr std::uint64_t parts_of_lone_slab = 16;
constexpr std::uint64_t min_part_items = std::uint64_t{1} << 18;
constexpr std::uint64_t min_part_rows = 16;
/// A device holds several pieces at once, each with several inputs and with its scratch memory.
constexpr std::uint64_t budget_bytes_per_slab_item = 256;

/// Enqueues the levels of reduce_axis.cl for one piece. Its arrays are the totals and positions.
struct SlabFolder {
  Axis axis;
  std::uint64_t rows = 0;  ///< In all. The last slab may be short.
  std::size_t total_bytes = 0;
  bool with_positions = false;

  struct Results {
    DevicePointer totals;
    DevicePointer positions;
  };

  void operator()(const Pass::Blocks& blocks) const {
    DevicePiece& piece = blocks.piece;
    const Tuning& tuning = blocks.tuning;
    const std::uint64_t width = axis.stride;
    const std::uint64_t fan_in = tuning.serial() && width == 1 ? 1024 : 16;  // As in the kernel.
    std::uint64_t first_row = piece.piece().begin[0] / width;
    std::uint64_t end_row = std::min(piece.piece().end[0] / width, rows);
    const std::uint64_t slabs = memory::divide_up(end_row - first_row, axis.length);

    // Where each level leaves its results. The last one's are the caller's.
    std::vector<Results> levels;
    for (std::uint64_t left = axis.length; (left = memory::divide_up(left, fan_in)) > 1;) {
      const DevicePointer totals = piece.scratch(slabs * left * width * total_bytes);
      levels.push_back({totals, with_positions ? piece.scratch(slabs * left * width * 8) : totals});
    }
    const auto first_total = static_cast<std::int64_t>(first_row / axis.length * width);
    const DevicePointer totals = piece.array(0) + first_total * static_cast<int>(total_bytes);
    levels.push_back({totals, with_positions ? piece.array(1) + first_total * 8 : totals});

    std::uint64_t length = axis.length;
    for (std::size_t level = 0; level < levels.size(); ++level) {
      const std::uint64_t left = memory::divide_up(length, fan_in);
      const std::uint64_t outputs = slabs * left * width;
      const std::uint64_t groups =
          tuning.serial()
              ? std::min(outputs, memory::divide_up(slabs * length * width, tuning.store_items))
              : memory::divide_up(outputs, tuning.group_items);
      const Results& to = levels[level];
      const Results& from = levels[level == 0 ? 0 : level - 1];
      blocks.enqueue_groups(
          level == 0 ? "fold_first_level" : "fold_later_level", groups,
          {to.totals, to.positions, from.totals, from.positions, value_of(first_row),
           value_of(end_row), value_of(length), value_of(width), value_of(outputs)});
      length = left;
      first_row = 0;
      end_row = slabs * length;
    }
  }
};

/// One launch, in which each slab goes to one device.
Report reduce_whole_slabs(Engine& engine, const RunOptions& options, const Query& query, Axis axis,
                          const Operator& op, const Memory& totals,
                          std::span<std::int64_t> positions) {
  const std::uint64_t slab_items = axis.length * axis.stride;
  const std::uint64_t block_slabs = memory::divide_up(min_slab_block_items, slab_items);
  const bool adds = !op.function && op.reduction == Reduction::sum;
  const Pass pass(engine, options, query, &op,
                  {adds ? "#define BUILT_IN_SUM\n" : "",
                   positions.empty() ? "" : "#define WITH_POSITIONS\n", cl_source::reduce_axis},
                  block_slabs * slab_items);
  const std::uint64_t block_totals = block_slabs * axis.stride;
  std::vector<Argument> arrays{as_argument(totals, Direction::out).per_group(block_totals)};
  if (!positions.empty()) arrays.emplace_back(out(positions).per_group(block_totals));
  // Timings are kept by name, and an element costs more where few are combined.
  return pass.run(
      options,
      fmt::format("reduce_axis of {} {}", axis.length < 16 ? "short" : "long",
                  axis.stride == 1 ? "rows" : "columns"),
      std::move(arrays),
      SlabFolder{axis, query.size() / axis.stride, totals.type.size, !positions.empty()});
}

/// How many rows a device takes at once: a power of two, unless that is all of a slab's.
std::uint64_t rows_per_part(Engine& engine, std::uint64_t size, Axis axis) {
  const std::uint64_t slab_items = axis.length * axis.stride;
  std::uint64_t items =
      size == slab_items ? std::max(size / parts_of_lone_slab, min_part_items) : slab_items;
  for (const runtime::DeviceState& device : detail::state_of(engine).machine().devices)
    items = std::min(items, device.budget() / budget_bytes_per_slab_item);
  if (size == 0 || slab_items <= items) return axis.length;
  return std::min(axis.length, std::max(std::bit_floor(items / axis.stride), min_part_rows));
}

/// `count` elements from `first` on, counted before any filter, of a query that has been checked.
Query checked_part_of(const Query& query, std::uint64_t first, std::uint64_t count) {
  std::vector<Query::Step> steps = query.steps();
  for (Query::Step& step : steps) {
    step.first += first;
    step.conversion = Conversion::cast;
  }
  return {std::move(steps), query.values(), count};
}

/// Reduces each part of so many rows as a slab of its own, and then the parts' totals.
Report reduce_in_parts(Engine& engine, const RunOptions& options, const Query& given, Axis axis,
                       std::uint64_t part_rows, const Operator& op, const Memory& totals,
                       std::span<std::int64_t> positions) {
  const Query query = check_conversions(engine, options, given).value_or(given);
  const std::uint64_t width = axis.stride;
  const std::uint64_t slab_items = axis.length * width;
  const std::uint64_t slabs = query.size() / slab_items;
  const std::uint64_t parts = memory::divide_up(axis.length, part_rows);
  const std::uint64_t per_slab = parts * width;
  const auto part_totals =
      detail::state_of(engine).machine().host->scratch(slabs * per_slab * totals.type.size);
  std::vector<std::int64_t> part_positions(positions.empty() ? 0 : slabs * per_slab);
  const auto totals_from = [&](std::uint64_t first, std::uint64_t count) {
    Memory memory = as_elements(part_totals.get() + first * totals.type.size, count,
                                totals.type.scalar, Direction::out);
    memory.type = totals.type;
    return memory;
  };

  Report report;
  for (std::uint64_t slab = 0; slab < slabs; ++slab) {
    const auto fraction = [&](std::uint64_t done) { return double(done) / double(slabs); };
    report = after(report, reduce_whole_slabs(
                               engine, stage_of(options, fraction(slab), fraction(slab + 1)),
                               checked_part_of(query, slab * slab_items, slab_items),
                               {part_rows, width}, op, totals_from(slab * per_slab, per_slab),
                               positions.empty()
                                   ? positions
                                   : std::span(part_positions).subspan(slab * per_slab, per_slab)));
  }

  Query rest = Query::from(totals_from(0, slabs * per_slab));
  if (!positions.empty())
    rest = rest.zip(Query::from(in(part_positions))).filter("y >= 0").map("x", totals.type);
  report = after(
      reduce_axis(engine, stage_of(options, 1, 1), rest, {parts, width}, op, totals, positions),
      std::move(report));
  for (std::size_t line = 0; line < positions.size(); ++line) {
    if (positions[line] < 0) continue;
    const auto part = static_cast<std::uint64_t>(positions[line]);
    positions[line] = static_cast<std::int64_t>(part * part_rows) +
                      part_positions[line / width * per_slab + part * width + line % width];
  }
  return report;
}

void check_axis_arrays(const Query& query, Axis axis, const Memory& totals, std::size_t positions) {
  const Scalar type = working_type(query.single().type());
  if (require_scalar(totals.type, "the output") != type) {
    throw ArgumentError(fmt::format("reduce_axis: each total is {}. Give the output that type.",
                                    a_type(host_type_of(type))));
  }
  const std::uint64_t lines = count_of(totals);
  if (axis.stride == 0 || lines % axis.stride != 0 ||
      memory::times(lines, axis.length) != query.size() || (positions != 0 && positions != lines)) {
    throw ArgumentError(fmt::format(
        "reduce_axis: {} elements are not {} lines of length {} and stride {}. Correct the axis, "
        "and give each output one element for each line.",
        query.size(), lines, axis.length, axis.stride));
  }
  if (std::ranges::any_of(query.steps(),
                          [&](const Query::Step& step) { return overlap(step.memory, totals); })) {
    throw ArgumentError("reduce_axis: the output overlaps an input. Write to a separate array.");
  }
}

}  // namespace

Report reduce_axis(Engine& engine, const RunOptions& options, const Query& query, Axis axis,
                   const Operator& op, const Memory& totals, std::span<std::int64_t> positions) {
  check_axis_arrays(query, axis, totals, positions.size());
  const Operator typed = operator_for(op, query.element());
  if (axis.length == 0) {
    std::ranges::fill(positions, -1);
    return fill(engine, options, totals, op.function ? typed.identity : fold_totals(typed, {}));
  }
  const std::uint64_t part_rows = rows_per_part(engine, query.size(), axis);
  return part_rows == axis.length
             ? reduce_whole_slabs(engine, options, query, axis, typed, totals, positions)
             : reduce_in_parts(engine, options, query, axis, part_rows, typed, totals, positions);
}

}  // namespace tandem::untyped
