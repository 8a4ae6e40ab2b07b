#pragma once
#include "analysis/evaluator.hpp"
#include "tandem/reach.hpp"

namespace tandem::analysis {

/// What follows from all the accesses to one buffer, in one launch.
struct Inference {
  /// One that the kernel is proved to keep to, and that is narrow enough to help; or `anything`.
  Reach reach;
  /// If the kernel is sure to run past the buffer's end, how many elements it needs; or zero.
  std::uint64_t elements_needed = 0;
};

/// The array passed for one parameter.
struct Buffer {
  std::size_t parameter = 0;
  std::size_t element_bytes = 1;
  std::uint64_t elements = 0;
};

/// `accesses` are the kernel's, to all of its buffers.
[[nodiscard]] Inference infer(std::span<const Access> accesses, const Buffer& buffer,
                              Evaluator& evaluator, const Geometry& grid);

}  // namespace tandem::analysis
