// Reads, writes, copies and fills.
#include <bit>

#include "icd/image.hpp"
#include "icd/issuer.hpp"
#include "icd/pixel.hpp"

namespace tandem::icd {
namespace {

using std::size_t;

void enqueue_copy(const Call& call, Region from, Region to, const BoxSize& box) {
  call.enqueue([&device = call.queue.context->device, from = std::move(from), to = std::move(to),
                box] { return copy_box(device, from, to, box); });
}

void enqueue_copy_within(const Call& call, Region from, Region to, const BoxSize& box) {
  require(!overlap(from, to, box), CL_MEM_COPY_OVERLAP);
  enqueue_copy(call, std::move(from), std::move(to), box);
}

void enqueue_fill(const Call& call, std::string pattern, Region to, const BoxSize& box) {
  call.enqueue([&device = call.queue.context->device, pattern = std::move(pattern),
                to = std::move(to), box] { return fill_box(device, pattern, to, box); });
}

/// A program passes `void*` to read, and `const void*` to write.
template <class Pointer>
constexpr bool reads = std::is_same_v<Pointer, void*>;

template <class Pointer>
void enqueue_with_host(const Call& call, const MemoryObject& object, Region inside, Region host,
                       const BoxSize& box) {
  object.allow_host(reads<Pointer>, !reads<Pointer>);
  reads<Pointer> ? enqueue_copy(call, std::move(inside), std::move(host), box)
                 : enqueue_copy(call, std::move(host), std::move(inside), box);
}

Region run_of(const MemoryObject& buffer, size_t offset, const BoxSize& box) {
  return region_of(*buffer.memory, {offset, 0, 0}, box, Pitches::tight(box));
}

Pitches rect_pitches(const BoxSize& box, size_t row, size_t slice) {
  const Pitches pitches = read_pitches(box, {row, slice});
  require(pitches.slice % pitches.row == 0, CL_INVALID_VALUE);
  return pitches;
}

template <class Pointer>
void transfer_buffer(cl_command_queue queue, cl_mem handle, cl_bool blocking, size_t offset,
                     size_t bytes, Pointer host, cl_uint count, const cl_event* events,
                     cl_event* out) {
  const Call call(queue, reads<Pointer> ? CL_COMMAND_READ_BUFFER : CL_COMMAND_WRITE_BUFFER, count,
                  events, out, blocking);
  const MemoryObject& buffer = MemoryObject::buffer_for(call.queue, handle);
  if (bytes == 0 && offset <= buffer.size() && host != nullptr) return call.enqueue_nothing();
  const BoxSize box{bytes, 1, 1};
  enqueue_with_host<Pointer>(call, buffer, run_of(buffer, offset, box),
                             host_region(host, {}, box, Pitches::tight(box)), box);
}

template <class Pointer>
void transfer_rect(cl_command_queue queue, cl_mem handle, cl_bool blocking, const size_t* origin,
                   const size_t* host_origin, const size_t* size, size_t row, size_t slice,
                   size_t host_row, size_t host_slice, Pointer host, cl_uint count,
                   const cl_event* events, cl_event* out) {
  const Call call(queue,
                  reads<Pointer> ? CL_COMMAND_READ_BUFFER_RECT : CL_COMMAND_WRITE_BUFFER_RECT,
                  count, events, out, blocking);
  const MemoryObject& buffer = MemoryObject::buffer_for(call.queue, handle);
  const BoxSize box = read_box(size);
  enqueue_with_host<Pointer>(
      call, buffer, region_of(*buffer.memory, read_box(origin), box, rect_pitches(box, row, slice)),
      host_region(host, read_box(host_origin), box, rect_pitches(box, host_row, host_slice)), box);
}

template <class Pointer>
void transfer_image(cl_command_queue queue, cl_mem handle, cl_bool blocking, const size_t* origin,
                    const size_t* size, size_t row, size_t slice, Pointer host, cl_uint count,
                    const cl_event* events, cl_event* out) {
  const Call call(queue, reads<Pointer> ? CL_COMMAND_READ_IMAGE : CL_COMMAND_WRITE_IMAGE, count,
                  events, out, blocking);
  const MemoryObject& image = MemoryObject::image_for(call.queue, handle);
  const ImagePart part(image, origin, size);
  const Pitches pitches =
      read_image_pitches(image.image->description.image_type, part.box, {row, slice});
  enqueue_with_host<Pointer>(call, image, part.region, host_region(host, {}, part.box, pitches),
                             part.box);
}

void copy_buffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t from, size_t to,
                 size_t bytes, cl_uint count, const cl_event* events, cl_event* out) {
  const Call call(queue, CL_COMMAND_COPY_BUFFER, count, events, out);
  const MemoryObject& a = MemoryObject::buffer_for(call.queue, source);
  const MemoryObject& b = MemoryObject::buffer_for(call.queue, target);
  const BoxSize box{bytes, 1, 1};
  enqueue_copy_within(call, run_of(a, from, box), run_of(b, to, box), box);
}

void copy_rect(cl_command_queue queue, cl_mem source, cl_mem target, const size_t* from,
               const size_t* to, const size_t* size, size_t from_row, size_t from_slice,
               size_t to_row, size_t to_slice, cl_uint count, const cl_event* events,
               cl_event* out) {
  const Call call(queue, CL_COMMAND_COPY_BUFFER_RECT, count, events, out);
  const MemoryObject& a = MemoryObject::buffer_for(call.queue, source);
  const MemoryObject& b = MemoryObject::buffer_for(call.queue, target);
  const BoxSize box = read_box(size);
  const Pitches from_pitches = rect_pitches(box, from_row, from_slice);
  const Pitches to_pitches = rect_pitches(box, to_row, to_slice);
  // OpenCL 1.2 refuses only if both differ, and later versions if either does.
  require(source != target || from_pitches.row == to_pitches.row ||
              from_pitches.slice == to_pitches.slice,
          CL_INVALID_VALUE);
  enqueue_copy_within(call, region_of(*a.memory, read_box(from), box, from_pitches),
                      region_of(*b.memory, read_box(to), box, to_pitches), box);
}

void copy_image(cl_command_queue queue, cl_mem source, cl_mem target, const size_t* from,
                const size_t* to, const size_t* size, cl_uint count, const cl_event* events,
                cl_event* out) {
  const Call call(queue, CL_COMMAND_COPY_IMAGE, count, events, out);
  const MemoryObject& a = MemoryObject::image_for(call.queue, source);
  const MemoryObject& b = MemoryObject::image_for(call.queue, target);
  require(same_format(a.image->format, b.image->format), CL_IMAGE_FORMAT_MISMATCH);
  const ImagePart part(a, from, size);
  enqueue_copy_within(call, part.region, ImagePart(b, to, size).region, part.box);
}

void copy_image_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t* origin,
                          const size_t* size, size_t offset, cl_uint count, const cl_event* events,
                          cl_event* out) {
  const Call call(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, count, events, out);
  const ImagePart part(MemoryObject::image_for(call.queue, image), origin, size);
  enqueue_copy_within(call, part.region,
                      run_of(MemoryObject::buffer_for(call.queue, buffer), offset, part.box),
                      part.box);
}

