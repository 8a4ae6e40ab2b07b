#pragma once
#include <algorithm>
#include <array>

#include "memory/byte_set.hpp"

namespace tandem::memory {

/// Predicts which of one device's results the other devices will read: the bytes that they have
/// read at some time since those were written four times ago. The latest write alone would not do,
/// since the kernels of a time step may reuse an Array for other things.
class HaloHistory {
 public:
  void note_read_elsewhere(const ByteSet& bytes) { read_.front() += bytes; }
  void note_written(const ByteSet& bytes) {
    if (std::ranges::all_of(read_, &ByteSet::empty)) return;
    for (std::size_t age = read_.size() - 1; age > 0; --age) {
      read_[age] -= bytes;
      read_[age] += read_[age - 1] & bytes;
    }
    read_.front() -= bytes;
  }

  [[nodiscard]] ByteSet expected() const {
    ByteSet bytes;
    for (const ByteSet& read : read_) {
      if (!read.empty()) bytes += read;
    }
    return bytes;
  }

 private:
  std::array<ByteSet, 4> read_;  ///< By how often they have been written since.
};

}  // namespace tandem::memory
