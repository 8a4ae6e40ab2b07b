#pragma once
#include <cstdint>

#include "memory/byte_set.hpp"

namespace tandem::memory {

/// How a buffer holds a part of an array without the gaps in it. The array is cut into periods,
/// such as its planes or its rows, and the same stretch of each is left out. A halo that wraps
/// needs nothing more, since the end of one plane lies just before the start of the next.
///
/// A byte's *position* is where it would be if all the gaps before it were closed.
struct Packing {
  /// Gaps are multiples of this, so that every OpenCL type keeps its alignment.
  static constexpr std::uint64_t alignment = 128;

  std::uint64_t period = 1;
  std::uint64_t gap = 0;   ///< At the end of each period. Zero if nothing is left out.
  std::int64_t phase = 0;  ///< How far the array's first byte is from the start of a period.

  /// The one that leaves out most, if any leaves out much. It also holds `spare` bytes, in all,
  /// around those asked for.
  [[nodiscard]] static Packing tightest_for(const ByteSet& bytes, std::uint64_t spare = 0);

  explicit operator bool() const { return gap != 0; }
  /// The same, for bytes that are counted from this one.
  [[nodiscard]] Packing seen_from(std::int64_t byte) const { return {period, gap, phase + byte}; }
  /// Whether none of the bytes is in a gap.
  [[nodiscard]] bool holds(const ByteSet& bytes) const;

  // The rest is for bytes that it holds.

  [[nodiscard]] std::int64_t position(std::uint64_t byte) const {
    return static_cast<std::int64_t>(gap == 0 ? byte : byte - gap * period_of(byte));
  }
  /// How long a buffer is from the first of these bytes to the last.
  [[nodiscard]] std::uint64_t length(Bytes hull) const {
    return static_cast<std::uint64_t>(position(hull.end - 1) + 1 - position(hull.begin));
  }
  /// The distance between the positions of the runs, or zero if it varies.
  [[nodiscard]] std::uint64_t pitch(const Runs& runs) const;
  /// Where the bytes lie in a buffer that starts at the position `origin`.
  [[nodiscard]] ByteSet offsets(const ByteSet& bytes, std::int64_t origin) const;

 private:
  [[nodiscard]] std::uint64_t period_of(std::uint64_t byte) const {
    return (byte + static_cast<std::uint64_t>(phase)) / period;
  }
};

}  // namespace tandem::memory
