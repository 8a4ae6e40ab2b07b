#include "program/signature.hpp"

#include <algorithm>

namespace tandem::runtime {
namespace {

analysis::Usage worse_of(analysis::Usage ours, const analysis::Usage& theirs) {
  ours.only_stored &= theirs.only_stored;
  ours.synchronises |= theirs.synchronises;
  ours.never_read &= theirs.never_read;
  ours.indexed_by_slot |= theirs.indexed_by_slot;
  ours.uses_results |= theirs.uses_results;
  ours.may_be_polled |= theirs.may_be_polled;
  ours.may_count &= theirs.may_count;
  ours.keeps_type &= theirs.keeps_type;
  ours.reductions &= theirs.reductions;
  ours.store_unit = std::min(ours.store_unit, theirs.store_unit);
  return ours;
}

}  // namespace

Signature::Signature(const BuiltKernel& kernel)
    : facts(kernel.facts), rewritten(kernel.rewritten), max_group_items(kernel.max_group_items) {}

Signature::Signature(std::span<const Argument> arguments) : rewritten(true) {
  for (const Argument& argument : arguments) {
    Parameter& parameter =
        facts.parameters.emplace_back(Parameter{"array", Parameter::Kind::global});
    facts.usage.push_back({.only_stored = true, .never_read = true});
    const Memory* const memory = std::get_if<Memory>(&argument);
    if (!memory) continue;
    const std::size_t size = memory->type.size;
    parameter.type = {.scalar = memory->type.scalar, .size = size, .alignment = size & (~size + 1)};
    parameter.read_only = memory->direction == Direction::in;
  }
}

bool Signature::matches(const BuiltKernel& kernel) const {
  const auto& theirs = kernel.facts.parameters;
  return rewritten == kernel.rewritten && facts.required_group == kernel.facts.required_group &&
         std::equal(facts.parameters.begin(), facts.parameters.end(), theirs.begin(), theirs.end(),
                    [](const Parameter& a, const Parameter& b) {
                      return a.kind == b.kind && a.type.scalar == b.type.scalar &&
                             a.type.size == b.type.size;
                    });
}

bool Signature::covers(const BuiltKernel& kernel) const {
  const analysis::KernelFacts& theirs = kernel.facts;
  if (!matches(kernel) || theirs.sees_groups > facts.sees_groups || theirs.prints > facts.prints ||
      theirs.obstacle.empty() < facts.obstacle.empty() ||
      (!facts.atomics.empty() && facts.atomics != theirs.atomics)) {
    return false;
  }
  for (std::size_t i = 0; i < facts.parameters.size(); ++i) {
    if (theirs.parameters[i].read_only < facts.parameters[i].read_only ||
        worse_of(facts.usage[i], theirs.usage[i]) != facts.usage[i]) {
      return false;
    }
  }
  return true;
}

void Signature::widen(const BuiltKernel& kernel) {
  const analysis::KernelFacts& theirs = kernel.facts;
  max_group_items = std::min(max_group_items, kernel.max_group_items);
  facts.sees_groups |= theirs.sees_groups;
  facts.prints |= theirs.prints;
  if (facts.obstacle.empty()) facts.obstacle = theirs.obstacle;
  if (facts.atomics != theirs.atomics) facts.atomics.clear();
  if (facts.indexing != theirs.indexing) indexing_differs = indexing_may_differ = true;
  for (std::size_t i = 0; i < facts.parameters.size(); ++i) {
    facts.parameters[i].read_only &= theirs.parameters[i].read_only;
    facts.usage[i] = worse_of(facts.usage[i], theirs.usage[i]);
  }
}

}  // namespace tandem::runtime
