#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "memory/host_pixels.hpp"
#include "memory/queue.hpp"

namespace tandem::memory {

/// How a device is to see an array's bytes as an image.
struct ImageLayout {
  std::array<std::size_t, 3> region{};  ///< A 2-D image has a depth of 1.
  cl_channel_order order = 0;
  cl_channel_type type = 0;
  cl_mem_flags access = 0;
  cl_mem_object_type object_type = CL_MEM_OBJECT_IMAGE2D;
  std::size_t pixel_bytes = 1;
  /// Set if the array's bytes are not the image's. They are then repacked in the staging slots.
  std::optional<HostPixels> host;

  [[nodiscard]] std::size_t row_bytes() const { return region[0] * pixel_bytes; }
  [[nodiscard]] std::size_t bytes() const { return row_bytes() * region[1] * region[2]; }
  friend bool operator==(const ImageLayout&, const ImageLayout&) = default;
};

/// The largest region of an image of this type that the device takes. Throws cl::Error.
[[nodiscard]] std::array<std::size_t, 3> largest_image(const cl::Device& device,
                                                       cl_mem_object_type type);

/// An image on a device. It always has its full size, whichever rows it holds, so that
/// coordinates and edges mean what the kernel expects.
class DeviceImage {
 public:
  DeviceImage(const cl::Context& context, const ImageLayout& layout);

  [[nodiscard]] const ImageLayout& layout() const { return layout_; }
  [[nodiscard]] const cl::Image& handle() const { return image_; }
  /// The most whole rows that fit in so many bytes, if any do.
  [[nodiscard]] std::uint64_t whole_rows(std::uint64_t bytes) const {
    return bytes < layout_.row_bytes() ? bytes : bytes - bytes % layout_.row_bytes();
  }

  // These enqueue copies of whole pixels, counted in the image's bytes, and add them to `commands`.

  void write(const Queue& queue, Bytes pixels, const std::byte* from,
             std::vector<cl::Event>& commands) const;
  void read(const Queue& queue, Bytes pixels, std::byte* to,
            std::vector<cl::Event>& commands) const;
  /// From a buffer in which the image's first pixel is at `offset`.
  void copy_from(const Queue& queue, Bytes pixels, const cl::Buffer& buffer, std::int64_t offset,
                 std::vector<cl::Event>& commands) const;
  void copy_to(const Queue& queue, Bytes pixels, const cl::Buffer& buffer, std::int64_t offset,
               std::vector<cl::Event>& commands) const;

 private:
  ImageLayout layout_;
  cl::Buffer storage_;  ///< Only for an `image1d_buffer_t`.
  cl::Image2D image_;   ///< Of any type: CLHPP has no class for that.
};

}  // namespace tandem::memory
