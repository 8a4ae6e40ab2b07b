// A map is a copy to the memory that it gives, and an unmap is a copy back. That memory is nearly
// always the Array's own, and then the engine only moves what the host or the devices lack.
#include <algorithm>

#include "icd/image.hpp"
#include "icd/issuer.hpp"

namespace tandem::icd {
namespace {

void* enqueue_map(const Call& call, MemoryObject& object, cl_map_flags flags, Region inside,
                  const BoxSize& origin, const BoxSize& box, Pitches host_pitches) {
  const bool replaces = flags == CL_MAP_WRITE_INVALIDATE_REGION;
  require(replaces || (flags & ~cl_map_flags{CL_MAP_READ | CL_MAP_WRITE}) == 0, CL_INVALID_VALUE);
  object.allow_host((flags & CL_MAP_READ) != 0, replaces || (flags & CL_MAP_WRITE) != 0);
  const void* const first = object.host_pointer ? object.host_pointer : object.memory->data;
  const Mapping mapping{std::move(inside), host_region(first, origin, box, host_pitches), box,
                        /*writes=*/flags != CL_MAP_READ};

  // Copying the other way fetches nothing, and keeps old values from landing on the program's new.
  const bool fetches = !replaces || !object.is_over(first);
  call.enqueue([&device = object.context->device, mapping, fetches] {
    return fetches ? copy_box(device, mapping.object, mapping.host, mapping.box)
                   : copy_box(device, mapping.host, mapping.object, mapping.box);
  });
  const std::lock_guard lock(object.mutex);
  return object.mappings.emplace_back(mapping).host.memory.data;
}

void* map_buffer(cl_command_queue queue, cl_mem handle, cl_bool blocking, cl_map_flags flags,
                 std::size_t offset, std::size_t bytes, cl_uint count, const cl_event* events,
                 cl_event* out) {
  const Call call(queue, CL_COMMAND_MAP_BUFFER, count, events, out, blocking);
  MemoryObject& buffer = MemoryObject::buffer_for(call.queue, handle);
  const BoxSize origin{offset, 0, 0};
  const BoxSize box{bytes, 1, 1};
  const Pitches pitches = Pitches::tight(box);
  return enqueue_map(call, buffer, flags, region_of(*buffer.memory, origin, box, pitches), origin,
                     box, pitches);
}

void* map_image(cl_command_queue queue, cl_mem handle, cl_bool blocking, cl_map_flags flags,
                const std::size_t* origin, const std::size_t* size, std::size_t* row_pitch,
                std::size_t* slice_pitch, cl_uint count, const cl_event* events, cl_event* out) {
  const Call call(queue, CL_COMMAND_MAP_IMAGE, count, events, out, blocking);
  MemoryObject& image = MemoryObject::image_for(call.queue, handle);
  const ImagePart part(image, origin, size);
  const Pitches told =
      told_image_pitches(image.image->description.image_type, image.image->host_pitches);
  require(row_pitch != nullptr && (slice_pitch != nullptr || told.slice == 0), CL_INVALID_VALUE);
  *row_pitch = told.row;
  if (slice_pitch != nullptr) *slice_pitch = told.slice;
  return enqueue_map(call, image, flags, part.region, part.origin, part.box,
                     image.image->host_pitches);
}

/// Of several maps at one address, the program may mean any. So each of their unmaps copies back
/// what any of them could have written, and the one that wrote the most is the last to go.
Mapping take_mapping(MemoryObject& object, const void* address) {
  const std::lock_guard lock(object.mutex);
  std::vector<Mapping>& all = object.mappings;
  const auto same = std::ranges::partition(
      all, [&](const Mapping& one) { return one.host.memory.data != address; });
  require(!same.empty(), CL_INVALID_VALUE);
  std::ranges::sort(same, std::greater(),
                    [](const Mapping& one) { return one.writes ? one.host.memory.bytes : 0; });
  Mapping widest = same.front();
  all.pop_back();
  return widest;
}

void unmap(cl_command_queue queue, cl_mem handle, void* address, cl_uint count,
           const cl_event* events, cl_event* out) {
  const Call call(queue, CL_COMMAND_UNMAP_MEM_OBJECT, count, events, out);
  MemoryObject& object = MemoryObject::from(handle);
  require_same_context(object, call.queue);
  call.enqueue([&device = object.context->device, mapping = take_mapping(object, address)] {
    return mapping.writes ? copy_box(device, mapping.host, mapping.object, mapping.box)
                          : tandem::Event();
  });
}

}  // namespace

void add_map_entries(cl_icd_dispatch& table) {
  table.clEnqueueMapBuffer = entry<map_buffer>;
  table.clEnqueueMapImage = entry<map_image>;
  table.clEnqueueUnmapMemObject = entry<unmap>;
}

}  // namespace tandem::icd
