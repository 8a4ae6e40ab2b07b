#include "memory/copy_pattern.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "memory/copy_team.hpp"
#include "memory/queue.hpp"

namespace tandem::memory {

void copy_pattern(CopyTeam& team, const CopyPattern& pattern, const std::byte* from,
                  std::byte* to) {
  const std::size_t row_bytes = pattern.box[0];
  const std::size_t rows = pattern.box[1];
  const std::size_t total = row_bytes * rows * pattern.box[2];
  if (const std::string& fill = pattern.fill; !fill.empty()) {
    team.for_blocks(total, fill.size(), [&](std::size_t begin, std::size_t end) {
      std::memcpy(to + begin, fill.data(), fill.size());
      for (std::size_t done = fill.size(); begin + done < end; done *= 2)
        std::memcpy(to + begin + done, to + begin, std::min(done, end - begin - done));
    });
  } else if (from != to || pattern.from != pattern.to) {
    team.for_blocks(total, row_bytes, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin / row_bytes; row < end / row_bytes; ++row) {
        const BoxSize place{0, row % rows, row / rows};
        std::memmove(to + pattern.to.offset(place), from + pattern.from.offset(place), row_bytes);
      }
    });
  }
}

void enqueue_pattern(const Queue& queue, const CopyPattern& pattern, const cl::Buffer& from,
                     std::size_t from_offset, const cl::Buffer& to, std::size_t to_offset,
                     std::vector<cl::Event>* commands) {
  const auto add = [&](auto command) {
    cl::Event made = queue.enqueue([&](const cl::CommandQueue& raw, cl::Event* event) {
      command(raw, commands ? event : nullptr);
    });
    if (commands) commands->push_back(std::move(made));
  };
  if (!pattern.fill.empty()) {
    return add([&](const cl::CommandQueue& raw, cl::Event* event) {
      platform::check_status(
          clEnqueueFillBuffer(raw(), to(), pattern.fill.data(), pattern.fill.size(), to_offset,
                              pattern.box[0], 0, nullptr, event ? &(*event)() : nullptr),
          "clEnqueueFillBuffer");
    });
  }
  // If there is no room for the whole box, its last slice goes apart, and then that slice's last
  // row.
  BoxSize box = pattern.box;
  for (const std::size_t d : {2U, 1U}) {
    const std::size_t from_pitch = d == 2 ? pattern.from.slice : pattern.from.row;
    const std::size_t to_pitch = d == 2 ? pattern.to.slice : pattern.to.row;
    if (box[d] == 1) continue;
    const bool has_room = holds_rectangle(from, from_offset, box[d], from_pitch) &&
                          holds_rectangle(to, to_offset, box[d], to_pitch);
    box[d] -= !has_room;
    add([&](const cl::CommandQueue& raw, cl::Event* event) {
      raw.enqueueCopyBufferRect(from, to, {from_offset, 0, 0}, {to_offset, 0, 0}, box,
                                pattern.from.row, d == 2 ? from_pitch : 0, pattern.to.row,
                                d == 2 ? to_pitch : 0, nullptr, event);
    });
    if (has_room) return;
    from_offset += box[d] * from_pitch;
    to_offset += std::exchange(box[d], 1) * to_pitch;
  }
  add([&](const cl::CommandQueue& raw, cl::Event* event) {
    raw.enqueueCopyBuffer(from, to, from_offset, to_offset, box[0], nullptr, event);
  });
}

}  // namespace tandem::memory
