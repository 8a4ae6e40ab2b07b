#pragma once
#include <cstdint>
#include <vector>

namespace tandem::memory {

/// Half-open, in bytes from the start of an array.
struct Bytes {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  [[nodiscard]] bool covers(Bytes other) const { return begin <= other.begin && other.end <= end; }
  friend bool operator==(Bytes, Bytes) = default;
};

/// Any part of an array, as ranges that are sorted, not empty, and do not touch.
class ByteSet {
 public:
  ByteSet() = default;
  explicit ByteSet(Bytes range);
  /// The ranges may come in any order, and overlap.
  explicit ByteSet(std::vector<Bytes> ranges);

  [[nodiscard]] bool empty() const { return ranges_.empty(); }
  [[nodiscard]] const std::vector<Bytes>& ranges() const { return ranges_; }
  [[nodiscard]] std::uint64_t total() const;
  /// From the first byte to the last, gaps included.
  [[nodiscard]] Bytes hull() const;

  ByteSet& operator+=(const ByteSet& other);
  ByteSet& operator-=(const ByteSet& other);
  friend ByteSet operator-(const ByteSet& from, const ByteSet& taken);
  friend ByteSet operator&(const ByteSet& a, const ByteSet& b) { return a - (a - b); }

 private:
  void join_neighbours();

  std::vector<Bytes> ranges_;
};

}  // namespace tandem::memory
