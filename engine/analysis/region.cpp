#include "analysis/region.hpp"

#include <cstdlib>
#include <numeric>
#include <utility>

namespace tandem::analysis {
namespace {

/// Ranges can shrink by one in each round for ever.
constexpr int max_propagation_rounds = 6;
constexpr int max_search_tries = 96;
/// Bounds are sought only among so many constraints, since the search is exponential in them.
constexpr std::size_t max_bounding_constraints = 24;

/// The summands that are multiples of `divisor`, divided by it; and the others, with the constant.
std::pair<Linear, Linear> split_by(const Linear& sum, std::int64_t divisor) {
  std::pair<Linear, Linear> parts{0, sum.constant};
  for (const auto [unknown, factor] : sum.summands()) {
    if (factor % divisor == 0) {
      parts.first.append({unknown, factor / divisor});
    } else {
      parts.second.append({unknown, factor});
    }
  }
  return parts;
}

}  // namespace

void Region::reset(const Box& items) {
  unknowns_.clear();
  constraints_.clear();
  quotients_.clear();
  is_complete_ = true;
  for (const Interval ids : items) unknowns_.push_back({ids});
  is_empty_ = std::ranges::any_of(items, &Interval::is_empty);
}

Linear Region::add(Unknown unknown) {
  is_empty_ |= unknown.range.is_empty();
  unknowns_.push_back(unknown);
  return Linear::of(static_cast<std::uint32_t>(unknowns_.size() - 1));
}

/// Returns whether that changed anything.
bool Region::narrow(std::uint32_t unknown, Interval range) {
  Interval& own = unknowns_[unknown].range;
  if (range.covers(own)) return false;
  is_empty_ |= (own & range).is_empty();
  if (!is_empty_) own = own & range;
  return !is_empty_;
}

void Region::add_constraint(const Linear& sum, Interval range) {
  const Linear rest = simplified(sum);
  is_complete_ &= rest.is_valid;
  if (!rest.is_valid) return;
  is_empty_ |= range.is_empty();
  range = range + -rest.constant;
  std::int64_t divisor = 0;
  for (const Linear::Summand& summand : rest.summands())
    divisor = std::gcd(divisor, summand.factor);
  if (divisor == 0) {
    is_empty_ |= !range.covers({});
    return;
  }
  if (rest.summands()[0].factor < 0) divisor = -divisor;
  const Linear reduced = split_by(rest, divisor).first;
  range = factors_in(range, divisor);
  if (reduced.summands().size() == 1) {
    narrow(reduced.summands()[0].unknown, range);
  } else if (const auto same = std::ranges::find(constraints_, reduced, &Constraint::sum);
             same != constraints_.end()) {
    same->range = same->range & range;
  } else if (!range.covers(loose_bounds(reduced))) {
    constraints_.push_back({reduced, range});
  }
}

/// Narrows each unknown to what the constraints leave of it.
void Region::propagate() {
  bool has_changed = true;
  for (int round = 0; has_changed && !is_empty_ && round < max_propagation_rounds; ++round) {
    has_changed = false;
    bool has_fixed = false;
    for (const auto& [sum, range] : constraints_) {
      is_empty_ |= range.is_empty();
      for (const auto [unknown, factor] : sum.summands()) {
        Interval left = range;
        for (const Linear::Summand& other : sum.summands()) {
          if (other.unknown != unknown)
            left = left + unknowns_[other.unknown].range * -other.factor;
        }
        has_changed |= narrow(unknown, factors_in(left, factor));
        has_fixed |= unknowns_[unknown].range.is_point();
      }
    }
    if (!has_fixed) continue;
    has_changed = true;
    for (const auto& [sum, range] : std::exchange(constraints_, {})) add_constraint(sum, range);
  }
}

void Region::require(const Linear& sum, Interval range) {
  add_constraint(sum, range);
  propagate();
}

void Region::substitute(std::uint32_t unknown, const Linear& replacement) {
  const Linear change = replacement - Linear::of(unknown);
  for (Quotient& each : quotients_)
    each.numerator = each.numerator.plus(change, each.numerator.factor(unknown));
  for (const auto& [sum, range] : std::exchange(constraints_, {}))
    add_constraint(sum.plus(change, sum.factor(unknown)), range);
  require(replacement, unknowns_[unknown].range);
}

Linear Region::simplified(const Linear& sum) const {
  const auto is_fixed = [&](const Linear::Summand& one) {
    return unknowns_[one.unknown].range.is_point();
  };
  if (std::ranges::none_of(sum.summands(), is_fixed)) return sum;
  Linear result;
  Interval constant{sum.constant, sum.constant};
  for (const Linear::Summand& summand : sum.summands()) {
    if (is_fixed(summand)) {
      constant = constant + unknowns_[summand.unknown].range * summand.factor;
    } else {
      result.append(summand);
    }
  }
  result.constant = constant.low;
  return sum.is_valid && constant.is_point() ? result : Linear::invalid();
}

Interval Region::loose_bounds(const Linear& sum) const {
  if (!sum.is_valid) return everything;
  Interval range{sum.constant, sum.constant};
  for (const auto [unknown, factor] : sum.summands())
    range = range + unknowns_[unknown].range * factor;
  return range;
}

/// Tries each way to write the sum as a multiple of a constraint, plus something simpler.
Interval Region::bounds(const Linear& sum, std::size_t first_constraint) const {
  Interval range = loose_bounds(sum);
  const std::size_t size = sum.summands().size();
  const std::size_t end = size < 2 ? 0 : std::min(constraints_.size(), max_bounding_constraints);
  for (std::size_t i = first_constraint; i < end; ++i) {
    const Constraint& constraint = constraints_[i];
    std::int64_t tried = 0;
    for (const auto [unknown, factor] : constraint.sum.summands()) {
      const std::int64_t own = sum.factor(unknown);
      if (own == 0 || own % factor != 0 || own / factor == tried) continue;
      tried = own / factor;
      const Linear rest = sum.plus(constraint.sum, -tried);
      range = range & (constraint.range * tried +
                       (rest.summands().size() < size ? bounds(rest, i + 1) : loose_bounds(rest)));
    }
  }
  // An empty result would show that the region is, and then any bounds are right.
  return range.is_empty() ? loose_bounds(sum) : range;
}

Doubt Region::doubt(const Linear& sum) const {
  Doubt gravest = sum.is_valid ? Doubt::none : Doubt::operation;
  for (const Linear::Summand& summand : sum.summands()) {
    const Unknown& unknown = unknowns_[summand.unknown];
    if (!unknown.range.is_point()) gravest = std::max(gravest, unknown.doubt);
  }
  return gravest;
}

Region::Division Region::divide(const Linear& numerator, std::int64_t divisor) const {
  const Linear sum = simplified(numerator);
  if (!sum.is_valid) return {sum};
  auto [whole, rest] = split_by(sum, divisor);
  whole.constant = floor_div(rest.constant, divisor);
  rest.constant -= whole.constant * divisor;
  if (const Interval range = floor_div(bounds(rest), divisor); range.is_point())
    return {whole + range.low};
  if (const Interval range = floor_div(bounds(sum), divisor); range.is_point()) return {range.low};
  // (4 * a + b) / 12 is a / 3, if b is from 0 to 3.
  for (const Linear::Summand& summand : rest.summands()) {
    const std::int64_t common = std::gcd(summand.factor, divisor);
    if (common == 1) continue;
    const auto [coarse, fine] = split_by(rest, common);
    const Interval carry = floor_div(bounds(fine), common);
    if (!carry.is_point()) continue;
    Division inner = divide(coarse + carry.low, divisor / common);
    inner.whole = inner.whole + whole;
    return inner;
  }
  return {whole, rest, divisor};
}

Linear Region::quotient(const Linear& numerator, std::int64_t divisor) {
  const auto [whole, rest, by] = divide(numerator, divisor);
  if (rest.is_constant()) return whole;
  for (const Quotient& known : quotients_) {
    if (known.numerator == rest && known.divisor == by) return whole + Linear::of(known.unknown);
    // a / 4 / 3 is a / 12.
    if (rest == Linear::of(known.unknown) + rest.constant && times(known.divisor, by) < largest)
      return whole +
             quotient(known.numerator + times(rest.constant, known.divisor), known.divisor * by);
  }
  const Linear result = add({floor_div(bounds(rest), by), doubt(rest)});
  quotients_.push_back({result.summands()[0].unknown, rest, by});
  require(rest.plus(result, -by), {0, by - 1});
  return whole + result;
}

/// Fixes one unknown after another, first those that count most in the sum.
std::optional<Region> Region::search(const Linear& sum, int& tries) const {
  if (is_empty_) return {};
  std::optional<std::uint32_t> next;
  for (std::uint32_t i = 0; i < unknowns_.size(); ++i) {
    if (!unknowns_[i].range.is_point() &&
        (!next || std::abs(sum.factor(i)) > std::abs(sum.factor(*next))))
      next = i;
  }
  if (!next) {
    const auto holds = [&](const Constraint& one) {
      return one.range.covers(loose_bounds(one.sum));
    };
    return std::ranges::all_of(constraints_, holds) ? std::optional(*this) : std::nullopt;
  }
  const Interval range = unknowns_[*next].range;
  const bool goes_down =
      range.low == -infinity || (sum.factor(*next) > 0 && range.high != infinity);
  const std::int64_t best = range == everything ? 0 : goes_down ? range.high : range.low;
  const std::int64_t step = goes_down ? -1 : 1;
  for (const std::int64_t value :
       {best, best + step, best + 2 * step, goes_down ? range.low : range.high}) {
    if (!range.covers({value, value}) || std::abs(value) > largest || --tries < 0) continue;
    Region fixed = *this;
    fixed.require(Linear::of(*next), {value, value});
    if (auto point = fixed.search(sum, tries)) return point;
  }
  return {};
}

std::optional<Region> Region::highest_point(const Linear& sum) const {
  int tries = max_search_tries;
  return search(sum, tries);
}

}  // namespace tandem::analysis
