// Expressions, and what they do to memory.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/atomic_walk.hpp"

namespace tandem::analysis::proof {
namespace {

constexpr int max_depth = 200;

/// The tree gives no shape to a computed number, which a wrong source may use as an object.
Qualified with_shape(Qualified type) {
  static const Shape unknown;
  return type.shape ? type : Qualified{&unknown};
}

bool is_address(const Node& node) {
  return with_shape(node.type)->is_pointer() || with_shape(node.type)->is_array();
}

/// The operation in a name such as `atom_inc` or `atomic_fetch_add_explicit`; empty for others.
std::string_view atomic_operation(std::string_view name) {
  if (!name.starts_with("atom")) return {};
  name.remove_prefix(name.find('_') + 1);
  if (name.starts_with("fetch_")) name.remove_prefix(name.find('_') + 1);
  return name.substr(0, name.find('_'));
}

std::optional<Reduction> reduction_named(std::string_view name) {
  using enum Reduction;
  constexpr std::pair<std::string_view, Reduction> names[] = {
      {"add", sum}, {"sub", sum},   {"inc", sum},     {"dec", sum},    {"min", min},
      {"max", max}, {"or", bit_or}, {"and", bit_and}, {"xor", bit_xor}};
  const auto* const found = std::ranges::find(names, name, [](auto& one) { return one.first; });
  return found != std::end(names) ? std::optional(found->second) : std::nullopt;
}

Value constant(std::int64_t number) { return {{number}, Scalar::i32}; }

}  // namespace

Scalar scalar_of(Qualified type) {
  if (type->is_pointer()) return Scalar::u64;
  return type->kind == Shape::Kind::number && type->lanes == 1 ? type->scalar : Scalar::none;
}

Walk::Descent::Descent(Walk& walk, const Node& node) : walk_(walk) {
  if (node.kind != Node::Kind::empty) walk.ledger_.line = walk.text_.tokens[node.tokens.begin].line;
  if (walk.depth_ == max_depth) walk.ledger_.fail("nests too deeply to follow");
  walk.spend(1);
  ++walk.depth_;
}

Value Walk::evaluate(const Node& node) {
  const Descent descent(*this, node);
  const bool is_sequence = node.kind >= Node::Kind::block || node.kind == Node::Kind::comma;
  return is_sequence ? statement(node) : compute(node);
}

Value Walk::compute(const Node& node) {
  using Kind = Node::Kind;
  const auto operand = [&](std::size_t position) { return evaluate(tree_.child(node, position)); };
  if ((node.kind == Kind::binary && (node.word == "&&"_w || node.word == "||"_w)) ||
      node.kind == Kind::choice) {
    State other = test(node.kind == Kind::choice ? tree_.child(node, 0) : node);
    const Value if_true = node.kind == Kind::choice ? operand(1) : constant(1);
    std::swap(state_, other);
    const Value if_false = node.kind == Kind::choice ? operand(2) : constant(0);
    join(state_, other);
    return either(if_true, if_false);
  }
  switch (node.kind) {
    case Kind::integer:
      return node.value <= INT32_MAX ? constant(static_cast<std::int64_t>(node.value)) : unknown();
    case Kind::variable:
    case Kind::dereference:
    case Kind::subscript:
    case Kind::member:
    case Kind::lanes:
      if (with_shape(node.type)->is_array()) return {place(node).address, Scalar::u64};
      return load(place(node));
    case Kind::address:
      return {place(tree_.child(node, 0)).address, Scalar::u64};
    case Kind::unary: {
      Value value = operand(0);
      if (node.word == "-"_w && is_countable(value)) return operate("-"_w, constant(0), value);
      if (node.word != "!"_w || !value.success) return opaque(value);
      value.success = !*value.success;
      return value;
    }
    case Kind::binary: {
      const Value values[] = {operand(0), operand(1)};
      const std::size_t at = is_address(tree_.child(node, 0)) ? 0 : 1;
      if (!is_address(tree_.child(node, at))) return operate(node.word, values[0], values[1]);
      if (!is_address(node)) return opaque(values);
      return advance(values[at], node.type, values[1 - at], node.word == "-"_w ? -1 : 1);
    }
    case Kind::assignment:
    case Kind::increment:
      return assign(node);
    case Kind::cast:
      return convert(operand(0), with_shape(node.type));
    case Kind::call:
      return call(node);
    case Kind::unknown:
      if (text_.words[node.word] == "true") return constant(1);
      [[fallthrough]];
    default:
      for (std::size_t i = 0; i < node.child_count; ++i) opaque(operand(i));
      return unknown();
  }
}

Value Walk::assign(const Node& node) {
  const bool steps = node.kind == Node::Kind::increment;
  const Value right = steps ? constant(1) : evaluate(tree_.child(node, 1));
  const Place object = place(tree_.child(node, 0));
  if (node.word == "="_w) return store(object, right);
  const Value old = load(object);
  const Word operation = node.word == "+="_w || node.word == "++"_w   ? "+"_w
                         : node.word == "-="_w || node.word == "--"_w ? "-"_w
                         : node.word == "*="_w                        ? "*"_w
                                                                      : node.word;
  const Value stored =
      store(object, object.type->is_pointer()
                        ? advance(old, object.type, right, operation == "-"_w ? -1 : 1)
                        : operate(operation, old, right));
  return steps && node.value == 1 ? old : stored;
}

Value Walk::operate(Word operation, const Value& a, const Value& b) {
  if (operation >= "<"_w && operation <= "!="_w) return compare(operation, a, b);
  const Value operands[] = {a, b};
  if (!is_countable(a) || !is_countable(b)) {
    const bool adds = operation == "+"_w || (operation == "-"_w && !ledger_.shared_in(b.sum));
    return adds ? combine(Reduction::sum, a, b) : opaque(operands);
  }
  std::optional<Sum> sum;
  if (operation == "+"_w || operation == "-"_w) {
    sum = a.sum.plus(b.sum, operation == "+"_w ? 1 : -1);
  } else if (operation == "*"_w && (a.is_constant() || b.is_constant())) {
    sum = a.is_constant() ? Sum().plus(b.sum, a.sum.constant) : Sum().plus(a.sum, b.sum.constant);
  } else if (operation == "<<"_w && b.is_constant() && b.sum.constant >= 0 && b.sum.constant < 31) {
    sum = Sum().plus(a.sum, std::int64_t{1} << b.sum.constant);
  }
  const Scalar scalar = std::max(a.scalar, b.scalar);
  return sum ? Value{*sum, scalar} : opaque(operands, scalar);
}

Value Walk::compare(Word operation, const Value& a, const Value& b) {
  const bool is_equality = operation == "=="_w || operation == "!="_w;
  const bool are_integers = a.is_integer() && b.is_integer();
  const auto is_outcome = [&](const Value& found, const Value& expected) {
    return found.sum == attempt_.found && expected.sum == attempt_.expected &&
           size_of(found.scalar) == size_of(expected.scalar);
  };
  if (are_integers && is_equality && !a.sum.terms.empty() && (is_outcome(a, b) || is_outcome(b, a)))
    return {.sum = attempt_.found, .success = operation == "=="_w};

  const bool is_first = ledger_.find(a.sum, Symbol::Kind::slot) != nullptr;
  const Value& slot = is_first ? a : b;
  // `slot > n` and `slot <= n` both turn on whether the slot is below n + 1.
  const bool is_inclusive = (operation == "<="_w || operation == ">"_w) == is_first;
  const std::optional<Sum> bound = (is_first ? b : a).sum.plus({1}, is_inclusive ? 1 : 0);
  if (are_integers && !is_equality && bound && ledger_.find(slot.sum, Symbol::Kind::slot)) {
    ledger_.compare(slot.sum, *bound, state_.bounds);
    return unknown(Scalar::i32);
  }
  const Value operands[] = {a, b};
  return opaque(operands);
}

/// A float from a shared buffer may be combined with other values, to be swapped in.
Value Walk::combine(Reduction operation, const Value& a, const Value& b) {
  const bool is_first = ledger_.shared_in(a.sum) != nullptr;
  Value old = is_first ? a : b;
  opaque(is_first ? b : a);
  if (!ledger_.shared_in(old.sum) || old.scalar < Scalar::f32 || !old.sum.symbol() ||
      old.update.value_or(operation) != operation)
    return opaque(old);
  old.update = operation;
  return old;
}

Value Walk::advance(const Value& pointer, Qualified type, const Value& index, std::int64_t times) {
  const Shape& element = *type->target.shape;
  std::optional<Sum> sum;
  if (element.size != 0 && element.size <= INT32_MAX && index.is_exact() &&
      (element.has_standard_size || checked_shapes_.contains(&element)))
    sum = pointer.sum.plus(index.sum, times * static_cast<std::int64_t>(element.size));
  const Value operands[] = {pointer, index};
  return sum ? Value{*sum, Scalar::u64} : opaque(operands, Scalar::u64);
}

Value Walk::convert(const Value& value, Qualified type) {
  const Scalar scalar = scalar_of(type);
  if (type->kind == Shape::Kind::nothing) return {};
  if (type->is_union || (value.success && !is_floating(scalar) && scalar != Scalar::none) ||
      (scalar == value.scalar && scalar != Scalar::none))
    return value;
  const bool keeps_bits = size_of(scalar) == size_of(value.scalar) && !is_floating(value.scalar);
  if (size_of(scalar) < 4 || is_floating(scalar) || !(keeps_bits || is_countable(value)))
    return opaque(value, scalar);
  return {value.sum, scalar, value.update};
}

bool Walk::is_countable(const Value& value) const {
  return value.is_integer() && !ledger_.find(value.sum, Symbol::Kind::result);
}

Value Walk::call(const Node& node) {
  const Node* const expected = expected_variable(node);
  std::vector<Value> arguments;
  bool is_plain = true;  // It can touch no buffer, and is given no result.
  for (const NodeId id : tree_.children(node)) {
    const Node& argument = expected && arguments.size() == 1 ? *expected : tree_[id];
    arguments.push_back(evaluate(argument));
    is_plain = is_plain && !ledger_.shared_in(arguments.back().sum) &&
               (!argument.type.shape || argument.type->kind == Shape::Kind::number);
  }
  const Function& callee = *node.callee;
  if (!callee.builtin && is_plain) return unknown();
  // Overloads are not resolved, so each is followed.
  std::optional<Value> result;
  if (callee.builtin) result = call_builtin(node, arguments);
  for (const Declaration& each : callee.declarations) {
    if (each.block == 0 || each.parameters.size() != arguments.size()) continue;
    const Value own = follow(each, arguments);
    result = result ? either(*result, own) : own;
  }
  if (!result) ledger_.fail("calls a function that cannot be followed");
  return *result;
}

Value Walk::call_builtin(const Node& node, std::span<const Value> arguments) {
  const std::string_view name = name_of(node);
  const Builtin& builtin = *node.callee->builtin;
  if (builtin.pointers == Builtin::Pointers::atomic && !arguments.empty() &&
      is_address(tree_.child(node, 0))) {
    const Place object = pointee(tree_.child(node, 0), arguments[0]);
    if (ledger_.shared_among(object.targets)) return call_atomic(node, object, arguments);
    if (const Node* const expected = expected_variable(node))
      store(place(*expected), opaque(arguments));
  }
  if (name.starts_with("as_") && arguments.size() == 1) {
    const std::optional<Shape> shape = builtin_shape(name.substr(3));
    return reinterpret(arguments[0], shape ? scalar_of({&*shape}) : Scalar::none);
  }
  if (const auto extreme = reduction_named(name.substr(name.starts_with('f') ? 1 : 0));
      extreme && arguments.size() == 2)
    return combine(*extreme, arguments[0], arguments[1]);
  if ((name == "fma" || name == "mad") && arguments.size() == 3)
    return combine(Reduction::sum, opaque(arguments.first(2)), arguments[2]);
  if (name == "printf" || name.starts_with("write_image") || builtin.sees_groups) {
    if (!name.starts_with("get_")) note_effect();
  }
  if (name.starts_with("vstore") && builtin.lanes != 0 && arguments.size() == 3 &&
      is_address(tree_.child(node, 2))) {
    const Node& pointer = tree_.child(node, 2);
    const Place first =
        pointee(pointer, advance(arguments[2], pointer.type, arguments[1], builtin.lanes));
    note_effect();
    ledger_.store(first.targets, first.address, builtin.lanes * first.type->size, state_.bounds);
    return opaque(arguments[0]);
  }
  const Value result = opaque(arguments);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_address(tree_.child(node, i)) || builtin.pointers == Builtin::Pointers::ignores)
      continue;
    const Place object = pointee(tree_.child(node, i), arguments[i]);
    opaque(load(object));
    if (builtin.pointers != Builtin::Pointers::reads) note_effect();
  }
  return result;
}

