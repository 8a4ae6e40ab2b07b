#pragma once
#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace tandem::memory {

/// Half-open, in bytes from the start of an array.
struct Bytes {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  [[nodiscard]] bool covers(Bytes other) const { return begin <= other.begin && other.end <= end; }
  [[nodiscard]] bool overlaps(Bytes other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
  [[nodiscard]] Bytes shifted(std::int64_t by) const { return {begin + by, end + by}; }
  friend bool operator==(Bytes, Bytes) = default;
};

/// Where those bytes of the array at `first` lie in the host's address space.
[[nodiscard]] inline Bytes addresses_of(const void* first, Bytes bytes) {
  return bytes.shifted(static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(first)));
}

/// Any part of an array, as ranges that are sorted, not empty, and do not touch. Nearly every set
/// is one range, and then takes no allocation.
class ByteSet {
 public:
  ByteSet() = default;
  explicit ByteSet(Bytes range) { append(range); }
  /// The ranges may come in any order, and overlap.
  explicit ByteSet(std::vector<Bytes> ranges);

  [[nodiscard]] bool empty() const { return hull_.size() == 0; }
  /// Valid until the set changes or moves.
  [[nodiscard]] std::span<const Bytes> ranges() const {
    return several_.empty() ? std::span(&hull_, empty() ? 0 : 1) : std::span(several_);
  }
  [[nodiscard]] std::uint64_t total() const;
  /// From the first byte to the last, gaps included.
  [[nodiscard]] Bytes hull() const { return hull_; }
  [[nodiscard]] bool covers(const ByteSet& other) const {
    return several_.empty() ? other.empty() || hull_.covers(other.hull_) : (other - *this).empty();
  }
  [[nodiscard]] ByteSet shifted(std::int64_t by) const {
    ByteSet result = *this;
    if (!empty()) result.hull_ = hull_.shifted(by);
    for (Bytes& range : result.several_) range = range.shifted(by);
    return result;
  }

  ByteSet& operator+=(const ByteSet& other);
  ByteSet& operator-=(const ByteSet& other) {
    return hull_.overlaps(other.hull_) ? *this = *this - other : *this;
  }
  friend ByteSet operator-(const ByteSet& from, const ByteSet& taken);
  friend ByteSet operator&(const ByteSet& a, const ByteSet& b) { return a - (a - b); }

 private:
  /// `range` starts no earlier than any range that is here.
  void append(Bytes range);

  Bytes hull_;
  std::vector<Bytes> several_;  ///< Empty unless there are at least two.
};

}  // namespace tandem::memory
