// What becomes of the result of an atomic update.
#include <algorithm>

#include "analysis/parser.hpp"

namespace tandem::analysis {

/// The object is read.
void Parser::recall_results(const Value& object) {
  if (object.through != no_holder) return;
  for (const Holder updated : body_.locals[object.variable].results) {
    note(updated, effect::result_used);
    body_.results.push_back(updated);
  }
}

/// The object, which is not in a buffer, is assigned or updated.
void Parser::keep_results(const Value& object, std::size_t from, bool replaces) {
  Local& variable = body_.locals[object.variable];
  const bool is_from_outside_loop = variable.loops < body_.loops;
  if (object.variable == 0 || is_from_outside_loop || !variable.is_followed)
    note_results(from, effect::result_used);
  if (object.variable == 0) return;
  if (object.is_part || (replaces && is_from_outside_loop)) variable.is_followed = false;
  // If this assignment is skipped the old value stays, so nothing is forgotten.
  for (const Holder updated : std::span(body_.results).subspan(from)) {
    if (std::ranges::count(variable.results, updated) == 0) variable.results.push_back(updated);
  }
}

void Parser::note_results(std::size_t from, Effects effects) {
  for (const Holder updated : std::span(body_.results).subspan(from)) note(updated, effects);
}

/// Applies a binary operator to values whose results start at `from`.
Parser::Value Parser::operate(Word operation, const Value& left, const Value& right,
                              std::size_t from) {
  note_results(from, effect::result_used);
  const Value value = combine(operation, left, right);
  if (left.type->is_pointer() == right.type->is_pointer()) return value;
  if (mark() > from) note(value.holder, effect::index_by_slot);
  body_.results.resize(from);  // The element's value owes nothing to how its index was found.
  return value;
}

}  // namespace tandem::analysis
