// What each operation of the language does to a pointer, or to the memory behind it.
#include <algorithm>

#include "analysis/parser.hpp"

namespace tandem::analysis {
namespace {

bool same_scalars(const Shape& a, const Shape& b) {
  if (a.is_array()) return same_scalars(*a.target.shape, b);
  if (b.is_array()) return same_scalars(a, *b.target.shape);
  if (a.is_pointer() && b.is_pointer()) return true;
  return &a == &b || (a.scalar != Scalar::none && a.scalar == b.scalar);
}

/// What `atomic_inc`, `atom_max`, `atomic_fetch_or_explicit` or the like does to its object.
Effects atomic_effects(std::string_view name) {
  using namespace effect;
  constexpr std::pair<std::string_view, Effects> operations[] = {
      {"_add", update(Reduction::sum)},
      {"_sub", update(Reduction::sum)},
      {"_inc", update(Reduction::sum)},
      {"_dec", update(Reduction::sum)},
      {"_min", update(Reduction::min)},
      {"_max", update(Reduction::max)},
      {"_or", update(Reduction::bit_or)},
      {"_and", update(Reduction::bit_and)},
      {"_xor", update(Reduction::bit_xor)},
      {"cmpxchg", exchange},
      {"_compare_exchange", exchange},
      {"_load", plain_read},
      // A swap stores, unless what it returns is put back. Only the whole kernel shows which.
      {"_xchg", plain_read},
      {"_exchange", plain_read}};
  for (const auto& [part, effects] : operations) {
    if (name.find(part) != std::string_view::npos) return effects;
  }
  return plain_store;
}

}  // namespace

void Parser::note(Holder holder, Effects effects) {
  if (holder != no_holder) current_->use.effects[holder] |= effects;
}

void Parser::flow(Holder from, Holder to) {
  if (from == no_holder || to == no_holder || from == to) return;
  current_->use.flows.emplace_back(from, to);
  if (to == any_memory) note(from, effect::retype);
}

void Parser::access(const Value& object, Effects effects) {
  if (object.through == no_holder) return;
  if ((effects & effect::synchronise) == 0) {
    if ((effects & effect::read) != 0) effects |= effect::plain_read;
    if ((effects & effect::store) != 0) effects |= effect::plain_store;
  }
  if (object.type.is_volatile) effects |= effect::synchronise;
  if (object.type->holds_pointer) effects |= effect::carry_pointers;
  if (object.type.space != Space::local) note(object.through, effects);
}

Parser::Value Parser::load(const Value& value) {
  if (!value.is_object) return value;
  if (value.type->is_array()) {
    return {.type = make(pointer_shape(value.type.qualify(value.type->target))),
            .holder = value.through};
  }
  access(value, effect::read);
  recall_results(value);
  return {.type = value.type, .holder = value.holder};
}

Parser::Value Parser::address_of(const Value& object) {
  flow(object.holder, any_memory);
  flow(any_memory, object.holder);
  body_.locals[object.variable].is_followed = false;
  return {.type = make(pointer_shape(object.type)), .holder = object.through};
}

Parser::Value Parser::dereference(const Value& pointer) {
  if (!pointer.type->is_pointer()) refuse();
  const Qualified type = pointer.type->target;
  return {.type = type,
          .is_object = true,
          .through = pointer.holder,
          .holder = type->is_pointer() ? any_memory : no_holder};
}

Parser::Value Parser::convert(const Value& value, Qualified type) {
  const bool is_null = value.constant && value.constant->bits == 0;
  if (!type->is_pointer()) {
    const bool is_test = type->kind == Shape::Kind::nothing || type->is_bool;
    if (!is_test) note(value.holder, effect::expose);
    if (!value.constant || is_test || type->kind != Shape::Kind::number ||
        is_floating(type->scalar) || type->lanes != 1) {
      return {.type = type};
    }
    const bool is_unsigned = type->scalar == Scalar::u8 || type->scalar == Scalar::u16 ||
                             type->scalar == Scalar::u32 || type->scalar == Scalar::u64;
    return {.type = type,
            .constant = narrowed(*value.constant, size_of(type->scalar), is_unsigned)};
  }
  if (!value.type->is_pointer()) {
    if (!is_null && type->target.space != Space::local) obstruct("makes a pointer from a number");
  } else if (const Shape& from = *value.type->target.shape, &to = *type->target.shape;
             !is_null && !same_scalars(from, to)) {
    const std::size_t part = std::max<std::size_t>(size_of(to.scalar), 1);
    note(value.holder, effect::retype | (part < 8 ? effect::narrow(part) : 0));
    // The pointers kept behind this one can now be read and written as numbers.
    if (from.holds_pointer || to.holds_pointer) note(any_memory, effect::expose);
  }
  return {.type = type, .holder = value.holder, .constant = is_null ? value.constant : Constant{}};
}

/// The node of `value` is the last that was added.
void Parser::store(const Value& object, const Value& value) {
  access(object, effect::store);
  const Value stored = convert(value, object.type);
  flow(stored.holder, object.holder);
  const Node& call = unit_.tree[pending_.back()];
  if (call.kind != Node::Kind::call || call.child_count != 1 || object.through != no_holder ||
      words_[call.callee->name] != "get_global_id" || object.type->size != 4 ||
      (object.type->scalar != Scalar::i32 && object.type->scalar != Scalar::u32))
    return;
  if (const Node& dimension = unit_.tree.child(call, 0);
      dimension.kind == Node::Kind::integer && dimension.value < 3) {
    std::uint64_t& limit = current_->max_id[static_cast<std::size_t>(dimension.value)];
    limit =
        std::min<std::uint64_t>(limit, object.type->scalar == Scalar::i32 ? INT32_MAX : UINT32_MAX);
  }
}

/// The arguments' results start at `from`.
Parser::Value Parser::call_builtin(const Function& callee, std::span<const Value> arguments,
                                   std::size_t from) {
  const Builtin& builtin = *callee.builtin;
  const std::string_view name = words_[callee.name];
  if (name == "printf" || name.starts_with("write_image"))
    note_results(from, effect::result_used | effect::result_stored);
  for (const Value& argument : arguments) {
    if (!argument.type->is_pointer()) continue;
    const bool is_first = &argument == arguments.data();
    const Value object = dereference(argument);
    if (builtin.lanes != 0 && !is_first && mark() > from)
      note(argument.holder, effect::index_by_slot);
    const bool is_global = object.type.space == Space::global;
    if (is_global) note_results(from, effect::result_used);
    switch (builtin.pointers) {
      case Builtin::Pointers::unknown:
        note(argument.holder, effect::expose);
        break;
      case Builtin::Pointers::reads:
        access(object, effect::read);
        break;
      case Builtin::Pointers::stores:
        access(object, effect::store);
        break;
      case Builtin::Pointers::copies:
        access(object, is_first ? effect::store : effect::read);
        break;
      case Builtin::Pointers::atomic:
        access(object, effect::read | effect::store |
                           (is_first ? effect::synchronise | atomic_effects(name) : 0));
        if (is_first && object.type.space != Space::local) body_.results.push_back(argument.holder);
        break;
      case Builtin::Pointers::returns:
        return argument;
      case Builtin::Pointers::ignores:
        break;
    }
  }
  return number();
}

/// Overloads are not resolved: the arguments go to every definition that could take them.
Parser::Value Parser::call_defined(const Function& callee, std::span<const Value> arguments) {
  const auto could_take = [](const FunctionParameter& parameter, const Value& argument) {
    if (!argument.type->is_pointer()) return !parameter.type->is_pointer() || argument.constant;
    if (!parameter.type->is_pointer()) return parameter.type->size == 1;  // It may be a `bool`.
    const Space from = argument.type->target.space;
    const Space to = parameter.type->target.space;
    return from == to || from == Space::unstated || to == Space::unstated;
  };
  std::optional<Qualified> type;
  for (const Declaration& each : callee.declarations) {
    if (each.body.end == 0 || each.parameters.size() != arguments.size()) continue;
    if (callee.is_overloadable && !std::equal(each.parameters.begin(), each.parameters.end(),
                                              arguments.begin(), could_take)) {
      continue;
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      flow(convert(arguments[i], each.parameters[i].type).holder, each.parameters[i].holder);
    }
    if (type && type->shape != each.result.shape &&
        ((*type)->holds_pointer || each.result->holds_pointer))
      refuse();
    type = each.result;
  }
  if (!type && !callee.builtin) refuse();
  if (!type) return number();
  return {.type = *type, .holder = (*type)->is_pointer() ? callee.result : no_holder};
}

}  // namespace tandem::analysis
