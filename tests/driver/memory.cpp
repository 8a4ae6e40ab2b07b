// Buffers, images and samplers.
#include <algorithm>
#include <fstream>
#include <new>
#include <sstream>

#include "rules.hpp"

namespace emulated {
namespace {

constexpr std::align_val_t page_alignment{4096};
/// Pools of pinned memory are large and mostly idle; touching every page would dominate a test.
constexpr std::size_t pinned_garbage_bytes = 256 << 10;

bool works_in_place(const DeviceSpec& spec, const void* host, std::size_t size) {
  const std::size_t alignment = spec.in_place_alignment;
  return spec.shares_memory() && reinterpret_cast<std::uintptr_t>(host) % alignment == 0 &&
         size % std::min<std::size_t>(alignment, 64) == 0;
}

bool is_read_only_page(const void* host) {
  const auto address = reinterpret_cast<std::uintptr_t>(host);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    std::string rights;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> rights;
    if (begin <= address && address < end) return rights[1] != 'w';
  }
  return false;
}

/// A buffer that was widened to whole blocks starts and ends outside the program's allocation.
/// Real drivers are not instrumented, so the sanitizers must not see this read either.
__attribute__((no_sanitize("address", "thread"))) void copy_from_host(std::byte* to,
                                                                      const std::byte* from,
                                                                      std::size_t size) {
  const std::size_t odd = std::min(size, static_cast<std::size_t>(page_alignment));
  const volatile std::byte* const unchecked = from;
  for (std::size_t i = 0; i < odd; ++i) {
    to[i] = unchecked[i];
    to[size - 1 - i] = unchecked[size - 1 - i];
  }
  if (size > 2 * odd) std::memcpy(to + odd, from + odd, size - 2 * odd);
}

std::shared_ptr<Memory> make_memory(Context& context, cl_mem_flags flags, std::size_t size,
                                    void* host) {
  const bool uses_host = (flags & CL_MEM_USE_HOST_PTR) != 0;
  const bool copies_host = (flags & CL_MEM_COPY_HOST_PTR) != 0;
  const bool allocates_host = (flags & CL_MEM_ALLOC_HOST_PTR) != 0;
  const DeviceSpec& spec = context.spec();
  require(!uses_host || !(copies_host || allocates_host), CL_INVALID_VALUE);
  require((uses_host || copies_host) == (host != nullptr), CL_INVALID_HOST_PTR);
  require(size > 0 && size <= spec.max_allocation_bytes, CL_INVALID_BUFFER_SIZE);
  // A card of Intel's gives video memory, and a host copy for maps, unless it is told otherwise.
  const bool is_intel = spec.has("cl_intel_mem_force_host_memory");
  const bool forces_host = (flags & CL_MEM_FORCE_HOST_MEMORY_INTEL) != 0;
  require(is_intel || !forces_host, CL_INVALID_VALUE);
  const bool pinned = forces_host || (allocates_host && (!is_intel || spec.shares_memory()));

  auto memory = std::make_shared<Memory>();
  memory->context = context.shared_from_this();
  memory->flags = flags;
  memory->size = size;
  memory->pinned = pinned;
  if (uses_host) {
    memory->host = static_cast<std::byte*>(host);
    memory->maps_whole = size > spec.max_shared_bytes;
    const bool refused = spec.refuses_read_only_pages && is_read_only_page(host);
    const bool may_copy =
        memory->read_only() && (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY)) != 0;
    require(!refused || may_copy, CL_OUT_OF_HOST_MEMORY);
    note_host_contents(*memory);
    if (!refused && !memory->maps_whole && works_in_place(spec, host, size)) {
      memory->data = memory->host;
      return memory;
    }
  }
  memory->own_data = allocate(size, pinned ? std::min(size, pinned_garbage_bytes) : size);
  memory->data = memory->own_data.get();
  if (host != nullptr) copy_from_host(memory->data, static_cast<std::byte*>(host), size);
  if (pinned || (!uses_host && spec.shares_memory())) memory->host = memory->data;

  const Lock held = lock();
  if (host != nullptr && !pinned) context.hardware().counters.bytes_uploaded += size;
  if (pinned) {
    std::erase_if(context.pinned, [](const auto& other) { return other.expired(); });
    context.pinned.push_back(memory);
  }
  return memory;
}

cl_mem create_buffer(cl_context handle, cl_mem_flags flags, std::size_t size, void* host) {
  Context& context = Context::from(handle);
  context.enter("clCreateBuffer");
  return make_memory(context, flags, size, host)->hand_out();
}

cl_mem create_sub_buffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type,
                         const void* description) {
  Memory& parent = Memory::from(handle);
  parent.context->enter("clCreateSubBuffer");
  const auto& region = *static_cast<const cl_buffer_region*>(description);
  require(!parent.parent && !parent.image, CL_INVALID_MEM_OBJECT);
  require(region.size > 0, CL_INVALID_BUFFER_SIZE);
  require(region.origin + region.size <= parent.size, CL_INVALID_VALUE);
  require(region.origin % base_alignment_bytes == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET);

  const auto memory = std::make_shared<Memory>();
  memory->context = parent.context;
  memory->flags = flags | parent.flags;
  memory->size = region.size;
  memory->origin = region.origin;
  memory->pinned = parent.pinned;
  memory->data = parent.data + region.origin;
  if (parent.host != nullptr) memory->host = parent.host + region.origin;
  memory->parent = parent.shared_from_this();
  return memory->hand_out();
}

