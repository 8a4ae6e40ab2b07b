// Reductions and scans. Both begin with the total of each block.
#include <algorithm>
#include <utility>

#include "algorithms/exact_sum.hpp"
#include "algorithms/operators.hpp"
#include "algorithms/pass.hpp"
#include "algorithms/scalars.hpp"
#include "queue/engine_state.hpp"
#include "reduce.cl.hpp"
#include "scan.cl.hpp"
#include "sum.cl.hpp"

namespace tandem::algorithms {
namespace {

using untyped::Query;
using untyped::Result;

/// Up to here, a second launch costs more than a second device could save.
constexpr std::uint64_t max_blocks_in_one_launch = 64;

Memory as_totals(std::string& packed, const Operator& op, Direction direction) {
  const HostType type = op.identity.type;
  return as_elements(packed.data(), packed.size() / type.size, type.scalar, direction);
}

/// Packed, in the type of the operator's identity.
Result<std::string> block_totals(const Pass& pass, const RunOptions& options, const Operator& op) {
  std::string totals(pass.blocks() * op.identity.type.size, '\0');
  Report report =
      pass.run(options, "reduce_blocks", {as_totals(totals, op, Direction::out).per_group()});
  return {std::move(totals), std::move(report)};
}

Result<std::string> block_totals(Engine& engine, const RunOptions& options, const Query& query,
                                 const Operator& op) {
  return block_totals(Pass(engine, options, query, &op, {cl_source::reduce}), options, op);
}

/// Floats must be grouped as they are under a split, which only the host's carries do. And one
/// launch cannot stream, so every device must have room to spare.
bool suits_one_launch(Engine& engine, const Pass& pass, const Query& terms) {
  if (pass.blocks() > max_blocks_in_one_launch || is_floating(terms.type())) return false;
  std::uint64_t bytes = terms.size() * size_of(terms.type());
  for (const Query::Step& step : terms.steps()) bytes += step.memory.bytes;
  return std::ranges::all_of(
      detail::state_of(engine).machine().devices, [&](const runtime::DeviceState& state) {
        return bytes <= std::min(state.budget() / 4, state.device().max_allocation_bytes);
      });
}

/// One device finds the blocks' totals and scans, with no trip to the host between.
Report scan_in_one_launch(const Pass& pass, const RunOptions& options, const Memory& output,
                          const Value& start, bool exclusive) {
  const auto work = [start, exclusive](const Pass::Blocks& blocks) {
    DevicePointer totals = blocks.piece.array(0);  // A lone block reads none.
    if (blocks.count > 1) {
      totals = blocks.piece.scratch(blocks.count * start.type.size);
      blocks.enqueue("reduce_blocks", {totals});
    }
    blocks.enqueue("scan_blocks", {totals, value_of<std::uint32_t>(true), start,
                                   blocks.piece.array(0), value_of<std::uint32_t>(exclusive)});
  };
  // A lone block cannot be cut anyway, and so goes where a fixed split sends it.
  return pass.run(options, "scan", {as_argument(output, Direction::out).per_item()}, work,
                  {.divisible = pass.blocks() <= 1});
}

}  // namespace
}  // namespace tandem::algorithms

namespace tandem::untyped {

using namespace algorithms;

Result<Value> reduce(Engine& engine, const RunOptions& options, const Query& query,
                     const Operator& op, Conversion total) {
  const Operator typed = operator_for(op, query.element());
  // A bool cannot wrap.
  if ((total == Conversion::checked || query.element().boolean) &&
      may_wrap(op, query, typed.identity)) {
    return exact_sum(Pass(engine, options, query.single(), &typed, {cl_source::sum}), options,
                     query);
  }
  auto [totals, report] = block_totals(engine, options, query.single(), typed);
  if (!op.function) return {fold_totals(typed, std::move(totals)), std::move(report)};

  // Only a device can run the caller's operator.
  while (totals.size() > typed.identity.type.size) {
    auto next = block_totals(engine, stage_of(options, 1, 1),
                             Query::from(as_totals(totals, typed, Direction::in)), typed);
    totals = std::move(next.value);
    report = after(next.report, std::move(report));
  }
  return {totals.empty() ? typed.identity : Value{totals, typed.identity.type}, std::move(report)};
}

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
  const Pass pass(engine, options, terms, &typed,
                  {checked ? cl_source::sum : cl_source::reduce, cl_source::scan});
  if (!checked &&
      (pass.blocks() <= 1 || (options.split.empty() && suits_one_launch(engine, pass, terms)))) {
    return scan_in_one_launch(pass, options, output, start, exclusive);
  }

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
