#include "memory/packing.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "memory/arithmetic.hpp"

namespace tandem::memory {
namespace {

/// A period is looked for among the distances between so many runs.
constexpr std::size_t max_runs_compared = 8;
/// Runs that do not keep to a period are tried against it one by one, up to so many.
constexpr std::uint64_t max_uneven_ranges = 4096;

/// The bytes of one period that the set has in any. Empty if that would take long to work out.
std::optional<ByteSet> folded(const ByteSet& bytes, std::uint64_t period, std::uint64_t phase) {
  std::vector<Bytes> ranges;
  const auto fold = [&](Bytes range) {
    const std::uint64_t begin = (range.begin + phase) % period;
    const std::uint64_t end = begin + range.size();
    ranges.push_back({begin, std::min(end, period)});
    if (end > period) ranges.push_back({0, std::min(end - period, period)});
  };
  for (const Runs& runs : bytes.runs()) {
    const Bytes hull = runs.hull();
    if (runs.count == 1 || runs.stride % period == 0) {
      fold(runs.first);
    } else if (runs.count <= max_uneven_ranges) {
      for (std::uint64_t i = 0; i < runs.count; ++i) fold(runs[i]);
    } else if (hull.size() < period) {
      fold(hull);
    } else {
      return std::nullopt;
    }
  }
  return ByteSet(std::move(ranges));
}

std::vector<std::uint64_t> likely_periods(const ByteSet& bytes) {
  const std::span runs = bytes.runs().first(std::min(bytes.runs().size(), max_runs_compared));
  std::vector<std::uint64_t> periods;
  for (const Runs& one : runs) {
    if (one.count > 1) periods.push_back(one.stride);
    for (const Runs& earlier : std::span(runs.data(), &one)) {
      periods.push_back(one.first.begin - earlier.first.begin);
      periods.push_back(one.first.end - earlier.first.end);
    }
  }
  std::ranges::sort(periods);
  periods.erase(std::unique(periods.begin(), periods.end()), periods.end());
  return periods;
}

/// The longest stretch of a period that is not used. It may run on into the next period.
Bytes widest_gap(const ByteSet& used, std::uint64_t period) {
  Bytes widest{used.hull().end, used.hull().begin + period};
  std::uint64_t end = used.hull().begin;
  used.for_each_range([&](Bytes range) {
    if (range.begin - end > widest.size()) widest = {end, range.begin};
    end = range.end;
  });
  return widest;
}

}  // namespace

Packing Packing::tightest_for(const ByteSet& bytes, std::uint64_t spare) {
  const Bytes hull = bytes.hull();
  Packing best;
  std::uint64_t shortest = hull.size() - hull.size() / 8;
  for (const std::uint64_t period : likely_periods(bytes)) {
    const std::optional<ByteSet> used = folded(bytes, period, 0);
    if (!used) continue;
    const Bytes unused = widest_gap(*used, period);
    const std::uint64_t margin = spare / (2 * divide_up(hull.size(), period));
    const std::uint64_t gap = minus(unused.size(), 2 * margin) / alignment * alignment;
    if (gap < divide_up(period, 8)) continue;
    const std::uint64_t start = (unused.end - margin) % period;
    const Packing packing{period, gap, static_cast<std::int64_t>((period - start) % period)};
    if (packing.length(hull) >= shortest) continue;
    best = packing;
    shortest = packing.length(hull);
  }
  return best;
}

bool Packing::holds(const ByteSet& bytes) const {
  if (gap == 0) return true;
  const std::optional<ByteSet> used = folded(bytes, period, static_cast<std::uint64_t>(phase));
  return used && used->hull().end <= period - gap;
}

std::uint64_t Packing::pitch(const Runs& runs) const {
  if (gap == 0 || period_of(runs.first.begin) == period_of(runs.hull().end - 1)) return runs.stride;
  return runs.stride % period == 0 ? runs.stride / period * (period - gap) : 0;
}

ByteSet Packing::offsets(const ByteSet& bytes, std::int64_t origin) const {
  if (gap == 0) return bytes.shifted(-origin);
  const auto moved = [&](Bytes range) {
    return range.shifted(position(range.begin) - origin - static_cast<std::int64_t>(range.begin));
  };
  ByteSet even;
  std::vector<Bytes> uneven;
  for (const Runs& runs : bytes.runs()) {
    if (const std::uint64_t distance = pitch(runs)) {
      even += ByteSet(Runs{moved(runs.first), distance, runs.count});
    } else {
      for (std::uint64_t i = 0; i < runs.count; ++i) uneven.push_back(moved(runs[i]));
    }
  }
  return even += ByteSet(std::move(uneven));
}

}  // namespace tandem::memory
