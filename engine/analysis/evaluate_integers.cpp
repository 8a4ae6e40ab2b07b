// The evaluator's integer arithmetic.
#include <bit>
#include <cstring>
#include <numeric>

#include "analysis/evaluator.hpp"
#include "analysis/terms.hpp"

namespace tandem::analysis {
namespace {

/// A factor, a divisor or a table's index with so few values is followed for each in turn.
constexpr std::int64_t max_pinned_values = 32;

/// The least power of two that is above every number in the interval, and above its negation.
std::int64_t power_above(Interval range) {
  const std::int64_t most = std::max({range.high, -range.low, std::int64_t{0}});
  return most >= largest ? infinity
                         : std::int64_t{1} << std::bit_width(static_cast<std::uint64_t>(most));
}

}  // namespace

Interval range_of(Scalar type) {
  if (!is_integer(type) || size_of(type) == 8) return {is_unsigned(type) ? 0 : -infinity, infinity};
  const std::int64_t count = std::int64_t{1} << 8 * size_of(type);
  return is_unsigned(type) ? Interval{0, count - 1} : Interval{-count / 2, count / 2 - 1};
}

Linear Evaluator::unknown(Scalar type, Doubt doubt) {
  return region_.add({range_of(type), doubt, type});
}

/// Some number in the range, computed from others in a way that is not linear.
Linear Evaluator::within(Interval range, const Linear& from, const Linear& and_from) {
  if (range.is_point()) return range.low;
  return region_.add(
      {range, std::max({Doubt::operation, region_.doubt(from), region_.doubt(and_from)})});
}

/// Differs from the term's value by a multiple of the size of its type's range.
Linear Evaluator::value(TermId id) {
  if (const Linear* const known = recall(id)) return *known;
  const Scalar type = terms_[id].type;
  if (!take_step()) return region_.is_empty() ? Linear() : unknown(type, Doubt::operation);
  ++depth_;
  Linear result = compute(id);
  --depth_;
  if (!result.is_valid) result = unknown(type, Doubt::operation);
  remember(id, result);
  return result;
}

/// The term's very value.
Linear Evaluator::exact(TermId id) {
  const Scalar type = terms_[id].type;
  const Linear result = fitted(value(id), type, is_unsigned(type));
  remember(id, result);
  return region_.simplified(result);
}

bool Evaluator::fits(const Linear& sum, Scalar type) const {
  const auto is_in_range = [&](Interval bounds) {
    return bounds.is_finite() && range_of(type).covers(bounds);
  };
  if (is_in_range(region_.loose_bounds(sum)) || is_in_range(region_.bounds(sum))) return true;
  return sum.summands().size() == 1 && sum == Linear::of(sum.summands()[0].unknown) &&
         region_[sum.summands()[0].unknown].type == type;
}

/// Brings a sum into its type's range. Unless it `wraps`, an overflow may give any number at all,
/// since a compiler may then compute in a wider type.
Linear Evaluator::fitted(const Linear& sum, Scalar type, bool wraps) {
  for (OpenLoop& loop : open_loops_) {
    if (sum.factor(loop.counter) == 0) continue;
    loop.assumptions.push_back({sum, type, loop.test});
    return sum;
  }
  if (region_.is_empty() || fits(sum, type)) return sum;
  const Interval range = range_of(type);
  const bool is_finite = region_.bounds(sum).is_finite();
  Doubt doubt = region_.doubt(sum);
  if (doubt == Doubt::none) doubt = is_finite ? Doubt::overflow : Doubt::loop;
  if (size_of(type) == 8 || !is_integer(type)) {
    const Truth is_negative = is_finite && is_unsigned(type) ? is_at_most(sum, -1) : Truth();
    if (is_negative == false) return sum;
    return region_.add({is_negative ? Interval{largest, infinity} : range, doubt, type});
  }
  if (wraps || purpose_ == Purpose::witness) {
    const Linear result =
        is_finite ? modulo(sum - range.low, range.size()) + range.low : Linear::invalid();
    return result.is_valid ? result : unknown(type, doubt);
  }
  if (is_finite && doubt != Doubt::data && is_at_most(sum, range.low - 1) == false &&
      is_at_most(sum, range.high) == true)
    return sum;
  return region_.add({everything, doubt, type});
}

/// A scalar, a sampler's flags, or an image's size.
const ScalarRange* Evaluator::range_for(std::size_t parameter) const {
  const auto found = std::ranges::find(ranges_, parameter, &ScalarRange::parameter);
  return found == ranges_.end() ? nullptr : &*found;
}

Linear Evaluator::argument(const Term& term) {
  const std::size_t parts = term.kind == Term::Kind::extent ? 4 : 1024;
  const auto value = static_cast<std::size_t>(term.value);
  const std::size_t index = term.kind == Term::Kind::extent ? value / parts : value % parts;
  if (index >= arguments_.size()) return Linear::invalid();
  const Argument& given = arguments_[index];
  if (const auto* const image = std::get_if<Memory>(&given); image && image->shape) {
    const std::size_t extents[] = {image->shape->width, image->shape->height, image->shape->depth,
                                   1};
    return static_cast<std::int64_t>(extents[value % 4]);
  }
  if (const auto* const sampler = std::get_if<Sampler>(&given)) {
    return (sampler->normalized_coordinates ? sampler_flag::normalised : 0) |
           (sampler->filter == Sampler::Filter::linear ? sampler_flag::linear : 0) |
           (sampler->edge == Sampler::Edge::repeat ? sampler_flag::repeats : 0) |
           (sampler->edge == Sampler::Edge::mirrored_repeat ? sampler_flag::mirrors : 0);
  }
  const auto* const scalar = std::get_if<Value>(&given);
  if (!scalar || value / parts + size_of(term.type) > scalar->bytes.size())
    return Linear::invalid();
  if (const ScalarRange* const range = range_for(index)) {
    const bool is_whole = range->values.is_finite() && size_of(term.type) == scalar->bytes.size();
    return is_whole ? within(range->values, {}) : Linear::invalid();
  }
  std::int64_t bits = 0;
  std::memcpy(&bits, scalar->bytes.data() + value / parts, size_of(term.type));
  return wrapped(bits, term.type);
}

Linear Evaluator::load(const Term& term) {
  const auto parameter = static_cast<std::size_t>(term.value);
  if (!tables_ || !tables_->has(parameter)) return unknown(term.type, Doubt::data);
  const Linear place = region_.simplified(value(term.operands[0]));
  Interval starts = region_.bounds(place);
  if (!starts.is_finite()) return unknown(term.type, Doubt::data);
  std::int64_t stride = 0;
  for (const Linear::Summand& summand : place.summands()) stride = std::gcd(stride, summand.factor);
  stride = std::max<std::int64_t>(stride, 1);
  starts.low = place.constant +
               ceil_div(std::max<std::int64_t>(starts.low, 0) - place.constant, stride) * stride;
  // A read outside the table has no value that could be right, so only those inside count.
  const Interval range = tables_->bounds(parameter, term.type, starts, stride);
  if (range.is_point()) return range.low;
  return region_.add({range.is_empty() ? range_of(term.type) : range, Doubt::data, term.type});
}

Linear Evaluator::compute(TermId id) {
  using enum Term::Kind;
  const Term& term = terms_[id];
  const auto [a, b, c] = term.operands;
  const auto of_grid = [&](const std::array<std::uint64_t, 3>& numbers) {
    return static_cast<std::int64_t>(numbers[static_cast<std::size_t>(term.value)]);
  };
  switch (term.kind) {
    case unknown:
    case opaque:
      return Linear::invalid();
    case data:
      return this->unknown(term.type, Doubt::data);
    case load:
      return this->load(term);
    case constant:
      return term.value;
    case scalar:
    case extent:
      return argument(term);
    case global_id:
      return Linear::of(static_cast<std::uint32_t>(term.value));
    case group_id:
      return region_.quotient(
          Linear::of(static_cast<std::uint32_t>(term.value)) - of_grid(grid_.offset),
          of_grid(grid_.group));
    case global_size:
      return of_grid(grid_.size);
    case local_size:
      return of_grid(grid_.group);
    case global_offset:
      return of_grid(grid_.offset);
    case convert:
      return conversion(term);
    case add:
    case subtract:
    case multiply: {
      const Linear left = value(a);
      return term.kind == multiply ? product(left, value(b))
                                   : left.plus(value(b), term.kind == add ? 1 : -1);
    }
    case divide:
    case remainder:
      return division(term);
    case shift_left:
    case shift_right:
      return shift(term);
    case bit_and:
    case bit_or:
    case bit_xor:
      return bitwise(term);
    case min:
    case max: {
      const Linear left = exact(a);
      return extreme(term.kind == min, left, exact(b));
    }
    case in_24_bits: {
      const Linear operand = exact(a);
      const Interval range = Interval{0, 0xFFFFFF} + (is_unsigned(term.type) ? 0 : -0x800000);
      if (range.covers(region_.bounds(operand))) return operand;
      return this->unknown(term.type, std::max(Doubt::overflow, region_.doubt(operand)));
    }
    case choice:
      return this->choice(term);
    case row:
      return this->row(term);
    case iteration:
      return this->iteration(id);
    case carried:
    case induction:
    case drift:
      return loop_variable(id);
    case after:
      return this->after(term);
    default: {
      const Truth holds = truth(id);
      return holds ? Linear(*holds ? 1 : 0) : within({0, 1}, {});
    }
  }
}

Linear Evaluator::conversion(const Term& term) {
  const TermId from = term.operands[0];
  const Scalar type = terms_[from].type;
  if (!is_integer(type)) return is_floating(type) ? truncation(term) : Linear::invalid();
  const Linear number = size_of(type) < size_of(term.type) ? exact(from) : value(from);
  // Unlike a signed sum, a conversion to a signed type wraps round.
  const bool may_wrap = type != term.type && size_of(type) >= size_of(term.type) &&
                        size_of(term.type) < 8 && !is_unsigned(term.type);
  return may_wrap ? fitted(number, term.type, /*wraps=*/true) : number;
}

/// Forks until a sum with few values is a constant.
Linear Evaluator::pinned(const Linear& sum) {
  Interval range = region_.bounds(sum);
  if (range.size() > max_pinned_values || region_.doubt(sum) != Doubt::none)
    return region_.simplified(sum);
  while (!range.is_point()) {
    const std::int64_t middle = floor_div(range.low + range.high, 2);
    const Truth is_lower = is_at_most(sum, middle);
    if (!is_lower) return region_.simplified(sum);
    range = *is_lower ? Interval{range.low, middle} : Interval{middle + 1, range.high};
  }
  return range.low;
}

Linear Evaluator::product(const Linear& a, const Linear& b) {
  Linear few = region_.simplified(a);
  Linear many = region_.simplified(b);
  if (few.is_constant() || many.is_constant())
    return few.is_constant() ? many * few.constant : few * many.constant;
  if (region_.bounds(few).size() > region_.bounds(many).size()) std::swap(few, many);
  const auto is_open = [&](const Linear& sum) {
    return std::ranges::find_if(
        open_loops_, [&](const OpenLoop& loop) { return sum.factor(loop.counter) != 0; });
  };
  if (is_open(few) == open_loops_.end()) few = pinned(few);
  if (few.is_constant()) return many * few.constant;
  for (const Linear* factor : {&few, &many}) {
    if (const auto loop = is_open(*factor); loop != open_loops_.end())
      start_again(loop->test, Treatment::loose);
  }
  return within(region_.bounds(few) * region_.bounds(many), few, many);
}

/// Rounded down. A numerator that passes a multiple of the divisor only at its ends, as the index
/// of a periodic neighbour does, is followed apart on each side.
Linear Evaluator::quotient(const Linear& numerator, std::int64_t divisor) {
  const Region::Division parts = region_.divide(numerator, divisor);
  if (parts.numerator.is_constant()) return parts.whole;
  const Interval range = region_.bounds(numerator);
  if (range.size() < 2 * divisor) {
    for (std::int64_t result = floor_div(range.low, divisor);; ++result) {
      const Truth is_it = is_at_most(numerator, result * divisor + divisor - 1);
      if (!is_it) break;
      if (*is_it || region_.is_empty()) return result;
    }
  }
  return region_.quotient(numerator, divisor);
}

/// From zero up to the divisor.
Linear Evaluator::modulo(const Linear& numerator, std::int64_t divisor) {
  return numerator.plus(quotient(numerator, divisor), -divisor);
}

/// `/` or `%`, which round towards zero.
Linear Evaluator::division(const Term& term) {
  const Linear numerator = exact(term.operands[0]);
  const Linear divisor = pinned(exact(term.operands[1]));
  const bool is_remainder = term.kind == Term::Kind::remainder;
  const Interval range = region_.bounds(numerator);
  const Interval divisors = region_.bounds(divisor);
  if (divisors.covers({}))
    return unknown(term.type, std::max(Doubt::operation, region_.doubt(divisor)));
  if (const Truth is_negative =
          divisor.is_constant() && range.is_finite() ? is_at_most(numerator, -1) : Truth()) {
    const std::int64_t size = std::abs(divisor.constant);
    const std::int64_t sign = *is_negative ? -1 : 1;
    const Linear whole = quotient(numerator * sign, size) * sign;
    return is_remainder ? numerator.plus(whole, -size) : whole * (divisor.constant < 0 ? -1 : 1);
  }
  const Interval either_sign = hull(divisors, divisors * -1);
  Interval result = hull(range, {});
  if (is_remainder) {
    result = result & Interval::of(either_sign.low + 1, either_sign.high - 1);
  } else {
    result = divisors.low > 0 ? floor_div(result, divisors.low) : hull(result, result * -1);
  }
  return within(result, numerator, divisor);
}

Linear Evaluator::shift(const Term& term) {
  const auto bits = static_cast<std::int64_t>(8 * size_of(term.type));
  const Linear count = pinned(modulo(value(term.operands[1]), bits));
  const bool is_left = term.kind == Term::Kind::shift_left;
  const Linear number = is_left ? value(term.operands[0]) : exact(term.operands[0]);
  const Interval counts = region_.bounds(count) & Interval{0, bits - 1};
  if (counts.is_empty() || counts.high >= 60)
    return is_left ? Linear::invalid() : within(hull(region_.bounds(number), {}), number);
  const Interval factors{std::int64_t{1} << counts.low, std::int64_t{1} << counts.high};
  if (is_left) {
    const Linear moved = product(number, within(factors, count));
    // Bits that are shifted out are dropped, even from a signed number.
    return is_unsigned(term.type) || bits == 64 ? moved : fitted(moved, term.type, /*wraps=*/true);
  }
  if (factors.is_point()) return quotient(number, factors.low);
  const Interval range = region_.bounds(number);
  return within(hull(floor_div(range, factors.low), floor_div(range, factors.high)), number, count);
}

/// `sum & mask`, run by run of the mask's bits. Invalid if it has many.
Linear Evaluator::masked(const Linear& sum, std::int64_t mask) {
  if (mask < 0) return sum - masked(sum, ~mask);
  auto bits = static_cast<std::uint64_t>(mask);
  if (std::popcount(bits ^ bits << 1) > 4 || mask >= largest) return Linear::invalid();
  Linear result;
  while (bits != 0) {
    const int first = std::countr_zero(bits);
    const int end = first + std::countr_one(bits >> first);
    const Linear upper = modulo(sum, std::int64_t{1} << end);
    result = result + upper - modulo(sum, std::int64_t{1} << first);
    bits = bits >> end << end;
  }
  return result;
}

Linear Evaluator::bitwise(const Term& term) {
  std::array<TermId, 2> ids{term.operands[0], term.operands[1]};
  if (region_.simplified(value(ids[0])).is_constant()) std::swap(ids[0], ids[1]);
  // a | b is a + b - (a & b), and a ^ b is a + b - 2 * (a & b).
  const auto from_and = [&](const Linear& a, const Linear& b, const Linear& common) {
    if (term.kind == Term::Kind::bit_and) return common;
    return (a + b).plus(common, term.kind == Term::Kind::bit_or ? -1 : -2);
  };
  if (const Linear mask = region_.simplified(value(ids[1])); mask.is_constant()) {
    const Linear number = region_.simplified(value(ids[0]));
    if (number.is_constant()) return *fold(term.kind, term.type, number.constant, mask.constant);
    // As a signed number, a mask such as `~15u` has few runs.
    const Scalar signed_type = size_of(term.type) == 4 ? Scalar::i32 : term.type;
    const std::int64_t bits = wrapped(mask.constant, signed_type);
    const Linear result = from_and(number, bits, masked(number, bits));
    if (result.is_valid)
      return is_unsigned(term.type) || size_of(term.type) == 8
                 ? result
                 : fitted(result, term.type, /*wraps=*/true);
  }
  Linear a = exact(ids[0]);
  Linear b = exact(ids[1]);
  if (region_.bounds(a).high < region_.bounds(b).high) std::swap(a, b);
  const Interval high = region_.bounds(a);
  const Interval low = region_.bounds(b);
  const std::int64_t block = power_above(low);
  if (low.low < 0 || block == infinity) {
    if (term.kind == Term::Kind::bit_and && high.low >= 0) return within({0, high.high}, a, b);
    return unknown(term.type, std::max({Doubt::operation, region_.doubt(a), region_.doubt(b)}));
  }
  // Only the bits of `a` below `block` take part.
  const Linear shared = modulo(a, block);
  if (region_.bounds(shared) == Interval{}) return from_and(a, b, 0);
  if (term.kind == Term::Kind::bit_and) return within({0, low.high}, a, b);
  return a - shared + within({0, block - 1}, a, b);
}

Linear Evaluator::extreme(bool is_min, const Linear& a, const Linear& b) {
  const Linear excess = (a - b) * (is_min ? 1 : -1);
  if (region_.bounds(excess).low >= 0) return b;
  const bool has_data = region_.doubt(excess) > Doubt::rounding;
  if (region_.bounds(excess).high <= 0 || !has_data) {
    if (const Truth is_first = is_at_most(excess, 0)) return *is_first ? a : b;
  }
  const Interval x = region_.bounds(a);
  const Interval y = region_.bounds(b);
  const Linear result = within(is_min ? Interval{std::min(x.low, y.low), std::min(x.high, y.high)}
                                      : Interval{std::max(x.low, y.low), std::max(x.high, y.high)},
                               a, b);
  // It may keep much nearer to one operand than those bounds show.
  for (const auto& [one, other] : {std::pair{&a, &b}, {&b, &a}}) {
    const Interval distance = hull(region_.bounds(*other - *one), {});
    region_.require(result - *one, is_min ? Interval{distance.low, 0} : Interval{0, distance.high});
  }
  return result;
}

Linear Evaluator::choice(const Term& term) {
  const auto [condition, if_true, if_false] = term.operands;
  Truth holds = truth(condition);
  if (!holds && can_fork() && purpose_ == Purpose::bounds) {
    holds = fork();
    assume(condition, *holds);
  }
  if (holds) return value(*holds ? if_true : if_false);
  const Linear a = value(if_true);
  const Linear b = value(if_false);
  const Interval apart = hull(region_.bounds(b - a), {});
  const Interval either = hull(region_.bounds(a), region_.bounds(b));
  return apart.size() < either.size() ? a + within(apart, a, b) : within(either, a, b);
}

}  // namespace tandem::analysis
