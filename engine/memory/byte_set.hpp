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

/// Equal ranges at equal distances, such as a column's rows or an array's planes.
struct Runs {
  Bytes first;
  std::uint64_t stride = 0;  ///< From the start of one to the start of the next.
  std::uint64_t count = 1;

  [[nodiscard]] Bytes operator[](std::uint64_t index) const {
    return {first.begin + index * stride, first.end + index * stride};
  }
  [[nodiscard]] Bytes hull() const { return {first.begin, (*this)[count - 1].end}; }
  [[nodiscard]] std::uint64_t total() const { return first.size() * count; }
};

/// Any part of an array, as ranges that are not empty and do not touch. Ranges that repeat are held
/// as `Runs`, so that a column costs as little as a row. Nearly every set is one range, and then
/// takes no allocation.
class ByteSet {
 public:
  ByteSet() = default;
  explicit ByteSet(Bytes range) : hull_{range.begin < range.end ? range : Bytes{}} {}
  /// They may touch or overlap.
  explicit ByteSet(Runs runs);
  /// The ranges may come in any order, and overlap.
  explicit ByteSet(std::vector<Bytes> ranges);

  [[nodiscard]] bool empty() const { return hull().size() == 0; }
  [[nodiscard]] bool is_one_range() const { return !empty() && several_.empty(); }
  /// In the order of their first ranges. Valid until the set changes or moves.
  [[nodiscard]] std::span<const Runs> runs() const {
    return several_.empty() ? std::span(&hull_, empty() ? 0 : 1) : std::span(several_);
  }
  /// Calls `visit(span<const Runs>)` for each *group*, in order. The runs of a group interleave,
  /// and have one stride and one count. Groups do not interleave.
  template <class Visit>
  void for_each_group(Visit visit) const {
    for (std::span<const Runs> rest = runs(); !rest.empty();) {
      const std::span<const Runs> group = first_group(rest);
      visit(group);
      rest = rest.subspan(group.size());
    }
  }
  /// Calls `visit(Bytes)` for each range, in order.
  template <class Visit>
  void for_each_range(Visit visit) const {
    for_each_group([&](std::span<const Runs> group) {
      for (std::uint64_t row = 0; row < group.front().count; ++row) {
        for (const Runs& member : group) visit(member[row]);
      }
    });
  }
  [[nodiscard]] std::vector<Bytes> ranges() const;
  [[nodiscard]] std::uint64_t range_count() const;
  [[nodiscard]] std::uint64_t total() const;
  /// From the first byte to the last, gaps included.
  [[nodiscard]] Bytes hull() const { return hull_.first; }
  [[nodiscard]] bool covers(const ByteSet& other) const {
    return several_.empty() ? other.empty() || hull().covers(other.hull())
                            : (other - *this).empty();
  }
  [[nodiscard]] bool overlaps(const ByteSet& other) const { return !(*this & other).empty(); }
  [[nodiscard]] ByteSet shifted(std::int64_t by) const {
    ByteSet result = *this;
    if (!empty()) result.hull_.first = hull().shifted(by);
    for (Runs& runs : result.several_) runs.first = runs.first.shifted(by);
    return result;
  }

  ByteSet& operator+=(const ByteSet& other);
  ByteSet& operator-=(const ByteSet& other) {
    return hull().overlaps(other.hull()) ? *this = *this - other : *this;
  }
  friend ByteSet operator-(const ByteSet& from, const ByteSet& taken);
  friend ByteSet operator&(const ByteSet& a, const ByteSet& b);

 private:
  class Builder;
  class Cursor;

  [[nodiscard]] static std::span<const Runs> first_group(std::span<const Runs> runs);
  /// The bytes of `within` for which `keep(is in a, is in b)` holds.
  template <class Keep>
  [[nodiscard]] static ByteSet combine(const ByteSet& a, const ByteSet& b, Bytes within, Keep keep);

  Runs hull_;
  std::vector<Runs> several_;  ///< Empty unless there are at least two ranges.
};

}  // namespace tandem::memory
