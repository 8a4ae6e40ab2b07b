#include "launch/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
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

Scalar channel_scalar(const Memory& image) {
  return image.shape->packed ? Scalar::u8 : image.type.scalar;
}

/// The one format with blue first that OpenCL requires of every device.
bool is_native_bgra(const Memory& image) {
  return image.shape->order == ImageShape::Order::bgra && image.shape->channels == 4 &&
         channel_type(channel_scalar(image), image.shape->values) == CL_UNORM_INT8;
}

/// The bits of a channel that a kernel reads as 1.
std::uint32_t one_in(Scalar scalar, ImageShape::Values values) {
  if (is_floating(scalar))
    return scalar == Scalar::f16 ? 0x3C00 : std::bit_cast<std::uint32_t>(1.0F);
  if (values == ImageShape::Values::natural) return 1;
  const bool is_signed = scalar == Scalar::i8 || scalar == Scalar::i16;
  return (size_of(scalar) == 1 ? 0xFFU : 0xFFFFU) >> (is_signed ? 1 : 0);
}

void check_format(const Memory& image) {
  const ImageShape& shape = *image.shape;
  const Scalar given = image.type.scalar;
  if (shape.packed && (shape.channels != 4 || (given != Scalar::i32 && given != Scalar::u32))) {
    throw ArgumentError(
        "packed pixels are 32-bit integers with 4 channels. Pass those, or do not set 'packed'.");
  }
  if (channel_type(channel_scalar(image), shape.values) == 0 || shape.channels < 1 ||
      shape.channels > 4) {
    throw ArgumentError(
        "an image has 1 to 4 channels of floats or of integers up to 32 bits, and up to 16 bits "
        "if normalized. Convert the array, or set 'packed' if each integer is a whole pixel.");
  }
  const bool reordered = shape.order != ImageShape::Order::rgba;
  if (reordered && shape.channels < 3) {
    throw ArgumentError("the order bgra needs 3 or 4 channels. Set the image's channels.");
  }
  if ((reordered || shape.channels == 3) && (shape.channel_order != 0 || shape.channel_type != 0)) {
    throw ArgumentError(
        "OpenCL's own channel constants do not go with 3 channels or with an order. Drop them.");
  }
}

/// OpenCL defines the float functions only for floats and normalized integers, and the integer
/// functions only for other integers.
void match_values(const Parameter& parameter, Memory& image) {
  using Values = ImageShape::Values;
  if (parameter.pixel_scalar == Scalar::none || image.shape->channel_type != 0) return;
  const Scalar scalar = channel_scalar(image);
  if (!is_floating(parameter.pixel_scalar)) {
    if (!is_floating(scalar) && image.shape->values == Values::natural) return;
    throw ArgumentError(
        "the kernel takes this image's pixels as integers, but they are floats or normalized. Pass "
        "plain integers, or use read_imagef and write_imagef.");
  }
  if (channel_type(scalar, Values::normalized) == 0) {
    throw ArgumentError(
        "the kernel takes this image's pixels as floats, but they are 32-bit integers. Convert the "
        "array, or set 'packed' if each integer is a whole pixel.");
  }
  image.shape->values = Values::normalized;
}

void check_size(const Memory& image) {
  using memory::times;
  const ImageShape& shape = *image.shape;
  const std::uint64_t rows = times(shape.height, shape.depth);
  const std::uint64_t row_bytes = times(shape.width, host_pixel_bytes(image));
  const std::size_t channel_bytes = size_of(channel_scalar(image));
  const std::uint64_t pitch = shape.row_pitch != 0 ? shape.row_pitch : row_bytes;
  if (pitch < row_bytes || (shape.row_pitch != 0 && pitch % channel_bytes != 0)) {
    throw ArgumentError(
        fmt::format("its row pitch is {}, but a row takes {} bytes, in channels of {}. Give the "
                    "pitch in bytes.",
                    pitch, row_bytes, channel_bytes));
  }
  // The last row needs no padding, so that an image can be a rectangle within a larger one.
  const std::uint64_t bytes = memory::plus(times(memory::minus(rows, 1), pitch), row_bytes);
  if (rows != 0 && row_bytes != 0 &&
      (shape.row_pitch != 0 ? bytes <= image.bytes : bytes == image.bytes))
    return;
  const bool seems_packed = !shape.packed && !is_floating(image.type.scalar) &&
                            channel_bytes == 4 && shape.channels == 4 && bytes / 4 == image.bytes;
  throw ArgumentError(fmt::format(
      "a {}-channel image of {} x {} x {} pixels takes {} bytes, but the array holds {}. {}",
      shape.channels, shape.width, shape.height, shape.depth, rows == 0 ? 0 : bytes, image.bytes,
      seems_packed ? "If each integer is a whole pixel, set 'packed'."
                   : "Correct the shape, or give a row pitch if the rows are padded."));
}

}  // namespace

