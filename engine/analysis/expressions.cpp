// Expressions. A Value that names an object counts as read only once it goes through `load`.
#include <fmt/format.h>

#include "analysis/parser.hpp"

namespace tandem::analysis {

/// Leaves no node.
Constant Parser::constant_expression() {
  const Constant constant = load(assignment()).constant;
  pending_.pop_back();
  return constant;
}

Parser::Value Parser::expression() {
  const Start from = start();
  Value value = assignment();
  if (peek() != ","_w) return value;
  while (accept(","_w)) {
    load(value);
    value = load(assignment());
  }
  value.constant.reset();
  return add_node(from, {Node::Kind::comma}, value);
}

Parser::Value Parser::assignment() {
  const Nesting nesting(depth_);
  const Start from = start();
  const Value left = choice();
  const Word operation = peek();
  if (operation < "="_w || operation > "|="_w) return left;
  ++at_;
  const std::size_t results = mark();
  const Value right = load(assignment());
  if (operation == "="_w) {
    store(left, right);
  } else {
    access(left, effect::read | effect::store);
    convert(right, int_);
  }
  if (left.type.space == Space::global) {
    note_results(results, effect::result_used | effect::result_stored);
  } else {
    keep_results(left, results, /*replaces=*/operation == "="_w);
  }
  return add_node(from, {Node::Kind::assignment, operation},
                  {.type = left.type, .holder = left.holder});
}

Parser::Value Parser::choice() {
  const Start from = start();
  const std::size_t results = mark();
  const Value first = binary(1);
  if (!accept("?"_w)) return first;
  const Nesting nesting(depth_);
  const Value condition = load(first);
  note_results(results, effect::result_used);
  const Value if_true = load(expression());
  expect(":"_w);
  const Value if_false = load(choice());
  if (!if_true.type->is_pointer() && !if_false.type->is_pointer()) {
    const bool is_constant = condition.constant && if_true.constant && if_false.constant;
    return add_node(
        from, {Node::Kind::choice},
        is_constant ? number(fold_choice(condition.constant, if_true.constant, if_false.constant))
                    : Value{if_true.type->kind == Shape::Kind::number ? int_ : if_true.type});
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
  return add_node(from, {Node::Kind::choice}, result);
}

Parser::Value Parser::binary(int lowest) {
  const Start from = start();
  const std::size_t results = mark();
  Value left = unary();
  while (precedence(peek()) >= lowest) {
    const Word operation = tokens_[at_++].word;
    if (left.is_object) left = load(left);
    const Value right = load(binary(precedence(operation) + 1));
    left =
        add_node(from, {Node::Kind::binary, operation}, operate(operation, left, right, results));
  }
  return left;
}

Parser::Value Parser::combine(Word operation, const Value& left, const Value& right) {
  const bool left_points = left.type->is_pointer();
  const bool right_points = right.type->is_pointer();
  if (!left_points && !right_points)
    return number(fold_binary(operation, left.constant, right.constant));
  if (operation == "&&"_w || operation == "||"_w) return number();
  if (left_points != right_points && (operation == "+"_w || operation == "-"_w)) {
    const Value& pointer = left_points ? left : right;
    return {.type = pointer.type, .holder = pointer.holder};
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
  const Start from = start();
  const Word word = peek();
  if (!is_punctuator(word) && (word < "sizeof"_w || word > "_Alignof"_w))
    return postfix(from, primary());
  const Nesting nesting(depth_);
  if (!is_punctuator(word)) return measure();
  ++at_;
  switch (word) {
    case "("_w: {
      if (at_declaration()) return cast(from);
      const Value inner = peek() == "{"_w ? block() : expression();
      expect(")"_w);
      return postfix(from, inner);
    }
    case "*"_w:
      return add_node(from, {Node::Kind::dereference}, dereference(load(unary())));
    case "&"_w:
      return add_node(from, {Node::Kind::address}, address_of(unary()));
    case "++"_w:
    case "--"_w:
      return add_node(from, {Node::Kind::increment, word}, step(unary()));
    case "+"_w:
    case "-"_w:
    case "~"_w:
    case "!"_w:
      return add_node(from, {Node::Kind::unary, word},
                      number(fold_unary(word, load(unary()).constant)));
    default:
      --at_;
      refuse();
  }
}

Parser::Value Parser::step(const Value& object) {
  access(object, effect::store);
  return load(object);
}

/// Starts inside the opening bracket.
Parser::Value Parser::cast(Start from) {
  const Qualified type = type_name();
  expect(")"_w);
  if (peek() == "{"_w) {
    const Value literal{.type = type, .is_object = true, .holder = holder_for(type)};
    initialiser(literal);
    return postfix(from, add_node(from, {Node::Kind::cast}, literal));
  }
  if (const std::size_t operand = at_; type->lanes > 1 && accept("("_w)) {
    if (!at_declaration() && peek() != "{"_w) {
      do convert(load(assignment()), type);
      while (accept(","_w));
      expect(")"_w);
      return postfix(from, add_node(from, {Node::Kind::vector}, {type}));
    }
    at_ = operand;
  }
  return add_node(from, {Node::Kind::cast}, convert(load(unary()), type));
}

/// `sizeof`, `vec_step` and `_Alignof`.
Parser::Value Parser::measure() {
  const Start from = start();
  const Word operation = tokens_[at_++].word;
  Qualified type;
  if (accept("("_w) && at_declaration()) {
    type = type_name();
    expect(")"_w);
  } else {
    at_ = from.token + 1;
    const std::size_t results = mark();
    const Value operand = unary();
    body_.results.resize(results);
    pending_.pop_back();
    // An object may be aligned beyond its type, by an attribute.
    if (operation != "sizeof"_w || !operand.is_object || operand.type.shape == int_.shape)
      return add_constant(from, {});
    type = operand.type;
  }
  if (type->size == 0 || operation == "vec_step"_w) return add_constant(from, {});
  return add_constant(from,
                      Integer{operation == "sizeof"_w ? type->size : type->alignment, true, true});
}

Parser::Value Parser::add_constant(Start from, Constant constant) {
  if (!constant) return add_node(from, {Node::Kind::unknown}, number());
  add_node(from, {.kind = Node::Kind::integer,
                  .type = integers_[(constant->is_long ? 2 : 0) + (constant->is_unsigned ? 1 : 0)],
                  .value = constant->bits});
  return number(constant);
}

Parser::Value Parser::primary() {
  const Start from = start();
  const Token& token = tokens_[at_];
  if (token.kind == Token::Kind::number || token.kind == Token::Kind::character) {
    ++at_;
    const Constant constant = literal_value(words_[token.word]);
    if (constant || token.kind == Token::Kind::character) return add_constant(from, constant);
    return add_node(from, {Node::Kind::real, token.word}, number());
  }
  if (token.kind == Token::Kind::string) {
    while (tokens_[at_].kind == Token::Kind::string) ++at_;
    return add_node(from, {Node::Kind::unknown}, {make(pointer_shape(int_))});
  }
  if (at_declaration()) refuse();
  const Binding& meaning = binding(expect_name());
  if (meaning.kind == Binding::Kind::enumerator)
    return add_constant(from, narrowed({meaning.value}, 4, false));
  if (meaning.kind == Binding::Kind::unknown_constant) return add_constant(from, {});
  if (meaning.kind == Binding::Kind::none) {
    // If it is not called, it is one of the compiler's constants, such as M_PI.
    if (peek() != "("_w) return add_node(from, {Node::Kind::unknown, token.word}, number());
    Function& callee = function(token.word);
    return add_node(from, {.kind = Node::Kind::call, .callee = &callee}, call(callee));
  }
  if (meaning.kind == Binding::Kind::shared_variable) {
    obstruct(fmt::format("uses '{}', a variable that all work-items share", words_[token.word]));
  }
  return add_node(from, {.kind = Node::Kind::variable, .value = meaning.value}, object_of(meaning));
}

Parser::Value Parser::object_of(const Binding& variable) {
  return {.type = variable.type,
          .is_object = true,
          .holder = variable.holder,
          .variable = variable.variable};
}

Parser::Value Parser::postfix(Start from, Value value) {
  for (;;) {
    if (accept("["_w)) {
      const Value base = load(value);
      const std::size_t results = mark();
      const Value element = operate("+"_w, base, load(expression()), results);
      expect("]"_w);
      if (element.type->is_pointer()) {
        value = dereference(element);
      } else {
        value.constant.reset();  // A lane of a vector.
        value.type.shape = int_.shape;
        value.is_part = true;
      }
      add_node(from, {Node::Kind::subscript}, value);
    } else if (accept("."_w)) {
      value = member(from, value);
    } else if (peek() == "->"_w) {
      value = add_node(from, {Node::Kind::dereference}, dereference(load(value)));
      ++at_;
      value = member(from, value);
    } else if (const Word word = peek(); accept("++"_w) || accept("--"_w)) {
      value =
          add_node(from, {.kind = Node::Kind::increment, .word = word, .value = 1}, step(value));
    } else {
      return value;
    }
  }
}

Parser::Value Parser::member(Start from, const Value& object) {
  Value result{.type = object.type,
               .is_object = object.is_object,
               .is_part = true,
               .through = object.through,
               .variable = object.variable};
  Node node{Node::Kind::lanes, peek()};
  if (object.type->kind == Shape::Kind::record) {
    bool overlaps_pointer = false;
    const std::optional<Member> found = find_member(object.type, peek(), overlaps_pointer);
    if (!found) refuse();
    if (overlaps_pointer) obstruct("keeps a pointer in a union");
    result.type = found->type;
    result.is_object = true;
    if (result.type->is_pointer()) result.holder = any_memory;
    node.kind = Node::Kind::member;
    node.value = found->offset;
  } else {
    result.type.shape = int_.shape;
  }
  expect_name();
  return add_node(from, node, result);
}

/// Leaves the arguments' nodes.
Parser::Value Parser::call(Function& callee) {
  const std::size_t first = arguments_.size();
  const std::size_t results = mark();
  expect("("_w);
  while (!accept(")"_w)) {
    if (arguments_.size() > first) expect(","_w);
    const Value argument = load(assignment());
    arguments_.push_back(argument);
  }
  const std::span<const Value> arguments = std::span(arguments_).subspan(first);
  Value result = callee.builtin ? call_builtin(callee, arguments, results) : number();
  if (callee.is_defined) {
    note_results(results, effect::result_used);
    result = call_defined(callee, arguments);
    current_->inlined.push_back(&callee);
  }
  arguments_.resize(first);
  return result;
}

}  // namespace tandem::analysis
