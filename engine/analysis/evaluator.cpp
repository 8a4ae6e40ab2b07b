#include "analysis/evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tandem::analysis {
namespace {

constexpr int max_depth = 64;
constexpr std::size_t usual_variables = 8;
/// Sums of a few such numbers are still exact in a double.
constexpr double max_magnitude = 0x1p48;

bool is_representable(const Affine& value, const Items& items) {
  double magnitude = std::max(-value.rest.low, value.rest.high);
  for (std::size_t k = 0; k < id_count; ++k)
    magnitude += std::abs(value.slopes[k]) * (items.ids[k].high + 1);
  return magnitude <= max_magnitude;
}

bool fits(const Affine& value, const Items& items, Scalar type, bool wraps) {
  if (type == Scalar::none || type == Scalar::i64 || (type == Scalar::u64 && wraps)) return true;
  const Interval range = value.over(items);
  if (type == Scalar::i32) return range.low >= INT32_MIN && range.high <= INT32_MAX;
  return range.low >= 0 && (type == Scalar::u64 || range.high <= UINT32_MAX);
}

/// Joins what is left of two values under the slopes of one: whichever leaves less.
template <class Join>
Affine aligned(const Affine& a, const Items& for_a, const Affine& b, const Items& for_b,
               Join join) {
  const Affine like_a{a.slopes, join(a.rest, b.over(for_b, a.slopes))};
  const Affine like_b{b.slopes, join(a.over(for_a, b.slopes), b.rest)};
  return like_a.rest.high - like_a.rest.low <= like_b.rest.high - like_b.rest.low ? like_a : like_b;
}

}  // namespace

Evaluator::Evaluator(std::span<const Term> terms, const Geometry& grid,
                     std::span<const Argument> arguments)
    : terms_(terms), grid_(grid), arguments_(arguments) {
  const auto ids = [](std::uint64_t first, std::uint64_t count) {
    return Interval{static_cast<double>(first), static_cast<double>(first + count - 1)};
  };
  for (std::size_t d = 0; d < 3; ++d) {
    all_.ids[d] = ids(grid.offset[d], grid.size[d]);
    all_.ids[local_ids + d] = ids(0, grid.group[d]);
    all_.ids[group_ids + d] = ids(0, grid.size[d] / grid.group[d]);
  }
}

Items Evaluator::narrowed(Items items, TermId condition, bool holds) {
  if (items.is_empty) return items;
  const Term& term = terms_[condition];
  const auto [a, b, unused] = term.operands;
  const bool may_go_on = --steps_left_ > 0 && depth_ < max_depth;
  ++depth_;
  switch (may_go_on ? term.kind : Term::Kind::unknown) {
    case Term::Kind::truth:
      items.is_empty = holds != (term.value != 0);
      break;
    case Term::Kind::negation:
      items = narrowed(items, a, !holds);
      break;
    case Term::Kind::both:
      items = holds ? narrowed(narrowed(items, a, holds), b, holds)
                    : hull(narrowed(items, a, holds), narrowed(items, b, holds));
      break;
    case Term::Kind::less:
      if (const Result left = value_as(term.type, a, items)) {
        if (const Result right = value_as(term.type, b, items)) {
          (holds ? *right - *left - Affine::of(1) : *left - *right).require_not_negative(items);
          break;
        }
      }
      [[fallthrough]];
    default:
      items.is_exact = false;
  }
  --depth_;
  return items;
}

Evaluator::Result Evaluator::value(TermId id, const Items& items, bool wraps) {
  if (--steps_left_ <= 0 || depth_ == max_depth) return {};
  const Term& term = terms_[id];
  ++depth_;
  Result result = compute(term, items, wraps);
  --depth_;
  if (!result || term.selects()) return result;
  return is_representable(*result, items) && fits(*result, items, term.type, wraps) ? result
                                                                                    : Result{};
}

Evaluator::Result Evaluator::value_as(Scalar type, TermId id, const Items& items, bool wraps) {
  const Result result = value(id, items, wraps);
  return result && (terms_[id].type == type || fits(*result, items, type, wraps)) ? result
                                                                                  : Result{};
}

Evaluator::Result Evaluator::compute(const Term& term, const Items& items, bool wraps) {
  switch (term.kind) {
    case Term::Kind::variable:
      return variable(term.operands[0], items, wraps);
    case Term::Kind::convert:
      return value(term.operands[0], items, /*wraps=*/true);
    case Term::Kind::add:
    case Term::Kind::subtract:
    case Term::Kind::multiply:
    case Term::Kind::step:
      return arithmetic(term, items);
    case Term::Kind::divide:
      return quotient(term, items);
    case Term::Kind::min:
    case Term::Kind::max:
      return extreme(term, items);
    case Term::Kind::counter:
      return counter(term, items);
    case Term::Kind::choice:
      return choice(term, items, wraps);
    default:
      return leaf(term);
  }
}

Evaluator::Result Evaluator::variable(TermId assigned, const Items& items, bool wraps) {
  auto known = std::ranges::find(variables_, assigned, &std::pair<TermId, Result>::first);
  if (known == variables_.end()) {
    const Result everywhere = value(assigned, all_, /*wraps=*/false);
    variables_.reserve(usual_variables);
    known = variables_.insert(variables_.end(), {assigned, everywhere});
  }
  // Fewer items may give a bound where there was none, or a tighter one.
  return known->second && known->second->is_exact() ? known->second : value(assigned, items, wraps);
}

