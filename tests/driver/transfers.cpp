// Commands that move bytes: reads, writes, copies, fills and maps.
#include <algorithm>
#include <bit>

#include "rules.hpp"

namespace emulated {
namespace {

/// For copies and fills that stay on the device.
constexpr double device_bytes_per_second = 1e11;

enum class Direction { up, down, within };

/// Equal rows of bytes; a plain copy has one.
struct Rows {
  struct Row {
    std::byte* to;
    const std::byte* from;
  };
  std::size_t length = 0;
  std::vector<Row> rows;

  [[nodiscard]] Rows reversed() const {
    Rows back = *this;
    for (Row& row : back.rows) row = {const_cast<std::byte*>(row.from), row.to};
    return back;
  }

  void move(Extent extent) const {
    for (const auto& [to, from] : rows) {
      if (extent == Extent::garbage) {
        fill_with_garbage(to, length);
      } else {
        std::memmove(to, from, extent == Extent::half ? length / 2 : length);
      }
    }
  }
};

bool is_pinned(const Context& context, const std::byte* address) {
  return std::ranges::any_of(context.pinned, [&](const std::weak_ptr<Memory>& candidate) {
    const auto memory = candidate.lock();
    return memory && std::less_equal{}(memory->data, address) &&
           std::less{}(address, memory->data + memory->size);
  });
}

std::function<Span(double)> book_within(Device& device, std::size_t bytes) {
  return [&device, bytes](double ready) {
    const double start = device.hardware->awake_at(ready);
    return Span{start, start + static_cast<double>(bytes) / device_bytes_per_second};
  };
}

/// Gives `command` the work and the time of moving `rows`, unless they are already where they go.
void add_move(Command& command, const Context& context, Direction direction, const Rows& rows) {
  const Rows::Row first = rows.rows.front();
  if (first.to == first.from) return;
  const std::size_t bytes = rows.length * rows.rows.size();
  command.work = [rows](Extent extent) { rows.move(extent); };
  if (direction == Direction::within) {
    command.book = book_within(*context.device, bytes);
    return;
  }
  command.book = [&context, up = direction == Direction::up, first, bytes](double ready) {
    Hardware& hardware = context.hardware();
    return hardware.book_transfer(up ? hardware.uploads : hardware.downloads, ready, bytes,
                                  is_pinned(context, up ? first.from : first.to));
  };
}

void enqueue_move(cl_command_queue handle, Command command, Direction direction, const Rows& rows,
                  Events events) {
  Queue& queue = Queue::from(handle);
  add_move(command, *queue.context, direction, rows);
  queue.enqueue(std::move(command), events);
}

Access reading(cl_mem memory) { return {Memory::share(memory)}; }
Access writing(cl_mem memory) { return {Memory::share(memory), true}; }
Access reading(cl_mem buffer, std::size_t offset, std::size_t size) {
  return {Memory::share(buffer), false, offset, size};
}
Access writing(cl_mem buffer, std::size_t offset, std::size_t size) {
  return {Memory::share(buffer), true, offset, size};
}

/// A command by which the host reads or writes a memory object, if its flags allow that.
Command host_command(const char* call, Access access, cl_bool blocking) {
  const cl_mem_flags forbidding =
      CL_MEM_HOST_NO_ACCESS | (access.writes ? CL_MEM_HOST_READ_ONLY : CL_MEM_HOST_WRITE_ONLY);
  require((access.memory->flags & forbidding) == 0, CL_INVALID_OPERATION);
  return {.call = call, .accesses = {std::move(access)}, .blocking = blocking != CL_FALSE};
}

std::byte* bytes_of(cl_mem handle, std::size_t offset, std::size_t size) {
  const Memory& memory = Memory::from(handle);
  require(!memory.image, CL_INVALID_MEM_OBJECT);
  require(size > 0 && size <= memory.size && offset <= memory.size - size, CL_INVALID_VALUE);
  return memory.data + offset;
}

void read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, std::size_t offset,
                 std::size_t size, void* host, cl_uint count, const cl_event* wait, cl_event* out) {
  require(host != nullptr, CL_INVALID_VALUE);
  enqueue_move(queue, host_command("clEnqueueReadBuffer", reading(buffer, offset, size), blocking),
               Direction::down,
               {size, {{static_cast<std::byte*>(host), bytes_of(buffer, offset, size)}}},
               {count, wait, out});
}

void write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, std::size_t offset,
                  std::size_t size, const void* host, cl_uint count, const cl_event* wait,
                  cl_event* out) {
  require(host != nullptr, CL_INVALID_VALUE);
  enqueue_move(queue, host_command("clEnqueueWriteBuffer", writing(buffer, offset, size), blocking),
               Direction::up,
               {size, {{bytes_of(buffer, offset, size), static_cast<const std::byte*>(host)}}},
               {count, wait, out});
}

