#pragma once
#include <cstddef>
#include <cstdint>

namespace tandem {

/// How an array's bytes are read as an `image2d_t` or `image3d_t`.
struct ImageShape {
  /// `normalized` shows 8- and 16-bit integers to `read_imagef` as 0 to 1, or -1 to 1. `natural`
  /// keeps the array's own type, unless the source shows that the kernel takes them as floats.
  enum class Values { natural, normalized };
  /// Of three or four channels in the array. A kernel always sees red as `x` and blue as `z`.
  enum class Order { rgba, bgra };

  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t depth = 1;
  unsigned channels = 1;  ///< 1 to 4. With 3, a kernel reads an alpha of 1.
  Values values = Values::natural;
  /// OpenCL's own constants, for other types and formats; zero leaves each to the fields above. A
  /// pixel is still `channels` of the array's scalars, and the layers of an image array count as
  /// its last dimension.
  std::uint32_t object_type = 0;
  std::uint32_t channel_order = 0;
  std::uint32_t channel_type = 0;
  Order order = Order::rgba;
  /// Each of the array's 32-bit integers is a pixel of four 8-bit channels, the first in its lowest
  /// byte. For `0xAARRGGBB`, the order is `bgra`.
  bool packed = false;
  /// Bytes from the start of one row to the next; zero means that rows follow without a gap. What
  /// lies between the rows, and after the last, is left alone.
  std::size_t row_pitch = 0;

  friend bool operator==(const ImageShape&, const ImageShape&) = default;
};

/// An argument for a `sampler_t` parameter.
struct Sampler {
  enum class Edge { none, clamp_to_edge, clamp, repeat, mirrored_repeat };
  enum class Filter { nearest, linear };

  bool normalized_coordinates = false;
  Edge edge = Edge::clamp_to_edge;
  Filter filter = Filter::nearest;
};

}  // namespace tandem
