// Reductions and scans. Both begin with the total of each block.
#include <utility>

#include "algorithms/operators.hpp"
#include "algorithms/pass.hpp"
#include "algorithms/scalars.hpp"
#include "reduce.cl.hpp"
#include "scan.cl.hpp"

namespace tandem::algorithms {
namespace {

using untyped::Query;
using untyped::Result;

Memory as_totals(std::string& packed, const Operator& op, Direction direction) {
  const HostType type = op.identity.type;
  return as_elements(packed.data(), packed.size() / type.size, type.scalar, direction);
}

/// Packed, in the type of the operator's identity.
Result<std::string> block_totals(Engine& engine, const RunOptions& options, const Query& query,
                                 const Operator& op) {
  const Pass pass(engine, query, &op, {cl_source::reduce});
  std::string totals(pass.blocks() * op.identity.type.size, '\0');
  Report report =
      pass.run(options, "reduce_blocks", {as_totals(totals, op, Direction::out).per_group()});
  return {std::move(totals), std::move(report)};
}

}  // namespace
}  // namespace tandem::algorithms

namespace tandem::untyped {

using namespace algorithms;

Result<Value> reduce(Engine& engine, const RunOptions& options, const Query& query,
                     const Operator& op) {
  const Operator typed = operator_for(op, query.type());
  auto [totals, report] = block_totals(engine, options, query.as(query.type()), typed);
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
  const Operator typed = operator_for(op, terms.type());
  // What a reduction of nothing gives is the natural first value: +0, where the identity is -0.
  const Value start = initial ? convert(*initial, terms.type(), "the initial value")
                      : exclusive && !op.function ? fold_totals(typed, {})
                                                  : typed.identity;
  const Pass pass(engine, terms, &typed, {cl_source::scan});

  Result<std::string> carries{start.bytes};
  const double first_part = pass.blocks() > 1 ? 1.0 / 3 : 0;
  if (pass.blocks() > 1) {
    carries = block_totals(engine, stage_of(options, 0, first_part), terms, typed);
    if (op.function) {
      const Memory totals = as_totals(carries.value, typed, Direction::inout);
      carries.report =
          after(carries.report, scan(engine, stage_of(options, 0, 0), Query::from(totals), totals,
                                     Scan::exclusive, op, start));
    } else {
      totals_to_carries(op.reduction, start, carries.value);
    }
  }
  return after(carries.report, pass.run(stage_of(options, first_part, 1), "scan_blocks",
                                        {as_totals(carries.value, typed, Direction::in).per_group(),
                                         as_argument(output, Direction::out).per_item(),
                                         value_of<std::uint32_t>(exclusive)}));
}

}  // namespace tandem::untyped