Evaluator::Result Evaluator::leaf(const Term& term) const {
  const auto at = static_cast<std::size_t>(term.value);
  const auto id = [](std::size_t k) {
    Affine result;
    result.slopes[k] = 1;
    return result;
  };
  switch (term.kind) {
    case Term::Kind::global_id:
      return id(at);
    case Term::Kind::local_id:
      return id(local_ids + at);
    case Term::Kind::group_id:
      return id(group_ids + at);
    default: {
      const std::optional<std::int64_t> number = uniform(term);
      return number ? Affine::of(static_cast<double>(*number)) : Result{};
    }
  }
}

std::optional<std::int64_t> Evaluator::uniform(const Term& term) const {
  const auto at = static_cast<std::size_t>(term.value);
  switch (term.kind) {
    case Term::Kind::constant:
      return term.value;
    case Term::Kind::scalar: {
      const auto read = [&](auto number) -> std::int64_t {
        std::memcpy(&number, std::get<Value>(arguments_[at]).bytes.data(), sizeof(number));
        return number;
      };
      return term.type == Scalar::i32   ? read(std::int32_t{})
             : term.type == Scalar::u32 ? read(std::uint32_t{})
                                        : read(std::int64_t{});
    }
    case Term::Kind::buffer:
      return 0;
    case Term::Kind::global_size:
      return static_cast<std::int64_t>(grid_.size[at]);
    case Term::Kind::local_size:
      return static_cast<std::int64_t>(grid_.group[at]);
    case Term::Kind::group_count:
      return static_cast<std::int64_t>(grid_.size[at] / grid_.group[at]);
    case Term::Kind::global_offset:
      return static_cast<std::int64_t>(grid_.offset[at]);
    default:
      return {};
  }
}

/// The operands need not fit the type: converting them changes none of the result's bits.
Evaluator::Result Evaluator::arithmetic(const Term& term, const Items& items) {
  const Result a = value(term.operands[0], items, /*wraps=*/true);
  const Result b = a ? value(term.operands[1], items, /*wraps=*/true) : a;
  if (!a || !b) return {};
  if (term.kind == Term::Kind::step) return simplified(*a + *b * static_cast<double>(term.value));
  if (term.kind != Term::Kind::multiply)
    return simplified(term.kind == Term::Kind::add ? *a + *b : *a - *b);
  if (a->is_constant()) return *b * a->rest.low;
  return b->is_constant() ? *a * b->rest.low : Result{};
}

Evaluator::Result Evaluator::quotient(const Term& term, const Items& items) {
  const Result a = value_as(term.type, term.operands[0], items);
  if (!a || !a->is_constant()) return {};
  const Result b = value_as(term.type, term.operands[1], items);
  if (!b || !b->is_constant() || b->rest.low == 0) return {};
  return Affine::of(std::trunc(a->rest.low / b->rest.low));
}

Evaluator::Result Evaluator::extreme(const Term& term, const Items& items) {
  const Result a = value_as(term.type, term.operands[0], items);
  const Result b = value_as(term.type, term.operands[1], items);
  if (!a || !b) return {};
  return aligned(*a, items, *b, items, [&](Interval x, Interval y) {
    return term.kind == Term::Kind::min
               ? Interval{std::min(x.low, y.low), std::min(x.high, y.high)}
               : Interval{std::max(x.low, y.low), std::max(x.high, y.high)};
  });
}

Evaluator::Result Evaluator::counter(const Term& term, const Items& items) {
  const LoopTest test(term, terms_);
  const auto sign = static_cast<double>(term.value);
  const Result first = value_as(term.type, term.operands[0], items);
  const Result limit = value_as(test.less.type, test.limit(), items);
  const Result step = value(term.operands[2], items, /*wraps=*/false);
  if (!first || !limit || !step || step->over(items).low < 1) return {};
  const Affine last = *limit - Affine::of(test.inclusive ? 0 : sign);
  // A last step that overflowed would start the loop again from the other end.
  const Affine after = last + Affine::of(sign * step->over(items).high);
  if (!fits(after, items, term.type, /*wraps=*/false)) return {};
  const auto from_to = [](Interval from, Interval to) {
    return Interval{from.low, std::max(from.low, to.high)};
  };
  if (sign > 0) return aligned(*first, items, last, items, from_to);
  if (!fits(*first, items, test.less.type, /*wraps=*/false) ||
      !fits(after, items, test.less.type, /*wraps=*/false)) {
    return {};
  }
  return aligned(*first * -1, items, last * -1, items, from_to) * -1;
}

Evaluator::Result Evaluator::choice(const Term& term, const Items& items, bool wraps) {
  const auto [if_true, if_false, condition] = term.operands;
  const Items for_a = narrowed(items, condition, /*holds=*/true);
  if (for_a.is_empty) return value_as(term.type, if_false, items, wraps);
  const Items for_b = narrowed(items, condition, /*holds=*/false);
  if (for_b.is_empty) return value_as(term.type, if_true, items, wraps);
  const Result a = value_as(term.type, if_true, for_a, wraps);
  const Result b = a ? value_as(term.type, if_false, for_b, wraps) : a;
  if (!a || !b) return {};
  return aligned(*a, for_a, *b, for_b, [](Interval x, Interval y) { return hull(x, y); });
}

Affine Evaluator::simplified(Affine sum) const {
  for (std::size_t d = 0; d < 3; ++d) {
    double& local = sum.slopes[local_ids + d];
    double& group = sum.slopes[group_ids + d];
    if (local == 0 || group != local * static_cast<double>(grid_.group[d])) continue;
    sum.slopes[d] += local;
    sum = sum - Affine::of(local * static_cast<double>(grid_.offset[d]));
    local = group = 0;
  }
  return sum;
}

}  // namespace tandem::analysis
