#include "memory/device_image.hpp"

#include <algorithm>
#include <utility>

namespace tandem::memory {
namespace {

// Idle images are outside the budget, so together they take at most 64 MiB.
constexpr std::size_t max_idle_images = 4;
constexpr std::size_t max_idle_pixels = 1 << 20;
constexpr std::size_t widest_pixel_bytes = 16;

}  // namespace

std::array<std::size_t, 3> largest_image(const cl::Device& device, cl_mem_object_type type) {
  const auto limit = [&](cl_device_info name) {
    std::size_t value = 0;
    device.getInfo(name, &value);
    return value;
  };
  const std::size_t width = limit(CL_DEVICE_IMAGE2D_MAX_WIDTH);
  switch (type) {
    case CL_MEM_OBJECT_IMAGE1D:
      return {width, 1, 1};
    case CL_MEM_OBJECT_IMAGE1D_BUFFER:
      return {limit(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE), 1, 1};
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
      return {width, limit(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE), 1};
    case CL_MEM_OBJECT_IMAGE2D:
      return {width, limit(CL_DEVICE_IMAGE2D_MAX_HEIGHT), 1};
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
      return {width, limit(CL_DEVICE_IMAGE2D_MAX_HEIGHT), limit(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE)};
    default:
      return {limit(CL_DEVICE_IMAGE3D_MAX_WIDTH), limit(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
              limit(CL_DEVICE_IMAGE3D_MAX_DEPTH)};
  }
}

DeviceImage::DeviceImage(const cl::Context& context, const ImageLayout& layout) : layout_(layout) {
  const auto [width, height, depth] = layout.region;
  const cl_mem_object_type type = layout.object_type;
  const cl_image_format format{layout.order, layout.type};
  cl_image_desc description{.image_type = type, .image_width = width};
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) {
    description.image_array_size = height;
  } else if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    storage_ = cl::Buffer(context, layout.access, width * widest_pixel_bytes);
    description.buffer = storage_();
  } else if (type != CL_MEM_OBJECT_IMAGE1D) {
    description.image_height = height;
    if (type == CL_MEM_OBJECT_IMAGE3D) description.image_depth = depth;
    if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) description.image_array_size = depth;
  }
  cl_int status = CL_SUCCESS;
  image_ = clCreateImage(context(), layout.access, &format, &description, nullptr, &status);
  platform::check_status(status, "clCreateImage");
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
