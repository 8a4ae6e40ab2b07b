#include "analysis/linear.hpp"

#include <cmath>

namespace tandem::analysis {

std::int64_t times(std::int64_t a, std::int64_t b) {
  const double product = static_cast<double>(a) * static_cast<double>(b);
  if (std::abs(product) < 2.0 * largest) return a * b;
  return product < 0 ? -infinity : infinity;
}

Interval operator+(Interval a, Interval b) {
  return Interval::of(a.low == -infinity || b.low == -infinity ? -infinity : a.low + b.low,
                      a.high == infinity || b.high == infinity ? infinity : a.high + b.high);
}

Interval operator+(Interval a, std::int64_t shift) { return a + Interval::of(shift, shift); }

Interval operator*(Interval a, std::int64_t factor) {
  const std::int64_t first = times(a.low, factor);
  const std::int64_t last = times(a.high, factor);
  return factor < 0 ? Interval::of(last, first) : Interval::of(first, last);
}

Interval operator*(Interval a, Interval b) { return hull(a * b.low, a * b.high); }

Interval factors_in(Interval products, std::int64_t factor) {
  if (factor < 0) return factors_in({-products.high, -products.low}, -factor);
  return {products.low == -infinity ? -infinity : ceil_div(products.low, factor),
          products.high == infinity ? infinity : floor_div(products.high, factor)};
}

Interval floor_div(Interval a, std::int64_t positive) {
  return {a.low == -infinity ? -infinity : floor_div(a.low, positive),
          a.high == infinity ? infinity : floor_div(a.high, positive)};
}

Linear Linear::of(std::uint32_t unknown) {
  Linear result;
  result.append({unknown, 1});
  return result;
}

std::int64_t Linear::factor(std::uint32_t unknown) const {
  for (const Summand& summand : summands()) {
    if (summand.unknown == unknown) return summand.factor;
  }
  return 0;
}

void Linear::append(Summand summand) {
  if (size_ == summands_.size() || std::abs(summand.factor) > largest) {
    is_valid = false;
  } else if (summand.factor != 0) {
    summands_[size_++] = summand;
  }
}

Linear Linear::plus(const Linear& other, std::int64_t factor) const {
  if (!is_valid || !other.is_valid) return invalid();
  Linear sum(constant + times(other.constant, factor));
  std::size_t i = 0;
  for (const Summand& theirs : other.summands()) {
    while (i < size_ && summands_[i].unknown < theirs.unknown) sum.append(summands_[i++]);
    const bool is_shared = i < size_ && summands_[i].unknown == theirs.unknown;
    sum.append(
        {theirs.unknown, times(theirs.factor, factor) + (is_shared ? summands_[i++].factor : 0)});
  }
  while (i < size_) sum.append(summands_[i++]);
  return sum.is_valid ? sum : invalid();
}

}  // namespace tandem::analysis
