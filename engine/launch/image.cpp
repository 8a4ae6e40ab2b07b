#include "launch/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "tandem/error.hpp"

namespace tandem::runtime {
namespace {

/// Zero if OpenCL has no such format.
cl_channel_type channel_type(Scalar scalar, ImageShape::Values values) {
  const bool normalized = values == ImageShape::Values::normalized;
  switch (scalar) {
    case Scalar::i8:
      return normalized ? CL_SNORM_INT8 : CL_SIGNED_INT8;
    case Scalar::u8:
      return normalized ? CL_UNORM_INT8 : CL_UNSIGNED_INT8;
    case Scalar::i16:
      return normalized ? CL_SNORM_INT16 : CL_SIGNED_INT16;
    case Scalar::u16:
      return normalized ? CL_UNORM_INT16 : CL_UNSIGNED_INT16;
    case Scalar::i32:
      return normalized ? 0 : CL_SIGNED_INT32;
    case Scalar::u32:
      return normalized ? 0 : CL_UNSIGNED_INT32;
    case Scalar::f16:
      return CL_HALF_FLOAT;
    case Scalar::f32:
      return CL_FLOAT;
    default:
      return 0;
  }
}

}  // namespace

void check_image(const Parameter& parameter, const Memory& memory) {
  using memory::times;
  const ImageShape& shape = *memory.shape;
  if (memory.reach.kind == Reach::Kind::reduced || memory.reach.kind == Reach::Kind::appended) {
    throw ArgumentError("an image has no atomics, so it cannot be reduced or appended. Drop that.");
  }
  if (channel_type(memory.type.scalar, shape.values) == 0 ||
      (shape.channels != 1 && shape.channels != 2 && shape.channels != 4)) {
    throw ArgumentError(
        "an image has 1, 2 or 4 channels of floats or of integers up to 32 bits, and up to 16 bits "
        "if normalized. Convert the array.");
  }
  if (parameter.kind == Parameter::Kind::other_image && shape.object_type == 0) {
    throw ArgumentError("this is neither a 2-D nor a 3-D image. Set ImageShape::object_type.");
  }
  if (shape.object_type == 0 &&
      (parameter.kind == Parameter::Kind::image2d) != (shape.depth == 1)) {
    throw ArgumentError("a 2-D image has a depth of 1, and a 3-D image more. Correct the shape.");
  }
  const std::uint64_t pixels = times(times(shape.width, shape.height), shape.depth);
  const std::uint64_t bytes = times(pixels, shape.channels * size_of(memory.type.scalar));
  if (pixels == 0 || bytes != memory.bytes) {
    throw ArgumentError(fmt::format(
        "an image of {} x {} x {} pixels with {} channels takes {} bytes, but the array holds {}. "
        "Correct the shape.",
        shape.width, shape.height, shape.depth, shape.channels, bytes, memory.bytes));
  }
}

std::string image_obstacle(const memory::DeviceContext& context, const Parameter& parameter,
                           const Memory& memory) {
  if (!context.device.has_images) return "it has no images";
  const memory::ImageLayout wanted = image_layout(memory, parameter.read_only);
  if (!std::ranges::equal(wanted.region,
                          memory::largest_image(context.device.handle, wanted.object_type),
                          std::less_equal()))
    return fmt::format("image '{}' is too large for it; use an array", parameter.name);

  std::vector<cl::ImageFormat> formats;
  context.opencl.handle.getSupportedImageFormats(wanted.access, wanted.object_type, &formats);
  const bool known = std::any_of(formats.begin(), formats.end(), [&](const cl::ImageFormat& one) {
    return one.image_channel_order == wanted.order && one.image_channel_data_type == wanted.type;
  });
  return known ? ""
               : fmt::format("it lacks the format of image '{}'; use 4 channels", parameter.name);
}

memory::ImageLayout image_layout(const Memory& memory, bool read_only) {
  const ImageShape& shape = *memory.shape;
  const cl_channel_order order = shape.channels == 1 ? CL_R : shape.channels == 2 ? CL_RG : CL_RGBA;
  const cl_mem_object_type object_type = shape.object_type != 0 ? shape.object_type
                                         : shape.depth == 1     ? CL_MEM_OBJECT_IMAGE2D
                                                                : CL_MEM_OBJECT_IMAGE3D;
  // One image serves a kernel that reads it and one that writes it, but writing in 3-D is optional.
  return {
      {shape.width, shape.height, shape.depth},
      shape.channel_order != 0 ? shape.channel_order : order,
      shape.channel_type != 0 ? shape.channel_type : channel_type(memory.type.scalar, shape.values),
      read_only && object_type == CL_MEM_OBJECT_IMAGE3D ? cl_mem_flags{CL_MEM_READ_ONLY}
                                                        : CL_MEM_READ_WRITE,
      object_type,
      shape.channels * size_of(memory.type.scalar)};
}

const cl::Sampler& sampler_on(memory::DeviceContext& context, const Sampler& sampler) {
  constexpr cl_addressing_mode edges[] = {CL_ADDRESS_NONE, CL_ADDRESS_CLAMP_TO_EDGE,
                                          CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT,
                                          CL_ADDRESS_MIRRORED_REPEAT};
  const cl_filter_mode filter =
      sampler.filter == Sampler::Filter::linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST;
  const cl_addressing_mode edge = edges[static_cast<int>(sampler.edge)];
  const unsigned key =
      edge << 2 | (filter == CL_FILTER_LINEAR) << 1 | sampler.normalized_coordinates;
  return context.samplers
      .try_emplace(key, context.opencl.handle, sampler.normalized_coordinates, edge, filter)
      .first->second;
}

}  // namespace tandem::runtime