cl_mem create_image(cl_context handle, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* description, void* host) {
  Context& context = Context::from(handle);
  context.enter("clCreateImage");
  require(context.spec().images, CL_INVALID_OPERATION);
  const bool is_3d = description->image_type == CL_MEM_OBJECT_IMAGE3D;
  const ImageShape shape{
      *format,
      description->image_type,
      {description->image_width, description->image_height, is_3d ? description->image_depth : 1},
      pixel_bytes(*format)};
  const std::size_t row = shape.pixels[0] * shape.pixel_bytes;
  const std::size_t slice = row * shape.pixels[1];
  if ((!is_3d && shape.type != CL_MEM_OBJECT_IMAGE2D) || description->image_row_pitch > row ||
      description->image_slice_pitch > slice)
    die("only 2-D and 3-D images without padding are emulated");
  const auto memory = make_memory(context, flags, slice * shape.pixels[2], host);
  memory->image = shape;
  return memory->hand_out();
}

/// The OpenCL 1.1 form, which the C++ bindings use on a platform of that version.
cl_mem create_image_2d(cl_context handle, cl_mem_flags flags, const cl_image_format* format,
                       std::size_t width, std::size_t height, std::size_t row_pitch, void* host) {
  const cl_image_desc description{.image_type = CL_MEM_OBJECT_IMAGE2D,
                                  .image_width = width,
                                  .image_height = height,
                                  .image_row_pitch = row_pitch};
  return create_image(handle, flags, format, &description, host);
}

void list_image_formats(cl_context handle, cl_mem_flags flags, cl_mem_object_type type,
                        cl_uint room, cl_image_format* formats, cl_uint* count) {
  Context::from(handle).enter("clGetSupportedImageFormats");
  require_success(
      pocl().api->clGetSupportedImageFormats(pocl().context, flags, type, room, formats, count));
}

Info memory_info(cl_mem handle, cl_mem_info query) {
  const Memory& memory = Memory::from(handle);
  switch (query) {
    case CL_MEM_TYPE:
      return info<cl_mem_object_type>(memory.image ? memory.image->type : CL_MEM_OBJECT_BUFFER);
    case CL_MEM_FLAGS:
      return info(memory.flags);
    case CL_MEM_SIZE:
      return info(memory.size);
    case CL_MEM_CONTEXT:
      return info(memory.context->handle());
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

cl_sampler create_sampler(cl_context handle, cl_bool normalized, cl_addressing_mode addressing,
                          cl_filter_mode filter) {
  const Context& context = Context::from(handle);
  context.enter("clCreateSampler");
  require(context.spec().images, CL_INVALID_OPERATION);
  const auto sampler = std::make_shared<Sampler>();
  sampler->state = {normalized, addressing, filter};
  return sampler->hand_out();
}

}  // namespace

void AlignedDelete::operator()(std::byte* bytes) const { ::operator delete(bytes, page_alignment); }

void fill_with_garbage(std::byte* bytes, std::size_t size) { std::memset(bytes, 0xA5, size); }

Storage allocate(std::size_t size, std::size_t garbage_bytes) {
  Storage storage(static_cast<std::byte*>(::operator new(size, page_alignment)));
  fill_with_garbage(storage.get(), garbage_bytes);
  return storage;
}

Memory::~Memory() {
  check_release(*this);
  if (resident) context->hardware().memory_used -= size;
}

void Memory::make_resident() {
  if (parent) return parent->make_resident();
  if (resident || !own_data || pinned) return;
  Hardware& hardware = context->hardware();
  require(hardware.memory_used + size <= hardware.spec.free_memory_bytes,
          CL_MEM_OBJECT_ALLOCATION_FAILURE);
  resident = true;
  std::uint64_t& peak = hardware.counters.peak_memory_bytes;
  peak = std::max(peak, hardware.memory_used += size);
}

void Memory::cache_writes() {
  if (!context->spec().caches_writes || (flags & CL_MEM_USE_HOST_PTR) == 0 || data != host) return;
  cache = allocate(size, 0);
  data = static_cast<std::byte*>(std::memcpy(cache.get(), host, size));
}

void add_memory_entries(cl_icd_dispatch& table) {
  table.clCreateBuffer = entry<create_buffer>;
  table.clCreateSubBuffer = entry<create_sub_buffer>;
  table.clCreateImage = entry<create_image>;
  table.clCreateImage2D = entry<create_image_2d>;
  table.clGetSupportedImageFormats = entry<list_image_formats>;
  table.clRetainMemObject = entry<Memory::retain>;
  table.clReleaseMemObject = entry<Memory::release>;
  table.clGetMemObjectInfo = entry<memory_info>;
  table.clCreateSampler = entry<create_sampler>;
  table.clRetainSampler = entry<Sampler::retain>;
  table.clReleaseSampler = entry<Sampler::release>;
}

}  // namespace emulated
