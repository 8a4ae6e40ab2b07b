#pragma once
#include "analysis/analysis.hpp"
#include "analysis/evaluator.hpp"
#include "tandem/reach.hpp"

namespace tandem::analysis {

/// What follows from all the accesses to one buffer, in one launch.
struct Inference {
  /// One that the kernel is proved to keep to, and that is narrow enough to help; or `anything`.
  Reach reach;
  bool proves_declared = false;  ///< The kernel keeps to the reach that the caller declared.
  /// If the kernel is sure to run past the buffer's end, how many elements it needs; or zero.
  std::uint64_t elements_needed = 0;
  /// If it is sure to touch an element before the buffer's start, that element; or zero.
  std::int64_t element_before = 0;
  /// For a buffer that is only stored to: a run of bytes, every one of which is sure to be stored.
  Interval stored{0, -1};
};

/// The array passed for one parameter.
struct Buffer {
  std::size_t parameter = 0;
  std::size_t element_bytes = 1;
  std::uint64_t elements = 0;
  const Reach* declared = nullptr;
};

[[nodiscard]] std::span<const Access> accesses_to(std::size_t parameter, const KernelFacts& facts);

[[nodiscard]] Inference infer(const KernelFacts& facts, const Buffer& buffer, Evaluator& evaluator);

}  // namespace tandem::analysis
