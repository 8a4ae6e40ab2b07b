#include "analysis/digits.hpp"

#include <cstdlib>
#include <numeric>
#include <tuple>

namespace tandem::analysis {
namespace {

/// Enough for the rows of a large grid, each with its two edges.
constexpr std::int64_t max_covered_runs = 1 << 15;

/// A run of bytes, repeated so many times at each of some strides.
struct Lattice {
  std::vector<std::pair<std::int64_t, std::int64_t>> repeats;  ///< By stride.
  std::int64_t first = 0;
  std::int64_t width = 0;

  /// Makes one run of repeats that leave no gap.
  void close_gaps() {
    while (!repeats.empty() && repeats[0].first <= width) {
      width += repeats[0].first * (repeats[0].second - 1);
      repeats.erase(repeats.begin());
    }
  }
};

/// Whether a sum takes every value between its bounds, when its unknowns are free.
bool is_dense(const Linear& sum, const Region& region) {
  Lattice values{.width = 1};
  for (const auto [unknown, factor] : sum.summands())
    values.repeats.emplace_back(std::abs(factor), region[unknown].range.size());
  std::ranges::sort(values.repeats);
  values.close_gaps();
  return values.repeats.empty();
}

/// Nothing if the constraints tie the unknowns together in any way but by bounding a dense sum.
std::optional<Lattice> lattice_of(const Digits& digits, std::int64_t bytes) {
  const Region& region = digits.region;
  Linear rest = region.simplified(digits.place);
  if (!region.loose_bounds(rest).is_finite()) return {};
  Lattice lattice{.first = rest.constant, .width = bytes};
  const auto add_digit = [&](std::int64_t factor, Interval range) {
    lattice.first += (range * factor).low;
    if (factor != 0) lattice.repeats.emplace_back(std::abs(factor), range.size());
  };
  std::vector<std::uint32_t> tied;
  for (const auto& [constrained, range] : region.constraints()) {
    const Linear sum = region.simplified(constrained);
    const Interval values = region.loose_bounds(sum);
    if (range.covers(values)) continue;
    if (sum.is_constant() || !values.is_finite() || (values & range).is_empty() ||
        !is_dense(sum, region))
      return {};
    const std::int64_t factor = rest.factor(sum.summands()[0].unknown) / sum.summands()[0].factor;
    rest = rest.plus(sum - sum.constant, -factor);
    for (const Linear::Summand& summand : sum.summands()) {
      if (rest.factor(summand.unknown) != 0 || std::ranges::count(tied, summand.unknown) != 0)
        return {};
      tied.push_back(summand.unknown);
    }
    add_digit(factor, (values & range) + -sum.constant);
  }
  for (const auto [unknown, factor] : rest.summands()) add_digit(factor, region[unknown].range);
  std::ranges::sort(lattice.repeats);
  lattice.close_gaps();
  return rest.is_valid ? std::optional(lattice) : std::nullopt;
}

}  // namespace

Digits::Digits(const Case& from, const Linear& first_byte)
    : region(from.region),
      place(first_byte),
      ids{Linear::of(0), Linear::of(1), Linear::of(2)},
      is_exact(from.is_exact()) {
  std::vector<std::size_t> order(region.quotients().size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return region.quotients()[i].divisor; });
  // What each quotient's own unknown has become.
  std::vector<Linear> quotients;
  quotients.reserve(order.size());
  for (const Region::Quotient& each : region.quotients())
    quotients.push_back(Linear::of(each.unknown));

  for (const std::size_t i : order) {
    const auto [own, whole_numerator, whole_divisor] = region.quotients()[i];
    const auto [whole, numerator, divisor] = region.divide(whole_numerator, whole_divisor);
    if (numerator.is_constant() || quotients[i] != Linear::of(own)) continue;
    const Linear remainder = numerator.plus(quotients[i] - whole, -divisor);
    const Interval remainders = region.bounds(remainder) & Interval{0, divisor - 1};
    const std::int64_t factor = place.factor(own);
    if (numerator.summands().size() > 1 && factor % divisor == 0) {
      // Only the remainder counts. It is best taken as free, so that the ids stay as they are.
      if (factor == 0) continue;
      place = place.plus(remainder - region.add({remainders}), factor / divisor);
      is_exact = false;
      continue;
    }
    const Linear::Summand* widest = nullptr;
    for (const Linear::Summand& summand : remainder.summands()) {
      if (std::abs(summand.factor) == 1 &&
          (!widest || region[summand.unknown].range.size() > region[widest->unknown].range.size()))
        widest = &summand;
    }
    if (!widest) continue;
    const std::uint32_t replaced = widest->unknown;
    const Linear change = (region.add({remainders}) - remainder) * widest->factor;
    region.substitute(replaced, Linear::of(replaced) + change);
    for (Linear* sum : {&place, ids.data(), &ids[1], &ids[2]})
      *sum = sum->plus(change, sum->factor(replaced));
    for (Linear& sum : quotients) sum = sum.plus(change, sum.factor(replaced));
  }
  place = region.simplified(place);
  is_exact = is_exact && region.is_complete();
  for (Linear& id : ids) id = region.simplified(id);
}

std::vector<Interval> covered_by(std::span<const std::pair<Digits, std::int64_t>> stores) {
  std::vector<Lattice> lattices;
  for (const auto& [digits, bytes] : stores) {
    if (!digits.is_exact || digits.region.is_empty()) continue;
    if (auto lattice = lattice_of(digits, bytes)) lattices.push_back(std::move(*lattice));
  }
  // Stores by the same items to neighbouring bytes are as one wider store.
  for (std::size_t count = 0; count != lattices.size();) {
    count = lattices.size();
    std::ranges::sort(lattices, {},
                      [](const Lattice& one) { return std::tie(one.repeats, one.first); });
    std::vector<Lattice> joined;
    for (const Lattice& next : lattices) {
      Lattice* const last = joined.empty() ? nullptr : &joined.back();
      if (last && last->repeats == next.repeats && next.first <= last->first + last->width) {
        last->width = std::max(last->width, next.first + next.width - last->first);
      } else {
        joined.push_back(next);
      }
    }
    for (Lattice& lattice : joined) lattice.close_gaps();
    lattices = std::move(joined);
  }

  std::vector<Interval> runs;
  for (const Lattice& lattice : lattices) {
    std::int64_t total = 1;
    for (const auto& [stride, count] : lattice.repeats) total = times(total, count);
    if (total > max_covered_runs - std::ssize(runs)) continue;
    const std::size_t first = runs.size();
    runs.push_back({lattice.first, lattice.first + lattice.width - 1});
    for (const auto& [stride, count] : lattice.repeats) {
      const std::size_t block = runs.size() - first;
      for (std::size_t i = 0; i < block * static_cast<std::size_t>(count - 1); ++i)
        runs.push_back(runs[first + i] + stride);
    }
  }
  std::ranges::sort(runs, {}, &Interval::low);
  std::vector<Interval> merged;
  for (const Interval run : runs) {
    if (merged.empty() || run.low > merged.back().high + 1) merged.push_back(run);
    merged.back() = hull(merged.back(), run);
  }
  return merged;
}

}  // namespace tandem::analysis
