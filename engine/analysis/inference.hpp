#pragma once
#include <memory>

#include "analysis/analysis.hpp"
#include "analysis/footprint.hpp"
#include "tandem/reach.hpp"

namespace tandem::analysis {

/// What follows from all the accesses to one array, in one launch.
struct Inference {
  std::shared_ptr<const Footprint> footprint;  ///< Null if some access has no bounds,
  Indexing::Note note;                         ///< and then this says why.
  bool proves_declared = false;  ///< The kernel keeps to the reach that the caller declared.
  /// Some access has a place that follows from the ids alone: surely, if this is true.
  std::optional<bool> is_placed;
  /// For an array that is only stored to: bytes that are sure to be, as sorted runs.
  std::vector<Interval> stored;
  /// By access: the bytes that it may touch, together with all of the array's.
  std::vector<Interval> bounds;

  /// Why the array cannot be sliced along this dimension. It has no obstacle if it can be.
  [[nodiscard]] const Indexing::Note& why_whole(unsigned cut) const {
    return footprint ? footprint->cuts[cut].note : note;
  }
};

/// A sure access outside an array.
struct Overrun {
  /// If the kernel runs past the array's end, how many elements it needs; or zero.
  std::uint64_t elements_needed = 0;
  /// If it touches an element before the array's start, that element; or zero.
  std::int64_t element_before = 0;
};

/// The array passed for one parameter.
struct Buffer {
  std::size_t parameter = 0;
  std::size_t element_bytes = 1;
  std::uint64_t elements = 0;
  std::uint64_t row_elements = 0;  ///< Of an image: the pixels in a row, or in a slice.
  const Reach* declared = nullptr;
};

/// One launch of a kernel. The grid is not empty, and the arguments suit the kernel.
struct Invocation {
  const KernelFacts& facts;
  Geometry grid;
  std::span<const Argument> arguments;
  std::span<const ScalarRange> ranges;  ///< What is inferred holds for all of their values.
};

[[nodiscard]] std::span<const Access> accesses_to(std::size_t parameter, const KernelFacts& facts);

[[nodiscard]] Inference infer(const Invocation& launch, const Buffer& buffer);

/// Only the items in the box count.
[[nodiscard]] Overrun find_overrun(const Invocation& launch, const Buffer& buffer,
                                   const Inference& inference, const Box& items);

/// The footprint that follows from looking at the `KernelFacts::tables`. Null if they do not bound
/// every index.
[[nodiscard]] std::shared_ptr<const Footprint> look_up_footprint(const Invocation& launch,
                                                                 const Buffer& buffer,
                                                                 const Tables& tables);

}  // namespace tandem::analysis
