#include "analysis/terms.hpp"

#include <algorithm>

namespace tandem::analysis {
namespace {

/// A pointer that is assigned from itself leads round in a circle.
constexpr int max_steps_from_buffer = 64;

/// Narrower integers, `bool` and enums convert by rules of their own, and are seldom indices.
Scalar index_type(Qualified type) {
  const bool is_plain = type->kind == Shape::Kind::number && type->lanes == 1 &&
                        !is_floating(type->scalar) && type->size >= 4 &&
                        (type->has_standard_size || type->size == 8);
  return is_plain ? type->scalar : Scalar::none;
}

constexpr TermId first_own_term = never + 1;
constexpr std::size_t usual_terms = 40;

template <class Renumber>
void renumber(Indexing& uses, Renumber renumbered) {
  for (Access& access : uses.accesses) {
    access.place = renumbered(access.place);
    access.guard = renumbered(access.guard);
    access.used = renumbered(access.used);
  }
  uses.result = renumbered(uses.result);
}

}  // namespace

Terms::Terms() {
  terms_.reserve(usual_terms);
  terms_ = {{}, {.kind = Term::Kind::truth, .value = 1}, {.kind = Term::Kind::truth}};
}

TermId Terms::add(const Term& term) {
  terms_.push_back(term);
  return size() - 1;
}

bool Terms::is_condition(TermId id) const {
  return id != unknown_term && terms_[id].kind >= Term::Kind::less;
}

bool Terms::is_number(TermId id) const {
  return id != unknown_term && terms_[id].type != Scalar::none && !is_condition(id);
}

Scalar Terms::common_type(TermId left, TermId right) const {
  static_assert(Scalar::i32 < Scalar::u32 && Scalar::u32 < Scalar::i64 &&
                Scalar::i64 < Scalar::u64);
  return std::max(terms_[left].type, terms_[right].type);
}

TermId Terms::data(Qualified type) {
  const bool is_promoted = type->kind == Shape::Kind::number && type->lanes == 1 &&
                           !is_floating(type->scalar) && type->size < 4;
  const Scalar scalar = is_promoted ? Scalar::i32 : index_type(type);
  return scalar == Scalar::none ? unknown_term : add({Term::Kind::data, scalar});
}

TermId Terms::constant(Integer value) {
  constexpr Scalar types[] = {Scalar::i32, Scalar::u32, Scalar::i64, Scalar::u64};
  return add({.kind = Term::Kind::constant,
              .type = types[2 * value.is_long + value.is_unsigned],
              .value = static_cast<std::int64_t>(value.bits)});
}

TermId Terms::parameter(Qualified type, std::size_t position) {
  const TermId own = variable(type);
  if (own == unknown_term) return own;
  assign(own, add({.kind = type->is_pointer() ? Term::Kind::buffer : Term::Kind::scalar,
                   .type = index_type(type),
                   .value = static_cast<std::int64_t>(position)}));
  return own;
}

TermId Terms::id(Term::Kind kind, Integer dimension) {
  if (dimension.bits > 2) return unknown_term;
  return add({.kind = kind, .type = Scalar::u64, .value = static_cast<int>(dimension.bits)});
}

TermId Terms::convert(TermId value, Qualified type) {
  const Scalar to = index_type(type);
  if (to == Scalar::none || !is_number(value)) return unknown_term;
  return terms_[value].type == to ? value : add({Term::Kind::convert, to, {value}});
}

TermId Terms::binary(Word operation, TermId left, TermId right) {
  const bool joins_conditions = is_condition(left) && is_condition(right);
  if (operation == "&&"_w || (operation == "&"_w && joins_conditions))
    return both(test(left), test(right));
  if (operation == "||"_w || (operation == "|"_w && joins_conditions))
    return either(test(left), test(right));
  if (!is_number(left) || !is_number(right)) return unknown_term;

  const Scalar type = common_type(left, right);
  const auto bitwise = [&](Scalar in) {
    return add({Term::Kind::bitwise, in, {left, right}, operation});
  };
  switch (operation) {
    case "+"_w:
      return add({Term::Kind::add, type, {left, right}});
    case "-"_w:
      return add({Term::Kind::subtract, type, {left, right}});
    case "*"_w:
      return add({Term::Kind::multiply, type, {left, right}});
    case "/"_w:
      return add({Term::Kind::divide, type, {left, right}});
    case "<<"_w: {
      const Term count = terms_[right];
      if (count.kind != Term::Kind::constant || count.value < 0 || count.value > 30)
        return bitwise(terms_[left].type);
      const TermId factor = constant({std::uint64_t{1} << count.value});
      return add({Term::Kind::multiply, terms_[left].type, {left, factor}});
    }
    case ">>"_w:
      return bitwise(terms_[left].type);
    case "%"_w:
    case "&"_w:
    case "|"_w:
    case "^"_w:
      return bitwise(type);
    case "<"_w:
      return less(left, right);
    case ">"_w:
      return less(right, left);
    case "<="_w:
      return negation(less(right, left));
    case ">="_w:
      return negation(less(left, right));
    case "=="_w:
      return negation(binary("!="_w, left, right));
    case "!="_w: {
      const TermId below = less(left, right);
      return either(below, less(right, left));
    }
    default:
      break;
  }
  return unknown_term;
}

TermId Terms::step(TermId place, TermId count, std::int64_t bytes_each) {
  if (place == unknown_term || !is_number(count) || bytes_each == 0) return unknown_term;
  return add({Term::Kind::step, Scalar::none, {place, count}, bytes_each});
}

/// Compilers differ on which overload takes two types.
TermId Terms::extreme(Term::Kind kind, TermId left, TermId right) {
  if (!is_number(left) || !is_number(right) || terms_[left].type != terms_[right].type)
    return unknown_term;
  return add({kind, terms_[left].type, {left, right}});
}

/// As `abs` gives it: unsigned.
TermId Terms::magnitude(TermId value) {
  // The type of a constant or of data may be narrower than its term's.
  if (!is_number(value) || terms_[value].kind == Term::Kind::constant ||
      terms_[value].kind == Term::Kind::data)
    return unknown_term;
  const TermId zero = constant({});
  const TermId opposite = binary("-"_w, zero, value);
  const TermId size = extreme(Term::Kind::max, value, opposite);
  if (terms_[value].type == Scalar::i32) return add({Term::Kind::convert, Scalar::u32, {size}});
  return terms_[value].type == Scalar::i64 ? add({Term::Kind::convert, Scalar::u64, {size}})
                                           : value;
}

/// What `mul24` gives for wider factors depends on the device.
TermId Terms::product_of_24_bits(TermId left, TermId right) {
  if (!is_number(left) || !is_number(right) || terms_[left].type != terms_[right].type ||
      size_of(terms_[left].type) != 4)
    return unknown_term;
  const bool is_signed = terms_[left].type == Scalar::i32;
  const TermId least = constant({is_signed ? ~std::uint64_t{0} << 23 : 0});
  const TermId end = constant({std::uint64_t{1} << (is_signed ? 23 : 24)});
  TermId narrow = always;
  for (const TermId factor : {left, right}) {
    narrow = both(narrow, negation(less(factor, least)));
    narrow = both(narrow, less(factor, end));
  }
  const TermId anything = add({Term::Kind::variable, terms_[left].type});
  return choice(narrow, binary("*"_w, left, right), anything);
}

TermId Terms::choice(TermId condition, TermId if_true, TermId if_false) {
  if (!is_number(if_true) || !is_number(if_false)) return unknown_term;
  return add({Term::Kind::choice, common_type(if_true, if_false), {if_true, if_false, condition}});
}

TermId Terms::test(TermId number) {
  if (is_condition(number)) return number;
  return is_number(number) ? binary("!="_w, number, constant({})) : unknown_term;
}

TermId Terms::less(TermId left, TermId right) {
  return add({Term::Kind::less, common_type(left, right), {left, right}});
}

TermId Terms::negation(TermId condition) {
  if (!is_condition(condition)) return unknown_term;
  if (condition == always || condition == never) return condition == always ? never : always;
  if (terms_[condition].kind == Term::Kind::negation) return terms_[condition].operands[0];
  return add({.kind = Term::Kind::negation, .operands = {condition}});
}

TermId Terms::both(TermId left, TermId right) {
  if (left == always || right == never) return right;
  if (left == right || left == never || right == always) return left;
  return add({.kind = Term::Kind::both, .operands = {left, right}});
}

TermId Terms::either(TermId left, TermId right) {
  const TermId not_left = negation(left);
  return negation(both(not_left, negation(right)));
}

TermId Terms::variable(Qualified type) {
  // Other work-items can assign to a `__local` one.
  if (type.space != Space::unstated || (!type->is_pointer() && index_type(type) == Scalar::none))
    return unknown_term;
  return add({Term::Kind::variable, index_type(type)});
}

void Terms::assign(TermId variable, TermId value) {
  if (variable == unknown_term || terms_[variable].kind != Term::Kind::variable) return;
  Term& term = terms_[variable];
  term.operands[0] = ++term.value == 1 ? value : unknown_term;
}

void Terms::forget(TermId variable) { assign(variable, unknown_term); }

TermId Terms::count(TermId variable, TermId condition, TermId step, int sign) {
  const Term own = terms_[variable];
  const Term counter{Term::Kind::counter, own.type, {own.operands[0], condition, step}, sign};
  LoopTest test(counter, terms_);
  if (own.value != 1 || !is_number(step) || test.less.kind != Term::Kind::less ||
      test.less.operands[test.side] != variable) {
    forget(variable);
    return unknown_term;
  }
  const TermId counting = add(counter);
  terms_[variable].operands[0] = counting;
  test.less.operands[test.side] = own.operands[0];
  return test.inclusive ? negation(add(test.less)) : add(test.less);
}

std::optional<std::uint32_t> Terms::buffer_of(TermId place) const {
  for (int steps = 0; steps < max_steps_from_buffer && place != unknown_term; ++steps) {
    const Term& term = terms_[place];
    if (term.kind == Term::Kind::buffer) return static_cast<std::uint32_t>(term.value);
    place = term.operands[0];
  }
  return {};
}

Indexing Terms::extract(Indexing uses) const {
  if (uses.accesses.empty() && uses.result == unknown_term) return uses;
  uses.terms.reserve(std::min(terms_.size(), usual_terms));
  uses.terms.assign(terms_.begin(), terms_.begin() + first_own_term);
  std::vector<TermId> moved_to(terms_.size());
  const auto take = [&](TermId id) {
    if (id < first_own_term) return id;
    if (moved_to[id] == unknown_term) {
      moved_to[id] = static_cast<TermId>(uses.terms.size());
      uses.terms.push_back(terms_[id]);
    }
    return moved_to[id];
  };
  renumber(uses, take);
  for (std::size_t i = first_own_term; i < uses.terms.size(); ++i) {
    std::array operands = uses.terms[i].operands;
    for (TermId& operand : operands) operand = take(operand);
    uses.terms[i].operands = operands;
  }
  return uses;
}

Indexing Terms::splice(const Indexing& callee, std::span<const TermId> arguments) {
  const auto moved = [shift = size() - first_own_term](TermId id) {
    return id < first_own_term ? id : id + shift;
  };
  for (std::size_t i = first_own_term; i < callee.terms.size(); ++i) {
    Term term = callee.terms[i];
    for (TermId& operand : term.operands) operand = moved(operand);
    if (term.kind == Term::Kind::scalar || term.kind == Term::Kind::buffer)
      term = {
          Term::Kind::variable, term.type, {arguments[static_cast<std::size_t>(term.value)]}, 1};
    add(term);
  }
  Indexing uses{.accesses = callee.accesses, .result = callee.result};
  renumber(uses, moved);
  return uses;
}

}  // namespace tandem::analysis
