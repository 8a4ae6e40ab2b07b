#include "analysis/band.hpp"

#include <cstdlib>
#include <numeric>

namespace tandem::analysis {
namespace {

/// A band's longest repeat costs nothing, but the others are written out.
constexpr std::int64_t max_written_repeats = 256;
/// A gap that is shorter costs more to skip than to move.
constexpr std::int64_t min_gap_bytes = 64;
/// Overlaps are sought among few runs if that can be arranged, and never among more than the most.
constexpr std::int64_t few_compared_runs = 16;
constexpr std::int64_t max_compared_runs = 1024;

Interval whole_elements(Interval bytes, std::int64_t element) {
  if (bytes.is_empty()) return bytes;
  return {floor_div(bytes.low, element) * element,
          (floor_div(bytes.high, element) + 1) * element - 1};
}

std::int64_t run_count(const Band& band) {
  std::int64_t count = 1;
  for (const Band::Repeat& repeat : band.repeats) count = times(count, repeat.count);
  return count;
}

/// The distance from the first run to the last.
std::int64_t repeated_distance(const Band& band) {
  std::int64_t distance = 0;
  for (const auto [stride, count] : band.repeats) distance += stride * (count - 1);
  return distance;
}

/// Calls `visit` with the offset of each run, leaving out one of the repeats.
void for_each_offset(std::span<const Band::Repeat> repeats, const Band::Repeat* skipped,
                     std::int64_t offset, const std::function<void(std::int64_t)>& visit) {
  if (repeats.empty()) return visit(offset);
  for (std::int64_t i = 0; i < (repeats.data() == skipped ? 1 : repeats[0].count); ++i)
    for_each_offset(repeats.subspan(1), skipped, offset + i * repeats[0].stride, visit);
}

std::vector<Linear::Summand> by_size(const Linear& sum) {
  std::vector<Linear::Summand> summands(sum.summands().begin(), sum.summands().end());
  std::ranges::stable_sort(summands, {},
                           [](const Linear::Summand& one) { return std::abs(one.factor); });
  return summands;
}

/// Finds the cells, given that `scale * id - sum` lies in `slack`. They are the longest leading
/// part of the sum to which the place is proportional. Returns the rest of the place.
Linear find_cells(Band& band, const Digits& digits, const Linear& sum, Interval slack) {
  std::vector<Linear::Summand> summands = by_size(sum);
  std::ranges::reverse(summands);
  Linear cell;
  for (const auto [unknown, factor] : summands) {
    const std::int64_t divisor = std::abs(factor);
    const std::int64_t sign = factor < 0 ? -1 : 1;
    const std::int64_t step = digits.place.factor(unknown) * sign;
    if (band.step == 0 && step == 0) continue;
    if (band.step != 0 &&
        (band.divisor % divisor != 0 || times(step, band.divisor / divisor) != band.step))
      break;
    cell = cell * (band.divisor / divisor) + Linear::of(unknown) * sign;
    band.divisor = divisor;
    band.step = step;
  }
  const Linear rest = digits.place.plus(cell, -band.step);
  band.cells = digits.region.bounds(cell);
  band.lag = digits.region.bounds(sum.plus(cell, -band.divisor)) + slack;
  if (band.step != 0 && band.lag.is_finite() && band.cells.is_finite() &&
      (band.ids * band.scale).is_finite() && (band.cells * band.divisor).is_finite() &&
      digits.region.loose_bounds(rest).is_finite()) {
    band.ids = band.ids & factors_in(band.cells * band.divisor + band.lag, band.scale);
    return rest;
  }
  band.scale = band.divisor = 1;
  band.step = 0;
  band.lag = band.cells = {};
  return digits.place;
}

/// Takes the unknowns with small factors as one run, and repeats it for the others.
void find_repeats(Band& band, const Region& region, const Linear& rest, std::int64_t bytes,
                  std::int64_t element) {
  const std::vector<Linear::Summand> summands = by_size(rest);
  const std::int64_t closed_gap = band.step != 0 ? std::abs(band.step) : min_gap_bytes;
  for (std::size_t least_joined = 0;; ++least_joined) {
    Linear joined(rest.constant);
    Interval first;
    band.repeats.clear();
    bool is_regular = true;
    for (std::size_t i = 0; i < summands.size(); ++i) {
      const auto [unknown, factor] = summands[i];
      const std::int64_t stride = std::abs(factor);
      const Interval range = region[unknown].range;
      if (i < least_joined ||
          (band.repeats.empty() &&
           stride <= std::max(closed_gap, region.bounds(joined).size() + bytes - 1))) {
        joined = joined + Linear::of(unknown) * factor;
        continue;
      }
      is_regular = is_regular && stride % element == 0;
      first = first + (range * factor).low;
      Band::Repeat* const last = band.repeats.empty() ? nullptr : &band.repeats.back();
      if (last && stride % last->stride == 0 && stride / last->stride <= last->count) {
        last->count += stride / last->stride * (range.size() - 1);
      } else {
        band.repeats.push_back({stride, range.size()});
      }
    }
    band.bytes = region.bounds(joined) + first + Interval{0, bytes - 1};
    if (band.repeats.empty()) return;
    const std::int64_t longest = std::ranges::max(band.repeats, {}, &Band::Repeat::count).count;
    if (is_regular && run_count(band) <= times(longest, max_written_repeats) &&
        run_count(band) < largest)
      return;
  }
}

/// What an eighth of the ids touch.
double sample_bytes(const Band& band, Interval ids) {
  const std::int64_t middle = ids.low + ids.size() / 2;
  return static_cast<double>(band.run({middle, middle + ids.size() / 8}).size()) *
         static_cast<double>(run_count(band));
}

/// Leaves out the repeat with the longest stride. Bytes that differ modulo that stride differ, so
/// this loses no overlap, if all bands can be moved into one stretch of that length.
bool drop_longest_stride(std::vector<Band>& bands) {
  std::int64_t period = 0;
  for (const Band& band : bands)
    period = std::max(period, band.repeats.empty() ? 0 : band.repeats.back().stride);
  std::int64_t start = infinity;
  for (Band& band : bands) {
    if (band.repeats.empty() || band.repeats.back().stride != period) continue;
    band.repeats.pop_back();
    start = std::min(start, band.run(band.ids).low);
  }
  if (period == 0) return false;
  // The stretch may begin a little before any band that repeats.
  for (const std::int64_t origin : {start, floor_div(start, period) * period}) {
    const auto periods = [&](const Band& band) {
      return floor_div(band.run(band.ids) + Interval{0, repeated_distance(band)} + -origin, period);
    };
    if (!std::ranges::all_of(bands, [&](const Band& band) { return periods(band).is_point(); }))
      continue;
    for (Band& band : bands) {
      band.bytes = band.bytes + -periods(band).low * period;
      band.limits = everything;
    }
    return true;
  }
  return false;
}

/// One run of a band.
struct Strip {
  const Band* band = nullptr;
  std::int64_t offset = 0;
  Interval span;
};

/// Whether at each cut, what the earlier ids touch of `a` lies wholly below what the later ones
/// touch of `b`, or at each cut wholly above. Both ends move linearly from cut to cut until a band
/// begins or ends, so only the cuts near those ids are tried.
bool keeps_order(const Strip& a, const Strip& b, Interval ids, std::int64_t grain,
                 std::int64_t element) {
  const auto unit = [&](std::int64_t id) { return (id - ids.low) / grain; };
  const Interval cuts{unit(a.band->ids.low) + 1, unit(b.band->ids.high)};
  bool is_below = true;
  bool is_above = true;
  for (const std::int64_t near :
       {cuts.low, cuts.high, unit(a.band->ids.high), unit(b.band->ids.low)}) {
    for (std::int64_t cut = std::max(near - 2, cuts.low); cut <= std::min(near + 2, cuts.high);
         ++cut) {
      const std::int64_t border = ids.low + cut * grain;
      const Interval before = a.band->run({ids.low, border - 1});
      const Interval after = b.band->run({border, ids.high});
      if (before.is_empty() || after.is_empty()) continue;
      const Interval earlier = whole_elements(before + a.offset, element);
      const Interval later = whole_elements(after + b.offset, element);
      is_below = is_below && earlier.high < later.low;
      is_above = is_above && earlier.low > later.high;
    }
  }
  return is_below || is_above;
}

}  // namespace

Interval Band::run(Interval piece) const {
  piece = piece & ids;
  if (piece.is_empty() || step == 0) return piece.is_empty() ? empty_interval : bytes;
  const Interval touched = cells & factors_in(piece * scale + lag * -1, divisor);
  return touched.is_empty() ? empty_interval : touched * step + bytes;
}

Interval Band::span(Interval piece) const {
  const Interval first = run(piece);
  return first.is_empty() ? empty_interval
                          : (first + Interval{0, repeated_distance(*this)}) & limits;
}

void Band::for_each_run(Interval piece, std::int64_t array_bytes, std::int64_t element,
                        const std::function<void(Runs)>& visit) const {
  const Interval first = whole_elements(run(piece), element);
  const Interval allowed = whole_elements(limits, element) & Interval{0, array_bytes - 1};
  if (first.is_empty()) return;
  const auto visit_one = [&](Interval one) {
    if (!(one & allowed).is_empty()) visit({one & allowed});
  };
  if (repeats.empty()) return visit_one(first);
  const Repeat& longest = *std::ranges::max_element(repeats, {}, &Repeat::count);
  const auto [stride, count] = longest;
  for_each_offset(repeats, &longest, 0, [&, stride = stride, count = count](std::int64_t offset) {
    const Interval start = first + offset;
    if (start.size() >= stride) return visit_one(start + Interval{0, stride * (count - 1)});
    const Interval inside =
        Interval{0, count - 1} &
        factors_in({allowed.low - start.low, allowed.high - start.high}, stride);
    if (!inside.is_empty()) visit({start + inside.low * stride, stride, inside.size()});
    // One more at each end may lie partly inside.
    for (const std::int64_t edge : {allowed.low, allowed.high}) {
      const std::int64_t index = floor_div(edge - start.low, stride);
      if (index >= 0 && index < count && !inside.covers({index, index}))
        visit_one(start + index * stride);
    }
  });
}

Band band_along(unsigned dimension, const Digits& digits, std::int64_t bytes,
                std::int64_t element) {
  const Region& region = digits.region;
  const Linear& id = digits.ids[dimension];
  const Interval ids = region.bounds(id) & region[dimension].range;
  const Interval limits = region.bounds(digits.place) + Interval{0, bytes - 1};
  const auto band_for = [&](std::int64_t scale, const Linear& sum, Interval slack) {
    Band band{.ids = ids, .scale = scale, .limits = limits};
    find_repeats(band, region, find_cells(band, digits, sum, slack), bytes, element);
    return band;
  };
  Band best = band_for(1, id, {});

  // A constraint may tie the id to the place more closely, as that of the quotient `3 * id / 4`
  // does.
  for (const auto& [sum, range] : region.constraints()) {
    if (id.summands().empty() || sample_bytes(best, ids) < static_cast<double>(limits.size()) / 6)
      break;
    const Linear::Summand leading = by_size(id).back();
    const std::int64_t scale = sum.factor(leading.unknown) / leading.factor;
    const Linear others = sum.plus(id, -scale);
    if (scale == 0 || !others.is_valid) continue;
    const Interval values = range & region.loose_bounds(sum);
    Band other =
        scale > 0 ? band_for(scale, others * -1, values) : band_for(-scale, others, values * -1);
    if (other.step != 0 && sample_bytes(other, ids) < 0.75 * sample_bytes(best, ids))
      best = std::move(other);
  }

  // Where one id in so many touches a little, the gaps can go to the others.
  if (best.scale == 1 && best.divisor > 1 && best.lag.is_point() && best.step % best.divisor == 0 &&
      best.bytes.size() <= std::abs(best.step / best.divisor)) {
    best.step /= best.divisor;
    best.divisor = 1;
  }
  if (best.scale == 1 && best.divisor == 1 && best.step != 0) {
    best.bytes = best.bytes + best.lag * -best.step;
    best.lag = {};
    best.cells = best.ids;
  }
  return best;
}

void add_band(std::vector<Band>& bands, Band band, bool exact) {
  if (band.ids.is_empty()) return;
  const auto is_near = [](Interval a, Interval b, std::int64_t gap) {
    return std::max(a.low, b.low) <= std::min(a.high, b.high) + 1 + gap;
  };
  const auto is_alike = [&](const Band& other) {
    if (other.step != band.step || other.scale != band.scale || other.divisor != band.divisor ||
        other.lag != band.lag || other.repeats != band.repeats)
      return false;
    const bool has_same_ids = other.ids == band.ids && other.cells == band.cells;
    if (has_same_ids || (!exact && band.step != 0 && is_near(other.ids, band.ids, 0)))
      return is_near(other.bytes, band.bytes,
                     exact ? 0 : std::max(std::abs(band.step), min_gap_bytes));
    return other.bytes == band.bytes && is_near(other.ids, band.ids, 0);
  };
  for (auto other = std::ranges::find_if(bands, is_alike); other != bands.end();
       other = std::ranges::find_if(bands, is_alike)) {
    band.ids = hull(band.ids, other->ids);
    band.cells = hull(band.cells, other->cells);
    band.bytes = hull(band.bytes, other->bytes);
    band.limits = hull(band.limits, other->limits);
    band.reads = band.reads || other->reads;
    if (other->doubt > band.doubt) band.line = other->line;
    band.doubt = std::max(band.doubt, other->doubt);
    bands.erase(other);
  }
  bands.push_back(std::move(band));
}

std::int64_t period_of(std::span<const Band> bands, std::int64_t element) {
  std::int64_t period = 1;
  for (const Band& band : bands) {
    if (band.step == 0) continue;
    const std::int64_t length = times(band.divisor, element / std::gcd(band.step, element));
    const std::int64_t own = length / std::gcd(length, band.scale);
    period = std::min(times(period / std::gcd(period, own), own), largest);
  }
  return period;
}

const Band* find_overlap(std::span<const Band> given, Interval ids, std::int64_t grain,
                         std::int64_t element) {
  if (ids.size() <= grain) return nullptr;
  for (const Band& band : given) {
    // The cells of a piece would not move evenly with its ends.
    if (band.lag.size() > grain * band.scale) return &band;
  }
  std::vector<Band> bands(given.begin(), given.end());
  const auto runs = [&] {
    std::int64_t count = 0;
    for (const Band& band : bands) count += std::min(run_count(band), max_compared_runs + 1);
    return count;
  };
  for (std::vector<Band> fewer = bands; runs() > few_compared_runs && drop_longest_stride(fewer);)
    bands = fewer;
  if (runs() > max_compared_runs) return given.data();

  std::vector<Strip> strips;
  for (const Band& band : bands) {
    const Interval all = band.run(band.ids);
    if (all.is_empty()) continue;
    for_each_offset(band.repeats, nullptr, 0, [&](std::int64_t offset) {
      const Interval span = (all + offset) & band.limits;
      if (!span.is_empty()) strips.push_back({&band, offset, whole_elements(span, element)});
    });
  }
  std::ranges::sort(strips, {}, [](const Strip& one) { return one.span.low; });
  for (auto a = strips.begin(); a != strips.end(); ++a) {
    for (auto b = a; b != strips.end() && b->span.low <= a->span.high; ++b) {
      if (!keeps_order(*a, *b, ids, grain, element) ||
          (a != b && !keeps_order(*b, *a, ids, grain, element)))
        return &given[static_cast<std::size_t>(b->band - bands.data())];
    }
  }
  return nullptr;
}

}  // namespace tandem::analysis
