#pragma once
// Arrays as images, and samplers.
#include <string_view>

#include "call.hpp"

namespace tandem::python {

/// What an array's shape and dtype do not say about its pixels.
struct PixelFormat {
  PixelFormat() = default;
  /// Throws ArgumentError.
  PixelFormat(std::string_view order_name, bool is_packed, bool is_normalized);

  ImageShape::Order order = ImageShape::Order::rgba;
  bool packed = false;
  ImageShape::Values values = ImageShape::Values::natural;
};

[[nodiscard]] bool is_image(const Parameter& parameter);

/// Lends an array as an image of its own shape. A rectangle within a larger one is not copied.
[[nodiscard]] Memory lend_image(Call& call, py::handle data, Direction direction,
                                const Parameter& parameter, const PixelFormat& format);

void define_samplers(py::module_& module);

}  // namespace tandem::python
