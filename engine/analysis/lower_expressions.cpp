// Lowering of expressions, with the types and conversions of OpenCL C.
#include <algorithm>
#include <charconv>
#include <utility>

#include "analysis/integer.hpp"
#include "analysis/lowering.hpp"

namespace tandem::analysis {
namespace {

Scalar promoted(Scalar type) {
  return type != Scalar::none && type < Scalar::i32 ? Scalar::i32 : type;
}

/// C's usual arithmetic conversions. `Scalar` is in the order of their ranks.
Scalar usual_type(Scalar a, Scalar b) {
  return a == Scalar::none || b == Scalar::none ? Scalar::none : promoted(std::max(a, b));
}

/// The type of the lanes that a comparison of vectors gives.
Scalar mask_type(Scalar type) {
  const std::size_t size = size_of(type);
  return size == 1 ? Scalar::i8 : size == 2 ? Scalar::i16 : size == 4 ? Scalar::i32 : Scalar::i64;
}

Term::Kind kind_for(Word operation) {
  auto kind = Term::Kind::add;
  while (operator_of(kind) != operation) kind = static_cast<Term::Kind>(static_cast<int>(kind) + 1);
  return kind;
}

/// `+` for `+=` and `++`, and so on.
Word operator_in(Word update) {
  constexpr std::pair<Word, Word> operators[] = {
      {"++"_w, "+"_w}, {"--"_w, "-"_w}, {"+="_w, "+"_w},   {"-="_w, "-"_w},
      {"*="_w, "*"_w}, {"/="_w, "/"_w}, {"%="_w, "%"_w},   {"&="_w, "&"_w},
      {"|="_w, "|"_w}, {"^="_w, "^"_w}, {"<<="_w, "<<"_w}, {">>="_w, ">>"_w}};
  return std::ranges::find(operators, update, &std::pair<Word, Word>::first)->second;
}

bool is_comparison(Word operation) { return operation >= "<"_w && operation <= "!="_w; }

bool is_logical(const Node& node) {
  return node.kind == Node::Kind::binary && (node.word == "&&"_w || node.word == "||"_w);
}

}  // namespace

Lowering::Value Lowering::scalar(Scalar type, TermId term, Origin origin) {
  return {Value::Kind::number, type, 1, nullptr, origin, {term}};
}

/// A floating literal, or one of the compiler's constants.
Lowering::Value Lowering::constant(const Node& node) {
  const std::string_view text = text_.words[node.word];
  if (node.kind == Node::Kind::real) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const std::string_view suffix(end, text.data() + text.size());
    // Without a suffix it is a `double` only on some devices, so a `float`'s precision is assumed.
    if (error == std::errc{} && (suffix.empty() || suffix == "f" || suffix == "F"))
      return scalar(Scalar::f32, terms().real(Scalar::f32, number), {});
  }
  constexpr std::pair<std::string_view, std::int64_t> samplers[] = {
      {"CLK_NORMALIZED_COORDS_FALSE", 0},
      {"CLK_NORMALIZED_COORDS_TRUE", sampler_flag::normalised},
      {"CLK_FILTER_NEAREST", 0},
      {"CLK_FILTER_LINEAR", sampler_flag::linear},
      {"CLK_ADDRESS_NONE", 0},
      {"CLK_ADDRESS_CLAMP", 0},
      {"CLK_ADDRESS_CLAMP_TO_EDGE", 0},
      {"CLK_ADDRESS_REPEAT", sampler_flag::repeats},
      {"CLK_ADDRESS_MIRRORED_REPEAT", sampler_flag::mirrors}};
  for (const auto& [name, flags] : samplers) {
    if (text == name)
      return {Value::Kind::handle, {}, 1, nullptr, {}, {terms().constant(Scalar::i32, flags)}};
  }
  constexpr std::pair<std::string_view, std::int64_t> integers[] = {
      {"true", 1},        {"false", 0},          {"INT_MAX", INT32_MAX}, {"INT_MIN", INT32_MIN},
      {"UCHAR_MAX", 255}, {"USHRT_MAX", 65'535}, {"SHRT_MAX", 32'767},   {"CHAR_BIT", 8}};
  for (const auto& [name, number] : integers) {
    if (text != name) continue;
    Value result = scalar(Scalar::i32, terms().constant(Scalar::i32, number), {});
    result.is_bool = name == "true";
    return result;
  }
  if (node.type.shape) return blank(*node.type.shape);
  return scalar(Scalar::none, unknown_term, {});
}