/// The rows of a rectangle of a buffer, going to `host`, and the bytes that they span.
std::pair<Rows, Access> rectangle_rows(cl_mem buffer, const std::size_t* origin,
                                       const std::size_t* host_origin, const std::size_t* region,
                                       std::size_t pitch, std::size_t host_pitch, void* host) {
  if (region[2] != 1 || origin[2] != 0 || host_origin[2] != 0)
    die("only flat rectangles are emulated");
  if (pitch == 0) pitch = region[0];
  if (host_pitch == 0) host_pitch = region[0];
  require(host != nullptr && region[0] > 0 && region[1] > 0 && pitch >= region[0] &&
              host_pitch >= region[0],
          CL_INVALID_VALUE);
  const std::size_t offset = origin[1] * pitch + origin[0];
  const std::size_t size = (region[1] - 1) * pitch + region[0];
  // NVIDIA wants room for the last row's whole pitch.
  const std::byte* const from = bytes_of(buffer, offset, region[1] * pitch);
  std::byte* const to =
      static_cast<std::byte*>(host) + host_origin[1] * host_pitch + host_origin[0];
  Rows rows{.length = region[0]};
  for (std::size_t y = 0; y < region[1]; ++y)
    rows.rows.push_back({to + y * host_pitch, from + y * pitch});
  Access access = reading(buffer, offset, size);
  access.pitch = pitch;
  access.row_bytes = region[0];
  return {std::move(rows), std::move(access)};
}

void read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                    const std::size_t* origin, const std::size_t* host_origin,
                    const std::size_t* region, std::size_t pitch, std::size_t,
                    std::size_t host_pitch, std::size_t, void* host, cl_uint count,
                    const cl_event* wait, cl_event* out) {
  auto [rows, access] =
      rectangle_rows(buffer, origin, host_origin, region, pitch, host_pitch, host);
  enqueue_move(queue, host_command("clEnqueueReadBufferRect", std::move(access), blocking),
               Direction::down, rows, {count, wait, out});
}

void write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                     const std::size_t* origin, const std::size_t* host_origin,
                     const std::size_t* region, std::size_t pitch, std::size_t,
                     std::size_t host_pitch, std::size_t, const void* host, cl_uint count,
                     const cl_event* wait, cl_event* out) {
  auto [rows, access] = rectangle_rows(buffer, origin, host_origin, region, pitch, host_pitch,
                                       const_cast<void*>(host));
  access.writes = true;
  enqueue_move(queue, host_command("clEnqueueWriteBufferRect", std::move(access), blocking),
               Direction::up, rows.reversed(), {count, wait, out});
}

void copy_buffer(cl_command_queue queue, cl_mem source, cl_mem target, std::size_t source_offset,
                 std::size_t target_offset, std::size_t size, cl_uint count, const cl_event* wait,
                 cl_event* out) {
  const std::byte* from = bytes_of(source, source_offset, size);
  std::byte* to = bytes_of(target, target_offset, size);
  require(source != target || from + size <= to || to + size <= from, CL_MEM_COPY_OVERLAP);
  const auto on_host = [](cl_mem buffer) { return Memory::from(buffer).pinned; };
  Direction direction = Direction::within;
  if (on_host(source) != on_host(target))
    direction = on_host(source) ? Direction::up : Direction::down;
  Command command{"clEnqueueCopyBuffer",
                  {reading(source, source_offset, size), writing(target, target_offset, size)}};
  enqueue_move(queue, std::move(command), direction, {size, {{to, from}}}, {count, wait, out});
}

