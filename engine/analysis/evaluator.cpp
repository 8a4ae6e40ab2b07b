// The evaluator's paths, and the conditions at which they part.
#include "analysis/evaluator.hpp"

#include <utility>

namespace tandem::analysis {
namespace {

constexpr int max_evaluation_depth = 128;
/// Enough for a periodic lattice of 27 directions.
constexpr int max_paths = 384;
/// On one path. If that gives too many paths, the second is tried, and further choices get bounds.
constexpr std::size_t fork_limits[] = {64, 4};

}  // namespace

Box Geometry::items() const {
  Box box;
  for (std::size_t d = 0; d < 3; ++d) {
    box[d] = Interval::of(static_cast<std::int64_t>(offset[d]),
                          static_cast<std::int64_t>(offset[d] + size[d] - 1));
  }
  return box;
}

Evaluator::Evaluator(std::span<const Term> terms, const Geometry& grid,
                     std::span<const Argument> arguments, const Tables* tables,
                     std::span<const ScalarRange> ranges)
    : terms_(terms),
      grid_(grid),
      arguments_(arguments),
      tables_(tables),
      ranges_(ranges),
      slots_(terms.size()) {}

std::optional<std::vector<Case>> Evaluator::cases(const Access& access, const Box& items,
                                                  Purpose purpose, TermId condition) {
  purpose_ = purpose;
  treatments_.assign(terms_.size(), Treatment::usual);
  std::vector<Case> found;
  for (const std::size_t limit : fork_limits) {
    max_forks_ = limit;
    if (explore(access, items, condition, found)) return found;
    std::ranges::replace(treatments_, Treatment::unrolled, Treatment::loose);
  }
  return {};
}

/// Follows every path. False if there are too many.
bool Evaluator::explore(const Access& access, const Box& items, TermId condition,
                        std::vector<Case>& found) {
  starts_again_ = true;
  for (int paths = 0; paths < max_paths && steps_left_ > 0; ++paths) {
    if (std::exchange(starts_again_, false)) {
      found.clear();
      forks_.clear();
    }
    position_ = 0;
    region_.reset(items);
    is_reached_ = true;
    known_.clear();
    assume(access.guard, true);
    assume(condition, true);
    // An address wraps round as a `long` does, but an image's coordinates are `int`s.
    const Linear place = access.bytes == 0 ? exact(access.place) : value(access.place);
    const Linear pixel = access.pixel == unknown_term ? Linear() : exact(access.pixel);
    if (starts_again_ || steps_left_ == 0) continue;
    if (!region_.is_empty())
      found.push_back({region_, region_.simplified(place), region_.simplified(pixel),
                       is_reached_ && region_.is_complete()});
    while (!forks_.empty() && !forks_.back()) forks_.pop_back();
    if (forks_.empty()) return true;
    forks_.back() = false;
  }
  return false;
}

bool Evaluator::fork() {
  if (region_.is_empty()) return false;
  if (position_ == forks_.size()) forks_.push_back(true);
  return forks_[position_++];
}

void Evaluator::start_again(TermId term, Treatment treatment) {
  if (region_.is_empty()) return;
  treatments_[term] = treatment;
  starts_again_ = true;
  region_.make_empty();
}

/// False if nothing more is to be computed here.
bool Evaluator::take_step() {
  if (steps_left_ == 0) region_.make_empty();
  if (region_.is_empty() || depth_ == max_evaluation_depth) return false;
  --steps_left_;
  return true;
}

const Linear* Evaluator::recall(TermId id) const {
  const std::uint32_t slot = slots_[id];
  const bool is_known = id != unknown_term && slot < known_.size() && known_[slot].first == id;
  return is_known ? &known_[slot].second : nullptr;
}

void Evaluator::remember(TermId id, const Linear& value) {
  if (recall(id)) {
    known_[slots_[id]].second = value;
  } else {
    slots_[id] = static_cast<std::uint32_t>(known_.size());
    known_.emplace_back(id, value);
  }
}

void Evaluator::require(const Linear& sum, Interval range) {
  const Interval bounds = region_.bounds(sum);
  if (range.covers(bounds)) return;
  if ((range & bounds).is_empty()) return region_.make_empty();
  is_reached_ = is_reached_ && region_.doubt(sum) == Doubt::none;
  region_.require(sum, range);
}

/// A witness does not guess what data would be.
Evaluator::Truth Evaluator::is_at_most(const Linear& sum, std::int64_t limit, bool must_decide) {
  const Interval bounds = region_.bounds(sum);
  if (bounds.high <= limit || bounds.low > limit) return bounds.high <= limit;
  if (!sum.is_valid || (!must_decide && !can_fork()) ||
      (purpose_ == Purpose::witness && region_.doubt(sum) != Doubt::none))
    return {};
  const bool holds = fork();
  require(sum, holds ? Interval{-infinity, limit} : Interval{limit + 1, infinity});
  return holds;
}

Linear Evaluator::difference(const Term& comparison) {
  if (comparison.operands[0] == unknown_term) return Linear::invalid();
  const Linear left = exact(comparison.operands[0]);
  return left - exact(comparison.operands[1]);
}

Evaluator::Truth Evaluator::truth(TermId condition) {
  if (condition == always || condition == never) return condition == always;
  if (const Linear* known = recall(condition); known && known->is_constant())
    return known->constant != 0;
  if (!terms_[condition].is_condition() || !take_step()) return {};
  ++depth_;
  const Truth holds = decide(terms_[condition]);
  --depth_;
  if (holds) remember(condition, *holds ? 1 : 0);
  return holds;
}

Evaluator::Truth Evaluator::decide(const Term& condition) {
  if (condition.kind == Term::Kind::less) return is_at_most(difference(condition), -1);
  if (condition.kind == Term::Kind::equal) {
    const Linear sum = difference(condition);
    if (!region_.bounds(sum).covers({})) return false;
    if (region_.doubt(sum) != Doubt::none) return {};
    const Truth is_below = is_at_most(sum, -1);
    return is_below == false ? is_at_most(sum, 0) : is_below ? Truth(false) : Truth();
  }
  const Truth first = truth(condition.operands[0]);
  if (condition.kind == Term::Kind::negation) return first ? Truth(!*first) : first;
  if (first == false) return false;
  const Truth second = truth(condition.operands[1]);
  return first || second == false ? second : Truth();
}

/// Keeps the points where the condition is as given, or some more.
void Evaluator::assume(TermId condition, bool holds) {
  const Linear* const known = recall(condition);
  if (condition == always || condition == never || (known && known->is_constant())) {
    if (truth(condition) != holds) region_.make_empty();
    return;
  }
  const Term& term = terms_[condition];
  if (!term.is_condition() || !take_step()) {
    is_reached_ = false;
    return;
  }
  ++depth_;
  const auto [a, b, unused] = term.operands;
  if (term.kind == Term::Kind::negation) {
    assume(a, !holds);
  } else if (term.kind == Term::Kind::less) {
    require(difference(term), holds ? Interval{-infinity, -1} : Interval{0, infinity});
  } else if (holds && term.kind == Term::Kind::equal) {
    require(difference(term), {});
  } else if (holds) {
    assume(a, true);
    assume(b, true);
  } else if (term.kind == Term::Kind::both && truth(a) == true) {
    assume(b, false);
  } else if (const Truth found = decide(term); found != false) {
    is_reached_ = false;
    if (found) region_.make_empty();
  }
  --depth_;
  remember(condition, holds ? 1 : 0);
}

}  // namespace tandem::analysis
