#include "memory/byte_set.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "memory/arithmetic.hpp"

namespace tandem::memory {

/// Makes a set from ranges that come in order, and finds those that repeat.
class ByteSet::Builder {
 public:
  /// `range` starts no earlier than any before it.
  void add(Bytes range) {
    if (range.begin >= range.end) return;
    if (open_.size() != 0 && range.begin <= open_.end) {
      open_.end = std::max(open_.end, range.end);
    } else {
      close();
      open_ = range;
    }
  }

  /// Adds `count` copies of a pattern. They touch neither each other nor any other range.
  void repeat(std::span<const Bytes> pattern, std::uint64_t stride, std::uint64_t count) {
    if (pattern.empty()) return;
    close();
    if (pattern.size() == 1) return extend({pattern.front(), stride, count});
    for (const Bytes range : pattern) push({range, stride, count});
    last_is_alone_ = false;
  }

  [[nodiscard]] ByteSet finish() {
    close();
    if (!set_.empty() && (!set_.several_.empty() || last_.count > 1))
      set_.several_.push_back(last_);
    return std::move(set_);
  }

 private:
  void close() {
    if (open_.size() != 0) extend({std::exchange(open_, {})});
  }

  /// Makes them part of the last runs if they continue those.
  void extend(Runs runs) {
    const std::uint64_t distance = runs.first.begin - last_[last_.count - 1].begin;
    const auto keeps_distance = [&](const Runs& one) {
      return one.count == 1 || one.stride == distance;
    };
    if (last_is_alone_ && last_.first.size() == runs.first.size() && keeps_distance(last_) &&
        keeps_distance(runs)) {
      last_ = {last_.first, distance, last_.count + runs.count};
      set_.hull_.first.end = last_.hull().end;
    } else {
      push(runs);
      last_is_alone_ = true;
    }
  }

  void push(Runs runs) {
    if (set_.empty()) {
      set_.hull_.first.begin = runs.first.begin;
    } else {
      set_.several_.push_back(last_);
    }
    last_ = runs;
    set_.hull_.first.end = runs.hull().end;
  }

  ByteSet set_;
  Runs last_;  ///< Not yet in the set, except for its hull.
  bool last_is_alone_ = false;
  Bytes open_;  ///< The next range may touch it.
};

/// Walks along a set.
class ByteSet::Cursor {
 public:
  /// How the set goes on from some byte.
  struct Outlook {
    bool inside = false;
    std::uint64_t same_until = unbounded;
    std::uint64_t stride = 0;  ///< If it repeats,
    std::uint64_t repeats_until = 0;

    /// How far it repeats with this stride, as it does wherever it stays the same.
    [[nodiscard]] std::uint64_t regular_until(std::uint64_t with_stride) const {
      return with_stride == stride ? repeats_until : same_until;
    }
  };

  explicit Cursor(const ByteSet& set) : rest_(set.runs()), group_(first_group(rest_)) {}

  /// `byte` is past every group before the one that the last call found.
  [[nodiscard]] Outlook at(std::uint64_t byte) {
    while (!group_.empty() && group_.back().hull().end <= byte) {
      rest_ = rest_.subspan(group_.size());
      group_ = first_group(rest_);
    }
    if (group_.empty()) return {};
    const Runs& first = group_.front();
    if (byte < first.first.begin) return {.same_until = first.first.begin};
    if (first.count == 1) return {true, first.first.end};

    const std::uint64_t row = (byte - first.first.begin) / first.stride;
    const auto member =
        std::ranges::partition_point(group_, [&](const Runs& one) { return one[row].end <= byte; });
    const Bytes next = member == group_.end() ? first[row + 1] : (*member)[row];
    const bool inside = next.begin <= byte;
    return {inside, inside ? next.end : next.begin, first.stride, group_.back().hull().end};
  }

