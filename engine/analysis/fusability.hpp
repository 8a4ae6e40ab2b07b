#pragma once
#include <optional>

#include "analysis/analysis.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// Empty if the kernel cannot be a member of a fused kernel. `functions` are the kernel and then
/// everything that it calls.
[[nodiscard]] std::optional<Fusability> fusability_of(std::span<const Function* const> functions,
                                                      const KernelFacts& facts, const Tree& tree,
                                                      const Text& text);

/// The nodes `p[...]` in a kernel's body, where `p` is the parameter at this position.
[[nodiscard]] std::vector<const Node*> subscripts_of(std::size_t parameter, const Function& kernel,
                                                     const Tree& tree);

}  // namespace tandem::analysis