void copy_rectangle(cl_command_queue queue, cl_mem source, cl_mem target, const std::size_t* from,
                    const std::size_t* to, const std::size_t* region, std::size_t from_row,
                    std::size_t from_slice, std::size_t to_row, std::size_t to_slice, cl_uint count,
                    const cl_event* wait, cl_event* out) {
  require(std::min(from_row, to_row) >= region[0] && from_slice % from_row == 0 &&
              to_slice % to_row == 0,
          CL_INVALID_VALUE);
  bytes_of(source, from[0], region[2] * std::max(from_slice, region[1] * from_row));
  bytes_of(target, to[0], region[2] * std::max(to_slice, region[1] * to_row));
  Rows rows{.length = region[0]};
  for (std::size_t z = 0; z < region[2]; ++z) {
    for (std::size_t y = 0; y < region[1]; ++y) {
      rows.rows.push_back(
          {bytes_of(target, to[0] + (to[1] + y) * to_row + (to[2] + z) * to_slice, region[0]),
           bytes_of(source, from[0] + (from[1] + y) * from_row + (from[2] + z) * from_slice,
                    region[0])});
    }
  }
  enqueue_move(queue, {"clEnqueueCopyBufferRect", {reading(source), writing(target)}},
               Direction::within, rows, {count, wait, out});
}

void fill_buffer(cl_command_queue handle, cl_mem buffer, const void* pattern,
                 std::size_t pattern_size, std::size_t offset, std::size_t size, cl_uint count,
                 const cl_event* wait, cl_event* out) {
  Queue& queue = Queue::from(handle);
  std::byte* to = bytes_of(buffer, offset, size);
  require(pattern != nullptr && std::has_single_bit(pattern_size) && pattern_size <= 128 &&
              offset % pattern_size == 0 && size % pattern_size == 0,
          CL_INVALID_VALUE);
  const auto* first = static_cast<const std::byte*>(pattern);
  Command command{"clEnqueueFillBuffer", {writing(buffer, offset, size)}};
  command.book = book_within(*queue.context->device, size);
  command.work = [to, size, unit = std::vector(first, first + pattern_size)](Extent extent) {
    if (extent == Extent::garbage) return fill_with_garbage(to, size);
    const std::size_t end = extent == Extent::half ? size / 2 : size;
    std::memcpy(to, unit.data(), std::min(end, unit.size()));
    for (std::size_t done = unit.size(); done < end; done *= 2)
      std::memcpy(to + done, to, std::min(done, end - done));
  };
  queue.enqueue(std::move(command), {count, wait, out});
}

/// The rows of a region of an image, going to `host`.
Rows image_rows(cl_mem handle, const std::size_t* origin, const std::size_t* region,
                std::size_t row_pitch, std::size_t slice_pitch, std::byte* host) {
  const Memory& memory = Memory::from(handle);
  require(memory.image.has_value(), CL_INVALID_MEM_OBJECT);
  const auto [format, type, pixels, pixel_size] = memory.image.value_or(ImageShape{});
  for (std::size_t i = 0; i < 3; ++i)
    require(region[i] > 0 && origin[i] + region[i] <= pixels[i], CL_INVALID_VALUE);
  Rows rows{.length = region[0] * pixel_size};
  if (row_pitch == 0) row_pitch = rows.length;
  if (slice_pitch == 0) slice_pitch = row_pitch * region[1];
  for (std::size_t z = 0; z < region[2]; ++z) {
    for (std::size_t y = 0; y < region[1]; ++y) {
      const std::size_t row = (origin[2] + z) * pixels[1] + origin[1] + y;
      rows.rows.push_back({host + z * slice_pitch + y * row_pitch,
                           memory.data + (row * pixels[0] + origin[0]) * pixel_size});
    }
  }
  return rows;
}

void read_image(cl_command_queue queue, cl_mem image, cl_bool blocking, const std::size_t* origin,
                const std::size_t* region, std::size_t row_pitch, std::size_t slice_pitch,
                void* host, cl_uint count, const cl_event* wait, cl_event* out) {
  enqueue_move(
      queue, host_command("clEnqueueReadImage", reading(image), blocking), Direction::down,
      image_rows(image, origin, region, row_pitch, slice_pitch, static_cast<std::byte*>(host)),
      {count, wait, out});
}

void write_image(cl_command_queue queue, cl_mem image, cl_bool blocking, const std::size_t* origin,
                 const std::size_t* region, std::size_t row_pitch, std::size_t slice_pitch,
                 const void* host, cl_uint count, const cl_event* wait, cl_event* out) {
  const Rows rows = image_rows(image, origin, region, row_pitch, slice_pitch,
                               static_cast<std::byte*>(const_cast<void*>(host)));
  enqueue_move(queue, host_command("clEnqueueWriteImage", writing(image), blocking), Direction::up,
               rows.reversed(), {count, wait, out});
}

std::size_t region_bytes(cl_mem image, const std::size_t* region) {
  const Memory& memory = Memory::from(image);
  require(memory.image.has_value(), CL_INVALID_MEM_OBJECT);
  return region[0] * region[1] * region[2] * memory.image.value_or(ImageShape{}).pixel_bytes;
}

