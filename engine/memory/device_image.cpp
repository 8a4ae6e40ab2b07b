#include "memory/device_image.hpp"

namespace tandem::memory {

DeviceImage::DeviceImage(const cl::Context& context, const ImageLayout& layout) : layout_(layout) {
  const auto [width, height, depth] = layout.region;
  const cl::ImageFormat format(layout.order, layout.type);
  if (depth == 1) {
    flat_ = cl::Image2D(context, layout.access, format, width, height);
  } else {
    solid_ = cl::Image3D(context, layout.access, format, width, height, depth);
  }
}

cl::Event DeviceImage::unpack(const Queue& queue, const cl::Buffer& pixels,
                              std::size_t offset) const {
  return queue.enqueue([&](const cl::CommandQueue& raw, cl::Event* event) {
    raw.enqueueCopyBufferToImage(pixels, handle(), offset, {0, 0, 0}, layout_.region, nullptr,
                                 event);
  });
}

cl::Event DeviceImage::pack(const Queue& queue, const cl::Buffer& pixels,
                            std::size_t offset) const {
  return queue.enqueue([&](const cl::CommandQueue& raw, cl::Event* event) {
    raw.enqueueCopyImageToBuffer(handle(), pixels, {0, 0, 0}, layout_.region, offset, nullptr,
                                 event);
  });
}

}  // namespace tandem::memory
