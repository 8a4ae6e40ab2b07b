// Finds how a loop's variables grow, and which of its tests bound the number of its iterations.
#include <algorithm>
#include <unordered_set>

#include "analysis/terms.hpp"

namespace tandem::analysis {
namespace {

constexpr int max_growth_depth = 128;

}  // namespace

/// By how much a term exceeds one of a loop's variables, in the arithmetic of the variable's type.
class Terms::Growth {
 public:
  /// Neither varies in the loop. If they differ, both are constants.
  struct Amount {
    TermId least = unknown_term;
    TermId most = unknown_term;
  };

  Growth(Terms& terms, TermId variable, Budget& steps)
      : terms_(terms),
        variable_(variable),
        type_(terms[variable].type),
        iteration_(terms[variable].operands[0]),
        steps_(steps) {}

  std::optional<Amount> of(TermId id) {
    if (id == variable_) return Amount{terms_.constant(type_, 0), terms_.constant(type_, 0)};
    const Scalar type = terms_[id].type;
    if (id < variable_ || !is_integer(type) || size_of(type) < size_of(type_) ||
        depth_ == max_growth_depth)
      return {};
    if (const auto found = known_.find(id); found != known_.end()) return found->second;
    steps_.spend(1);
    ++depth_;
    const std::optional<Amount> amount = compute(terms_[id]);
    --depth_;
    return known_[id] = amount;
  }

  bool converts = false;  ///< It passes through another type, and so may wrap round.

 private:
  [[nodiscard]] bool is_fixed(TermId id) const { return !terms_.varies(id, iteration_, steps_); }

  std::optional<Amount> moved(TermId from, Term::Kind kind, TermId by) {
    const std::optional<Amount> amount = of(from);
    if (!amount || !is_fixed(by)) return {};
    const auto move = [&](TermId id) {
      return terms_.apply(kind, type_, id, terms_.convert(by, type_));
    };
    const Amount result{move(amount->least), move(amount->most)};
    if (result.least == result.most) return result;
    const auto least = terms_.known(result.least);
    return least && least < terms_.known(result.most) ? std::optional(result) : std::nullopt;
  }

  std::optional<Amount> chosen(TermId condition, TermId if_true, TermId if_false) {
    const std::optional<Amount> a = of(if_true);
    const std::optional<Amount> b = of(if_false);
    if (!a || !b) return {};
    if (a->least == a->most && b->least == b->most &&
        (a->least == b->least || is_fixed(condition))) {
      const TermId amount = terms_.choice(type_, condition, a->least, b->least);
      return Amount{amount, amount};
    }
    if (!terms_.known(a->least) || !terms_.known(b->least)) return {};
    return Amount{terms_.known(a->least) < terms_.known(b->least) ? a->least : b->least,
                  terms_.known(a->most) < terms_.known(b->most) ? b->most : a->most};
  }

  /// Takes a copy, since the table grows meanwhile.
  std::optional<Amount> compute(Term term) {
    const auto [a, b, c] = term.operands;
    switch (term.kind) {
      case Term::Kind::convert:
        converts |= term.type != terms_[a].type;
        return of(a);
      case Term::Kind::add:
        return of(a) ? moved(a, term.kind, b) : moved(b, term.kind, a);
      case Term::Kind::subtract:
        return moved(a, term.kind, b);
      case Term::Kind::choice:
        return chosen(a, b, c);
      case Term::Kind::induction:  // Of an inner loop.
        if (a == iteration_) return {};
        converts |= term.value == 0;
        return moved(
            b, Term::Kind::add,
            terms_.apply(Term::Kind::multiply, term.type, c, terms_.convert(a, term.type)));
      case Term::Kind::after: {
        const std::optional<Amount> amount = of(b);
        if (!amount || (!terms_.known(amount->least) && !is_fixed(a))) return {};
        return Amount{terms_.after(a, amount->least), terms_.after(a, amount->most)};
      }
      default:
        return {};
    }
  }

