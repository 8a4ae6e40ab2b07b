#include "algorithms/reduce.hpp"

#include <utility>

#include "algorithms/exact_sum.hpp"
#include "algorithms/operators.hpp"
#include "algorithms/pass.hpp"
#include "algorithms/scalars.hpp"
#include "reduce.cl.hpp"
#include "sum.cl.hpp"

namespace tandem::algorithms {

using untyped::Query;
using untyped::Result;

Memory as_totals(std::string& packed, const Operator& op, Direction direction) {
  const HostType type = op.identity.type;
  return as_elements(packed.data(), packed.size() / type.size, type.scalar, direction);
}

Result<std::string> block_totals(const Pass& pass, const RunOptions& options, const Operator& op) {
  std::string totals(pass.blocks() * op.identity.type.size, '\0');
  Report report =
      pass.run(options, "reduce_blocks", {as_totals(totals, op, Direction::out).per_group()});
  return {std::move(totals), std::move(report)};
}

namespace {

Result<std::string> block_totals(Engine& engine, const RunOptions& options, const Query& query,
                                 const Operator& op) {
  return block_totals(Pass(engine, options, query, &op, {cl_source::reduce}), options, op);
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

}  // namespace tandem::untyped
