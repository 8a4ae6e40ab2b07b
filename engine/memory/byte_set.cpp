#include "memory/byte_set.hpp"

#include <algorithm>
#include <utility>

namespace tandem::memory {

ByteSet::ByteSet(std::vector<Bytes> ranges) {
  std::sort(ranges.begin(), ranges.end(), [](Bytes a, Bytes b) { return a.begin < b.begin; });
  for (const Bytes range : ranges) append(range);
}

void ByteSet::append(Bytes range) {
  if (range.begin >= range.end) return;
  if (empty()) {
    hull_ = range;
    return;
  }
  if (range.begin > hull_.end) {
    if (several_.empty()) several_.push_back(hull_);
    several_.push_back(range);
  }
  hull_.end = std::max(hull_.end, range.end);
  if (!several_.empty()) several_.back().end = hull_.end;
}

std::uint64_t ByteSet::total() const {
  std::uint64_t sum = 0;
  for (const Bytes range : ranges()) sum += range.size();
  return sum;
}

ByteSet& ByteSet::operator+=(const ByteSet& other) {
  if (several_.empty() && hull_.covers(other.hull_)) return *this;
  ByteSet sum;
  std::span<const Bytes> theirs = other.ranges();
  for (const Bytes range : ranges()) {
    for (; !theirs.empty() && theirs[0].begin < range.begin; theirs = theirs.subspan(1)) {
      sum.append(theirs[0]);
    }
    sum.append(range);
  }
  for (const Bytes range : theirs) sum.append(range);
  return *this = std::move(sum);
}

ByteSet operator-(const ByteSet& from, const ByteSet& taken) {
  ByteSet rest;
  const std::span<const Bytes> holes = taken.ranges();
  auto first_hole = holes.begin();
  for (Bytes range : from.ranges()) {
    first_hole = std::partition_point(first_hole, holes.end(),
                                      [&](Bytes hole) { return hole.end <= range.begin; });
    for (auto hole = first_hole; hole != holes.end() && hole->begin < range.end; ++hole) {
      rest.append({range.begin, hole->begin});
      range.begin = hole->end;
    }
    rest.append(range);
  }
  return rest;
}

}  // namespace tandem::memory
