// Lowering of whole kernels, and of calls.
#include "analysis/lowering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace tandem::analysis {
namespace {

constexpr std::size_t max_kernel_steps = 1'000'000;
/// Each level takes a few kilobytes of the stack.
constexpr int max_lowering_depth = 160;
/// How many terms are searched for the arrays that a pointer can point into.
constexpr std::size_t max_base_terms = 256;

}  // namespace

Lowering::Descent::Descent(Body& body) : body_(body) {
  body.steps.spend(1);
  if (body.depth == max_lowering_depth) throw Unreadable("the code nests too deeply to follow");
  ++body.depth;
}

Lowering::Lowering(const Unit& unit, const Text& text)
    : tree_(unit.tree), text_(text), instances_(tree_.variables.size(), SIZE_MAX) {}

std::uint32_t Lowering::line_of(const Node& node) const {
  return text_.tokens[node.tokens.begin].line;
}

Lowering::Value Lowering::parameter_value(const FunctionParameter& parameter,
                                          std::size_t position) {
  Value value = blank(*parameter.type.shape);
  const auto index = static_cast<std::int64_t>(position);
  if (parameter.type->kind == Shape::Kind::sampler) {
    value.cells[0] =
        terms().make({.kind = Term::Kind::scalar, .type = Scalar::i32, .value = index});
  } else if (value.kind == Value::Kind::pointer || value.kind == Value::Kind::handle) {
    value.cells = {terms().constant(Scalar::i32, index + 1), terms().constant(Scalar::i64, 0)};
  } else {
    const Layout& layout = layout_of(*parameter.type.shape);
    for (unsigned i = 0; i < value.count; ++i) {
      if (layout[i].scalar == Scalar::none) continue;
      value.cells[i] = terms().make({.kind = Term::Kind::scalar,
                                     .type = layout[i].scalar,
                                     .value = index + 1024 * layout[i].offset});
    }
  }
  return value;
}

/// Follows a function's body. Its result is left in `Body::result`.
void Lowering::run(const Declaration& definition, std::span<const Value> arguments) {
  if (definition.block == 0 || std::ranges::count(body_.calls, &definition) != 0)
    throw Unreadable("a function calls itself");
  body_.calls.push_back(&definition);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const FunctionParameter& parameter = definition.parameters[i];
    const Object object = allocate(parameter.type);
    instances_[parameter.variable] = *object.instance;
    write(object, arguments[i]);
  }
  statement(tree_[definition.block]);
  if (!body_.jumps.gotos.empty()) throw Unreadable("a goto is not followed");
  join(body_.state, std::move(body_.jumps.returns));
}

/// The definition that a call means, if that is plain to see.
const Declaration* Lowering::resolve(const Function& callee, std::span<const Value> arguments) {
  const auto matches = [&](const FunctionParameter& parameter, const Value& argument) {
    if (!callee.is_overloadable) return true;
    if (argument.kind == Value::Kind::record) return parameter.type.shape == argument.shape;
    if (argument.kind == Value::Kind::pointer)
      return parameter.type->is_pointer() && parameter.type->target.shape == argument.shape;
    return argument.is_number() && parameter.type->has_standard_size &&
           parameter.type->scalar == argument.scalar && parameter.type->lanes == argument.count;
  };
  const Declaration* found = nullptr;
  for (const Declaration& each : callee.declarations) {
    if (each.body.end == 0 || !std::ranges::equal(each.parameters, arguments, matches)) continue;
    if (found) return nullptr;
    found = &each;
  }
  return found;
}

Lowering::Value Lowering::call(const Node& node) {
  const Function& callee = *node.callee;
  if (text_.words[callee.name] == "__builtin_assume") return {};  // It evaluates nothing.
  std::vector<Value> arguments;
  arguments.reserve(node.child_count);
  for (const NodeId argument : tree_.children(node)) arguments.push_back(value(tree_[argument]));
  if (!callee.is_defined) return builtin(node, arguments);

  const Declaration* const definition = resolve(callee, arguments);
  if (!definition) {
    if (callee.builtin) builtin(node, arguments);
    pass_over(node, fmt::format("it is not clear which '{}' is called", text_.words[callee.name]));
    return {.origin = {.has_id = true}};
  }
  const std::size_t top = body_.top;
  const std::size_t calls = body_.calls.size();
  const std::size_t far_jumps = body_.far_jumps;
  const Object outer_result = std::exchange(body_.result, allocate(definition->result));
  const Object result = body_.result;
  const TermId context = std::exchange(body_.context, reached());
  Jumps jumps = std::exchange(body_.jumps, {});
  State before = body_.state;
  body_.state.guard = always;
  const std::size_t touches = body_.touches.size();
  try {
    run(*definition, arguments);
    body_.state.guard = before.guard;
  } catch (const Unreadable& error) {
    // What was found before a jump backwards need not hold the second time.
    for (Touch& touch : std::span(body_.touches).subspan(touches)) touch.access.guard = never;
    body_.state = std::move(before);
    pass_over(node, fmt::format("{} in '{}'", error.what(), text_.words[callee.name]));
    forget(*result.instance);
  }
  body_.jumps = std::move(jumps);
  body_.context = context;
  body_.result = outer_result;
  body_.far_jumps = far_jumps;
  body_.calls.resize(calls);
  const Value value = read(result);
  body_.top = top;
  return value;
}

