// Lowering of statements: which items get where, and what their variables hold there.
#include <algorithm>
#include <utility>

#include "analysis/lowering.hpp"

namespace tandem::analysis {
namespace {

/// A loop that fills a table is followed one iteration at a time for so long,
constexpr int max_peeled = 33;
/// if it has no more nodes than this, and no loop within it.
constexpr std::ptrdiff_t max_peeled_nodes = 128;

bool is_indexable(const Node& node) {
  return node.type.shape && (node.type->is_pointer() || node.type->is_array());
}

/// Whether a function that is given this could change a private variable.
bool may_point_to_private(const Node& argument) {
  if (!argument.type.shape) return false;
  if (argument.type->is_pointer()) return argument.type->target.space == Space::unstated;
  return argument.type->holds_pointer ||
         (argument.type->is_array() && argument.type.space == Space::unstated);
}

}  // namespace

/// Goes on with the items for which the condition holds, and returns the state of the others.
Lowering::State Lowering::branch_off(TermId condition) {
  body_.state.cells.resize(body_.top);
  body_.steps.spend(1 + body_.top / 64);
  State others = body_.state;
  others.guard = terms().both(others.guard, terms().negation(condition));
  body_.state.guard = terms().both(body_.state.guard, condition);
  return others;
}

/// Makes `first` the state where two paths meet. Returns the condition that an item came by it.
TermId Lowering::join(State& first, State second) {
  if (second.guard == never) return always;
  if (first.guard == never) {
    first = std::move(second);
    return never;
  }
  const auto [guard, is_first] = terms().join(first.guard, second.guard);
  first.guard = guard;
  first.cells.resize(body_.top);
  second.cells.resize(body_.top);
  body_.steps.spend(1 + body_.top / 64);
  for (std::size_t i = 0; i < body_.top; ++i) {
    Cell& cell = first.cells[i];
    const Cell& other = second.cells[i];
    if (cell.term != other.term) {
      body_.steps.spend(1);
      const Scalar type = terms()[cell.term != unknown_term ? cell.term : other.term].type;
      cell.term = terms().choice(type, is_first, cell.term, other.term);
    }
    if (cell.origin != other.origin) {
      cell.origin =
          mix(only_if(is_first, cell.origin), only_if(terms().negation(is_first), other.origin));
    }
  }
  return is_first;
}

void Lowering::jump_to(State& target) { join(target, branch_off(never)); }

/// Returns the value that it would give a statement expression.
Lowering::Value Lowering::statement(const Node& node) {
  using enum Node::Kind;
  const Descent descent(body_);
  if (node.kind == label) {
    if (const auto waiting = body_.jumps.gotos.extract(node.word)) {
      ++body_.far_jumps;
      join(body_.state, std::move(waiting.mapped()));
    }
    return statement(tree_.child(node, 0));
  }
  if (node.kind == case_label) throw Unreadable("a case label lies within another statement");
  if (node.kind == declaration) {
    // Even if nothing gets here, a later label may be in the variables' scope.
    for (const NodeId each : tree_.children(node)) define(tree_[each]);
    return {};
  }
  if (body_.state.guard == never) {
    // A label in there may belong to a `switch` out here.
    for (std::vector open{&node}; !open.empty();) {
      const Node& inner = *open.back();
      open.pop_back();
      body_.steps.spend(1);
      if (inner.kind == case_label) throw Unreadable("a case label lies within another statement");
      if (inner.kind == selection) continue;
      for (const NodeId each : tree_.children(inner)) open.push_back(&tree_[each]);
    }
    return {};
  }
  switch (node.kind) {
    case empty:
      break;
    case branch:
      this->branch(node);
      break;
    case loop:
      this->loop(node);
      break;
    case selection:
      this->selection(node);
      break;
    case jump:
      this->jump(node);
      break;
    default:
      return value(node);
  }
  return {};
}

Lowering::Value Lowering::block(const Node& node) {
  const std::size_t top = body_.top;
  Value last;
  for (const NodeId each : tree_.children(node)) last = statement(tree_[each]);
  body_.top = top;
  return last;
}

void Lowering::define(const Node& node) {
  const Object object = allocate(node.type);
  instances_[node.value] = *object.instance;
  if (node.child_count != 0 && body_.state.guard != never) initialise(object, tree_.child(node, 0));
  body_.instances[*object.instance].is_const = node.type.is_const;
}

/// Takes a chain of `else if` in one call, since it may be long.
void Lowering::branch(const Node& first) {
  std::vector<State> ends;
  const Node* node = &first;
  for (; node->kind == Node::Kind::branch; node = &tree_.child(*node, 2)) {
    State others = branch_off(condition(tree_.child(*node, 0)));
    statement(tree_.child(*node, 1));
    ends.push_back(std::exchange(body_.state, std::move(others)));
  }
  statement(*node);
  for (; !ends.empty(); ends.pop_back()) {
    std::swap(body_.state, ends.back());
    join(body_.state, std::move(ends.back()));
  }
}

void Lowering::jump(const Node& node) {
  Jumps& jumps = body_.jumps;
  if (node.word == "break"_w) return jump_to(jumps.breaks);
  ++body_.far_jumps;
  if (node.word == "continue"_w) return jump_to(jumps.continues);
  if (node.word == "goto"_w) return jump_to(jumps.gotos[static_cast<Word>(node.value)]);
  if (node.child_count != 0) {
    const Value result = value(tree_.child(node, 0));
    write(body_.result, result);
  }
  jump_to(jumps.returns);
}

TermId Lowering::case_test(const Node& label, const Value& chosen) {
  const auto test = [&](Word operation, std::size_t position) {
    const Value bound = convert(value(tree_.child(label, position)), chosen.scalar, 1);
    return truth(combine(operation, chosen, bound));
  };
  if (label.child_count == 2) return test("=="_w, 0);
  const TermId from = test(">="_w, 0);
  return terms().both(from, test("<="_w, 1));
}

/// The labels are tried in turn, as the conditions of an `else if` chain are.
void Lowering::selection(const Node& node) {
  const Value chosen = unary("+"_w, value(tree_.child(node, 0)));
  use(chosen.origin);
  const std::span<const NodeId> whole = tree_.children(node).subspan(1);
  const std::span<const NodeId> statements =
      tree_[whole[0]].kind == Node::Kind::block ? tree_.children(tree_[whole[0]]) : whole;
  const auto labelled = [&](const Node* label) {
    return &tree_.child(*label, label->child_count - 1);
  };

  State entry = branch_off(never);
  const TermId before = entry.guard;
  TermId untaken = before;
  std::vector<TermId> guards;
  for (const NodeId id : statements) {
    for (const Node* each = &tree_[id]; each->kind == Node::Kind::case_label;
         each = labelled(each)) {
      if (each->child_count == 1) continue;
      const TermId test = case_test(*each, chosen);
      guards.push_back(terms().both(untaken, test));
      untaken = terms().both(untaken, terms().negation(test));
    }
  }

  const std::size_t top = body_.top;
  const std::size_t far_jumps = body_.far_jumps;
  State outer_breaks = std::exchange(body_.jumps.breaks, {});
  auto guard = guards.begin();
  for (const NodeId id : statements) {
    const Node* each = &tree_[id];
    for (; each->kind == Node::Kind::case_label; each = labelled(each)) {
      entry.guard = each->child_count == 1 ? std::exchange(untaken, never) : *guard++;
      join(body_.state, entry);
    }
    statement(*each);
  }
  body_.top = top;
  entry.guard = untaken;
  join(body_.state, std::exchange(body_.jumps.breaks, std::move(outer_breaks)));
  join(body_.state, std::move(entry));
  if (body_.far_jumps == far_jumps) body_.state.guard = before;
}

/// The variable of which an object is all or a part; or null, if it is reached by a pointer.
const Node* Lowering::variable_in(const Node& object) const {
  const Node* node = &object;
  while (node->kind == Node::Kind::member || node->kind == Node::Kind::lanes ||
         node->kind == Node::Kind::subscript) {
    const bool is_reversed =
        node->kind == Node::Kind::subscript && is_indexable(tree_.child(*node, 1));
    node = &tree_.child(*node, is_reversed ? 1 : 0);
    if (node->type.shape && node->type->is_pointer()) return nullptr;
  }
  return node->kind == Node::Kind::variable ? node : nullptr;
}

/// The instances that a loop may change, each with whether it may be replaced, not just updated.
std::map<std::size_t, bool> Lowering::changed_in(NodeId first, const Node& loop) {
  std::map<std::size_t, bool> changed;
  std::vector<const Node*> exposed;
  bool stores_through_pointer = false;
  const auto note = [&](const Node* variable, bool is_replaced) {
    if (variable && !tree_.variables[variable->value].lasts &&
        instances_[variable->value] < body_.instances.size())
      changed[instances_[variable->value]] |= is_replaced;
  };
  const std::span<const Node> nodes(&tree_[first], &loop);
  body_.steps.spend(nodes.size() / 8 + body_.escaped.size());
  for (const Node& node : nodes) {
    if (node.kind == Node::Kind::assignment || node.kind == Node::Kind::increment) {
      const Node& target = tree_.child(node, 0);
      note(variable_in(target), node.word == "="_w);
      stores_through_pointer |= !variable_in(target) && target.type.space == Space::unstated;
    } else if (node.kind == Node::Kind::call) {
      for (const NodeId argument : tree_.children(node))
        stores_through_pointer |= may_point_to_private(tree_[argument]);
    } else if (node.kind == Node::Kind::address) {
      exposed.push_back(variable_in(tree_.child(node, 0)));
    } else if (node.type.shape && node.type->is_array()) {
      exposed.push_back(variable_in(node));
    }
  }
  if (stores_through_pointer) {
    for (const Node* variable : exposed) note(variable, true);
    for (const std::size_t instance : body_.escaped) changed[instance] = true;
  }
  std::erase_if(changed, [&](const auto& one) {
    const Instance& instance = body_.instances[one.first];
    return instance.is_const || instance.first + instance.layout->size() > body_.top;
  });
  return changed;
}

/// Follows one iteration. Returns the state of the items that leave the loop.
Lowering::State Lowering::iterate(const Node& loop) {
  State leaving;
  const auto test = [&] {
    const Node& node = tree_.child(loop, 1);
    if (node.kind != Node::Kind::empty && body_.state.guard != never)
      leaving = branch_off(condition(node));
  };
  if (loop.word != "do"_w) test();
  statement(tree_.child(loop, 3));
  join(body_.state, std::move(body_.jumps.continues));
  statement(tree_.child(loop, 2));
  if (loop.word == "do"_w) test();
  if (!body_.jumps.gotos.empty()) throw Unreadable("a goto is not followed");
  join(leaving, std::move(body_.jumps.breaks));
  return leaving;
}

/// Whether a loop stores integers in a private array, which may then serve as indices.
bool Lowering::fills_table(NodeId first, const Node& loop) const {
  const std::span<const Node> nodes(&tree_[first], &loop);
  if (std::ssize(nodes) > max_peeled_nodes ||
      std::ranges::count(nodes, Node::Kind::loop, &Node::kind) != 0)
    return false;
  return std::ranges::any_of(nodes, [&](const Node& node) {
    if (node.kind != Node::Kind::assignment || node.word != "="_w) return false;
    const Node& target = tree_.child(node, 0);
    return target.kind == Node::Kind::subscript && target.type.shape &&
           target.type.space == Space::unstated && size_of(target.type->scalar) >= 4 &&
           is_integer(target.type->scalar);
  });
}

/// Follows a loop's first iterations one by one, while it is known which items go round. Returns
/// the state of those that leave.
Lowering::State Lowering::peel(const Node& loop) {
  Jumps outer = std::exchange(body_.jumps, {});
  State leaving;
  const TermId guard = body_.state.guard;
  for (int count = 0; count < max_peeled && body_.state.guard == guard; ++count) {
    body_.jumps.breaks = body_.jumps.continues = {};
    join(leaving, iterate(loop));
  }
  join(outer.returns, std::move(body_.jumps.returns));
  body_.jumps = std::move(outer);
  return leaving;
}

void Lowering::loop(const Node& node) {
  const std::size_t top = body_.top;
  statement(tree_.child(node, 0));
  ++body_.memory_version;  // A store in the loop comes before the next iteration's reads.
  const TermId guard = body_.state.guard;
  const std::size_t far_jumps = body_.far_jumps;
  State leaving;
  if (fills_table(static_cast<NodeId>(node.value), node)) leaving = peel(node);
  if (body_.state.guard != never) repeat(node);
  join(body_.state, std::move(leaving));
  if (body_.far_jumps == far_jumps && body_.state.guard != never) body_.state.guard = guard;
  body_.top = top;
}

/// Follows one iteration that stands for all.
void Lowering::repeat(const Node& node) {
  const Node& test = tree_.child(node, 1);
  const bool repeats = test.kind != Node::Kind::integer || test.value != 0;

  const TermId iteration = terms().make_unique({Term::Kind::iteration, Scalar::i64});
  std::vector<std::pair<std::size_t, TermId>> variables;  // Cells, each with its `carried` term.
  std::vector<std::size_t> accumulators;                  // Cells that keep all that is added.
  for (const auto& [index, is_replaced] : changed_in(static_cast<NodeId>(node.value), node)) {
    const Instance& instance = body_.instances[index];
    const std::span<Cell> cells = cells_of(index);
    for (std::size_t i = 0; repeats && i < cells.size(); ++i) {
      const Leaf& leaf = (*instance.layout)[i];
      const bool is_pointer = (*instance.layout)[0].is_base && cells.size() == 2;
      if (is_pointer && leaf.is_base && !is_replaced) continue;
      Cell& cell = cells[i];
      cell.origin.has_id = true;
      if (is_replaced) cell.origin.reads = 0;
      if (!is_replaced) accumulators.push_back(instance.first + i);
      cell.term =
          is_integer(leaf.scalar)
              ? terms().make_unique({Term::Kind::carried, leaf.scalar, {iteration, cell.term}})
              : unknown_term;
      if (cell.term != unknown_term) variables.emplace_back(instance.first + i, cell.term);
    }
  }

  const TermId context = std::exchange(body_.context, reached());
  const TermId guard = std::exchange(body_.state.guard, always);
  const std::size_t far_jumps = body_.far_jumps;
  Jumps outer_jumps = std::exchange(body_.jumps, {});
  State leaving = iterate(node);
  State returning = std::exchange(body_.jumps, std::move(outer_jumps)).returns;
  body_.context = context;
  body_.far_jumps = far_jumps;

  State& last = body_.state;
  last.cells.resize(body_.top);
  for (const auto& [cell, variable] : variables)
    terms().close_variable(variable, last.guard == never ? variable : last.cells[cell].term,
                           body_.steps);
  terms().close_loop(iteration, last.guard, body_.steps);

  TermId stays = join(leaving, std::move(returning));
  leaving.cells.resize(body_.top);
  for (const std::size_t cell : accumulators) {
    if (last.guard != never) leaving.cells[cell].origin = last.cells[cell].origin;
  }
  if (repeats) {
    for (Cell& cell : leaving.cells) cell.term = terms().after(iteration, cell.term);
    stays = terms().test(terms().after(iteration, stays));
  }
  if (leaving.guard != never) leaving.guard = guard;
  body_.state = std::move(leaving);
  if (stays != always) {
    ++body_.far_jumps;
    join(body_.jumps.returns, branch_off(stays));
  }
}

}  // namespace tandem::analysis