Lowering::Value Lowering::convert(const Value& value, Scalar scalar, unsigned lanes) {
  if (lanes == 0 || (scalar == Scalar::none && lanes > 1)) return {.origin = value.origin};
  Value result{Value::Kind::number, scalar, lanes, nullptr, value.origin};
  // A true `bool` fills a vector's lanes with -1 in a cast, but may give 1 elsewhere.
  const bool is_followed =
      value.is_number() && (value.count == lanes || (value.count == 1 && !value.is_bool));
  for (unsigned i = 0; i < lanes; ++i)
    result.cells[i] = terms().convert(is_followed ? value.lane(i) : unknown_term, scalar);
  return result;
}

Lowering::Value Lowering::convert(const Value& value, const Shape& shape) {
  Value result = blank(shape);
  result.origin = value.origin;
  if (shape.is_bool) {
    result.cells[0] = terms().convert(truth(value), Scalar::u8);
    return result;
  }
  if (result.is_number()) return convert(value, result.scalar, result.count);
  if (result.kind == Value::Kind::pointer && value.is_number() &&
      terms().known(value.cells[0]) == 0)
    result.cells = {never, terms().constant(Scalar::i64, 0)};
  if (result.kind != value.kind) return result;
  if (result.kind == Value::Kind::record && result.shape != value.shape) return result;
  result.cells = value.cells;
  if (result.kind != Value::Kind::pointer || result.shape == value.shape) return result;
  // A variable is followed only as its own type. A struct's size is checked against the compiler's
  // only where a kernel's parameter has it.
  const bool is_private =
      shape.target.space == Space::unstated || shape.target.space == Space::constant;
  const bool is_sized =
      result.shape->has_standard_size || result.shape->kind == Shape::Kind::nothing ||
      std::ranges::any_of(body_.calls.front()->parameters, [&](const FunctionParameter& one) {
        return one.type->is_pointer() && one.type->target.shape == result.shape;
      });
  if (!is_sized || (is_private && terms().known(value.cells[0]).value_or(0) <= 0))
    result.cells[1] = unknown_term;
  return result;
}

/// The condition that a scalar is not zero. A null argument is not told from an array.
TermId Lowering::truth(const Value& value) {
  return terms().test(value.is_number() && value.count == 1 ? value.cells[0] : unknown_term);
}

/// Of an `if` or a loop, where no operand can be a vector.
TermId Lowering::condition(const Node& node) {
  const Descent descent(body_);
  if (node.kind == Node::Kind::unary && node.word == "!"_w)
    return terms().negation(condition(tree_.child(node, 0)));
  if (!is_logical(node)) {
    const Value result = value(node);
    if (body_.joined_conditions == 0) use(result.origin);
    return truth(result);
  }
  // One operand may be there to make up for what the other reads.
  ++body_.joined_conditions;
  const TermId left = condition(tree_.child(node, 0));
  State others = branch_off(node.word == "&&"_w ? left : terms().negation(left));
  const TermId right = condition(tree_.child(node, 1));
  join(body_.state, std::move(others));
  --body_.joined_conditions;
  return node.word == "&&"_w ? terms().both(left, right) : terms().either(left, right);
}