 private:
  std::span<const Runs> rest_;
  std::span<const Runs> group_;
};

ByteSet::ByteSet(Runs runs) {
  if (runs.count == 0 || runs.first.begin >= runs.first.end) return;
  hull_.first = runs.hull();
  if (runs.count > 1 && runs.stride > runs.first.size()) several_ = {runs};
}

ByteSet::ByteSet(std::vector<Bytes> ranges) {
  std::ranges::sort(ranges, {}, &Bytes::begin);
  Builder builder;
  for (const Bytes range : ranges) builder.add(range);
  *this = builder.finish();
}

std::span<const Runs> ByteSet::first_group(std::span<const Runs> runs) {
  if (runs.empty()) return runs;
  const std::uint64_t end = runs.front().hull().end;
  std::size_t members = 1;
  while (members < runs.size() && runs[members].first.begin < end) ++members;
  return runs.first(members);
}

std::vector<Bytes> ByteSet::ranges() const {
  std::vector<Bytes> all;
  all.reserve(range_count());
  for_each_range([&](Bytes range) { all.push_back(range); });
  return all;
}

std::uint64_t ByteSet::range_count() const {
  std::uint64_t count = 0;
  for (const Runs& each : runs()) count += each.count;
  return count;
}

std::uint64_t ByteSet::total() const {
  std::uint64_t sum = 0;
  for (const Runs& each : runs()) sum += each.total();
  return sum;
}

/// Goes from one edge of a range to the next. Where both sets repeat with one stride, the result
/// does too, so one period is worked out for all.
template <class Keep>
ByteSet ByteSet::combine(const ByteSet& a, const ByteSet& b, Bytes within, Keep keep) {
  Builder result;
  Cursor in_a(a);
  Cursor in_b(b);
  std::vector<Bytes> pattern;
  const auto find_pattern = [&](Bytes period) {
    pattern.clear();
    for (std::uint64_t at = period.begin, next = 0; at < period.end; at = next) {
      const Cursor::Outlook of_a = in_a.at(at);
      const Cursor::Outlook of_b = in_b.at(at);
      next = std::min({of_a.same_until, of_b.same_until, period.end});
      if (!keep(of_a.inside, of_b.inside)) continue;
      if (pattern.empty() || pattern.back().end != at) pattern.push_back({at, next});
      pattern.back().end = next;
    }
  };

  for (std::uint64_t at = within.begin, next = 0; at < within.end; at = next) {
    const Cursor::Outlook of_a = in_a.at(at);
    const Cursor::Outlook of_b = in_b.at(at);
    const bool kept = keep(of_a.inside, of_b.inside);
    next = std::min({of_a.same_until, of_b.same_until, within.end});
    for (const std::uint64_t stride : {of_a.stride, of_b.stride}) {
      const std::uint64_t end =
          std::min({of_a.regular_until(stride), of_b.regular_until(stride), within.end});
      // Periods begin in a gap, and one more byte of a gap follows them, so they touch nothing.
      const std::uint64_t periods = stride == 0 ? 0 : (end - at - 1) / stride;
      if (periods < 2) continue;
      find_pattern({at, at + stride});
      if (!kept) result.repeat(pattern, stride, periods);
      if (!kept || pattern.front().size() == stride) next = at + periods * stride;
      break;
    }
    if (kept) result.add({at, next});
  }
  return result.finish();
}

ByteSet& ByteSet::operator+=(const ByteSet& other) {
  if (empty() || (other.is_one_range() && other.hull().covers(hull()))) return *this = other;
  if (covers(other)) return *this;
  const Bytes both{std::min(hull().begin, other.hull().begin),
                   std::max(hull().end, other.hull().end)};
  return *this = combine(*this, other, both, std::logical_or());
}

ByteSet operator-(const ByteSet& from, const ByteSet& taken) {
  if (!from.hull().overlaps(taken.hull())) return from;
  return ByteSet::combine(from, taken, from.hull(), std::greater());
}

ByteSet operator&(const ByteSet& a, const ByteSet& b) {
  if (b.is_one_range() && b.covers(a)) return a;
  const Bytes both{std::max(a.hull().begin, b.hull().begin), std::min(a.hull().end, b.hull().end)};
  return ByteSet::combine(a, b, both, std::logical_and());
}

}  // namespace tandem::memory
