#pragma once
// Inputs, which are the same in every run.
#include <cstddef>
#include <cstdint>
#include <vector>

namespace programs {

using Bytes = std::vector<std::uint8_t>;
using Floats = std::vector<float>;

/// Uniform in [0, 1).
[[nodiscard]] Floats random_floats(std::size_t count);

/// Ramps with sharp edges and some noise, in rows of `channels` bytes for each pixel.
[[nodiscard]] Bytes picture(int width, int height, int channels);

template <class Range>
[[nodiscard]] auto to_vector(const Range& range) {
  return std::vector(range.begin(), range.end());
}

}  // namespace programs