Lowering::Value Lowering::value(const Node& node) {
  const Descent descent(body_);
  const auto operand = [&] { return value(tree_.child(node, 0)); };
  switch (node.kind) {
    case Node::Kind::integer:
      return scalar(node.type->scalar,
                    terms().constant(node.type->scalar, static_cast<std::int64_t>(node.value)), {});
    case Node::Kind::real:
    case Node::Kind::unknown:
      return constant(node);
    case Node::Kind::address:
      return address_of(object(tree_.child(node, 0)), node.type->target.shape);
    case Node::Kind::unary:
      return unary(node.word, operand());
    case Node::Kind::binary:
      return binary(node);
    case Node::Kind::assignment:
    case Node::Kind::increment:
      return assignment(node);
    case Node::Kind::choice:
      return choice(node);
    case Node::Kind::comma:
    case Node::Kind::block:
      return block(node);
    case Node::Kind::cast:
      if (tree_.child(node, 0).kind == Node::Kind::list) return read(object(node));
      return convert(operand(), *node.type.shape);
    case Node::Kind::vector:
      return vector(node);
    case Node::Kind::call:
      return call(node);
    default:
      return read(object(node));
  }
}

Lowering::Value Lowering::unary(Word operation, const Value& operand) {
  if (operation == "!"_w && operand.is_scalar())
    return scalar(Scalar::i32, terms().negation(truth(operand)), operand.origin);
  const Value number =
      scalar(Scalar::i32, terms().constant(Scalar::i32, operation == "~"_w ? -1 : 0), {});
  if (operation == "!"_w) return combine("=="_w, operand, number);
  return operation == "+"_w   ? combine("+"_w, operand, number)
         : operation == "~"_w ? combine("^"_w, operand, number)
                              : combine("-"_w, number, operand);
}

/// Takes a chain such as `a + b + c` in one call, since it may be long.
Lowering::Value Lowering::binary(const Node& node) {
  std::vector<const Node*> chain;
  const Node* first = &node;
  for (; first->kind == Node::Kind::binary; first = &tree_.child(*first, 0)) chain.push_back(first);
  Value result = value(*first);
  for (; !chain.empty(); chain.pop_back()) {
    const Node& each = *chain.back();
    result = is_logical(each) ? logical(each, result)
                              : combine(each.word, result, value(tree_.child(each, 1)));
  }
  return result;
}

/// The right side may be skipped, unless either side is a vector.
Lowering::Value Lowering::logical(const Node& node, const Value& left) {
  const bool is_and = node.word == "&&"_w;
  const bool is_vector = left.is_number() && left.count > 1;
  const TermId first = truth(left);
  const TermId guard = body_.state.guard;
  const TermId outer = reached();
  const std::size_t touches = body_.touches.size();
  State others = branch_off(is_vector ? always : is_and ? first : terms().negation(first));
  const TermId entered = body_.state.guard;
  const Value right = value(tree_.child(node, 1));
  const Origin origin = mix(left.origin, right.origin).unread();
  if (left.is_scalar() && right.is_scalar()) {
    join(body_.state, std::move(others));
    const TermId second = truth(right);
    return scalar(Scalar::i32, is_and ? terms().both(first, second) : terms().either(first, second),
                  origin);
  }
  if (!is_vector) {
    const TermId maybe = truth({});
    for (Touch& touch : std::span(body_.touches).subspan(touches))
      touch.access.guard = terms().both(outer, maybe);
    // Items may have jumped out of a statement expression.
    const TermId goes_on = body_.state.guard == entered ? always : truth({});
    body_.state.guard = terms().both(terms().both(guard, maybe), goes_on);
    others.guard = terms().both(guard, terms().negation(maybe));
    join(body_.state, std::move(others));
  }
  const Value zero = scalar(Scalar::i32, never, {});
  Value result = is_vector && right.count == left.count
                     ? combine(is_and ? "&"_w : "|"_w, combine("!="_w, left, zero),
                               combine("!="_w, right, zero))
                     : Value{};
  result.origin = origin;
  return result;
}

Lowering::Value Lowering::moved(const Value& pointer, Word operation, const Value& count) {
  Value result = pointer;
  result.origin = mix(pointer.origin, count.origin);
  if (pointer.kind != Value::Kind::pointer) return {.origin = result.origin};
  const auto size = static_cast<std::int64_t>(pointer.shape->size);
  const TermId bytes =
      terms().apply(Term::Kind::multiply, Scalar::i64, convert(count, Scalar::i64, 1).cells[0],
                    terms().constant(Scalar::i64, size));
  result.cells[1] = size == 0
                        ? unknown_term
                        : terms().apply(kind_for(operation), Scalar::i64, pointer.cells[1], bytes);
  return result;
}

