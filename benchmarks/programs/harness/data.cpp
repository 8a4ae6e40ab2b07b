#include "harness/data.hpp"

#include <random>

namespace programs {
namespace {

/// One multiplication for each number, since the inputs are large. Use only the high bits.
using Generator = std::linear_congruential_engine<std::uint32_t, 1664525, 1013904223, 0>;

}  // namespace

Floats random_floats(std::size_t count) {
  Generator random;
  Floats values(count);
  for (float& value : values) value = (random() >> 8) * 0x1p-24f;
  return values;
}

Bytes picture(int width, int height, int channels) {
  Generator random;
  Bytes bytes(std::size_t{1} * width * height * channels);
  auto next = bytes.begin();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < channels; ++c) {
        *next++ = (x * (c + 1) + y * (4 - c)) / 2 % 224 + (random() >> 27);
      }
    }
  }
  return bytes;
}

}  // namespace programs
