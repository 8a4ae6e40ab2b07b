#include "analysis/facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <unordered_set>

namespace tandem::analysis {
namespace {

/// The kernel, then everything that it calls.
std::vector<const Function*> reachable_from(const Function& kernel) {
  std::vector<const Function*> found{&kernel};
  std::unordered_set<const Function*> seen{&kernel};
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const Function* callee : found[i]->callees) {
      if (seen.insert(callee).second) found.push_back(callee);
    }
  }
  return found;
}

std::string obstacle_in(const Function& function, const Words& words) {
  if (function.builtin && !function.builtin->obstacle.empty())
    return std::string(function.builtin->obstacle);
  if (function.builtin || function.is_defined) return function.obstacle;
  return fmt::format("calls '{}', whose definition it does not contain", words[function.name]);
}

/// The pointer operations of a whole call graph.
class PointerGraph {
 public:
  explicit PointerGraph(const std::vector<const Function*>& functions) {
    for (const Function* function : functions) {
      const PointerUse& use = function->use;
      flows_.insert(flows_.end(), use.flows.begin(), use.flows.end());
      for (const auto& [a, b] : use.comparisons) {
        compared_.emplace_back(a, b);
        compared_.emplace_back(b, a);
      }
      effects_.insert(effects_.end(), use.effects.begin(), use.effects.end());
    }
    for (Pairs* pairs : {&flows_, &compared_, &effects_}) std::sort(pairs->begin(), pairs->end());
  }

  [[nodiscard]] std::size_t size() const {
    return flows_.size() + compared_.size() + effects_.size();
  }

  struct Trace {
    Effects effects = 0;
    bool meets_stranger = false;  ///< It is compared with a pointer that cannot come from it.
  };

  /// What can happen to the pointer that starts in `origin`.
  [[nodiscard]] Trace trace(Holder origin, Budget& steps) const {
    std::vector<Holder> holders{origin};
    std::unordered_set<Holder> seen{origin};
    for (std::size_t i = 0; i < holders.size(); ++i) {
      for (const auto& [from, to] : paired_with(flows_, holders[i])) {
        steps.spend(1);
        if (seen.insert(to).second) holders.push_back(to);
      }
    }
    Trace result;
    for (const Holder holder : holders) {
      for (const auto& pair : paired_with(effects_, holder)) result.effects |= pair.second;
      for (const auto& pair : paired_with(compared_, holder))
        result.meets_stranger |= !seen.contains(pair.second);
    }
    return result;
  }

 private:
  using Pairs = std::vector<std::pair<Holder, std::uint32_t>>;

  static std::span<const Pairs::value_type> paired_with(const Pairs& sorted, Holder holder) {
    const auto first = std::lower_bound(sorted.begin(), sorted.end(), Pairs::value_type{holder, 0});
    return {first, std::lower_bound(first, sorted.end(), Pairs::value_type{holder + 1, 0})};
  }

  Pairs flows_;
  Pairs compared_;
  Pairs effects_;
};

Parameter::Kind kind_of(Qualified type) {
  using Kind = Parameter::Kind;
  switch (type->kind) {
    case Shape::Kind::number:
    case Shape::Kind::record:
      return Kind::value;
    case Shape::Kind::image2d:
      return Kind::image2d;
    case Shape::Kind::image3d:
      return Kind::image3d;
    case Shape::Kind::other_image:
      return Kind::other_image;
    case Shape::Kind::sampler:
      return Kind::sampler;
    case Shape::Kind::pointer: {
      constexpr Kind by_space[] = {Kind::unsupported, Kind::global, Kind::constant, Kind::local};
      return by_space[static_cast<int>(type->target.space)];
    }
    default:
      return Kind::unsupported;
  }
}

