// The evaluator's loops. A loop's counter is an unknown, which the loop's linear tests bound. A
// loop with a variable that is not linear in the counter is followed one iteration at a time.
#include "analysis/evaluator.hpp"

namespace tandem::analysis {
namespace {

/// Enough for a variable that doubles or halves.
constexpr std::int64_t max_unrolled = 33;

}  // namespace

Evaluator::OtherIteration::OtherIteration(Evaluator& evaluator, TermId iteration)
    : evaluator_(evaluator), iteration_(iteration) {
  for (std::size_t slot = 0; slot < evaluator.known_.size(); ++slot) {
    TermId& id = evaluator.known_[slot].first;
    if (id < iteration) continue;
    hidden_.emplace_back(slot, id);
    id = unknown_term;
  }
}

Evaluator::OtherIteration::~OtherIteration() {
  auto& known = evaluator_.known_;
  for (auto& [id, value] : known) {
    if (id >= iteration_) id = unknown_term;
  }
  for (const auto& [slot, id] : hidden_) {
    known[slot].first = id;
    evaluator_.slots_[id] = static_cast<std::uint32_t>(slot);
  }
  while (!known.empty() && known.back().first == unknown_term) known.pop_back();
}

/// Keeps the iterations before which the test has always held. False if it cannot be used for that.
bool Evaluator::bound_by_test(TermId test, const Linear& counter) {
  if (treatments_[test] == Treatment::loose) return false;
  open_loops_.back().test = test;
  const bool is_negated = terms_[test].kind == Term::Kind::negation;
  const Term& comparison = terms_[is_negated ? terms_[test].operands[0] : test];
  const std::uint32_t unknown = counter.summands()[0].unknown;
  // The test holds while this is negative.
  Linear excess = difference(comparison);
  if (comparison.kind == Term::Kind::equal) {
    const std::int64_t step = excess.factor(unknown);
    if (step < 0) excess = excess * -1;
    const Linear first = excess.plus(counter, -std::abs(step));
    if (step == 0 || region_.bounds(first).high > 0) return false;
    const Region::Division steps = region_.divide(first, std::abs(step));
    if (region_.simplified(steps.whole * std::abs(step) - first) != 0) return false;
  } else if (is_negated) {
    excess = excess * -1 - 1;
  }
  const std::int64_t step = excess.factor(unknown);
  const Linear first = excess.plus(counter, -step);
  if (purpose_ == Purpose::witness && region_.doubt(first) != Doubt::none) return false;
  const bool holds_before_first = step > 0 && region_.bounds(first).high < step;
  const Truth goes_round = holds_before_first ? true : is_at_most(first, -1, /*must_decide=*/true);
  if (goes_round == false) region_.require(counter, {});
  if (goes_round == true && step > 0) require(excess, {-infinity, step - 1});
  return goes_round.has_value();
}

/// The tests are first read as if nothing in them could overflow. If nothing does within the bounds
/// that they then give, those bounds hold, by induction.
Linear Evaluator::iteration(TermId id) {
  if (treatments_[id] == Treatment::unrolled) return unroll(id);
  const Linear counter = region_.add({{0, infinity}});
  remember(id, counter);
  open_loops_.push_back({counter.summands()[0].unknown});
  bool is_bounded_exactly = terms_[id].value != 0;
  std::vector<TermId> tests;
  TermId rest = terms_[id].operands[1];
  for (; terms_[rest].kind == Term::Kind::both; rest = terms_[rest].operands[0])
    tests.push_back(terms_[rest].operands[1]);
  if (rest != always) tests.push_back(rest);
  for (; !tests.empty(); tests.pop_back())
    is_bounded_exactly &= bound_by_test(tests.back(), counter);
  const std::vector<Assumption> assumptions = std::move(open_loops_.back().assumptions);
  open_loops_.pop_back();

  is_first_iteration_only_ = !is_bounded_exactly && purpose_ == Purpose::witness;
  if (is_first_iteration_only_) {
    region_.require(counter, {});
  } else if (!is_bounded_exactly) {
    is_reached_ = false;
  }
  for (const auto& [sum, type, test] : assumptions) {
    if (!fits(sum, type)) start_again(test, Treatment::loose);
  }
  return counter;
}

Linear Evaluator::unroll(TermId id) {
  std::vector<std::pair<TermId, Linear>> variables;
  for (TermId each = id + 1; each < terms_.size(); ++each) {
    const Term& term = terms_[each];
    if (term.kind != Term::Kind::convert &&
        (term.kind < Term::Kind::carried || term.operands[0] != id))
      break;
    if (term.kind == Term::Kind::carried) variables.emplace_back(each, value(term.operands[1]));
  }
  const auto enter = [&](std::int64_t count) {
    remember(id, count);
    for (const auto& [variable, number] : variables) remember(variable, number);
  };
  std::int64_t count = 0;
  // The longest path comes first, so that a loop which is too long is soon found out.
  for (; fork(); ++count) {
    if (count == max_unrolled) start_again(id, Treatment::loose);
    const OtherIteration earlier(*this, id);
    enter(count);
    assume(terms_[id].operands[0], true);
    for (auto& [variable, number] : variables) number = value(terms_[variable].operands[2]);
  }
  enter(count);
  is_first_iteration_only_ = false;
  return count;
}

Linear Evaluator::loop_variable(TermId id) {
  const Term& term = terms_[id];
  const auto [loop, first, step] = term.operands;
  if (term.kind == Term::Kind::carried && treatments_[loop] == Treatment::usual)
    start_again(loop, Treatment::unrolled);
  const Linear counter = region_.simplified(value(loop));
  if (const Linear* const known = recall(id)) return *known;
  if (counter == 0) return value(first);
  if (term.kind == Term::Kind::carried) return unknown(term.type, Doubt::loop);
  const Linear start = size_of(term.type) < 8 ? exact(first) : value(first);
  if (term.kind == Term::Kind::drift) {
    const Linear growth = region_.add({everything, Doubt::loop});
    region_.require(growth.plus(counter, -term.value), {0, infinity});
    region_.require(growth.plus(counter, -terms_[step].value), {-infinity, 0});
    return start + growth;
  }
  // A step of -1 may have been computed as the highest unsigned number.
  Linear amount = region_.simplified(value(step));
  if (amount.is_constant() && size_of(term.type) == 4)
    amount = static_cast<std::int32_t>(amount.constant);
  const Linear result = start + product(amount, counter);
  const Interval range = range_of(term.type);
  if (term.value != 0 && open_loops_.empty() && range.covers(region_.bounds(start)) &&
      !range.covers(region_.bounds(result))) {
    region_.require(result, range);
    is_reached_ = is_reached_ && region_.bounds(counter).is_point();
  }
  return result;
}

Linear Evaluator::after(const Term& term) {
  const auto [loop, number, unused] = term.operands;
  const OtherIteration last(*this, loop);
  const Linear counter = value(loop);
  if (is_first_iteration_only_) return unknown(term.type, Doubt::loop);
  // This may be asked about items that never enter the loop, and for which it would not end.
  if (region_.bounds(counter).is_finite()) {
    assume(terms_[loop].operands[0], false);
  } else {
    is_reached_ = false;
  }
  return value(number);
}

}  // namespace tandem::analysis