Value Walk::call_atomic(const Node& node, const Place& object, std::span<const Value> arguments) {
  const Scalar scalar = scalar_of(object.type);
  const std::string_view operation = atomic_operation(name_of(node));
  const Node* const expected = expected_variable(node);
  const Value amount = arguments.size() > 1 ? arguments[1] : constant(1);
  const bool adds_nothing = (operation == "add" || operation == "or") && amount == constant(0);
  if (operation == "load" || adds_nothing) return load(object);
  ledger_.use(object.address);
  if (size_of(scalar) < 4 || !object.type->has_standard_size)
    ledger_.fail("has an atomic whose size is not 32 or 64 bits on every device");
  if (is_swap(node)) {
    if (operation == "cmpxchg")
      return try_swap(object, convert(arguments[1], object.type),
                      convert(arguments[2], object.type));
    if (!expected) ledger_.fail("keeps the expected value of a compare-and-swap in memory");
    const Value found = try_swap(object, arguments[1], convert(arguments[2], object.type));
    store(place(*expected), found);
    return {.sum = found.sum, .success = true};
  }
  const std::optional<Reduction> reduction = reduction_named(operation);
  if (!reduction) ledger_.fail(fmt::format("calls {}, which is no reduction", name_of(node)));
  note_effect();
  opaque(arguments);
  const bool adds = (operation == "inc" || operation == "add") && !is_floating(scalar);
  const Sum step = convert(amount, object.type).sum;
  ledger_.update(object.targets, *reduction, scalar,
                 adds && object.address.symbol() &&
                     ledger_.find(object.address, Symbol::Kind::buffer) &&
                     (step.constant > 0 || !step.terms.empty()));
  if (!adds) return result_of(object.targets.front(), scalar);
  return {ledger_.add_symbol({Symbol::Kind::slot, object.targets.front(), step}), scalar};
}

