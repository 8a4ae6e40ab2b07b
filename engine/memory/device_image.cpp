#include "memory/device_image.hpp"

#include <algorithm>
#include <utility>

namespace tandem::memory {
namespace {

// Idle images are outside the budget, so together they take at most 64 MiB.
constexpr std::size_t max_idle_images = 4;
constexpr std::size_t max_idle_pixels = 1 << 20;

}  // namespace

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

std::shared_ptr<const DeviceImage> ImagePool::take(const ImageLayout& layout) {
  std::unique_ptr<const DeviceImage> image;
  {
    const std::lock_guard lock(mutex_);
    const auto idle = std::ranges::find(idle_, layout, &DeviceImage::layout);
    if (idle != idle_.end()) {
      image = std::move(*idle);
      idle_.erase(idle);
    }
  }
  if (!image) image = std::make_unique<const DeviceImage>(context_, layout);
  return {image.release(),
          [this](const DeviceImage* used) { give_back(std::unique_ptr<const DeviceImage>(used)); }};
}

void ImagePool::give_back(std::unique_ptr<const DeviceImage> image) {
  const auto [width, height, depth] = image->layout().region;
  if (width * height * depth > max_idle_pixels) return;
  const std::lock_guard lock(mutex_);
  if (idle_.size() == max_idle_images) idle_.erase(idle_.begin());
  idle_.push_back(std::move(image));
}

}  // namespace tandem::memory
