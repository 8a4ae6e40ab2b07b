#include "memory/byte_set.hpp"

#include <algorithm>
#include <utility>

namespace tandem::memory {
namespace {

bool starts_earlier(Bytes a, Bytes b) { return a.begin < b.begin; }

}  // namespace

ByteSet::ByteSet(Bytes range) {
  if (range.begin < range.end) ranges_.push_back(range);
}

ByteSet::ByteSet(std::vector<Bytes> ranges) : ranges_(std::move(ranges)) {
  std::erase_if(ranges_, [](Bytes range) { return range.begin >= range.end; });
  std::sort(ranges_.begin(), ranges_.end(), starts_earlier);
  join_neighbours();
}

std::uint64_t ByteSet::total() const {
  std::uint64_t sum = 0;
  for (const Bytes range : ranges_) sum += range.size();
  return sum;
}

Bytes ByteSet::hull() const {
  return empty() ? Bytes{} : Bytes{ranges_.front().begin, ranges_.back().end};
}

ByteSet& ByteSet::operator+=(const ByteSet& other) {
  const auto added = ranges_.insert(ranges_.end(), other.ranges_.begin(), other.ranges_.end());
  std::inplace_merge(ranges_.begin(), added, ranges_.end(), starts_earlier);
  join_neighbours();
  return *this;
}

ByteSet& ByteSet::operator-=(const ByteSet& other) { return *this = *this - other; }

ByteSet operator-(const ByteSet& from, const ByteSet& taken) {
  ByteSet rest;
  auto first_hole = taken.ranges_.begin();
  for (Bytes range : from.ranges_) {
    first_hole = std::partition_point(first_hole, taken.ranges_.end(),
                                      [&](Bytes hole) { return hole.end <= range.begin; });
    for (auto hole = first_hole; hole != taken.ranges_.end() && hole->begin < range.end; ++hole) {
      if (range.begin < hole->begin) rest.ranges_.push_back({range.begin, hole->begin});
      range.begin = hole->end;
    }
    if (range.begin < range.end) rest.ranges_.push_back(range);
  }
  return rest;
}

void ByteSet::join_neighbours() {
  std::size_t kept = 0;
  for (const Bytes range : ranges_) {
    if (kept > 0 && range.begin <= ranges_[kept - 1].end) {
      ranges_[kept - 1].end = std::max(ranges_[kept - 1].end, range.end);
    } else {
      ranges_[kept++] = range;
    }
  }
  ranges_.resize(kept);
}

}  // namespace tandem::memory