Value Walk::try_swap(const Place& object, const Value& expected, const Value& desired) {
  const auto frame = std::ranges::find_if(frames_ | std::views::reverse, [](const Frame& one) {
    return one.kind != Node::Kind::selection;
  });
  if (!frame->swaps) ledger_.fail("has a compare-and-swap with no loop of its own");
  require_swap(State::Swap::untried);
  if (!desired.update || !expected.is_exact() || desired.sum != expected.sum)
    ledger_.fail("has a compare-and-swap that is no sum, minimum or maximum of floats");
  const Scalar scalar = scalar_of(object.type);
  ledger_.update(object.targets, *desired.update, size_of(scalar) == 4 ? Scalar::f32 : Scalar::f64,
                 /*counts=*/false);
  const Value found = result_of(object.targets.front(), scalar);
  attempt_ = {expected.sum, found.sum};
  state_.swap = State::Swap::tried;
  return found;
}

Walk::Place Walk::place(const Node& node) {
  const Descent descent(*this, node);
  const Qualified type = with_shape(node.type);
  if (node.kind == Node::Kind::variable) {
    const auto id = static_cast<VariableId>(node.value);
    if (is_followed(id)) return {id, type};
    return {.type = type, .address = unknown().sum};
  }
  if (node.kind == Node::Kind::dereference)
    return pointee(tree_.child(node, 0), evaluate(tree_.child(node, 0)));
  if (node.kind == Node::Kind::member) {
    Place part = place(tree_.child(node, 0));
    part.type = type;
    const auto moved = part.address.plus({1}, static_cast<std::int64_t>(node.value));
    part.address = moved ? *moved : opaque(Value{part.address}).sum;
    return part;
  }
  if (node.kind != Node::Kind::subscript && node.kind != Node::Kind::lanes)
    return {.type = type, .address = opaque(compute(node)).sum};
  for (std::size_t at = 0; node.kind == Node::Kind::subscript && at < 2; ++at) {
    const Node& pointer = tree_.child(node, at);
    if (!is_address(pointer)) continue;
    const Value start = evaluate(pointer);
    return pointee(pointer, advance(start, pointer.type, evaluate(tree_.child(node, 1 - at)), 1));
  }
  if (node.kind == Node::Kind::subscript) opaque(evaluate(tree_.child(node, 1)));
  Place vector = place(tree_.child(node, 0));
  vector.is_lane = true;
  return vector;
}

