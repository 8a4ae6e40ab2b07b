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
  if (object.place == unknown_term || object.bytes == 0) {
    effects |= effect::stray;
  } else {
    if (effects == (effect::read | effect::plain_read)) {
      body_.sources.push_back(
          {Source::Kind::read, static_cast<std::uint32_t>(body_.accesses.size())});
    }
    const bool is_local = object.type.space == Space::local;
    body_.accesses.emplace_back(is_local ? no_holder : object.through,
                                Access{.place = object.place,
                                       .bytes = object.bytes,
                                       .guard = body_.guard,
                                       .stores = (effects & effect::store) != 0,
                                       .is_part = object.is_part || object.type->lanes == 3});
  }
  if (object.type.space != Space::local) note(object.through, effects);
}

Parser::Value Parser::load(const Value& value) {
  if (!value.is_object) return value;
  if (value.type->is_array()) {
    return {.type = make(pointer_shape(value.type.qualify(value.type->target))),
            .holder = value.through};
  }
  access(value, effect::read);
  recall_sources(value);
  // A lane's type is not kept.
  const bool is_data = (value.type.space == Space::global || value.type.space == Space::constant) &&
                       value.through != no_holder && value.type.shape != int_.shape;
  return {.type = value.type,
          .holder = value.holder,
          .term = is_data ? body_.terms.data(value.type) : latest(value.term)};
}

Parser::Value Parser::address_of(const Value& object) {
  flow(object.holder, any_memory);
  flow(any_memory, object.holder);
  body_.terms.forget(latest(object.term));
  if (body_.versions.contains(object.term)) body_.versions[object.term].loops = -1;
  stop_following(object.variable);
  body_.variables[object.variable].has_address = true;
  return {.type = make(pointer_shape(object.type)),
          .holder = object.through,
          .term = object.is_part ? unknown_term : object.place};
}

Parser::Value Parser::dereference(const Value& pointer) {
  if (!pointer.type->is_pointer()) refuse();
  const Qualified type = pointer.type->target;
  return {.type = type,
          .is_object = true,
          .through = pointer.holder,
          .holder = type->is_pointer() ? any_memory : no_holder,
          .place = pointer.term,
          .bytes = static_cast<std::uint32_t>(type->size)};
}

Parser::Value Parser::convert(const Value& value, Qualified type) {
  const bool is_null = value.constant && value.constant->bits == 0;
  if (!type->is_pointer()) {
    const bool is_bool = type->scalar == Scalar::u8 && !type->has_standard_size;
    const bool is_test = type->kind == Shape::Kind::nothing || is_bool;
    if (!is_test) note(value.holder, effect::expose);
    if (!value.constant || is_test || type->kind != Shape::Kind::number ||
        is_floating(type->scalar) || type->lanes != 1) {
      return {.type = type, .term = body_.terms.convert(value.term, type)};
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
  // A struct's size is checked against the compiler's only where a kernel's parameter has it.
  const bool keeps_place =
      value.type->is_pointer() &&
      (type->target->has_standard_size || type->target.shape == value.type->target.shape);
  return {.type = type,
          .holder = value.holder,
          .term = keeps_place ? value.term : unknown_term,
          .constant = is_null ? value.constant : Constant{}};
}

void Parser::store(const Value& object, const Value& value) {
  access(object, effect::store);
  const Value stored = convert(value, object.type);
  flow(stored.holder, object.holder);
  if (object.term == unknown_term) return;
  assign(object, term_of(stored));
  if (const Term& id = body_.terms[value.term];
      id.kind == Term::Kind::global_id && object.type->size == 4) {
    std::uint64_t& limit = current_->max_id[static_cast<std::size_t>(id.value)];
    limit =
        std::min<std::uint64_t>(limit, object.type->scalar == Scalar::i32 ? INT32_MAX : UINT32_MAX);
  }
}

/// The arguments' sources start at `from`.
Parser::Value Parser::call_builtin(const Function& callee, std::span<const Value> arguments,
                                   std::size_t from) {
  const Builtin& builtin = *callee.builtin;
  const std::string_view name = words_[callee.name];
  if (name.ends_with("select") || name.starts_with("shuffle") ||
      has_source(from, Source::Kind::test))
    drop_reads(from);
  if (name.starts_with("get_") && name.ends_with("_id"))
    body_.sources.push_back({Source::Kind::id});
  if (name == "printf" || name.starts_with("write_image"))
    note_results(from, effect::result_used | effect::result_stored);
  for (const Value& argument : arguments) {
    if (!argument.type->is_pointer()) continue;
    const bool is_first = &argument == arguments.data();
    Value object = dereference(argument);
    if (builtin.lanes != 0 && !is_first) {
      locate_vector(object, (&argument)[-1], builtin.lanes);
      if (has_source(from, Source::Kind::atomic)) note(argument.holder, effect::index_by_slot);
    } else if (builtin.pointers != Builtin::Pointers::atomic) {
      object.place = unknown_term;  // It may go on to other elements.
    }
    const bool is_global = object.type.space == Space::global;
    if (is_global) note_results(from, effect::result_used);
    switch (builtin.pointers) {
      case Builtin::Pointers::unknown:
        note(argument.holder, effect::expose);
        break;
      case Builtin::Pointers::reads:
        access(object, effect::read);
        recall_sources(object);
        break;
      case Builtin::Pointers::stores:
        if (is_global) use_reads(from);
        access(object, effect::store);
        break;
      case Builtin::Pointers::copies:
        access(object, is_first ? effect::store : effect::read);
        break;
      case Builtin::Pointers::atomic:
        if (is_global) use_reads(from);
        access(object, effect::read | effect::store |
                           (is_first ? effect::synchronise | atomic_effects(name) : 0));
        if (is_first && object.type.space != Space::local)
          body_.sources.push_back({Source::Kind::atomic, argument.holder});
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
