#pragma once
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "platform/opencl.hpp"

namespace tandem::memory {

/// Bytes in a row, rows in a slice, and slices.
using BoxSize = std::array<std::size_t, 3>;

/// How many bytes apart the rows and the slices of a box lie.
struct Pitches {
  std::size_t row = 0;
  std::size_t slice = 0;

  [[nodiscard]] static Pitches tight(const BoxSize& box) { return {box[0], box[0] * box[1]}; }
  [[nodiscard]] std::size_t offset(const BoxSize& place) const {
    return place[0] + place[1] * row + place[2] * slice;
  }
  /// From the box's first byte to its last, gaps included.
  [[nodiscard]] std::size_t span(const BoxSize& box) const {
    return offset({box[0], box[1] - 1, box[2] - 1});
  }
  [[nodiscard]] bool leaves_gaps(const BoxSize& box) const {
    return span(box) != box[0] * box[1] * box[2];
  }
  friend bool operator==(const Pitches&, const Pitches&) = default;
};

/// What a copy moves, if that is not one run of bytes from its source to its target.
struct CopyPattern {
  BoxSize box{};
  Pitches from;
  Pitches to;
  /// If it has any bytes, the copy has no source, and repeats these all over its target.
  std::string fill;

  [[nodiscard]] bool fills_target() const { return !to.leaves_gaps(box); }
};

class CopyTeam;
class Queue;

/// Carries the pattern out in the host's memory.
void copy_pattern(CopyTeam& team, const CopyPattern& pattern, const std::byte* from, std::byte* to);

/// The same on a device. Adds to `commands`, even if it then throws cl::Error. If that is null, it
/// asks for no events.
void enqueue_pattern(const Queue& queue, const CopyPattern& pattern, const cl::Buffer& from,
                     std::size_t from_offset, const cl::Buffer& to, std::size_t to_offset,
                     std::vector<cl::Event>* commands);

}  // namespace tandem::memory
