#pragma once
#include "analysis/evaluator.hpp"
#include "tandem/reach.hpp"

namespace tandem::analysis {

/// What follows from all the accesses to one buffer, in one launch.
struct Inference {
  /// One that the kernel is proved to keep to, and that is narrow enough to help; or `anything`.
  Reach reach;
  /// The kernel is sure to run past the end of a shorter array. Reads by the last work-group and
  /// of neighbours do not count: many kernels make them, drop the value, and get away with it.
  std::uint64_t elements_needed = 0;
};

[[nodiscard]] Inference infer(std::span<const Access> accesses, std::size_t element_bytes,
                              Evaluator& evaluator, const Geometry& grid);

}  // namespace tandem::analysis
