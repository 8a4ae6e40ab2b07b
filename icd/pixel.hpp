#pragma once
#include <optional>
#include <string>

#include "icd/object.hpp"
#include "tandem/parameter.hpp"

namespace tandem::icd {

/// A pixel as the engine sees it: so many unsigned integers.
struct PixelLayout {
  unsigned words = 0;
  Scalar word = Scalar::none;

  [[nodiscard]] std::size_t bytes() const { return words * size_of(word); }
};

[[nodiscard]] inline bool same_format(const cl_image_format& a, const cl_image_format& b) {
  return a.image_channel_order == b.image_channel_order &&
         a.image_channel_data_type == b.image_channel_data_type;
}

/// Empty unless it is a format of OpenCL 1.2.
[[nodiscard]] std::optional<PixelLayout> pixel_layout(const cl_image_format& format);

/// The bytes of a pixel of this colour: four floats, or four integers for a format of integers.
[[nodiscard]] std::string encode_pixel(const cl_image_format& format, const void* colour);

}  // namespace tandem::icd