/// Assumes the worst of a call that cannot be followed.
void Lowering::pass_over(const Node& call, const std::string& obstacle) {
  forget_escaped();
  const Indexing::Note note{line_of(call), obstacle};
  body_.strays.push_back({no_holder, note});  // Stands for every image.
  std::vector<const Function*> functions{call.callee};
  std::set<const Function*> seen{call.callee};
  for (std::size_t i = 0; i < functions.size(); ++i) {
    body_.steps.spend(1 + functions[i]->use.effects.size() + functions[i]->callees.size());
    for (const auto& [holder, effects] : functions[i]->use.effects) {
      if ((effects & (effect::read | effect::store)) != 0) body_.strays.push_back({holder, note});
    }
    for (const Function* next : functions[i]->callees) {
      if (seen.insert(next).second) functions.push_back(next);
    }
  }
}

/// The constants that a pointer's base can be, if they can all be found.
std::optional<std::vector<std::int64_t>> Lowering::bases_of(TermId base) const {
  std::vector<std::int64_t> bases;
  std::vector<TermId> found{base};
  const auto add = [&](TermId id) {
    if (std::ranges::count(found, id) == 0) found.push_back(id);
  };
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Term& term = body_.terms[found[i]];
    if (i == max_base_terms) return {};
    if (term.kind == Term::Kind::constant) {
      bases.push_back(term.value);
    } else if (term.kind == Term::Kind::convert || term.kind == Term::Kind::after) {
      add(term.operands[term.kind == Term::Kind::after ? 1 : 0]);
    } else if (term.kind == Term::Kind::choice || term.kind == Term::Kind::carried) {
      add(term.operands[1]);
      add(term.operands[2]);
    } else {
      return {};
    }
  }
  return bases;
}

/// Only at the end is it known where a pointer that changes in a loop can point.
Indexing Lowering::place_touches(KernelFacts& facts) {
  Indexing indexing;
  for (const Touch& touch : body_.touches) {
    if (touch.access.guard == never) continue;
    const auto bases = bases_of(touch.base);
    if (!bases) {
      body_.strays.push_back(
          {touch.holder, {touch.line, "it is not clear which array is touched"}});
      continue;
    }
    for (const std::int64_t base : *bases) {
      if (base <= 0) continue;
      Access& access = indexing.accesses.emplace_back(touch.access);
      indexing.notes.push_back({.line = touch.line, .uses_memory = touch.origin.has_memory});
      access.parameter = static_cast<std::uint32_t>(base - 1);
      if (bases->size() > 1) {
        const TermId own = terms().constant(Scalar::i32, base);
        access.guard =
            terms().both(access.guard, terms().compare(Term::Kind::equal, touch.base, own));
      }
      Usage& usage = facts.usage[access.parameter];
      usage.moved_by_data |= touch.origin.has_memory;
      usage.indexed_by_data |= touch.origin.has_memory && !touch.origin.has_id;
    }
  }
  return indexing;
}

void Lowering::lower(const Function& kernel, std::span<const std::vector<Holder>> holders,
                     KernelFacts& facts) {
  const Declaration& definition = kernel.definition();
  const std::size_t allowed = std::min(steps_left_, max_kernel_steps);
  body_ = {.steps = {allowed, "the code is too long to follow"}, .parameters = facts.parameters};
  body_.state.guard = always;
  Indexing found;
  std::optional<Indexing::Note> failure;
  try {
    std::vector<Value> arguments;
    arguments.reserve(definition.parameters.size());
    for (const FunctionParameter& parameter : definition.parameters)
      arguments.push_back(parameter_value(parameter, arguments.size()));
    body_.result = allocate(definition.result);
    run(definition, arguments);
    found = place_touches(facts);
  } catch (const Unreadable& error) {
    failure = {text_.tokens[definition.body.begin].line, error.what()};
  }
  steps_left_ -= allowed - body_.steps.left();
  std::ranges::stable_sort(body_.strays, {}, &Stray::holder);
  std::vector<std::vector<std::size_t>> by_parameter(facts.parameters.size());
  for (std::size_t k = 0; k < found.accesses.size(); ++k)
    by_parameter[found.accesses[k].parameter].push_back(k);

  Indexing indexing;
  for (std::uint32_t i = 0; i < facts.parameters.size(); ++i) {
    const Parameter& parameter = facts.parameters[i];
    if (parameter.kind == Parameter::Kind::value || parameter.kind == Parameter::Kind::sampler)
      continue;
    for (const std::size_t k : by_parameter[i]) {
      indexing.accesses.push_back(found.accesses[k]);
      indexing.notes.push_back(found.notes[k]);
    }
    std::optional<Indexing::Note> note = failure;
    for (const Holder holder : holders[i]) {
      const auto strays = std::ranges::equal_range(body_.strays, holder, {}, &Stray::holder);
      if (!note && !strays.empty()) note = strays.front().note;
    }
    if (!note) continue;
    indexing.accesses.push_back({.parameter = i, .stores = !parameter.read_only});
    indexing.notes.push_back(*note);
  }
  facts.indexing = std::move(body_.terms).extract(std::move(indexing));
  for (const Term& term : facts.indexing.terms) {
    if (term.kind == Term::Kind::scalar)
      facts.usage[static_cast<std::size_t>(term.value % 1024)].shapes_access = true;
  }
}

}  // namespace tandem::analysis
