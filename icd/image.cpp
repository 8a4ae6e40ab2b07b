#include "icd/image.hpp"

#include <algorithm>

#include "icd/pixel.hpp"
#include "memory/device_image.hpp"

namespace tandem::icd {
namespace {

bool is_image_type(cl_mem_object_type type) {
  return type >= CL_MEM_OBJECT_IMAGE2D && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

bool has_slices(cl_mem_object_type type) {
  return type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
}

std::vector<cl_image_format> formats_of(const VirtualDevice& device, cl_mem_flags flags,
                                        cl_mem_object_type type) {
  if (!device.member(device.best_for_images).has_images) return {};
  std::vector<cl::ImageFormat> all;
  // The engine makes an image writable whatever the program asks, unless it is 3-D.
  const bool only_reads = (flags & CL_MEM_READ_ONLY) != 0 && type == CL_MEM_OBJECT_IMAGE3D;
  device.context_of(device.best_for_images)
      ->opencl.handle.getSupportedImageFormats(only_reads ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE,
                                               type, &all);
  std::erase_if(all, [](const cl_image_format& format) { return !pixel_layout(format); });
  return {all.begin(), all.end()};
}

void list_image_formats(cl_context handle, cl_mem_flags flags, cl_mem_object_type type,
                        cl_uint room, cl_image_format* formats, cl_uint* count) {
  const Context& context = Context::from(handle);
  check_flags(flags & ~cl_mem_flags{CL_MEM_KERNEL_READ_AND_WRITE});
  require(is_image_type(type), CL_INVALID_VALUE);
  const bool is_read_write = (flags & CL_MEM_KERNEL_READ_AND_WRITE) != 0;
  answer_list(
      is_read_write ? std::vector<cl_image_format>() : formats_of(context.device, flags, type),
      room, formats, count);
}

/// Checks the description, and clears what its type does not use.
ImageFacts describe_image(const cl_image_format& format, std::size_t pixel_bytes,
                          cl_image_desc given, bool has_host_memory) {
  const cl_mem_object_type type = given.image_type;
  require(is_image_type(type) && given.num_mip_levels == 0 && given.num_samples == 0 &&
              (given.buffer != nullptr) == (type == CL_MEM_OBJECT_IMAGE1D_BUFFER) &&
              (has_host_memory || given.buffer != nullptr ||
               (given.image_row_pitch == 0 && given.image_slice_pitch == 0)),
          CL_INVALID_IMAGE_DESCRIPTOR);
  BoxSize pixels{given.image_width, 1, 1};
  const auto use = [&](std::size_t& field, bool is_used, std::size_t dimension) {
    if (is_used) pixels[dimension] = field;
    if (!is_used) field = 0;
  };
  use(given.image_height, type == CL_MEM_OBJECT_IMAGE2D || has_slices(type), 1);
  use(given.image_depth, type == CL_MEM_OBJECT_IMAGE3D, 2);
  use(given.image_array_size,
      type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY,
      has_slices(type) ? 2 : 1);
  return {format, given, pixel_bytes, pixels};
}

cl_mem create_image_with(cl_context handle, const cl_mem_properties* list, cl_mem_flags flags,
                         const cl_image_format* format, const cl_image_desc* description,
                         void* host) {
  Context& context = Context::from(handle);
  const platform::Device& member = context.device.member(context.device.best_for_images);
  require(member.has_images, CL_INVALID_OPERATION);
  auto properties = memory_properties(list);
  check_flags(flags, host);
  const std::optional<PixelLayout> pixel = format ? pixel_layout(*format) : std::nullopt;
  require(pixel.has_value(), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  require(description != nullptr, CL_INVALID_IMAGE_DESCRIPTOR);
  ImageFacts facts = describe_image(*format, pixel->bytes(), *description, host != nullptr);
  const cl_mem_object_type type = description->image_type;
  require(std::ranges::count(facts.pixels, 0) == 0 &&
              std::ranges::equal(facts.pixels, memory::largest_image(member.handle, type),
                                 std::less_equal()),
          CL_INVALID_IMAGE_SIZE);
  require(
      std::ranges::any_of(formats_of(context.device, flags, type),
                          [&](const cl_image_format& one) { return same_format(one, *format); }),
      CL_IMAGE_FORMAT_NOT_SUPPORTED);

  const BoxSize box{facts.pixels[0] * facts.pixel_bytes, facts.pixels[1], facts.pixels[2]};
  const std::size_t bytes = box[0] * box[1] * box[2];
  require(bytes <= member.max_allocation_bytes, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  Pitches given = Pitches::tight(box);
  const auto read_given = [&] {
    given = read_image_pitches(type, box,
                               {description->image_row_pitch, description->image_slice_pitch});
  };
  require(!host || status_of(read_given) == CL_SUCCESS, CL_INVALID_IMAGE_DESCRIPTOR);
  void* const used = (flags & CL_MEM_USE_HOST_PTR) != 0 ? host : nullptr;
  facts.host_pitches = used ? given : Pitches::tight(box);

  Ref<MemoryObject> image;
  if (description->buffer != nullptr) {
    MemoryObject& buffer = MemoryObject::from(description->buffer, CL_INVALID_IMAGE_DESCRIPTOR);
    require(!buffer.image && bytes <= buffer.size(), CL_INVALID_IMAGE_DESCRIPTOR);
    image = Ref<MemoryObject>::make(buffer, flags, 0, bytes);
  } else {
    image = Ref<MemoryObject>::make(context, flags, bytes,
                                    given == Pitches::tight(box) ? used : nullptr);
    image->host_pointer = static_cast<std::byte*>(used);
    if (host && !image->is_over(host)) image->initialise(host_region(host, {}, box, given), box);
  }
  image->properties = std::move(properties);
  image->image = facts;
  image->memory->type = {pixel->word, size_of(pixel->word)};
  image->memory->shape = {.width = facts.pixels[0],
                          .height = facts.pixels[1],
                          .depth = facts.pixels[2],
                          .channels = pixel->words,
                          .object_type = type,
                          .channel_order = format->image_channel_order,
                          .channel_type = format->image_channel_data_type};
  return image.hand_over();
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* description, void* host) {
  return create_image_with(context, nullptr, flags, format, description, host);
}

cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                       std::size_t width, std::size_t height, std::size_t depth,
                       std::size_t row_pitch, std::size_t slice_pitch, void* host) {
  const cl_image_desc description{
      CL_MEM_OBJECT_IMAGE3D, width, height, depth, 0, row_pitch, slice_pitch};
  return create_image(context, flags, format, &description, host);
}

cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                       std::size_t width, std::size_t height, std::size_t row_pitch, void* host) {
  const cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, row_pitch};
  return create_image(context, flags, format, &description, host);
}

Info image_info(cl_mem handle, cl_image_info query) {
  const std::optional<ImageFacts>& image = MemoryObject::from(handle).image;
  require(image.has_value(), CL_INVALID_MEM_OBJECT);
  const cl_image_desc& description = image->description;
  const Pitches pitches = told_image_pitches(description.image_type, image->host_pitches);
  switch (query) {
    case CL_IMAGE_FORMAT:
      return info(image->format);
    case CL_IMAGE_ELEMENT_SIZE:
      return info(image->pixel_bytes);
    case CL_IMAGE_ROW_PITCH:
      return info(pitches.row);
    case CL_IMAGE_SLICE_PITCH:
      return info(pitches.slice);
    case CL_IMAGE_WIDTH:
      return info(description.image_width);
    case CL_IMAGE_HEIGHT:
      return info(description.image_height);
    case CL_IMAGE_DEPTH:
      return info(description.image_depth);
    case CL_IMAGE_ARRAY_SIZE:
      return info(description.image_array_size);
    case CL_IMAGE_BUFFER:
      return info(description.buffer);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES:
      return info(cl_uint{0});
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

}  // namespace

ImagePart::ImagePart(const MemoryObject& image, const std::size_t* first_pixel,
                     const std::size_t* pixels)
    : origin(read_box(first_pixel)), box(read_box(pixels)) {
  BoxSize whole = image.image->pixels;
  for (std::size_t d = 0; d < whole.size(); ++d)
    require(origin[d] < whole[d] && box[d] <= whole[d] - origin[d], CL_INVALID_VALUE);
  for (BoxSize* const in_pixels : {&origin, &box, &whole})
    in_pixels->front() *= image.image->pixel_bytes;
  region = region_of(*image.memory, origin, box, Pitches::tight(whole));
}

Pitches read_image_pitches(cl_mem_object_type type, const BoxSize& box, Pitches given) {
  // The layers of a 1-D array are rows here, and OpenCL calls their distance a slice pitch.
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY && given.slice != 0) given.row = given.slice;
  if (!has_slices(type)) given.slice = 0;
  return read_pitches(box, given);
}

Pitches told_image_pitches(cl_mem_object_type type, Pitches pitches) {
  if (!has_slices(type)) pitches.slice = type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? pitches.row : 0;
  return pitches;
}

void add_image_entries(cl_icd_dispatch& table) {
  table.clGetSupportedImageFormats = entry<list_image_formats>;
  table.clCreateImage = entry<create_image>;
  table.clCreateImageWithProperties = entry<create_image_with>;
  table.clCreateImage2D = entry<create_image_2d>;
  table.clCreateImage3D = entry<create_image_3d>;
  table.clGetImageInfo = entry<image_info>;
}

}  // namespace tandem::icd