std::size_t host_pixel_bytes(const Memory& image) {
  return image.shape->channels * size_of(channel_scalar(image));
}

std::optional<memory::HostPixels> host_pixels(const Memory& memory) {
  if (!memory.shape) return std::nullopt;
  const ImageShape& shape = *memory.shape;
  const std::uint64_t row_bytes = shape.width * host_pixel_bytes(memory);
  const std::uint64_t rows = shape.height * shape.depth;
  const bool blue_first = shape.order == ImageShape::Order::bgra;
  const bool converts =
      shape.channels == 3 || (shape.channels == 4 && blue_first && !is_native_bgra(memory));
  const bool is_padded =
      shape.row_pitch > row_bytes || (shape.row_pitch != 0 && memory.bytes > rows * row_bytes);
  // A lenient engine lets a wrong shape through, for the driver to refuse.
  if ((!converts && !is_padded) || row_bytes == 0) return std::nullopt;
  memory::HostPixels host{.width = shape.width,
                          .count = shape.width * rows,
                          .pixel_bytes = host_pixel_bytes(memory),
                          .row_pitch = std::max<std::uint64_t>(shape.row_pitch, row_bytes)};
  if (converts) {
    const Scalar scalar = channel_scalar(memory);
    host.conversion = {.channel_bytes = static_cast<std::uint8_t>(size_of(scalar)),
                       .has_alpha = shape.channels == 4,
                       .blue_first = blue_first,
                       .alpha = one_in(scalar, shape.values)};
  }
  return host;
}

std::uint64_t indexed_bytes(const Memory& memory) {
  const auto host = host_pixels(memory);
  return host ? host->count * host->pixel_bytes : memory.whole_bytes();
}

void check_image(const Parameter& parameter, Memory& memory) {
  const ImageShape& shape = *memory.shape;
  if (memory.reach.kind == Reach::Kind::reduced || memory.reach.kind == Reach::Kind::appended) {
    throw ArgumentError("an image has no atomics, so it cannot be reduced or appended. Drop that.");
  }
  check_format(memory);
  if (parameter.kind == Parameter::Kind::other_image && shape.object_type == 0) {
    throw ArgumentError("this is neither a 2-D nor a 3-D image. Set ImageShape::object_type.");
  }
  if (shape.object_type == 0 &&
      (parameter.kind == Parameter::Kind::image2d) != (shape.depth == 1)) {
    throw ArgumentError("a 2-D image has a depth of 1, and a 3-D image more. Correct the shape.");
  }
  check_size(memory);
  match_values(parameter, memory);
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
  const cl_channel_order order = shape.channels == 1      ? CL_R
                                 : shape.channels == 2    ? CL_RG
                                 : is_native_bgra(memory) ? CL_BGRA
                                                          : CL_RGBA;
  const Scalar scalar = channel_scalar(memory);
  const cl_mem_object_type object_type = shape.object_type != 0 ? shape.object_type
                                         : shape.depth == 1     ? CL_MEM_OBJECT_IMAGE2D
                                                                : CL_MEM_OBJECT_IMAGE3D;
  // One image serves a kernel that reads it and one that writes it, but writing in 3-D is optional.
  return {{shape.width, shape.height, shape.depth},
          shape.channel_order != 0 ? shape.channel_order : order,
          shape.channel_type != 0 ? shape.channel_type : channel_type(scalar, shape.values),
          read_only && object_type == CL_MEM_OBJECT_IMAGE3D ? cl_mem_flags{CL_MEM_READ_ONLY}
                                                            : CL_MEM_READ_WRITE,
          object_type,
          (shape.channels == 3 ? 4 : shape.channels) * size_of(scalar),
          host_pixels(memory)};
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