Lowering::Value Lowering::combine_pointers(Word operation, const Value& left, const Value& right) {
  const Origin origin = mix(left.origin, right.origin);
  if (left.kind != right.kind && (operation == "+"_w || operation == "-"_w))
    return left.kind == Value::Kind::pointer ? moved(left, operation, right)
                                             : moved(right, operation, left);
  const bool are_related =
      left.kind == right.kind && left.cells[0] != unknown_term && left.cells[0] == right.cells[0];
  if (!are_related) return scalar(Scalar::none, unknown_term, origin);
  if (is_comparison(operation))
    return scalar(Scalar::i32, compare(operation, left.cells[1], right.cells[1]), origin);
  const TermId bytes =
      terms().apply(Term::Kind::subtract, Scalar::i64, left.cells[1], right.cells[1]);
  const TermId size = terms().constant(Scalar::i64, static_cast<std::int64_t>(left.shape->size));
  return scalar(Scalar::i64, terms().apply(Term::Kind::divide, Scalar::i64, bytes, size), origin);
}

TermId Lowering::compare(Word operation, TermId left, TermId right) {
  if (operation == ">"_w || operation == "<="_w) std::swap(left, right);
  const TermId test =
      terms().compare(operation >= "=="_w ? Term::Kind::equal : Term::Kind::less, left, right);
  const bool is_negated = operation == "<="_w || operation == ">="_w || operation == "!="_w;
  return is_negated ? terms().negation(test) : test;
}

/// Any binary operator but `&&` and `||`.
Lowering::Value Lowering::combine(Word operation, const Value& left, const Value& right) {
  if (left.kind == Value::Kind::pointer || right.kind == Value::Kind::pointer)
    return combine_pointers(operation, left, right);
  Origin origin = mix(left.origin, right.origin);
  if (origin.has_test && (operation == "*"_w || operation == "&"_w)) origin.reads = 0;
  if (is_comparison(operation)) origin = {origin.reads, false, true, true};
  if (left.kind == Value::Kind::handle && right.kind == left.kind && operation == "|"_w) {
    Value flags = left;
    flags.cells[0] = terms().apply(Term::Kind::bit_or, Scalar::i32, left.cells[0], right.cells[0]);
    return flags;
  }
  if (!left.is_number() || !right.is_number()) return {.origin = origin};

  const unsigned lanes = std::max(left.count, right.count);
  const bool shifts = operation == "<<"_w || operation == ">>"_w;
  const Scalar type = lanes > 1 ? (left.count > 1 ? left : right).scalar
                      : shifts  ? promoted(left.scalar)
                                : usual_type(left.scalar, right.scalar);
  const Value a = convert(left, type, lanes);
  const Value b = convert(right, type, lanes);
  Value result{Value::Kind::number, type, lanes, nullptr, origin};
  if (is_comparison(operation)) result.scalar = lanes > 1 ? mask_type(type) : Scalar::i32;
  for (unsigned i = 0; i < lanes; ++i) {
    TermId& cell = result.cells[i];
    if (!is_comparison(operation)) {
      cell = terms().apply(kind_for(operation), type, a.cells[i], b.cells[i]);
      continue;
    }
    cell = compare(operation, a.cells[i], b.cells[i]);
    if (lanes > 1) {
      cell = terms().choice(result.scalar, cell, terms().constant(result.scalar, -1),
                            terms().constant(result.scalar, 0));
    }
  }
  return result;
}

/// Or an increment.
Lowering::Value Lowering::assignment(const Node& node) {
  const bool increments = node.kind == Node::Kind::increment;
  Value result = increments ? scalar(Scalar::i32, always, {}) : value(tree_.child(node, 1));
  const Object target = object(tree_.child(node, 0));
  const Value old = node.word == "="_w ? Value{} : read(target);
  if (node.word != "="_w) result = combine(operator_in(node.word), old, result);
  write(target, result);
  if (increments && node.value == 1) return old;
  if (!target.is_part) return convert(result, *target.type.shape);
  return convert(result, blank(*target.type.shape).scalar, target.lane_count);
}

