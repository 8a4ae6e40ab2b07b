#include "analysis/specialise.hpp"

#include <algorithm>
#include <unordered_set>

namespace tandem::analysis {
namespace {

/// The general entry adds some twenty instructions, which are lost among those of a longer text.
constexpr std::size_t max_light_tokens = 400;

/// Whether the kernel is short, with all that it calls, and has no `__local` variables: OpenCL
/// leaves it to the driver what those mean in a kernel that another calls.
bool is_light(const Function& kernel) {
  std::vector<const Function*> found{&kernel};
  std::unordered_set<const Function*> seen{&kernel};
  std::size_t tokens = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i]->is_defined) continue;
    const TokenRange body = found[i]->definition().body;
    tokens += body.end - body.begin;
    if (tokens > max_light_tokens || found[i]->sees_groups) return false;
    for (const Function* callee : found[i]->callees) {
      if (seen.insert(callee).second) found.push_back(callee);
    }
  }
  return true;
}

/// Compilers pass structs, images and `__local` pointers to a kernel otherwise than to a function.
bool is_easily_passed_on(const Parameter& parameter) {
  using Kind = Parameter::Kind;
  return !parameter.name.empty() &&
         (parameter.kind == Kind::global || parameter.kind == Kind::constant ||
          (parameter.kind == Kind::value && parameter.type.scalar != Scalar::none));
}

/// Looks through a few conversions and variables. Only a few, since `int i = i;` would never end.
const Term& without_copies(const Indexing& indexing, TermId id) {
  const Term* term = &indexing.terms[id];
  for (int step = 0; step < 8; ++step) {
    if (term->kind == Term::Kind::convert || term->kind == Term::Kind::variable)
      term = &indexing.terms[term->operands[0]];
  }
  return *term;
}

/// Whether all of its buffers are indexed by `get_global_id(0)` alone. A wrong answer would only
/// cost speed.
bool is_elementwise(const KernelFacts& facts) {
  const Indexing& indexing = facts.indexing;
  std::vector<bool> indexed(facts.parameters.size());
  for (const Access& access : indexing.accesses) {
    const Term& place = indexing.terms[access.place];
    if (place.kind != Term::Kind::step) return false;
    const Term& index = without_copies(indexing, place.operands[1]);
    const auto element = static_cast<std::int64_t>(facts.parameters[access.parameter].type.size);
    if (index.kind != Term::Kind::global_id || index.value != 0 || place.value != element ||
        element == 0) {
      return false;
    }
    indexed[access.parameter] = true;
  }
  for (std::size_t i = 0; i < indexed.size(); ++i) {
    if (!indexed[i] && facts.parameters[i].kind != Parameter::Kind::value) return false;
  }
  return !indexing.accesses.empty();
}

}  // namespace

std::vector<Specialisation> specialisations(const Function& kernel, const KernelFacts& facts) {
  using Shifts = Entry::Shifts;
  if (!facts.obstacle.empty() || !std::ranges::all_of(facts.parameters, is_easily_passed_on) ||
      !is_light(kernel)) {
    return {};
  }
  if (!facts.sees_groups && is_elementwise(facts))
    return {{"tandem_even_", Shifts::common, false}, {"tandem_ragged_", Shifts::common, true}};
  return {{"tandem_whole_", Shifts::none, false}, {"tandem_sliced_", Shifts::each, false}};
}

}  // namespace tandem::analysis
