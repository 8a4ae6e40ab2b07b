#include "memory/copy_pattern.hpp"

#include <algorithm>
#include <cstring>

#include "memory/copy_team.hpp"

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

cl::Event enqueue_pattern(const cl::CommandQueue& queue, const CopyPattern& pattern,
                          const cl::Buffer& from, std::size_t from_offset, const cl::Buffer& to,
                          std::size_t to_offset) {
  cl::Event event;
  if (pattern.fill.empty()) {
    queue.enqueueCopyBufferRect(from, to, {from_offset, 0, 0}, {to_offset, 0, 0}, pattern.box,
                                pattern.from.row, pattern.from.slice, pattern.to.row,
                                pattern.to.slice, nullptr, &event);
  } else {
    platform::check_status(
        clEnqueueFillBuffer(queue(), to(), pattern.fill.data(), pattern.fill.size(), to_offset,
                            pattern.box[0], 0, nullptr, &event()),
        "clEnqueueFillBuffer");
  }
  return event;
}

}  // namespace tandem::memory
