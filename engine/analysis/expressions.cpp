// Expressions. A Value that names an object counts as read only once it goes through `load`.
#include <fmt/format.h>

#include "analysis/parser.hpp"

namespace tandem::analysis {

Parser::Value Parser::expression() {
  const std::size_t from = mark();
  Value value = assignment();
  while (accept(","_w)) {
    load(value);
    value = load(assignment());
    value.constant.reset();
    value.term = unknown_term;
    drop_reads(from);
  }
  return value;
}

Parser::Value Parser::assignment() {
  const Nesting nesting(depth_);
  const std::size_t start = mark();
  const Value left = choice();
  const Word operation = peek();
  if (operation < "="_w || operation > "|="_w) return left;
  ++at_;
  const std::size_t from = mark();
  const Value right = load(assignment());
  if (operation == "="_w) {
    store(left, right);
  } else {
    access(left, effect::read | effect::store);
    update(left, operation, number_term(right));
    convert(right, int_);
  }
  if ((operation == "*="_w || operation == "&="_w) && has_source(from, Source::Kind::test)) {
    drop_reads(from);
    stop_following(left.variable);
  }
  if (left.type.space == Space::global) {
    use_reads(start);
    note_results(from, effect::result_used | effect::result_stored);
  } else {
    keep_sources(left, from, /*replaces=*/operation == "="_w);
  }
  return {.type = left.type, .holder = left.holder};
}

Parser::Value Parser::choice() {
  const std::size_t from = mark();
  const Value first = binary(1);
  if (!accept("?"_w)) return first;
  const Nesting nesting(depth_);
  const Value condition = load(first);
  const TermId test = body_.terms.test(number_term(condition));
  note_results(from, effect::result_used);
  const auto read_side = [&](TermId holds, Value (Parser::*read)()) {
    const Proviso proviso(*this, holds);
    return load((this->*read)());
  };
  const Value if_true = read_side(test, &Parser::expression);
  expect(":"_w);
  const Value if_false = read_side(body_.terms.negation(test), &Parser::choice);
  if (!if_true.type->is_pointer() && !if_false.type->is_pointer()) {
    if (condition.constant && if_true.constant && if_false.constant)
      return number(fold_choice(condition.constant, if_true.constant, if_false.constant));
    const TermId first_term = number_term(if_true);
    return {.type = if_true.type->kind == Shape::Kind::number ? int_ : if_true.type,
            .term = body_.terms.choice(test, first_term, number_term(if_false))};
  }
  // One side may be a null pointer, which says nothing about the type.
  const bool first_tells = if_true.type->is_pointer() &&
                           if_true.type->target->kind != Shape::Kind::nothing &&
                           if_true.type->target.space != Space::local;
  const Qualified type = first_tells || !if_false.type->is_pointer() ? if_true.type : if_false.type;
  const Value result{.type = type, .holder = holder_for(type)};
  for (const Value* side : {&if_true, &if_false}) {
    flow(convert(*side, type).holder, result.holder);
    if (side->type->is_pointer() && side->type->target.is_volatile)
      note(result.holder, effect::synchronise);
  }
  return result;
}

Parser::Value Parser::binary(int lowest) {
  const std::size_t from = mark();
  Value left = unary();
  while (precedence(peek()) >= lowest) {
    const Word operation = tokens_[at_++].word;
    if (left.is_object) left = load(left);
    // The right side may be skipped. But not if it is a vector, so the left is no guard for it.
    std::optional<Proviso> short_circuit;
    if (operation == "&&"_w || operation == "||"_w) short_circuit.emplace(*this, unknown_term);
    left = operate(operation, left, load(binary(precedence(operation) + 1)), from);
  }
  return left;
}

Parser::Value Parser::combine(Word operation, const Value& left, const Value& right) {
  const bool left_points = left.type->is_pointer();
  const bool right_points = right.type->is_pointer();
  if (!left_points && !right_points) {
    if (const Constant folded = fold_binary(operation, left.constant, right.constant))
      return number(folded);
    const TermId left_term = number_term(left);
    return computed(body_.terms.binary(operation, left_term, number_term(right)));
  }
  if (operation == "&&"_w || operation == "||"_w) return number();
  if (left_points != right_points && (operation == "+"_w || operation == "-"_w)) {
    const Value& pointer = left_points ? left : right;
    const auto bytes = static_cast<std::int64_t>(pointer.type->target->size);
    return {.type = pointer.type,
            .holder = pointer.holder,
            .term = body_.terms.step(pointer.term, number_term(left_points ? right : left),
                                     operation == "+"_w ? bytes : -bytes)};
  }
  if (left.holder != no_holder && right.holder != no_holder) {
    current_->use.comparisons.emplace_back(left.holder, right.holder);
  } else if (const Value& other = left.holder != no_holder ? right : left;
             operation == "-"_w || !other.constant || other.constant->bits != 0) {
    note(left.holder + right.holder, effect::expose);  // More than a test for null.
  }
  return number();
}

Parser::Value Parser::unary() {
  const Word word = peek();
  if (!is_punctuator(word) && (word < "sizeof"_w || word > "_Alignof"_w)) return postfix(primary());
  const Nesting nesting(depth_);
  if (!is_punctuator(word)) return measure();
  ++at_;
  switch (word) {
    case "("_w: {
      if (at_declaration()) return cast();
      if (peek() == "{"_w) body_.jumps = true;  // It could return from inside an expression.
      const Value inner = peek() == "{"_w ? block() : expression();
      expect(")"_w);
      return postfix(inner);
    }
    case "*"_w:
      return dereference(load(unary()));
    case "&"_w:
      return address_of(unary());
    case "++"_w:
    case "--"_w:
      return step(unary(), word, /*is_prefix=*/true);
    case "+"_w:
    case "-"_w:
    case "~"_w:
    case "!"_w: {
      const Value operand = load(unary());
      if (operand.constant || word == "~"_w) return number(fold_unary(word, operand.constant));
      const TermId term = number_term(operand);
      return computed(word == "!"_w ? body_.terms.negation(body_.terms.test(term))
                                    : body_.terms.binary(word, body_.terms.constant({}), term));
    }
    default:
      --at_;
      refuse();
  }
}

Parser::Value Parser::step(const Value& object, Word operation, bool is_prefix) {
  access(object, effect::store);
  Value result = load(object);
  if (object.term == unknown_term) return result;
  update(object, operation, body_.terms.constant({1}));
  if (is_prefix) result.term = latest(object.term);
  return result;
}

/// Starts inside the opening bracket. Vector literals read as casts of comma expressions.
Parser::Value Parser::cast() {
  const Qualified type = type_name();
  expect(")"_w);
  if (peek() != "{"_w) return convert(load(unary()), type);
  const Value literal{.type = type, .is_object = true, .holder = holder_for(type)};
  initialiser(literal);
  return postfix(literal);
}

/// `sizeof`, `vec_step` and `_Alignof`.
Parser::Value Parser::measure() {
  const Word operation = tokens_[at_++].word;
  const std::size_t start = at_;
  Qualified type;
  if (accept("("_w) && at_declaration()) {
    type = type_name();
    expect(")"_w);
  } else {
    at_ = start;
    const Proviso unevaluated(*this, unknown_term);
    const std::size_t from = mark();
    const Value operand = unary();
    body_.sources.resize(from);
    // An object may be aligned beyond its type, by an attribute.
    if (operation != "sizeof"_w || !operand.is_object || operand.type.shape == int_.shape)
      return number();
    type = operand.type;
  }
  if (type->size == 0 || operation == "vec_step"_w) return number();
  return number(Integer{operation == "sizeof"_w ? type->size : type->alignment, true, true});
}

Parser::Value Parser::primary() {
  const Token& token = tokens_[at_];
  if (token.kind == Token::Kind::number || token.kind == Token::Kind::character) {
    ++at_;
    return number(literal_value(words_[token.word]));
  }
  if (token.kind == Token::Kind::string) {
    while (tokens_[at_].kind == Token::Kind::string) ++at_;
    return {.type = make(pointer_shape(int_))};
  }
  if (at_declaration()) refuse();
  const Binding& meaning = binding(expect_name());
  if (meaning.kind == Binding::Kind::enumerator) return number(narrowed({meaning.value}, 4, false));
  if (meaning.kind == Binding::Kind::none) {
    // If it is not called, it is one of the compiler's constants, such as M_PI.
    return peek() == "("_w ? call(function(token.word)) : number();
  }
  if (meaning.kind == Binding::Kind::shared_variable) {
    obstruct(fmt::format("uses '{}', a variable that all work-items share", words_[token.word]));
  }
  return object_of(meaning);
}

Parser::Value Parser::object_of(const Binding& variable) {
  return {.type = variable.type,
          .is_object = true,
          .holder = variable.holder,
          .term = variable.constant ? body_.terms.constant(*variable.constant) : variable.term,
          .variable = variable.variable};
}

Parser::Value Parser::postfix(Value value) {
  for (;;) {
    if (accept("["_w)) {
      const Value base = load(value);
      const std::size_t from = mark();
      const Value element = operate("+"_w, base, load(expression()), from);
      expect("]"_w);
      if (element.type->is_pointer()) {
        value = dereference(element);
      } else {
        value.constant.reset();  // A lane of a vector.
        value.type.shape = int_.shape;
        value.is_part = true;
        value.term = unknown_term;
      }
    } else if (accept("."_w)) {
      value = member(value);
    } else if (accept("->"_w)) {
      value = member(dereference(load(value)));
    } else if (accept("++"_w) || accept("--"_w)) {
      value = step(value, tokens_[at_ - 1].word, /*is_prefix=*/false);
    } else {
      return value;
    }
  }
}

Parser::Value Parser::member(const Value& object) {
  Value result{.type = object.type,
               .is_object = object.is_object,
               .is_part = true,
               .through = object.through,
               .place = object.place,
               .bytes = object.bytes,
               .variable = object.variable};
  if (!object.is_object) drop_reads(0);  // The rest of a computed vector is thrown away.
  if (object.type->kind == Shape::Kind::record) {
    bool overlaps_pointer = false;
    const std::optional<Qualified> found = find_member(object.type, peek(), overlaps_pointer);
    if (!found) refuse();
    if (overlaps_pointer) obstruct("keeps a pointer in a union");
    result.type = *found;
    result.is_object = true;
    if (result.type->is_pointer()) result.holder = any_memory;
  } else {
    result.type.shape = int_.shape;  // Lanes of a vector.
  }
  expect_name();
  return result;
}

Parser::Value Parser::call(Function& callee) {
  std::optional<Proviso> unevaluated;
  if (words_[callee.name] == "__builtin_assume") unevaluated.emplace(*this, unknown_term);
  const std::size_t first = arguments_.size();
  const std::size_t from = mark();
  expect("("_w);
  while (!accept(")"_w)) {
    if (arguments_.size() > first) expect(","_w);
    const std::size_t own = mark();
    const Value argument = as_index(load(assignment()), own);
    arguments_.push_back(argument);
  }
  const std::span<const Value> arguments = std::span(arguments_).subspan(first);
  Value result = callee.builtin ? call_builtin(callee, arguments, from) : number();
  if (callee.is_defined) {
    drop_reads(from);
    note_results(from, effect::result_used);
    if (!has_source(from, Source::Kind::memory)) body_.sources.push_back({Source::Kind::id});
    result = call_defined(callee, arguments);
    result.term = follow_call(callee, arguments);
  } else if (callee.builtin && callee.builtin->returns != Term::Kind::unknown) {
    result.term = term_returned(callee.builtin->returns, arguments);
  }
  arguments_.resize(first);
  return result;
}

}  // namespace tandem::analysis