/// Addresses differ between devices and between pieces, so no result may depend on one.
std::string_view address_obstacle(const PointerGraph::Trace& trace) {
  if ((trace.effects & effect::expose) != 0) return "uses the address of '{}' as a number";
  if ((trace.effects & effect::carry_pointers) != 0) return "keeps pointers in '{}'";
  if (trace.meets_stranger) return "compares '{}' with a pointer into other memory";
  return {};
}

/// Notes whether a place is computed from what is read from memory, and whether surely from no id.
/// A condition only chooses between values, and is not searched.
void note_data(Usage& usage, TermId place, const std::vector<Term>& terms, Budget& steps) {
  std::vector<TermId> found{place};
  std::unordered_set<TermId> seen{unknown_term, place};
  bool has_data = false;
  bool may_have_id = false;
  for (std::size_t i = 0; i < found.size(); ++i) {
    steps.spend(1);
    const Term& term = terms[found[i]];
    may_have_id |= (term.kind >= Term::Kind::global_id && term.kind <= Term::Kind::group_id) ||
                   (term.kind == Term::Kind::variable && term.operands[0] == unknown_term);
    has_data |= term.kind == Term::Kind::data;
    for (const TermId operand : term.operands) {
      if (terms[operand].kind < Term::Kind::less && seen.insert(operand).second)
        found.push_back(operand);
    }
  }
  usage.moved_by_data |= has_data;
  usage.indexed_by_data |= has_data && !may_have_id;
}

/// Whether all that is done to a buffer could be this reduction, on a copy for each device.
bool could_reduce(Effects done, Reduction operation) {
  using namespace effect;
  const Effects updates = done & ~(update(Reduction::sum) - 1);
  if ((done & plain_store) != 0) return false;
  if ((done & exchange) != 0) return true;
  if (updates == 0) return (done & (read | store)) == 0 || (done & result_used) != 0;
  // A float's extreme is kept by one operation for each sign.
  const Effects extremes = update(Reduction::min) | update(Reduction::max);
  const bool matches =
      updates == update(operation) ||
      (updates == extremes && (extremes & update(operation)) != 0 && (done & retype) != 0);
  // An extreme may be read first, to spare the update.
  return matches && ((done & plain_read) == 0 || operation != Reduction::sum);
}

Usage usage_of(Effects done, const Type& type) {
  using namespace effect;
  const Effects kinds = done & (read | store | synchronise | retype);
  Usage usage{
      .only_stored = kinds == store && type.scalar != Scalar::none,
      .synchronises = (done & synchronise) != 0,
      .never_read = (done & read) == 0,
      .indexed_by_slot = (done & index_by_slot) != 0,
      .may_count = (done & result_stored) == 0 && could_reduce(done & ~plain_read, Reduction::sum),
      .keeps_type = (done & (retype | exchange)) == 0 &&
                    ((done & update(Reduction::sum)) != 0 || (done & synchronise) == 0),
      .uses_results =
          (done & (result_used | exchange)) == result_used && done >= update(Reduction::sum)};
  for (unsigned r = 0; r <= static_cast<unsigned>(Reduction::bit_xor); ++r)
    usage.reductions |= could_reduce(done, static_cast<Reduction>(r)) ? 1U << r : 0;

  std::size_t sizes = 8 | size_of(type.scalar) | type.size | (done / narrow(1) & 7);
  if (type.scalar == Scalar::none && type.fields.empty()) sizes |= 1;
  for (const Field& field : type.fields) sizes |= field.offset | size_of(field.scalar);
  usage.store_unit = std::size_t{1} << std::countr_zero(sizes);
  return usage;
}

/// Adds what the places of the accesses show.
void note_indexing(KernelFacts& facts, Budget& steps) {
  const std::vector<Term>& terms = facts.indexing.terms;
  bool has_data = false;
  for (const Term& term : terms) {
    has_data |= term.kind == Term::Kind::data;
    if (term.kind == Term::Kind::scalar)
      facts.usage[static_cast<std::size_t>(term.value)].shapes_access = true;
  }
  for (const Access& access : facts.indexing.accesses) {
    Usage& usage = facts.usage[access.parameter];
    if (has_data && !usage.indexed_by_data) note_data(usage, access.place, terms, steps);
  }
}

