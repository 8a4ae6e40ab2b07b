#include "analysis/facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <unordered_set>

#include "analysis/atomic_proof.hpp"
#include "analysis/fusability.hpp"
#include "analysis/inference.hpp"
#include "analysis/lowering.hpp"

namespace tandem::analysis {
namespace {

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
    std::vector<Holder> holders{no_holder};  ///< Those that it can reach.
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
    result.holders = std::move(holders);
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
          (done & (result_used | exchange)) == result_used && done >= update(Reduction::sum),
      .may_be_polled =
          (done & synchronise) != 0 && (done & (plain_read | result_used | exchange)) != 0};
  for (unsigned r = 0; r <= static_cast<unsigned>(Reduction::bit_xor); ++r)
    usage.reductions |= could_reduce(done, static_cast<Reduction>(r)) ? 1U << r : 0;

  std::size_t sizes = 8 | size_of(type.scalar) | type.size | (done / narrow(1) & 7);
  if (type.scalar == Scalar::none && type.fields.empty()) sizes |= 1;
  for (const Field& field : type.fields) sizes |= field.offset | size_of(field.scalar);
  usage.store_unit = std::size_t{1} << std::countr_zero(sizes);
  return usage;
}

/// Adds the tables that go into one array's indices.
void find_tables(std::size_t array, KernelFacts& facts, Budget& steps) {
  std::map<std::size_t, bool> tables;  // Each with whether it only bounds loops.
  std::set<std::pair<TermId, bool>> seen;
  std::vector<std::pair<TermId, bool>> open;
  for (const Access& access : accesses_to(array, facts)) open.emplace_back(access.place, false);
  while (!open.empty()) {
    const auto [id, bounds_loop] = open.back();
    open.pop_back();
    if (id == unknown_term || !seen.emplace(id, bounds_loop).second) continue;
    steps.spend(1);
    const Term& term = facts.indexing.terms[id];
    if (term.kind == Term::Kind::load)
      tables.try_emplace(static_cast<std::size_t>(term.value), true).first->second &= bounds_loop;
    if (term.kind == Term::Kind::iteration) {
      open.emplace_back(term.operands[1], true);
      continue;
    }
    for (const TermId operand : term.operands)
      open.emplace_back(operand, term.kind == Term::Kind::induction ||
                                     (bounds_loop && term.kind != Term::Kind::load));
  }
  for (const auto& [table, bounds_loop] : tables)
    facts.tables.push_back({table, array, bounds_loop});
}

/// `functions` are the kernel and then everything that it calls.
std::size_t private_bytes_of(const std::vector<const Function*>& functions) {
  constexpr std::size_t max_inlined_calls = 1024;
  if (std::ranges::none_of(functions, &Function::private_bytes)) return 0;
  std::uint64_t bytes = 0;
  std::vector<const Function*> copies{functions.front()};
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const Function& function = *copies[i];
    bytes += function.private_bytes;
    if (bytes > unknown_private_bytes ||
        copies.size() + function.inlined.size() > max_inlined_calls)
      return unknown_private_bytes;
    copies.insert(copies.end(), function.inlined.begin(), function.inlined.end());
  }
  return static_cast<std::size_t>(bytes);
}

KernelFacts facts_of(const Function& kernel, const Tree& tree, const Text& text, Lowering& lowering,
                     Budget& steps) {
  const Words& words = text.words;
  KernelFacts facts{.name = std::string(words[kernel.name]),
                    .required_group = kernel.required_group,
                    .sees_groups = kernel.required_group.has_value()};
  const std::vector<const Function*> functions = reachable_from(kernel);
  facts.private_bytes = private_bytes_of(functions);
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
  std::vector<std::vector<Holder>> holders;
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
    holders.push_back(std::move(trace.holders));
    if (!each.type->is_pointer() && type->holds_pointer) {
      trace.effects = effect::carry_pointers;
    } else if (!is_buffer(each)) {
      continue;
    }
    if (facts.obstacle.empty())
      facts.obstacle = fmt::format(fmt::runtime(address_obstacle(trace)), words[each.name]);
  }

  // Past an obstacle, pointers may have gone where they could not be followed.
  const Effects unseen = facts.obstacle.empty() ? 0 : effect::read | effect::store;
  facts.usage.resize(effects.size(), {.never_read = true});
  for (std::uint32_t i = 0; i < effects.size(); ++i) {
    Parameter& parameter = facts.parameters[i];
    if (parameter.kind == Parameter::Kind::local) parameter.read_only = false;
    if (parameter.kind != Parameter::Kind::global) continue;
    parameter.read_only = ((effects[i] | unseen) & effect::store) == 0;
    facts.usage[i] = usage_of(effects[i] | unseen, parameter.type);
  }
  if (facts.obstacle.empty() && std::ranges::any_of(facts.usage, &Usage::synchronises))
    facts.atomics = prove_atomics(kernel, facts, holders, tree, text, steps);
  if (facts.obstacle.empty()) lowering.lower(kernel, holders, facts);
  facts.fusability = fusability_of(functions, facts, tree, text);
  if (std::ranges::count(facts.indexing.terms, Term::Kind::load, &Term::kind) == 0) return facts;
  for (std::size_t i = 0; i < facts.usage.size(); ++i) {
    if (facts.parameters[i].kind == Parameter::Kind::global && !facts.usage[i].synchronises)
      find_tables(i, facts, steps);
  }
  return facts;
}

}  // namespace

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

bool is_buffer(const FunctionParameter& parameter) {
  const Parameter::Kind kind = kind_of(parameter.type);
  return kind == Parameter::Kind::global || kind == Parameter::Kind::constant;
}

std::vector<KernelFacts> kernel_facts(const Unit& unit, const Text& text) {
  Lowering lowering(unit, text);
  Budget steps(20'000'000, "its kernels take more than 20 million steps to follow");
  std::vector<KernelFacts> all;
  for (const Function& function : unit.functions) {
    if (function.is_kernel && function.is_defined)
      all.push_back(facts_of(function, unit.tree, text, lowering, steps));
  }
  return all;
}

}  // namespace tandem::analysis
