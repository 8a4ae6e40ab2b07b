#include "analysis/terms.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "analysis/integer.hpp"

namespace tandem::analysis {
namespace {

/// Guards share their beginnings. One that differs for longer than this is not simplified.
constexpr std::size_t max_joined_conditions = 64;

}  // namespace

Word operator_of(Term::Kind kind) {
  constexpr Word operators[] = {"+"_w,  "-"_w,  "*"_w, "/"_w, "%"_w,
                                "<<"_w, ">>"_w, "&"_w, "|"_w, "^"_w};
  const auto position = static_cast<std::size_t>(kind) - static_cast<std::size_t>(Term::Kind::add);
  return position < std::size(operators) ? operators[position] : 0;
}

std::int64_t wrapped(std::int64_t bits, Scalar type) {
  return static_cast<std::int64_t>(
      narrowed({static_cast<std::uint64_t>(bits)}, size_of(type), is_unsigned(type)).bits);
}

std::optional<std::int64_t> fold(Term::Kind kind, Scalar type, std::int64_t a, std::int64_t b) {
  using enum Term::Kind;
  const auto apply = [&](Word operation) -> std::optional<std::int64_t> {
    const auto operand = [&](std::int64_t bits) {
      return narrowed({static_cast<std::uint64_t>(bits)}, size_of(type), is_unsigned(type));
    };
    const Constant result = fold_binary(operation, operand(a), operand(b));
    if (!result) return {};
    return wrapped(static_cast<std::int64_t>(result->bits), type);
  };
  if (kind == less || kind == equal) return apply(kind == less ? "<"_w : "=="_w);
  if (kind == min || kind == max) return (apply("<"_w) == 1) == (kind == min) ? a : b;
  // OpenCL shifts by the low bits of the count.
  if (kind == shift_left || kind == shift_right)
    b &= static_cast<std::int64_t>(8 * size_of(type) - 1);
  return apply(operator_of(kind));
}

std::size_t Terms::Hash::operator()(const Term& term) const {
  auto hash = static_cast<std::uint64_t>(term.value) * 64 + static_cast<std::uint64_t>(term.kind);
  for (const TermId operand : term.operands) hash = hash * 0x9E3779B1 + operand;
  return static_cast<std::size_t>(hash);
}

Terms::Terms() : terms_(1) {
  constant(Scalar::i32, 1);
  constant(Scalar::i32, 0);
}

std::optional<std::int64_t> Terms::known(TermId id) const {
  const Term& term = terms_[id];
  if (term.kind != Term::Kind::constant || is_floating(term.type)) return {};
  return term.value;
}

TermId Terms::make(Term term) {
  const auto [found, is_new] = ids_.try_emplace(term, size());
  if (is_new) terms_.push_back(term);
  return found->second;
}

TermId Terms::make_unique(Term term) {
  terms_.push_back(term);
  return size() - 1;
}

TermId Terms::opaque(Scalar type) {
  return is_integer(type) ? make_unique({Term::Kind::opaque, type}) : unknown_term;
}

TermId Terms::constant(Scalar type, std::int64_t value) {
  return make({.kind = Term::Kind::constant, .type = type, .value = wrapped(value, type)});
}

TermId Terms::real(Scalar type, double value) {
  return make(
      {.kind = Term::Kind::constant, .type = type, .value = std::bit_cast<std::int64_t>(value)});
}

TermId Terms::convert(TermId value, Scalar type) {
  if (value == unknown_term || type == Scalar::none || type == Scalar::f16) return opaque(type);
  if (terms_[value].type == type) return value;
  if (const auto number = known(value); number && is_integer(type)) return constant(type, *number);
  const Term::Kind kind = terms_[value].kind;
  if (is_floating(type) && kind <= Term::Kind::load) return unknown_term;
  return make({Term::Kind::convert, type, {value}});
}

TermId Terms::apply(Term::Kind kind, Scalar type, TermId a, TermId b) {
  using enum Term::Kind;
  const bool selects = kind == min || kind == max;
  if (!is_integer(type)) {
    if (type == Scalar::none || (!selects && kind > divide)) return unknown_term;
    if (a != unknown_term && b != unknown_term) return make({kind, type, {a, b}});
    return selects && a != b ? make_unique({kind, type, {a, b}}) : unknown_term;
  }
  if (a == unknown_term) a = this->opaque(type);
  if (b == unknown_term) b = this->opaque(type);
  const auto x = known(a);
  const auto y = known(b);
  if (x && y) {
    const auto result = fold(kind, type, *x, *y);
    return result ? this->constant(type, *result) : this->opaque(type);
  }
  if ((kind == add && x == 0) || (kind == multiply && x == 1)) return b;
  if (((kind == add || kind == subtract) && y == 0) || (kind == multiply && y == 1)) return a;
  const auto is_flag = [&](TermId id) { return terms_[id].is_condition(); };
  if ((kind == bit_and || kind == bit_or) && is_flag(a) && is_flag(b))
    return kind == bit_and ? this->both(a, b) : either(a, b);
  return make({kind, type, {a, b}});
}

TermId Terms::choice(Scalar type, TermId condition, TermId if_true, TermId if_false) {
  if (condition == always || if_true == if_false) return if_true;
  if (condition == never) return if_false;
  if (if_true == unknown_term) if_true = opaque(type);
  if (if_false == unknown_term) if_false = opaque(type);
  if (if_true == unknown_term || if_false == unknown_term) return unknown_term;
  return make({Term::Kind::choice, type, {condition, if_true, if_false}});
}

TermId Terms::compare(Term::Kind kind, TermId a, TermId b) {
  const Term left = terms_[a];
  if (!is_integer(left.type) || terms_[b].type != left.type)
    return make_unique({Term::Kind::less, Scalar::i32});  // Of two unknown terms.
  if (const auto y = known(b)) {
    const auto holds = [&](TermId id) { return fold(kind, left.type, *known(id), *y) == 1; };
    if (known(a)) return holds(a) ? always : never;
    // The lanes of a comparison of vectors are such choices.
    if (const auto [condition, first, second] = left.operands;
        left.kind == Term::Kind::choice && known(first) && known(second)) {
      if (holds(first) == holds(second)) return holds(first) ? always : never;
      return holds(first) ? condition : negation(condition);
    }
  }
  return make({kind, Scalar::i32, {a, b}});
}

TermId Terms::test(TermId value) {
  const Term term = terms_[value];
  if (term.is_condition()) return value;
  if (term.kind == Term::Kind::convert && terms_[term.operands[0]].is_condition())
    return term.operands[0];
  const TermId zero = is_integer(term.type) ? constant(term.type, 0) : unknown_term;
  return negation(compare(Term::Kind::equal, value, zero));
}

TermId Terms::negation(TermId condition) {
  if (condition == always || condition == never) return condition == always ? never : always;
  if (terms_[condition].kind == Term::Kind::negation) return terms_[condition].operands[0];
  return make({Term::Kind::negation, Scalar::i32, {condition}});
}

TermId Terms::both(TermId a, TermId b) {
  if (a == never || b == never) return never;
  if (a == always || b == always) return a == always ? b : a;
  return a == b ? a : make({Term::Kind::both, Scalar::i32, {a, b}});
}

std::optional<TermId> Terms::simple_either(TermId a, TermId b) {
  if (a == never || b == never) return a == never ? b : a;
  if (a == always || b == always) return always;
  const Term x = terms_[a];
  const Term y = terms_[b];
  if (a == b) return a;
  if ((x.kind == Term::Kind::negation && x.operands[0] == b) ||
      (y.kind == Term::Kind::negation && y.operands[0] == a))
    return always;
  if (x.kind != Term::Kind::both || y.kind != Term::Kind::both || x.operands[0] != y.operands[0])
    return {};
  const auto rest = simple_either(x.operands[1], y.operands[1]);
  return rest ? std::optional(both(x.operands[0], *rest)) : std::nullopt;
}

TermId Terms::either(TermId a, TermId b) {
  if (const auto simple = simple_either(a, b)) return *simple;
  return negation(both(negation(a), negation(b)));
}

/// A guard is a chain of `both`, in which each branch has added its condition on the right.
Terms::Junction Terms::join(TermId first, TermId second) {
  std::array<TermId, 2> chains{first, second};
  std::array<std::vector<TermId>, 2> own;
  while (chains[0] != chains[1]) {
    const std::size_t side = chains[0] > chains[1] ? 0 : 1;
    if (own[side].size() == max_joined_conditions) return {either(first, second), first};
    const Term& link = terms_[chains[side]];
    const bool is_chain = link.kind == Term::Kind::both;
    own[side].push_back(is_chain ? link.operands[1] : chains[side]);
    chains[side] = is_chain ? link.operands[0] : always;
  }
  std::array<TermId, 2> rest{always, always};
  for (const std::size_t side : {0, 1}) {
    for (; !own[side].empty(); own[side].pop_back())
      rest[side] = both(rest[side], own[side].back());
  }
  return {both(chains[0], either(rest[0], rest[1])), rest[0]};
}

/// A guard that compares data keeps its operands only if they also go into a place. So a scalar
/// that is merely compared with data is not among the terms, and may change from launch to launch.
Indexing Terms::extract(Indexing indexing) && {
  std::vector<bool> kept(size());
  std::vector<TermId> values;
  std::vector<TermId> guards;
  const auto keep_values = [&] {
    while (!values.empty()) {
      const TermId id = values.back();
      values.pop_back();
      if (kept[id]) continue;
      kept[id] = true;
      const auto [a, b, c] = terms_[id].operands;
      (terms_[id].kind == Term::Kind::iteration ? guards : values).push_back(a);
      values.insert(values.end(), {b, c});
    }
  };
  values = {unknown_term, always, never};
  for (const Access& access : indexing.accesses) {
    values.insert(values.end(), {access.place, access.pixel});
    guards.insert(guards.end(), {access.guard, access.used});
  }
  keep_values();

  std::vector<bool> needs_data(size());
  for (TermId id = never + 1; id < size(); ++id) {
    const Term& term = terms_[id];
    const auto needs = [&](TermId operand) { return needs_data[operand]; };
    needs_data[id] =
        !kept[id] && (term.kind <= Term::Kind::load || std::ranges::any_of(term.operands, needs));
  }
  while (!guards.empty()) {
    const TermId id = guards.back();
    guards.pop_back();
    if (kept[id]) continue;
    Term& term = terms_[id];
    if (term.kind == Term::Kind::both || term.kind == Term::Kind::negation) {
      kept[id] = true;
      guards.insert(guards.end(), {term.operands[0], term.operands[1]});
      continue;
    }
    if (needs_data[id]) term = {Term::Kind::less, Scalar::i32};
    values.push_back(id);
    keep_values();
  }

  std::vector<TermId> new_ids(size());
  for (TermId id = 0; id < size(); ++id) {
    if (!kept[id]) continue;
    new_ids[id] = static_cast<TermId>(indexing.terms.size());
    indexing.terms.push_back(terms_[id]);
  }
  for (Term& term : indexing.terms) {
    for (TermId& operand : term.operands) operand = new_ids[operand];
  }
  for (Access& access : indexing.accesses) {
    for (TermId* id : {&access.place, &access.pixel, &access.guard, &access.used})
      *id = new_ids[*id];
  }
  return indexing;
}

}  // namespace tandem::analysis
