// The evaluator's floating numbers, as far as they scale an index or are an image's coordinates.
#include <bit>
#include <cmath>
#include <cstring>

#include "analysis/evaluator.hpp"

namespace tandem::analysis {
namespace {

/// Of one operation, relative to its result. A relaxed division may be off by 2.5 in 2^23.
constexpr double max_rounding = 1.0 / (1 << 20);
/// A sampler may keep only a few bits of a coordinate's fraction.
constexpr double max_sampler_error = 1.0 / 32;
/// A fraction is written with this denominator.
constexpr std::int64_t fraction_unit = 1 << 24;
/// No index is larger, and no factor that goes into one.
constexpr double max_real = 0x1p36;
/// A device may flush a far smaller number to zero.
constexpr double min_real = 1e-30;

}  // namespace

std::pair<double, double> Evaluator::extent(const Real& real) const {
  if (real.scale == 0) return {real.low, real.high};
  const Interval range = region_.bounds(real.base);
  if (!range.is_finite()) return {-HUGE_VAL, HUGE_VAL};
  const double first = real.scale * static_cast<double>(range.low);
  const double last = real.scale * static_cast<double>(range.high);
  return {std::min(first, last) + real.low, std::max(first, last) + real.high};
}

Evaluator::Real Evaluator::rounded(Real real) const {
  const auto [low, high] = extent(real);
  if (!(low > -max_real && high < max_real && std::abs(real.scale) < max_real))
    return {.low = -HUGE_VAL, .high = HUGE_VAL};
  const double error = std::max({-low, high, min_real}) * max_rounding;
  real.low -= error;
  real.high += error;
  return real;
}

/// `a + sign * b`, without rounding. Of two different bases, the one that varies more is kept.
Evaluator::Real Evaluator::sum(const Real& a, Real b, double sign) const {
  if (sign < 0) b = {b.base, -b.scale, -b.high, -b.low};
  const double low = a.low + b.low;
  const double high = a.high + b.high;
  if (a.base == b.base) return {a.base, a.scale + b.scale, low, high};
  if (std::abs(a.scale) == std::abs(b.scale))
    return {a.base.plus(b.base, a.scale == b.scale ? 1 : -1), a.scale, low, high};
  const auto x = extent({a.base, a.scale});
  const auto y = extent({b.base, b.scale});
  const bool keeps_first = x.second - x.first >= y.second - y.first;
  const Real& kept = keeps_first ? a : b;
  const auto& [least, most] = keeps_first ? y : x;
  return {kept.base, kept.scale, low + least, high + most};
}

/// Without rounding.
Evaluator::Real Evaluator::product(Real a, Real b) const {
  auto x = extent(a);
  auto y = extent(b);
  if (!std::isfinite(x.first - x.second) || !std::isfinite(y.first - y.second))
    return {.low = -HUGE_VAL, .high = HUGE_VAL};
  if (a.scale == 0 || (b.scale != 0 && x.second - x.first < y.second - y.first)) {
    std::swap(a, b);
    std::swap(x, y);
  }
  const double factor = (y.first + y.second) / 2;
  const double error = std::max(-x.first, x.second) * (y.second - y.first) / 2;
  const auto [low, high] = std::minmax({a.low * factor, a.high * factor});
  return {a.base, a.scale * factor, low - error, high + error};
}

/// One that a `float` holds needs no rounding, unless it is tiny.
Evaluator::Real Evaluator::number(double value) const {
  const Real real{.low = value, .high = value};
  const bool is_held = value == 0 || (std::abs(value) > min_real && std::abs(value) < max_real &&
                                      static_cast<double>(static_cast<float>(value)) == value);
  return is_held ? real : rounded(real);
}

Evaluator::Real Evaluator::from_integer(const Linear& whole) const {
  if (whole.is_constant()) return number(static_cast<double>(whole.constant));
  const bool is_held = Interval{-fraction_unit, fraction_unit}.covers(region_.bounds(whole));
  return is_held ? Real{whole, 1} : rounded({whole, 1});
}

Evaluator::Real Evaluator::rounding(const Term& term) {
  const Real operand = real(term.operands[0]);
  // Upwards is downwards with both signs changed.
  const std::optional<Linear> whole =
      term.value != 0 ? floor(sum({}, operand, -static_cast<double>(term.value))) : std::nullopt;
  if (whole) return from_integer(*whole * -term.value);
  const bool is_whole = operand.is_known() && std::floor(operand.low) == operand.low;
  return is_whole ? operand : Real{operand.base, operand.scale, operand.low - 1, operand.high + 1};
}

Evaluator::Real Evaluator::real(TermId id) {
  if (id == unknown_term || !take_step()) return {.low = -HUGE_VAL, .high = HUGE_VAL};
  ++depth_;
  const Real result = compute_real(terms_[id]);
  --depth_;
  return result;
}

Evaluator::Real Evaluator::compute_real(const Term& term) {
  const auto [a, b, c] = term.operands;
  const Real any{.low = -HUGE_VAL, .high = HUGE_VAL};
  switch (term.kind) {
    case Term::Kind::constant:
      return number(std::bit_cast<double>(term.value));
    case Term::Kind::scalar: {
      const auto index = static_cast<std::size_t>(term.value % 1024);
      const auto offset = static_cast<std::size_t>(term.value / 1024);
      const auto* const given =
          index < arguments_.size() ? std::get_if<Value>(&arguments_[index]) : nullptr;
      if (!given || range_for(index) || offset + size_of(term.type) > given->bytes.size())
        return any;
      std::uint64_t bits = 0;
      std::memcpy(&bits, given->bytes.data() + offset, size_of(term.type));
      return number(term.type == Scalar::f64
                        ? std::bit_cast<double>(bits)
                        : std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    }
    case Term::Kind::convert: {
      if (!is_floating(terms_[a].type)) return from_integer(exact(a));
      const Real operand = real(a);
      return operand.is_known() ? operand : rounded(operand);
    }
    case Term::Kind::round:
      return rounding(term);
    case Term::Kind::choice:
      if (const Truth holds = truth(a)) return real(*holds ? b : c);
      break;
    default:
      if (term.kind < Term::Kind::add || term.kind > Term::Kind::max) return any;
  }
  const Real left = real(term.kind == Term::Kind::choice ? b : a);
  const Real right = real(term.kind == Term::Kind::choice ? c : b);
  // A `double` holds the product of two `float`s.
  if (term.kind == Term::Kind::multiply && left.is_known() && right.is_known())
    return number(left.low * right.low);
  if (term.kind == Term::Kind::multiply) return rounded(product(left, right));
  if (term.kind == Term::Kind::divide) {
    const auto [low, high] = extent(right);
    if (low <= 0 && high >= 0) return any;
    return rounded(product(left, {.low = 1 / high, .high = 1 / low}));
  }
  if (term.kind <= Term::Kind::subtract) {
    // A fused operation rounds less, but relaxed arithmetic may also regroup a sum.
    return rounded(sum(rounded(left), rounded(right), term.kind == Term::Kind::add ? 1 : -1));
  }
  // One of the two. It is described by the one that varies, if it keeps near to that.
  const auto x = extent(left);
  const auto y = extent(right);
  const bool may_rise = term.kind != Term::Kind::min;
  const bool may_fall = term.kind != Term::Kind::max;
  if (left.scale == 0 && right.scale == 0) {
    return {.low = may_fall ? std::min(x.first, y.first) : std::max(x.first, y.first),
            .high = may_rise ? std::max(x.second, y.second) : std::min(x.second, y.second)};
  }
  Real kept = left.scale != 0 ? left : right;
  const auto [below, above] = extent(sum(left.scale != 0 ? right : left, kept, -1));
  kept.low += may_fall ? std::min(below, 0.0) : 0;
  kept.high += may_rise ? std::max(above, 0.0) : 0;
  return kept;
}

/// Nothing if the number has no bounds.
std::optional<Linear> Evaluator::floor(const Real& real) {
  const auto [least, most] = extent(real);
  const Interval bases = region_.bounds(real.base);
  const auto reach = static_cast<double>(std::max(-bases.low, bases.high));
  if (!(least > -max_real && most < max_real && std::abs(real.scale) < max_real &&
        reach < max_real && real.low > -max_real && real.high < max_real))
    return {};
  const bool is_whole = std::abs(real.scale - std::round(real.scale)) * reach < 0.25;
  const std::int64_t denominator = is_whole ? 1 : fraction_unit;
  const auto unit = static_cast<double>(denominator);
  const double numerator = std::round(real.scale * unit);
  const double error = std::abs(real.scale - numerator / unit) * reach;
  const auto low = static_cast<std::int64_t>(std::floor((real.low - error) * unit));
  const auto high = static_cast<std::int64_t>(std::floor((real.high + error) * unit));
  const Linear lowest =
      region_.quotient(real.base * static_cast<std::int64_t>(numerator) + low, denominator);
  if (low == high) return lowest;
  return lowest + region_.add({{0, ceil_div(high - low, denominator)}, Doubt::rounding});
}

Linear Evaluator::truncation(const Term& conversion) {
  Real operand = real(conversion.operands[0]);
  if (operand.is_known()) {
    operand.low = operand.high = std::trunc(operand.low);
  } else if (extent(operand).first < 0) {
    operand.high += 1;  // It is rounded upwards there.
  }
  const std::optional<Linear> whole = floor(operand);
  // A number just below zero becomes zero, even in an unsigned type.
  const Interval range = range_of(conversion.type);
  const auto [least, most] = extent(operand);
  if (!whole || least <= static_cast<double>(range.low) - 1 ||
      most >= static_cast<double>(range.high))
    return unknown(conversion.type, whole ? Doubt::overflow : Doubt::operation);
  region_.require(*whole, Interval{least > -1 ? 0 : -infinity, infinity} & range);
  return *whole;
}

Linear Evaluator::row(const Term& term) {
  const auto [coordinate, sampler, extent] = term.operands;
  const Linear rows = value(extent);
  const Linear flags = region_.simplified(value(sampler));
  if (!rows.is_constant() || rows.constant < 1) return Linear::invalid();
  const std::int64_t count = rows.constant;
  const auto has = [&](std::int64_t flag) { return (flags.constant & flag) != 0; };

  std::optional<Linear> found;
  const bool is_whole = is_integer(terms_[coordinate].type);
  if (flags == 0 && is_whole) {
    found = exact(coordinate);
  } else if (flags.is_constant()) {
    Real position = is_whole ? Real{exact(coordinate), 1} : real(coordinate);
    const auto scale = static_cast<double>(has(sampler_flag::normalised) ? count : 1);
    position = rounded(product(position, {.low = scale, .high = scale}));
    const double blur =
        max_sampler_error + scale * max_rounding + (has(sampler_flag::linear) ? 0.5 : 0);
    found = floor({position.base, position.scale, position.low - blur, position.high + blur});
  }
  if (!found) return within({0, count - 1}, {});
  if (has(sampler_flag::mirrors) && !has(sampler_flag::repeats)) {
    const Linear folded = modulo(*found, 2 * count);
    return extreme(/*is_min=*/true, folded, 2 * count - 1 - folded);
  }
  if (has(sampler_flag::mirrors)) return within({0, count - 1}, {});
  if (has(sampler_flag::repeats)) return modulo(*found, count);
  return extreme(/*is_min=*/true, extreme(/*is_min=*/false, *found, 0), count - 1);
}

}  // namespace tandem::analysis
