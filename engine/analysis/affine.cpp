#include "analysis/affine.hpp"

#include <algorithm>
#include <cmath>

namespace tandem::analysis {
namespace {

Interval scaled(Interval interval, double factor) {
  const double a = interval.low * factor;
  const double b = interval.high * factor;
  return {std::min(a, b), std::max(a, b)};
}

Interval operator+(Interval a, Interval b) { return {a.low + b.low, a.high + b.high}; }

}  // namespace

bool Affine::is_plain() const {
  return is_exact() && std::count(slopes.begin() + local_ids, slopes.end(), 0) == 6;
}

Interval Affine::over(const Items& items, const Slopes& others) const {
  Interval result = rest;
  for (std::size_t k = 0; k < id_count; ++k)
    result = result + scaled(items.ids[k], slopes[k] - others[k]);
  return result;
}

void Affine::require_not_negative(Items& items) const {
  const Interval range = over(items);
  items.is_empty |= range.high < 0;
  if (items.is_empty || range.low >= 0) return;
  int varying = 0;
  for (std::size_t k = 0; k < id_count; ++k)
    varying += slopes[k] != 0 && items.ids[k].low != items.ids[k].high;
  items.is_exact &= is_exact() && varying == 1;
  // Each id may stray from its best end by as much as the others, at theirs, leave to spare.
  for (std::size_t k = 0; k < id_count; ++k) {
    if (slopes[k] == 0) continue;
    const double spare = std::floor(range.high / std::abs(slopes[k]));
    Interval& id = items.ids[k];
    id = slopes[k] > 0 ? Interval{std::max(id.low, id.high - spare), id.high}
                       : Interval{id.low, std::min(id.high, id.low + spare)};
  }
}

Affine operator+(Affine a, const Affine& b) {
  for (std::size_t k = 0; k < id_count; ++k) a.slopes[k] += b.slopes[k];
  a.rest = a.rest + b.rest;
  return a;
}

Affine operator*(Affine a, double factor) {
  for (double& slope : a.slopes) slope *= factor;
  a.rest = scaled(a.rest, factor);
  return a;
}

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Items hull(Items a, const Items& b) {
  if (a.is_empty || b.is_empty) return a.is_empty ? b : a;
  for (std::size_t k = 0; k < id_count; ++k) a.ids[k] = hull(a.ids[k], b.ids[k]);
  a.is_exact = false;
  return a;
}

}  // namespace tandem::analysis