void copy_buffer_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                          const size_t* origin, const size_t* size, cl_uint count,
                          const cl_event* events, cl_event* out) {
  const Call call(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, count, events, out);
  const ImagePart part(MemoryObject::image_for(call.queue, image), origin, size);
  enqueue_copy_within(call, run_of(MemoryObject::buffer_for(call.queue, buffer), offset, part.box),
                      part.region, part.box);
}

void fill_buffer(cl_command_queue queue, cl_mem handle, const void* pattern, size_t pattern_bytes,
                 size_t offset, size_t bytes, cl_uint count, const cl_event* events,
                 cl_event* out) {
  const Call call(queue, CL_COMMAND_FILL_BUFFER, count, events, out);
  const MemoryObject& buffer = MemoryObject::buffer_for(call.queue, handle);
  require(pattern != nullptr && std::has_single_bit(pattern_bytes) &&
              pattern_bytes <= sizeof(cl_long16) && (offset | bytes) % pattern_bytes == 0 &&
              offset <= buffer.size(),
          CL_INVALID_VALUE);
  if (bytes == 0) return call.enqueue_nothing();
  const BoxSize box{bytes, 1, 1};
  enqueue_fill(call, {static_cast<const char*>(pattern), pattern_bytes},
               run_of(buffer, offset, box), box);
}

void fill_image(cl_command_queue queue, cl_mem handle, const void* colour, const size_t* origin,
                const size_t* size, cl_uint count, const cl_event* events, cl_event* out) {
  const Call call(queue, CL_COMMAND_FILL_IMAGE, count, events, out);
  const MemoryObject& image = MemoryObject::image_for(call.queue, handle);
  require(colour != nullptr, CL_INVALID_VALUE);
  const ImagePart part(image, origin, size);
  enqueue_fill(call, encode_pixel(image.image->format, colour), part.region, part.box);
}

/// The engine moves data when and where it is needed.
void migrate(cl_command_queue queue, cl_uint object_count, const cl_mem* objects,
             cl_mem_migration_flags flags, cl_uint count, const cl_event* events, cl_event* out) {
  const Call call(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, count, events, out);
  constexpr cl_mem_migration_flags known =
      CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  require(object_count != 0 && objects != nullptr && (flags & ~known) == 0, CL_INVALID_VALUE);
  for (cl_mem object : std::span(objects, object_count))
    require_same_context(MemoryObject::from(object), call.queue);
  call.enqueue_nothing();
}

}  // namespace

void add_transfer_entries(cl_icd_dispatch& table) {
  table.clEnqueueReadBuffer = entry<transfer_buffer<void*>>;
  table.clEnqueueWriteBuffer = entry<transfer_buffer<const void*>>;
  table.clEnqueueReadBufferRect = entry<transfer_rect<void*>>;
  table.clEnqueueWriteBufferRect = entry<transfer_rect<const void*>>;
  table.clEnqueueReadImage = entry<transfer_image<void*>>;
  table.clEnqueueWriteImage = entry<transfer_image<const void*>>;
  table.clEnqueueCopyBuffer = entry<copy_buffer>;
  table.clEnqueueCopyBufferRect = entry<copy_rect>;
  table.clEnqueueCopyImage = entry<copy_image>;
  table.clEnqueueCopyImageToBuffer = entry<copy_image_to_buffer>;
  table.clEnqueueCopyBufferToImage = entry<copy_buffer_to_image>;
  table.clEnqueueFillBuffer = entry<fill_buffer>;
  table.clEnqueueFillImage = entry<fill_image>;
  table.clEnqueueMigrateMemObjects = entry<migrate>;
}

}  // namespace tandem::icd
