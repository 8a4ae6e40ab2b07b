#pragma once
#include "analysis/analysis.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// Appends to `out` the text that `Analysis::rewritten` describes, under the user's own line
/// numbers. `kernels` has the facts of the unit's defined kernels, in order, and gets their
/// entries.
void rewrite(const Text& text, const Unit& unit, std::vector<KernelFacts>& kernels, Target target,
             std::string& out);

}  // namespace tandem::analysis