Walk::Place Walk::pointee(const Node& pointer, const Value& address) {
  Place object{.type = pointer.type.qualify(pointer.type->target), .address = address.sum};
  if (const Symbol* const buffer = ledger_.find(address.sum, Symbol::Kind::buffer)) {
    object.targets = {*buffer->parameter};
    return object;
  }
  // An object's node names the pointer that leads to it, and not the one that it holds.
  const bool is_loaded = pointer.type->is_pointer() && pointer.kind >= Node::Kind::dereference &&
                         pointer.kind <= Node::Kind::member;
  const Holder holder = is_loaded ? any_memory : pointer.holder;
  for (std::size_t i = 0; i < holders_.size() && object.type.space != Space::local; ++i) {
    if (facts_.parameters[i].kind != Parameter::Kind::global) continue;
    spend(1 + holders_[i].size() / 64);
    if (std::ranges::count(holders_[i], holder) != 0) object.targets.push_back(i);
  }
  return object;
}

Value Walk::load(const Place& from) {
  const Scalar scalar = from.is_lane ? Scalar::none : scalar_of(from.type);
  if (from.variable) {
    const Value& value = state_.variables.try_emplace(*from.variable, unknown()).first->second;
    if (from.is_lane) return opaque(value);
    return from.type->is_union || value.success ? value : reinterpret(value, scalar);
  }
  ledger_.use(from.address);
  ledger_.read(from.targets);
  const std::optional<std::size_t> shared = ledger_.shared_among(from.targets);
  return shared ? result_of(shared, scalar) : unknown(scalar);
}

