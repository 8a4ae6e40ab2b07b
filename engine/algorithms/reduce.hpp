#pragma once
// Reductions and scans both begin with the total of each block.
#include <string>

#include "algorithms/pass.hpp"

namespace tandem::algorithms {

/// Packed, in the type of the operator's identity.
[[nodiscard]] untyped::Result<std::string> block_totals(const Pass& pass, const RunOptions& options,
                                                        const Operator& op);
/// Such totals as an array.
[[nodiscard]] Memory as_totals(std::string& packed, const Operator& op, Direction direction);

}  // namespace tandem::algorithms
