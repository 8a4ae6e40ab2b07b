#include "algorithms/slots.hpp"

#include <cstdint>

#include "algorithms/scalars.hpp"

namespace tandem::algorithms {
namespace {

/// Each list and text in a form follows its length, so that no two read alike.
void add_numbers(std::string& form, auto... numbers) {
  const std::uint64_t words[] = {static_cast<std::uint64_t>(numbers)...};
  form.append(reinterpret_cast<const char*>(words), sizeof(words));
}

void add_text(std::string& form, std::string_view text) {
  add_numbers(form, text.size());
  form += text;
}

void add_function(std::string& form, const Function& function) {
  add_text(form, function.text);
  add_numbers(form, function.captures.size(), function.tables.size(), function.definitions.size());
  for (const auto& [name, value] : function.captures) {
    add_text(form, name);
    add_numbers(form, value.type.scalar, value.type.size, value.bytes.size());
  }
  for (const auto& [name, elements] : function.tables) {
    add_text(form, name);
    add_numbers(form, elements.type.scalar, elements.type.size, elements.bytes == 0);
  }
  for (const std::string& definition : function.definitions) add_text(form, definition);
}

const Memory& table_in(Slot slot, const untyped::Query& query, const Operator* op) {
  return function_at(query, op, slot.step).tables[slot.index].elements;
}

}  // namespace

const Function& function_at(const untyped::Query& query, const Operator* op, std::size_t step) {
  return step < query.steps().size() ? *query.steps()[step].function : *op->function;
}

Value value_in(Slot slot, const untyped::Query& query, const Operator* op) {
  switch (slot.kind) {
    case Slot::Kind::size:
      return value_of(query.size());
    case Slot::Kind::first:
      return value_of(query.steps()[slot.step].first);
    case Slot::Kind::identity:
      return op->identity;
    case Slot::Kind::capture:
      return function_at(query, op, slot.step).captures[slot.index].value;
    default:
      return value_of(static_cast<std::int64_t>(count_of(table_in(slot, query, op)) - 1));
  }
}

SlotContents contents_of(std::span<const Slot> slots, const untyped::Query& query,
                         const Operator* op) {
  SlotContents contents;
  contents.values.reserve(slots.size());
  for (const Slot& slot : slots) {
    if (slot.kind == Slot::Kind::table) {
      contents.tables.push_back(table_in(slot, query, op));
    } else {
      contents.values.push_back(value_in(slot, query, op));
    }
  }
  return contents;
}

std::string form_of(const untyped::Query& query, const Operator* op,
                    std::initializer_list<std::string_view> files) {
  std::string form;
  form.reserve(512);
  add_numbers(form, files.size(), query.steps().size(), query.values().front(), op != nullptr);
  for (const std::string_view file : files)
    add_numbers(form, reinterpret_cast<std::uintptr_t>(file.data()), file.size());
  for (const untyped::Query::Step& step : query.steps()) {
    add_numbers(form, step.kind, step.type.scalar, step.type.size, step.type.boolean,
                step.first != 0, step.inputs.size(), step.function.has_value());
    for (const std::size_t input : step.inputs) add_numbers(form, input);
    if (step.function) add_function(form, *step.function);
  }
  if (op) add_numbers(form, op->reduction, op->identity.type.scalar, op->function.has_value());
  if (op && op->function) add_function(form, *op->function);
  return form;
}

}  // namespace tandem::algorithms
