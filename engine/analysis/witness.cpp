#include "analysis/witness.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/token.hpp"

namespace tandem::analysis {
namespace {

constexpr int max_witness_depth = 256;
/// Each loop doubles the iterations to try. Any further ones stay in their first.
constexpr std::size_t max_turning_loops = 4;
/// Sums of a few counters' values cannot overflow below this.
constexpr std::int64_t max_count = std::int64_t{1} << 60;

std::int64_t wrapped(std::uint64_t bits, Scalar type) {
  if (type == Scalar::i32) return static_cast<std::int32_t>(bits);
  return static_cast<std::int64_t>(type == Scalar::u32 ? static_cast<std::uint32_t>(bits) : bits);
}

bool holds_unchanged(Scalar type, std::int64_t number) {
  return wrapped(static_cast<std::uint64_t>(number), type) == number &&
         (type != Scalar::u64 || number >= 0) && number > -max_count && number < max_count;
}

bool is_below(std::int64_t a, std::int64_t b, Scalar type) {
  return type == Scalar::u64 ? static_cast<std::uint64_t>(a) < static_cast<std::uint64_t>(b)
                             : a < b;
}

/// The bits of a binary term, whose operands have its type.
std::optional<std::uint64_t> apply(const Term& term, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  const bool is_ulong = term.type == Scalar::u64;
  const std::uint64_t shift = y & (size_of(term.type) * 8 - 1);
  switch (term.kind) {
    case Term::Kind::add:
      return x + y;
    case Term::Kind::subtract:
      return x - y;
    case Term::Kind::multiply:
      return x * y;
    case Term::Kind::step:
      return x + y * static_cast<std::uint64_t>(term.value);
    case Term::Kind::min:
    case Term::Kind::max:
      return is_below(a, b, term.type) == (term.kind == Term::Kind::min) ? x : y;
    case Term::Kind::less:
      return is_below(a, b, term.type);
    default:
      break;
  }
  switch (term.kind == Term::Kind::divide ? "/"_w : static_cast<Word>(term.value)) {
    case "&"_w:
      return x & y;
    case "|"_w:
      return x | y;
    case "^"_w:
      return x ^ y;
    case "<<"_w:
      return x << shift;
    case ">>"_w:
      return is_ulong ? x >> shift : static_cast<std::uint64_t>(a >> shift);
    default:
      if (b <= 0) return {};
      if (term.kind == Term::Kind::divide)
        return is_ulong ? x / y : static_cast<std::uint64_t>(a / b);
      return is_ulong ? x % y : static_cast<std::uint64_t>(a % b);
  }
}

}  // namespace

std::vector<Item> corners(const Items& box, const Geometry& grid) {
  std::vector<Item> found(box.is_empty ? 0 : 1);
  for (std::size_t d = 0; d < grid.dimensions; ++d) {
    const auto size = static_cast<double>(grid.group[d]);
    const auto offset = static_cast<double>(grid.offset[d]);
    const Interval local = box.ids[local_ids + d];
    const Interval group = box.ids[group_ids + d];
    // The box's first and last group, and in each its first and last item.
    const double first =
        std::max(group.low, std::ceil((box.ids[d].low - offset - local.high) / size));
    const double last =
        std::min(group.high, std::floor((box.ids[d].high - offset - local.low) / size));
    if (first > last) return {};
    const auto id = [&](double in_group, double local_id) {
      return std::clamp(offset + in_group * size + local_id, box.ids[d].low, box.ids[d].high);
    };
    const double highest = id(last, local.high);
    std::array ids{id(first, local.low), id(first, local.high), id(last, local.low),
                   std::max(highest - 1, box.ids[d].low), highest};
    std::ranges::sort(ids);
    std::vector<Item> extended;
    for (const double each : std::span(ids.begin(), std::unique(ids.begin(), ids.end()))) {
      for (Item item : found) {
        // Past 2^53 a double may round an id to one that the grid lacks.
        item[d] = std::clamp(static_cast<std::uint64_t>(each), grid.offset[d],
                             grid.offset[d] + grid.size[d] - 1);
        extended.push_back(item);
      }
    }
    found = std::move(extended);
  }
  return found;
}

std::span<const Visit> Witness::visits(const Access& access, TermId condition, Item item) {
  known_.resize(evaluator_.terms().size());
  visits_.clear();
  item_ = item;
  shortfall_ = 0;
  counters_.clear();
  for (last_iterations_ = 0; last_iterations_ < 1U << counters_.size(); ++last_iterations_) {
    ++round_;
    const Number offset = value(access.place);
    const Number reached = value(access.guard);
    const Number holds = value(condition);
    if (offset && reached != 0 && holds != 0)
      visits_.push_back({*offset, access.is_part ? 1 : access.bytes, reached && holds});
  }
  return visits_;
}

Witness::Number Witness::value(TermId id) {
  if (known_[id].first == round_) return known_[id].second;
  if (steps_left_ == 0 || depth_ == max_witness_depth) return {};
  --steps_left_;
  known_[id] = {round_, {}};  // It may depend on itself.
  ++depth_;
  const Number result = compute(id);
  --depth_;
  return known_[id].second = result;
}

Witness::Number Witness::value_as(Scalar type, TermId id) {
  const Number number = value(id);
  return number ? wrapped(static_cast<std::uint64_t>(*number), type) : Number{};
}

Witness::Number Witness::compute(TermId id) {
  const Term& term = evaluator_.terms()[id];
  const Geometry& grid = evaluator_.grid();
  const auto [a, b, c] = term.operands;
  const auto d = static_cast<std::size_t>(term.value);
  switch (term.kind) {
    case Term::Kind::global_id:
      return static_cast<std::int64_t>(item_[d]);
    case Term::Kind::local_id:
      return static_cast<std::int64_t>((item_[d] - grid.offset[d]) % grid.group[d]);
    case Term::Kind::group_id:
      return static_cast<std::int64_t>((item_[d] - grid.offset[d]) / grid.group[d]);
    case Term::Kind::variable:
    case Term::Kind::convert:
      return term.is_uncertain ? Number{} : value_as(term.type, a);
    case Term::Kind::counter:
      return counter(id);
    case Term::Kind::choice: {
      const Number holds = value(c);
      return holds ? value_as(term.type, *holds != 0 ? a : b) : Number{};
    }
    case Term::Kind::truth:
      return term.value;
    case Term::Kind::negation: {
      const Number holds = value(a);
      return holds ? 1 - *holds : Number{};
    }
    case Term::Kind::both: {
      const Number first = value(a);
      if (first == 0) return 0;
      const Number second = value(b);
      return first || second == 0 ? second : Number{};
    }
    default:
      if (term.kind < Term::Kind::convert) return evaluator_.uniform(term);
  }
  const Number left = value_as(term.type, a);
  const Number right = left ? value_as(term.type, b) : left;
  const auto bits = left && right ? apply(term, *left, *right) : std::nullopt;
  return bits ? wrapped(*bits, term.type) : Number{};
}

Witness::Number Witness::counter(TermId id) {
  const Term& term = evaluator_.terms()[id];
  const Number first = value_as(term.type, term.operands[0]);
  const auto position =
      static_cast<std::size_t>(std::ranges::find(counters_, id) - counters_.begin());
  if (position == counters_.size() && position < max_turning_loops && !term.is_uncertain)
    counters_.push_back(id);
  if (!first || (last_iterations_ >> position & 1) == 0) return first;

  const LoopTest test(term, evaluator_.terms());
  const auto counts = [&](Number number) {
    return number && holds_unchanged(term.type, *number) &&
           holds_unchanged(test.less.type, *number);
  };
  const Number limit = value_as(test.less.type, test.limit());
  const Number step = value(term.operands[2]);
  if (!limit || !counts(first) || !counts(limit) || !counts(step) || !step || *step < 1) return {};
  const std::int64_t distance = (*limit - *first) * term.value - (test.inclusive ? 0 : 1);
  if (distance < 0) return first;
  shortfall_ = distance % *step;
  const std::int64_t last = *first + (distance - shortfall_) * term.value;
  return counts(last + *step * term.value) ? last : Number{};
}

}  // namespace tandem::analysis
