#pragma once
// A form of a kernel for buffers that leave out the gaps between an array's planes or rows.
//
// Its pointers into such an array are *virtual*: they have a tag in their high bits, and count as
// if the whole array were there. So they can be stepped, cast, chosen and passed on as before. Each
// load and store through any `__global` pointer first turns a virtual one into the real address.
#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace tandem::analysis {

/// Which form to write.
struct PackedParameters {
  std::string kernel;
  std::vector<unsigned> positions;  ///< In order.
  /// A pointer with no address space may be a `__global` one, as from OpenCL C 2.0 on.
  bool has_generic_pointers = false;
};

/// After its hidden arguments, the form takes one of these for each packed parameter: a `ulong4`.
using PackingArgument = std::array<std::uint64_t, 4>;

/// A virtual pointer's tag is its top 16 bits. No device's own addresses have these: those of up to
/// 57 bits repeat their highest bit above it.
inline constexpr std::uint64_t first_virtual_tag = 0x0F00;
inline constexpr unsigned virtual_tag_shift = 48;
/// Where an array starts among the addresses with its tag, which leaves room for negative indices.
inline constexpr std::uint64_t virtual_start = std::uint64_t{1} << 46;

[[nodiscard]] constexpr std::uint64_t virtual_address(std::size_t ordinal) {
  return ((first_virtual_tag + ordinal) << virtual_tag_shift) + virtual_start;
}

/// For the packed parameter that has so many before it. Its array's byte `i` is to be found at
/// `offset + i - gap * ((i + phase) / period)` in the buffer. A gap is zero, or at least 128 bytes
/// and an eighth of its period.
[[nodiscard]] constexpr PackingArgument packing_argument(std::size_t ordinal, std::uint64_t period,
                                                         std::uint64_t gap, std::int64_t phase,
                                                         std::int64_t offset) {
  // The device divides by multiplying. That is wrong only at the very end of a period, in the gap.
  const std::uint64_t reciprocal = UINT64_MAX / period + 1;
  const std::uint64_t periods_added = virtual_start / period;  // So that it divides no negative.
  // A lane is found from the start of its vector, which may lie in the gap before it.
  constexpr std::uint64_t most_before_a_lane = 127;
  const std::uint64_t lead = static_cast<std::uint64_t>(phase) + most_before_a_lane;
  return {lead + periods_added * period - virtual_address(ordinal), reciprocal, gap,
          static_cast<std::uint64_t>(offset) - lead - periods_added * (period - gap)};
}

}  // namespace tandem::analysis
