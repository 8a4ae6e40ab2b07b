#pragma once
// The built-in operators on the host, which finishes what the devices leave for each block.
#include <string>

#include "tandem/function.hpp"

namespace tandem::algorithms {

/// `op`, with its identity in the working type. Throws ArgumentError if it does not suit the type.
[[nodiscard]] Operator operator_for(const Operator& op, HostType element);

/// Continues reduce.cl's tree over packed `totals` of the identity's type. A sum of nothing, or of
/// zeros, is +0, and every NaN becomes the same one.
[[nodiscard]] Value fold_totals(const Operator& op, std::string totals);

/// Replaces each of `totals` with the combination of `initial` and those before it.
void totals_to_carries(Reduction reduction, const Value& initial, std::string& totals);

}  // namespace tandem::algorithms
