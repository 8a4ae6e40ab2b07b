#pragma once
#include "analysis/analysis.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// Gives `KernelFacts::atomics`, for a kernel with no obstacle whose other facts are known. One
/// use that cannot be proved keeps the kernel on one device, so it is every parameter's obstacle.
/// `holders` are those that each parameter can reach.
[[nodiscard]] std::vector<AtomicUse> prove_atomics(const Function& kernel, const KernelFacts& facts,
                                                   std::span<const std::vector<Holder>> holders,
                                                   const Tree& tree, const Text& text,
                                                   Budget& steps);

}  // namespace tandem::analysis
