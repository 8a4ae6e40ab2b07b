#include <algorithm>
#include <utility>

#include "algorithms/exact_sum.hpp"
#include "algorithms/operators.hpp"
#include "algorithms/reduce.hpp"
#include "algorithms/scalars.hpp"
#include "look_back_scan.cl.hpp"
#include "memory/array_part.hpp"
#include "platform/identity.hpp"
#include "queue/engine_state.hpp"
#include "reduce.cl.hpp"
#include "scan.cl.hpp"
#include "sum.cl.hpp"

namespace tandem::algorithms {
namespace {

using untyped::Query;

/// Up to here, a second launch costs more than a second device could save.
constexpr std::uint64_t max_items_in_one_launch = 1 << 18;
/// With so few blocks, each adds up the totals before it for itself.
constexpr std::uint64_t few_blocks = 64;
/// The most that look_back_scan.cl's table has for a block.
constexpr std::uint64_t status_bytes = 32;

/// A group that looks back holds its block of up to two tiles. Every device must cut alike, since
/// floats are rounded where a block ends.
std::uint64_t block_items_of(const Query& terms) {
  return std::min<std::uint64_t>(usual_block_items(terms.size()),
                                 size_of(terms.type()) == 8 ? 4096 : 8192);
}

/// Whether the inputs are Arrays that all lie on one device, which can scan them in one pass.
bool lies_where_one_pass_does(const Query& terms) {
  std::shared_ptr<memory::DeviceContext> holder;
  for (const Query::Step& step : terms.steps()) {
    if (step.kind != Query::Step::Kind::load) continue;
    if (!step.memory.array) return false;
    const memory::ArrayPart part(step.memory.array.get(), memory::first_byte(step.memory));
    auto its_holder = part.holder(memory::ByteSet(memory::Bytes{0, step.memory.bytes}));
    if (!its_holder || (holder && holder != its_holder)) return false;
    holder = std::move(its_holder);
  }
  return holder && tuning_for(holder->device).looks_back;
}

/// One launch cannot stream, so every device must have room to spare. And each must be able to
/// carry floats from block to block as the host does under a split.
bool suits_one_launch(Engine& engine, const Query& terms, const Memory& output,
                      const Operator& op) {
  const bool floating = is_floating(terms.type());
  if (floating && op.function) return false;
  const bool is_large = terms.size() > max_items_in_one_launch;
  if (is_large && !(output.array && lies_where_one_pass_does(terms))) return false;
  std::uint64_t bytes = output.bytes;
  std::uint64_t largest = output.bytes;
  for (const Query::Step& step : terms.steps()) {
    bytes += step.memory.bytes;
    largest = std::max<std::uint64_t>(largest, step.memory.bytes);
  }
  return std::ranges::all_of(
      detail::state_of(engine).machine().devices, [&](const runtime::DeviceState& state) {
        const platform::Device& device = state.device();
        return bytes <= state.budget() / 2 && largest <= device.max_allocation_bytes &&
               (!floating || (device.info.has_double && device.has_denormals)) &&
               !(is_large && platform::cuts_loops_short(device.claims));
      });
}

/// One device finds the blocks' totals and scans, with no trip to the host between.
Report scan_in_one_launch(const Pass& pass, const RunOptions& options, const Memory& output,
                          const Value& start, bool exclusive) {
  const auto work = [start, exclusive](const Pass::Blocks& blocks) {
    DevicePiece& piece = blocks.piece;
    const Value kind = value_of<std::uint32_t>(exclusive);
    if (blocks.count > 1 && blocks.tuning.looks_back) {
      const std::uint64_t rows =
          memory::divide_up((blocks.count + 1) * status_bytes, table_row_bytes);
      const DevicePiece::Argument table[] = {piece.scratch(rows * table_row_bytes)};
      piece.enqueue("clear_table", blocks.tuning.groups(rows), table);
      return blocks.enqueue("scan_looking_back", {table[0], start, piece.array(0), kind});
    }
    DevicePointer totals = piece.array(0);  // A lone block reads none.
    if (blocks.count > 1) {
      totals = piece.scratch(blocks.count * start.type.size);
      blocks.enqueue("reduce_blocks", {totals});
    }
    const bool are_few = blocks.count <= few_blocks;
    if (!are_few) {
      blocks.enqueue_groups("totals_to_carries", 1, {totals, value_of(blocks.count), start});
    }
    blocks.enqueue("scan_blocks",
                   {totals, value_of<std::uint32_t>(are_few), start, piece.array(0), kind});
  };
  // A lone block cannot be cut anyway, and so goes where a fixed split sends it.
  return pass.run(options, "scan", {as_argument(output, Direction::out).per_item()}, work,
                  {.divisible = pass.blocks() <= 1});
}

}  // namespace
}  // namespace tandem::algorithms

namespace tandem::untyped {

using namespace algorithms;

Report scan(Engine& engine, const RunOptions& options, const Query& query, const Memory& output,
            Scan kind, const Operator& op, const std::optional<Value>& initial) {
  const bool exclusive = kind == Scan::exclusive;
  const Query terms = fitted_to(query, output, exclusive ? "exclusive_scan" : "inclusive_scan");
  const Operator typed = operator_for(op, terms.element());
  // What a reduction of nothing gives is the natural first value: +0, where the identity is -0.
  const Value start = initial ? convert(*initial, terms.element(), "the initial value")
                      : exclusive && !op.function ? fold_totals(typed, {})
                                                  : typed.identity;
  const bool checked =
      totals_of_scan(terms.element()) == Conversion::checked && may_wrap(op, terms, start);
  const bool in_one_launch =
      !checked && options.split.empty() && suits_one_launch(engine, terms, output, op);
  const bool carries_doubles =
      in_one_launch && is_floating(terms.type()) && op.reduction == Reduction::sum;
  const Pass pass(engine, options, terms, &typed,
                  {carries_doubles ? "#define CARRIES_DOUBLES\n" : "",
                   checked ? cl_source::sum : cl_source::reduce, cl_source::scan,
                   checked ? "" : cl_source::look_back_scan},
                  block_items_of(terms));
  if (in_one_launch || (!checked && pass.blocks() <= 1))
    return scan_in_one_launch(pass, options, output, start, exclusive);

  const RunOptions first_stage = stage_of(options, 0, 1.0 / 3);
  auto [carries, so_far] = checked ? exact_carries(engine, pass, first_stage, terms, start, kind)
                                   : block_totals(pass, first_stage, typed);
  if (op.function) {
    const Memory totals = as_totals(carries, typed, Direction::inout);
    so_far = after(so_far, scan(engine, stage_of(options, 0, 0), Query::from(totals), totals,
                                Scan::exclusive, op, start));
  } else if (!checked) {
    totals_to_carries(op.reduction, start, carries);
  }
  return after(so_far, pass.run(stage_of(options, 1.0 / 3, 1), "scan_blocks",
                                {as_totals(carries, typed, Direction::in).per_group(),
                                 value_of<std::uint32_t>(false), start,
                                 as_argument(output, Direction::out).per_item(),
                                 value_of<std::uint32_t>(exclusive)}));
}

}  // namespace tandem::untyped
