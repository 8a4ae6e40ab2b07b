#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/analysis.hpp"
#include "tandem/argument.hpp"
#include "tandem/grid.hpp"
#include "tandem/options.hpp"

namespace tandem::runtime {

/// No OpenCL type needs a stricter alignment.
inline constexpr std::uint64_t widest_alignment = 128;

/// All that the checks and the plan of a launch depend on, as words to compare. Which arrays are
/// passed is not among it, and nor is the value of a scalar that no index uses.
struct LaunchKey {
  using Words = std::vector<std::uint64_t>;

  Words form;     ///< The grid, the options, and each argument's size, type and declarations.
  Words scalars;  ///< The values that decide which elements are touched.
  std::vector<std::size_t> owners;  ///< The argument that each of those words comes from.

  /// Describes a launch of a kernel with these facts, and keeps the capacity of its vectors. False
  /// if the launch holds code of the caller's, or needs supervising, and so cannot be repeated.
  [[nodiscard]] bool describe(const analysis::KernelFacts& facts, const RunOptions& options,
                              const Grid& grid, std::span<const Argument> arguments);
};

}  // namespace tandem::runtime