KernelFacts facts_of(const Function& kernel, const Words& words, Budget& steps) {
  KernelFacts facts{.name = std::string(words[kernel.name]),
                    .required_group = kernel.required_group,
                    .sees_groups = kernel.required_group.has_value()};
  const std::vector<const Function*> functions = reachable_from(kernel);
  for (const Function* function : functions) {
    steps.spend(1 + function->callees.size());
    if (facts.obstacle.empty()) facts.obstacle = obstacle_in(*function, words);
    facts.sees_groups |=
        function->sees_groups ||
        (function->builtin ? function->builtin->sees_groups : !function->is_defined);
    for (std::size_t d = 0; d < 3; ++d)
      facts.max_id[d] = std::min(facts.max_id[d], function->max_id[d]);
    facts.prints |= words[function->name] == "printf";
  }

  const PointerGraph graph(functions);
  steps.spend(graph.size());
  std::vector<Effects> effects;
  for (const FunctionParameter& each : kernel.definition().parameters) {
    const Qualified type = each.type->is_pointer() ? each.type->target : each.type;
    facts.parameters.push_back({std::string(words[each.name]), kind_of(each.type),
                                describe(type, words), !type.is_writable_image});
    for (const Field& field : facts.parameters.back().type.fields)
      steps.spend(8 + field.name.size() / 8);
    facts.sees_groups |= facts.parameters.back().kind == Parameter::Kind::local;
    PointerGraph::Trace trace =
        each.holder != no_holder ? graph.trace(each.holder, steps) : PointerGraph::Trace{};
    effects.push_back(trace.effects);
    if (!each.type->is_pointer() && type->holds_pointer) {
      trace.effects = effect::carry_pointers;
    } else if (!is_buffer(each)) {
      continue;
    }
    if (facts.obstacle.empty())
      facts.obstacle = fmt::format(fmt::runtime(address_obstacle(trace)), words[each.name]);
  }

  if (facts.obstacle.empty() && kernel.indexing) facts.indexing = *kernel.indexing;
  std::vector<Access>& accesses = facts.indexing.accesses;

  // Past an obstacle, pointers may have gone where they could not be followed.
  const Effects unseen = facts.obstacle.empty() ? 0 : effect::read | effect::store;
  facts.usage.resize(effects.size(), {.never_read = true});
  for (std::uint32_t i = 0; i < effects.size(); ++i) {
    Parameter& parameter = facts.parameters[i];
    if (parameter.kind == Parameter::Kind::local) parameter.read_only = false;
    if (parameter.kind != Parameter::Kind::global) continue;
    parameter.read_only = ((effects[i] | unseen) & effect::store) == 0;
    facts.usage[i] = usage_of(effects[i] | unseen, parameter.type);
    if (!accesses.empty() && (effects[i] & effect::stray) != 0) {
      accesses.insert(std::ranges::upper_bound(accesses, i, {}, &Access::parameter),
                      {.parameter = i, .stores = !parameter.read_only});
    }
  }
  note_indexing(facts, steps);
  return facts;
}

}  // namespace

bool is_buffer(const FunctionParameter& parameter) {
  const Parameter::Kind kind = kind_of(parameter.type);
  return kind == Parameter::Kind::global || kind == Parameter::Kind::constant;
}

std::vector<KernelFacts> kernel_facts(const Unit& unit, const Words& words) {
  Budget steps(20'000'000, "its kernels take more than 20 million steps to follow");
  std::vector<KernelFacts> all;
  for (const Function& function : unit.functions) {
    if (function.is_kernel && function.is_defined) all.push_back(facts_of(function, words, steps));
  }
  return all;
}

}  // namespace tandem::analysis
