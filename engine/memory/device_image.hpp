#pragma once
#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/queue.hpp"

namespace tandem::memory {

/// How a device is to see an array's bytes as an image.
struct ImageLayout {
  std::array<std::size_t, 3> region{};  ///< A 2-D image has a depth of 1.
  cl_channel_order order = 0;
  cl_channel_type type = 0;
  cl_mem_flags access = 0;
  cl_mem_object_type object_type = CL_MEM_OBJECT_IMAGE2D;

  friend bool operator==(const ImageLayout&, const ImageLayout&) = default;
};

/// The largest region of an image of this type that the device takes. Throws cl::Error.
[[nodiscard]] std::array<std::size_t, 3> largest_image(const cl::Device& device,
                                                       cl_mem_object_type type);

/// An image on a device. Its pixels travel in an ordinary buffer, as any array does.
class DeviceImage {
 public:
  DeviceImage(const cl::Context& context, const ImageLayout& layout);

  [[nodiscard]] const ImageLayout& layout() const { return layout_; }
  [[nodiscard]] const cl::Image& handle() const { return image_; }
  /// Enqueues a copy into the image, of the pixels that begin `offset` bytes into a buffer.
  [[nodiscard]] cl::Event unpack(const Queue& queue, const cl::Buffer& pixels,
                                 std::size_t offset = 0) const;
  /// Enqueues the opposite copy.
  [[nodiscard]] cl::Event pack(const Queue& queue, const cl::Buffer& pixels,
                               std::size_t offset = 0) const;

 private:
  ImageLayout layout_;
  cl::Buffer storage_;  ///< Only for an `image1d_buffer_t`.
  cl::Image2D image_;   ///< Of any type: CLHPP has no class for that.
};

/// Images for pixels that do not stay on the device. Making one takes as long as several launches,
/// so a few small ones are kept. Thread-safe.
class ImagePool {
 public:
  explicit ImagePool(cl::Context context) : context_(std::move(context)) {}

  /// With any contents. It must not outlive the pool.
  [[nodiscard]] std::shared_ptr<const DeviceImage> take(const ImageLayout& layout);

 private:
  void give_back(std::unique_ptr<const DeviceImage> image);

  const cl::Context context_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<const DeviceImage>> idle_;  ///< Oldest first.
};

}  // namespace tandem::memory
