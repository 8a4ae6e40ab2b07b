// Terms for values, and how the places that a function touches pass through calls.
#include <algorithm>

#include "analysis/parser.hpp"

namespace tandem::analysis {
namespace {

/// Helpers that each call the one before twice would otherwise double at every level.
constexpr std::size_t max_spliced = 1U << 20;

}  // namespace

TermId Parser::term_of(const Value& value) {
  return value.type->is_pointer() ? value.term : number_term(value);
}

TermId Parser::number_term(const Value& value) {
  if (value.type->is_pointer()) return unknown_term;
  return value.constant ? body_.terms.constant(*value.constant) : value.term;
}

TermId Parser::term_returned(Term::Kind kind, std::span<const Value> arguments) {
  if (kind == Term::Kind::subtract)
    return arguments.size() == 1 ? body_.terms.magnitude(number_term(arguments[0])) : unknown_term;
  if (kind < Term::Kind::convert) {
    const Constant dimension = arguments.size() == 1 ? arguments[0].constant : Constant{};
    return dimension ? body_.terms.id(kind, *dimension) : unknown_term;
  }
  if (arguments.size() < 2) return unknown_term;
  const TermId first = number_term(arguments[0]);
  const TermId second = number_term(arguments[1]);
  const bool multiplies = kind == Term::Kind::multiply;
  const TermId result = multiplies ? body_.terms.product_of_24_bits(first, second)
                                   : body_.terms.extreme(kind, first, second);
  if (arguments.size() == 2) return result;
  const TermId third = number_term(arguments[2]);
  return multiplies ? body_.terms.binary("+"_w, result, third)
                    : body_.terms.extreme(Term::Kind::min, result, third);
}

/// Widens the element that a `vload4` or `vstore4` is given to the vector at `position`.
void Parser::locate_vector(Value& object, const Value& position, unsigned lanes) {
  object.bytes *= lanes;
  object.place = body_.terms.step(object.place, number_term(position), object.bytes);
}

/// Takes on the callee's accesses, with these arguments. Returns the term of its result.
TermId Parser::follow_call(const Function& callee, std::span<const Value> arguments) {
  if (callee.indexing) spliced_ += callee.indexing->terms.size() + callee.indexing->accesses.size();
  if (!callee.indexing || spliced_ > max_spliced ||
      callee.definition().parameters.size() != arguments.size()) {
    for (const Value& argument : arguments) note(argument.holder, effect::stray);
    return unknown_term;
  }
  std::vector<TermId> terms;
  for (const FunctionParameter& parameter : callee.definition().parameters)
    terms.push_back(term_of(convert(arguments[terms.size()], parameter.type)));
  Indexing uses = body_.terms.splice(*callee.indexing, terms);
  for (Access& access : uses.accesses) {
    access.guard = body_.terms.both(body_.guard, access.guard);
    body_.accesses.emplace_back(arguments[access.parameter].holder, access);
  }
  return uses.result;
}

/// Only at the end of a body is it known which of its pointers are assigned just once.
void Parser::sum_up(Function& owner) {
  const bool followed = !body_.jumps && !owner.is_overloadable;
  for (const Variable& variable : body_.variables) {
    if (!variable.has_address) continue;
    for (const TermId counter : variable.counters) body_.terms.forget(counter);
  }
  Indexing uses{.result = body_.result};
  for (auto& [holder, access] : body_.accesses) {
    if (const auto parameter = body_.terms.buffer_of(access.place); parameter && followed) {
      access.parameter = *parameter;
      uses.accesses.push_back(access);
    } else {
      note(holder, effect::stray);
    }
  }
  if (!followed) return;
  std::ranges::stable_sort(uses.accesses, {}, &Access::parameter);
  owner.indexing = body_.terms.extract(std::move(uses));
}

}  // namespace tandem::analysis