  Terms& terms_;
  TermId variable_;
  Scalar type_;
  TermId iteration_;
  Budget& steps_;
  std::unordered_map<TermId, std::optional<Amount>> known_;
  int depth_ = 0;
};

/// Whether a term may differ between two iterations of a loop.
bool Terms::varies(TermId id, TermId iteration, Budget& steps) const {
  if (id == unknown_term) return true;
  if (id < iteration || terms_[id].kind == Term::Kind::constant) return false;
  std::vector<TermId> open{id};
  std::unordered_set<TermId> seen{id};
  while (!open.empty()) {
    steps.spend(1);
    const Term& term = terms_[open.back()];
    const bool takes_two = term.kind >= Term::Kind::min && term.kind <= Term::Kind::max;
    const bool is_opaque = term.kind <= Term::Kind::data ||
                           (term.kind >= Term::Kind::convert && term.operands[0] == unknown_term) ||
                           (takes_two && term.operands[1] == unknown_term);
    if (open.back() == iteration || is_opaque) return true;
    open.pop_back();
    for (const TermId operand : term.operands) {
      if (operand >= iteration && seen.insert(operand).second) open.push_back(operand);
    }
  }
  return false;
}

bool Terms::is_linear(TermId id, TermId iteration, Budget& steps, int depth) const {
  if (!varies(id, iteration, steps)) return true;
  const Term& term = terms_[id];
  const auto [a, b, c] = term.operands;
  if (depth == max_growth_depth || !is_integer(term.type)) return false;
  const auto follows = [&](TermId operand) {
    return is_linear(operand, iteration, steps, depth + 1);
  };
  switch (term.kind) {
    case Term::Kind::induction:
      return a == iteration;
    case Term::Kind::convert:
      return follows(a);
    case Term::Kind::add:
    case Term::Kind::subtract:
    case Term::Kind::multiply:  // The evaluator sees whether a factor is constant.
      return follows(a) && follows(b);
    case Term::Kind::shift_left:
      return known(b) && follows(a);
    default:
      return false;
  }
}

void Terms::close_variable(TermId variable, TermId next, Budget& steps) {
  Growth growth(*this, variable, steps);
  const std::optional<Growth::Amount> amount = growth.of(next);
  Term& term = terms_[variable];
  const auto [iteration, first, unused] = term.operands;
  if (next == first || (amount && known(amount->least) == 0 && known(amount->most) == 0)) {
    term = {Term::Kind::convert, term.type, {first}};
  } else if (!amount) {
    term.operands[2] = next;
  } else if (amount->least == amount->most) {
    term = {Term::Kind::induction,
            term.type,
            {iteration, first, amount->most},
            term.type == Scalar::i32 && !growth.converts};
  } else {
    term = {Term::Kind::drift, term.type, {iteration, first, amount->most}, *known(amount->least)};
  }
}

void Terms::close_loop(TermId iteration, TermId continues, Budget& steps) {
  TermId tests = always;
  bool has_others = false;
  for (std::vector<TermId> open{continues}; !open.empty();) {
    steps.spend(1);
    const TermId part = open.back();
    open.pop_back();
    const Term term = terms_[part];
    if (term.kind == Term::Kind::both) {
      open.insert(open.end(), {term.operands[1], term.operands[0]});
      continue;
    }
    const bool is_negated = term.kind == Term::Kind::negation;
    const Term comparison = is_negated ? terms_[term.operands[0]] : term;
    const bool bounds = (comparison.kind == Term::Kind::less ||
                         (comparison.kind == Term::Kind::equal && is_negated)) &&
                        is_linear(comparison.operands[0], iteration, steps) &&
                        is_linear(comparison.operands[1], iteration, steps);
    if (bounds) tests = both(tests, part);
    has_others |= !bounds;
  }
  terms_[iteration] = {Term::Kind::iteration, Scalar::i64, {continues, tests}, !has_others};
}

TermId Terms::after(TermId iteration, TermId value) {
  const Term term = terms_[value];
  if (value < iteration || term.kind == Term::Kind::constant) return value;
  if (!is_integer(term.type) || term.kind <= Term::Kind::data) return opaque(term.type);
  return make({Term::Kind::after, term.type, {iteration, value}});
}

}  // namespace tandem::analysis