void copy_image_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                          const std::size_t* origin, const std::size_t* region, std::size_t offset,
                          cl_uint count, const cl_event* wait, cl_event* out) {
  const std::size_t size = region_bytes(image, region);
  enqueue_move(
      queue, {"clEnqueueCopyImageToBuffer", {reading(image), writing(buffer, offset, size)}},
      Direction::within, image_rows(image, origin, region, 0, 0, bytes_of(buffer, offset, size)),
      {count, wait, out});
}

void copy_buffer_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, std::size_t offset,
                          const std::size_t* origin, const std::size_t* region, cl_uint count,
                          const cl_event* wait, cl_event* out) {
  const std::size_t size = region_bytes(image, region);
  enqueue_move(queue,
               {"clEnqueueCopyBufferToImage", {reading(buffer, offset, size), writing(image)}},
               Direction::within,
               image_rows(image, origin, region, 0, 0, bytes_of(buffer, offset, size)).reversed(),
               {count, wait, out});
}

void* map_buffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                 std::size_t offset, std::size_t size, cl_uint count, const cl_event* wait,
                 cl_event* out) {
  Queue& queue = Queue::from(handle);
  Memory& memory = Memory::from(buffer);
  const std::byte* from = bytes_of(buffer, offset, size);
  Lock held = lock();
  if (memory.host == nullptr) {
    memory.own_host = allocate(memory.size, memory.size);
    memory.host = memory.own_host.get();
  }
  std::byte* mapped = memory.host + offset;
  held.unlock();

  Command command = host_command(
      "clEnqueueMapBuffer", {Memory::share(buffer), flags != CL_MAP_READ, offset, size}, blocking);
  command.maps = true;
  if (memory.maps_whole) {
    add_move(command, *queue.context, Direction::down, {memory.size, {{memory.host, memory.data}}});
  } else if ((flags & CL_MAP_WRITE_INVALIDATE_REGION) == 0) {
    add_move(command, *queue.context, memory.cache ? Direction::within : Direction::down,
             {size, {{mapped, from}}});
  }
  queue.enqueue(std::move(command), {count, wait, out});
  held.lock();
  memory.mappings.insert({mapped, {size, flags != CL_MAP_READ}});
  return mapped;
}

void unmap(cl_command_queue handle, cl_mem buffer, void* address, cl_uint count,
           const cl_event* wait, cl_event* out) {
  Queue& queue = Queue::from(handle);
  Memory& memory = Memory::from(buffer);
  Lock held = lock();
  const auto found = memory.mappings.find(static_cast<std::byte*>(address));
  require(found != memory.mappings.end(), CL_INVALID_VALUE);
  const auto [mapped, mapping] = *found;
  const auto offset = static_cast<std::size_t>(mapped - memory.host);
  Command command{.call = "clEnqueueUnmapMemObject",
                  .accesses = {{Memory::share(buffer), mapping.written, offset, mapping.size}},
                  .maps = true};
  if (mapping.written) {
    add_move(command, *queue.context, memory.cache ? Direction::within : Direction::up,
             {mapping.size, {{memory.data + offset, mapped}}});
    note_host_contents(memory);
  }
  held.unlock();
  queue.enqueue(std::move(command), {count, wait, out});
  held.lock();
  memory.mappings.erase(found);
}

}  // namespace

void add_transfer_entries(cl_icd_dispatch& table) {
  table.clEnqueueReadBuffer = entry<read_buffer>;
  table.clEnqueueWriteBuffer = entry<write_buffer>;
  table.clEnqueueReadBufferRect = entry<read_rectangle>;
  table.clEnqueueWriteBufferRect = entry<write_rectangle>;
  table.clEnqueueCopyBuffer = entry<copy_buffer>;
  table.clEnqueueCopyBufferRect = entry<copy_rectangle>;
  table.clEnqueueFillBuffer = entry<fill_buffer>;
  table.clEnqueueReadImage = entry<read_image>;
  table.clEnqueueWriteImage = entry<write_image>;
  table.clEnqueueCopyImageToBuffer = entry<copy_image_to_buffer>;
  table.clEnqueueCopyBufferToImage = entry<copy_buffer_to_image>;
  table.clEnqueueMapBuffer = entry<map_buffer>;
  table.clEnqueueUnmapMemObject = entry<unmap>;
}

}  // namespace emulated
