#include "analysis/specialise.hpp"

#include <algorithm>
#include <unordered_set>

namespace tandem::analysis {
namespace {

/// The general entry adds some twenty instructions, which are lost among those of a longer text.
constexpr std::size_t max_light_tokens = 400;

/// Whether the kernel is short, with all that it calls.
bool is_light(const Function& kernel) {
  std::vector<const Function*> found{&kernel};
  std::unordered_set<const Function*> seen{&kernel};
  std::size_t tokens = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i]->is_defined) continue;
    const TokenRange body = found[i]->definition().body;
    tokens += body.end - body.begin;
    if (tokens > max_light_tokens) return false;
    for (const Function* callee : found[i]->callees) {
      if (seen.insert(callee).second) found.push_back(callee);
    }
  }
  return true;
}

/// Whether the kernel's definition can become a plain function just by taking another name. Only a
/// kernel may have `__local` or `__constant` variables, or a kernel's attributes, and one that
/// prints might print its name.
bool can_become_function(const Text& text, const Function& kernel, const KernelFacts& facts) {
  const Declaration& definition = kernel.definition();
  return !kernel.sees_groups && !kernel.declares_constants && !facts.prints &&
         facts.obstacle.empty() && text.tokens[definition.list.begin - 2].word == kernel.name &&
         definition.list.end + 1 == definition.body.begin;
}

/// A kernel with images or `__local` memory is seldom limited by its instructions.
bool is_value_or_buffer(const Parameter& parameter) {
  using Kind = Parameter::Kind;
  return !parameter.name.empty() &&
         (parameter.kind == Kind::global || parameter.kind == Kind::constant ||
          parameter.kind == Kind::value);
}

/// Looks through conversions.
const Term& unconverted(const Indexing& indexing, TermId id) {
  while (indexing.terms[id].kind == Term::Kind::convert) id = indexing.terms[id].operands[0];
  return indexing.terms[id];
}

/// Whether all of its buffers are indexed by `get_global_id(0)` alone. A wrong answer would only
/// cost speed.
bool is_elementwise(const KernelFacts& facts) {
  const Indexing& indexing = facts.indexing;
  std::vector<bool> indexed(facts.parameters.size());
  for (const Access& access : indexing.accesses) {
    const Term& place = indexing.terms[access.place];
    const bool is_scaled = place.kind == Term::Kind::multiply;
    const Term& index = unconverted(indexing, is_scaled ? place.operands[0] : access.place);
    const std::int64_t step = is_scaled ? indexing.terms[place.operands[1]].value : 1;
    const auto element = static_cast<std::int64_t>(facts.parameters[access.parameter].type.size);
    if (index.kind != Term::Kind::global_id || index.value != 0 || step != element) return false;
    indexed[access.parameter] = true;
  }
  for (std::size_t i = 0; i < indexed.size(); ++i) {
    if (!indexed[i] && facts.parameters[i].kind != Parameter::Kind::value) return false;
  }
  return !indexing.accesses.empty();
}

/// Whether the body computes with an id of 64 bits, beyond indexing and comparing. Intel's compiler
/// does that cheaply only on the driver's own id, with no `id_base` added.
bool computes_with_wide_id(const Text& text, TokenRange body) {
  const auto word = [&](std::size_t at) { return text.words[text.tokens[at].word]; };
  const auto is_narrow = [&](std::size_t at) { return word(at) == "int" || word(at) == "uint"; };
  std::string_view variable;
  for (std::size_t at = body.begin; at + 1 < body.end; ++at) {
    const bool is_call = word(at) == "get_global_id";
    if (!is_call && word(at) != variable) continue;
    const std::string_view before = word(at - 1);
    const std::string_view after = word(std::min(at + (is_call ? 4 : 1), body.end - 1));
    if (is_call && before == "=" && word(at - 2) != "]" && (after == ";" || after == ",")) {
      if (!is_narrow(at - 3)) variable = word(at - 2);
    } else if (before != "[" && after != "<" && after != ">=" &&
               !(before == ")" && is_narrow(at - 2))) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Specialisation> specialisations(const Text& text, const Function& kernel,
                                            const KernelFacts& facts) {
  using Shifts = Entry::Shifts;
  if (!can_become_function(text, kernel, facts) ||
      !std::ranges::all_of(facts.parameters, is_value_or_buffer) || !is_light(kernel)) {
    return {};
  }
  if (!facts.sees_groups && is_elementwise(facts) &&
      !computes_with_wide_id(text, kernel.definition().body))
    return {{"tandem_even_", Shifts::common, false}, {"tandem_ragged_", Shifts::common, true}};
  std::vector<Specialisation> all{{"tandem_whole_", Shifts::none, false},
                                  {"tandem_sliced_", Shifts::each, false}};
  if (!facts.sees_groups) all.push_back({"tandem_ragged_", Shifts::each, true});
  return all;
}

}  // namespace tandem::analysis
