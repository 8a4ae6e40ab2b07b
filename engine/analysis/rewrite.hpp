#pragma once
#include "analysis/analysis.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// The source with the hidden parameters that `Analysis::rewritten` describes, under the user's
/// own line numbers. `kernels` has the facts of the unit's defined kernels, in the unit's order.
[[nodiscard]] std::string rewrite(const Text& text, const Unit& unit,
                                  const std::vector<KernelFacts>& kernels);

}  // namespace tandem::analysis