/// Between two values of one type.
Lowering::Value Lowering::choose(TermId condition, const Value& if_true, const Value& if_false) {
  Value result = if_true;
  result.origin = mix(only_if(condition, if_true.origin),
                      only_if(terms().negation(condition), if_false.origin));
  if (if_true.kind != if_false.kind || if_true.count != if_false.count)
    return {.origin = result.origin};
  for (unsigned i = 0; i < result.count; ++i) {
    const TermId a = if_true.cells[i];
    const TermId b = if_false.cells[i];
    result.cells[i] = terms().choice(terms()[a != unknown_term ? a : b].type, condition, a, b);
  }
  return result;
}

/// By the top bit of each lane of the mask.
Lowering::Value Lowering::choose_lanes(const Value& mask, const Value& if_true,
                                       const Value& if_false) {
  const Origin origin = mix(if_true.origin, if_false.origin).unread();
  const Value& typed = if_true.count > 1 ? if_true : if_false;
  if (!mask.is_number() || !typed.is_number() || typed.count != mask.count)
    return {.origin = origin};
  const Value signs = convert(mask, mask_type(mask.scalar), mask.count);
  const Value other = convert(if_false, typed.scalar, mask.count);
  Value result = convert(if_true, typed.scalar, mask.count);
  result.origin = origin;
  for (unsigned i = 0; i < mask.count; ++i) {
    const TermId is_set = compare("<"_w, signs.cells[i], terms().constant(signs.scalar, 0));
    result.cells[i] = terms().choice(typed.scalar, is_set, result.cells[i], other.cells[i]);
  }
  return result;
}

Lowering::Value Lowering::choice(const Node& node) {
  const Value test = value(tree_.child(node, 0));
  if (!test.is_scalar()) {
    // Both sides are evaluated for a vector, and one for a scalar whose type is not known.
    const auto side = [&](std::size_t position) {
      State others = branch_off(test.is_number() ? always : truth({}));
      const Value result = value(tree_.child(node, position));
      join(body_.state, std::move(others));
      return result;
    };
    const Value if_true = side(1);
    return choose_lanes(test, if_true, side(2));
  }
  const TermId holds = truth(test);
  State other = branch_off(holds);
  Value if_true = value(tree_.child(node, 1));
  std::swap(body_.state, other);
  Value if_false = value(tree_.child(node, 2));
  std::swap(body_.state, other);
  join(body_.state, std::move(other));

  if (node.type.shape && node.type->is_pointer()) {
    if_true = convert(if_true, *node.type.shape);
    if_false = convert(if_false, *node.type.shape);
  } else if (if_true.is_number() && if_false.is_number()) {
    const unsigned lanes = std::max(if_true.count, if_false.count);
    const Scalar type = lanes > 1 ? (if_true.count > 1 ? if_true : if_false).scalar
                                  : usual_type(if_true.scalar, if_false.scalar);
    if_true = convert(if_true, type, lanes);
    if_false = convert(if_false, type, lanes);
  }
  Value result = choose(holds, if_true, if_false);
  result.origin = mix(result.origin, {test.origin.reads});
  return result;
}

Lowering::Value Lowering::vector(const Node& node) {
  if (node.child_count == 1) return convert(value(tree_.child(node, 0)), *node.type.shape);
  Value result = blank(*node.type.shape);
  unsigned filled = 0;
  bool is_followed = true;
  for (const NodeId each : tree_.children(node)) {
    const Value part = value(tree_[each]);
    result.origin = mix(result.origin, part.origin);
    is_followed = is_followed && part.is_number() && filled + part.count <= result.count;
    for (unsigned i = 0; is_followed && i < part.count; ++i)
      result.cells[filled++] = terms().convert(part.cells[i], result.scalar);
  }
  for (; filled < result.count; ++filled) result.cells[filled] = terms().opaque(result.scalar);
  return result;
}

}  // namespace tandem::analysis
