#include "memory/device_image.hpp"

#include <algorithm>

namespace tandem::memory {
namespace {

using Corner = std::array<std::size_t, 3>;

/// Cuts a range of pixels into at most five boxes, and enqueues `copy(queue, corner, region, first
/// byte, event)` for each.
template <class Command>
void enqueue_boxes(const ImageLayout& layout, const Queue& queue, Bytes pixels,
                   std::vector<cl::Event>& commands, Command copy) {
  const std::size_t width = layout.region[0];
  const std::size_t height = layout.region[1];
  const std::size_t end = pixels.end / layout.pixel_bytes;
  for (std::size_t at = pixels.begin / layout.pixel_bytes; at < end;) {
    const Corner corner{at % width, at / width % height, at / width / height};
    Corner region{std::min(width - corner[0], end - at), 1, 1};
    if (region[0] == width) region[1] = std::min(height - corner[1], (end - at) / width);
    if (region[0] == width && region[1] == height) region[2] = (end - at) / width / height;
    commands.push_back(queue.enqueue_image_copy([&](const cl::CommandQueue& raw, cl::Event* event) {
      copy(raw, corner, region, at * layout.pixel_bytes, event);
    }));
    at += region[0] * region[1] * region[2];
  }
}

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
    storage_ = cl::Buffer(context, layout.access, layout.bytes());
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

void DeviceImage::write(const Queue& queue, Bytes pixels, const std::byte* from,
                        std::vector<cl::Event>& commands) const {
  enqueue_boxes(layout_, queue, pixels, commands,
                [&](auto& raw, auto& corner, auto& region, std::size_t byte, cl::Event* event) {
                  raw.enqueueWriteImage(handle(), CL_FALSE, corner, region, 0, 0,
                                        from + (byte - pixels.begin), nullptr, event);
                });
}

void DeviceImage::read(const Queue& queue, Bytes pixels, std::byte* to,
                       std::vector<cl::Event>& commands) const {
  enqueue_boxes(layout_, queue, pixels, commands,
                [&](auto& raw, auto& corner, auto& region, std::size_t byte, cl::Event* event) {
                  raw.enqueueReadImage(handle(), CL_FALSE, corner, region, 0, 0,
                                       to + (byte - pixels.begin), nullptr, event);
                });
}

void DeviceImage::copy_from(const Queue& queue, Bytes pixels, const cl::Buffer& buffer,
                            std::int64_t offset, std::vector<cl::Event>& commands) const {
  enqueue_boxes(layout_, queue, pixels, commands,
                [&](auto& raw, auto& corner, auto& region, std::size_t byte, cl::Event* event) {
                  raw.enqueueCopyBufferToImage(buffer, handle(), byte + offset, corner, region,
                                               nullptr, event);
                });
}

void DeviceImage::copy_to(const Queue& queue, Bytes pixels, const cl::Buffer& buffer,
                          std::int64_t offset, std::vector<cl::Event>& commands) const {
  enqueue_boxes(layout_, queue, pixels, commands,
                [&](auto& raw, auto& corner, auto& region, std::size_t byte, cl::Event* event) {
                  // PoCL 3.1 crashes in clEnqueueCopyImageToBuffer if the image is over a buffer.
                  if (storage_() != nullptr) {
                    raw.enqueueCopyBuffer(storage_, buffer, byte, byte + offset,
                                          region[0] * layout_.pixel_bytes, nullptr, event);
                    return;
                  }
                  raw.enqueueCopyImageToBuffer(handle(), buffer, corner, region, byte + offset,
                                               nullptr, event);
                });
}

}  // namespace tandem::memory
