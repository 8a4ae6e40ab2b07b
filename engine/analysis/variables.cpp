// What a variable holds at each point of a function's text.
#include <algorithm>
#include <utility>

#include "analysis/parser.hpp"

namespace tandem::analysis {
namespace {

/// `+` for `+=` and `++`, and so on.
Word operator_in(Word update) {
  constexpr std::pair<Word, Word> operators[] = {
      {"++"_w, "+"_w}, {"--"_w, "-"_w}, {"+="_w, "+"_w},   {"-="_w, "-"_w},
      {"*="_w, "*"_w}, {"/="_w, "/"_w}, {"%="_w, "%"_w},   {"&="_w, "&"_w},
      {"|="_w, "|"_w}, {"^="_w, "^"_w}, {"<<="_w, "<<"_w}, {">>="_w, ">>"_w}};
  return std::ranges::find(operators, update, &std::pair<Word, Word>::first)->second;
}

}  // namespace

/// Starts the versions of a variable that is declared here.
TermId Parser::declare_term(TermId first) {
  if (first != unknown_term) body_.versions[first] = {first, body_.loops, body_.guard};
  return first;
}

TermId Parser::latest(TermId variable) const {
  const auto found = body_.versions.find(variable);
  return found == body_.versions.end() ? variable : found->second.latest;
}

/// Whether an assignment here starts a new version. One in a loop that the variable outlives
/// cannot, since the text before it runs again.
bool Parser::can_renew(const Value& object) const {
  const auto found = body_.versions.find(object.term);
  return found != body_.versions.end() && found->second.loops == body_.loops &&
         body_.terms[found->second.latest].value != 0 &&
         (object.variable == 0 || !body_.variables[object.variable].has_address);
}

TermId Parser::renew(const Value& object, TermId value) {
  const TermId version = body_.terms.variable(object.type);
  body_.terms.assign(version, value);
  return body_.versions.at(object.term).latest = version;
}

/// `value` for the items that get here, and `otherwise` for the others that have the variable.
TermId Parser::if_reached(const Value& object, TermId value, TermId otherwise) {
  const bool by_all =
      body_.guard != unknown_term && body_.guard == body_.versions.at(object.term).guard;
  return by_all ? value : body_.terms.choice(body_.guard, value, otherwise);
}

/// `value` has the variable's type.
void Parser::assign(const Value& object, TermId value) {
  const TermId old = latest(object.term);
  if (can_renew(object)) {
    renew(object, if_reached(object, value, old));
    return;
  }
  body_.terms.assign(old, value);
  if (body_.variables[object.variable].loops < body_.loops) body_.terms.doubt(old);
}

/// Applies `+=`, `++` or the like.
void Parser::update(const Value& object, Word operation, TermId operand) {
  const TermId old = latest(object.term);
  if (!can_renew(object)) return body_.terms.forget(old);
  if (!object.type->is_pointer()) {
    const TermId result = body_.terms.binary(operator_in(operation), old, operand);
    return assign(object, body_.terms.convert(result, object.type));
  }
  const auto bytes = static_cast<std::int64_t>(object.type->target->size);
  const TermId count = if_reached(object, operand, body_.terms.constant({}));
  renew(object, body_.terms.step(old, count, operator_in(operation) == "+"_w ? bytes : -bytes));
}

}  // namespace tandem::analysis
