#pragma once
// Integer sums and running totals that are refused where they would wrap.
#include <string>

#include "algorithms/pass.hpp"

namespace tandem::algorithms {

/// Whether the operator adds these elements as integers, with a result that could pass their type.
/// `start` is of that type, and comes before the first.
[[nodiscard]] bool may_wrap(const Operator& op, const untyped::Query& terms, const Value& start);

// For both, `pass` reads `terms` and has sum.cl. They throw ArgumentError.

[[nodiscard]] untyped::Result<Value> exact_sum(const Pass& pass, const RunOptions& options,
                                               const untyped::Query& terms);

/// For each block, the sum of `start` and all before it, packed. Every total of the scan must
/// fit. The terms have under 32 bits.
[[nodiscard]] untyped::Result<std::string> exact_carries(Engine& engine, const Pass& pass,
                                                         const RunOptions& options,
                                                         const untyped::Query& terms,
                                                         const Value& start, untyped::Scan kind);

}  // namespace tandem::algorithms