Value Walk::store(const Place& to, const Value& value) {
  if (to.variable)
    return state_.variables[*to.variable] = to.is_lane ? opaque(value) : convert(value, to.type);
  note_effect();
  const bool has_words = !to.is_lane || size_of(to.type->scalar) >= 4;
  ledger_.store(to.targets, to.address, has_words ? to.type->size : 0, state_.bounds);
  return opaque(value);
}

/// The same bits as another type.
Value Walk::reinterpret(Value value, Scalar scalar) {
  if (scalar == value.scalar) return value;
  // A union's value has no type until one of its members is read.
  const bool has_size =
      value.scalar == Scalar::none ? value.is_exact() : size_of(scalar) == size_of(value.scalar);
  if (!has_size || size_of(scalar) < 4 || !value.sum.symbol() ||
      !ledger_.find(value.sum, Symbol::Kind::result))
    return opaque(value, scalar);
  value.scalar = scalar;
  return value;
}

bool Walk::is_followed(VariableId id) const {
  const auto& variable = tree_.variables[id];
  const Qualified type = variable.type;
  if (variable.lasts || type.space != Space::unstated || exposed_.contains(id)) return false;
  if (!type->is_union) return scalar_of(type) != Scalar::none;
  return std::ranges::all_of(type->members, [&](const Member& member) {
    return member.type->kind == Shape::Kind::number &&
           size_of(scalar_of(member.type)) == type->size;
  });
}

bool Walk::is_swap(const Node& node) const {
  if (node.kind != Node::Kind::call || !node.callee->builtin || node.child_count < 3 ||
      !is_address(tree_.child(node, 0)))
    return false;
  const std::string_view operation = atomic_operation(name_of(node));
  return operation == "cmpxchg" || operation == "compare";
}

const Node* Walk::expected_variable(const Node& call) const {
  if (!is_swap(call) || call.callee->is_defined || tree_.child(call, 1).kind != Node::Kind::address)
    return nullptr;
  const Node& object = tree_.child(tree_.child(call, 1), 0);
  const Node& whole = object.kind == Node::Kind::member ? tree_.child(object, 0) : object;
  return whole.kind == Node::Kind::variable ? &object : nullptr;
}

Value Walk::opaque(std::span<const Value> operands, Scalar scalar) {
  for (const Value& operand : operands) ledger_.use(operand.sum);
  return unknown(scalar);
}

Value Walk::result_of(std::optional<std::size_t> parameter, Scalar scalar) {
  return {ledger_.add_symbol({Symbol::Kind::result, parameter}), scalar};
}

}  // namespace tandem::analysis::proof
