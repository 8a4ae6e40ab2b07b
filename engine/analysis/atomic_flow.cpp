// Statements. A loop is followed for one turn, in which whatever it changes may have any value.
//
// A compare-and-swap counts as one update if its loop ends exactly when it succeeds, and nothing
// shows how many turns that took. So every variable that such a loop changes is taken for a result.
#include <algorithm>
#include <utility>

#include "analysis/atomic_walk.hpp"

namespace tandem::analysis {
namespace proof {
namespace {

using NodeKind = Node::Kind;
constexpr std::size_t max_steps = 200'000;

}  // namespace

std::vector<AtomicUse> Walk::of_kernel(const Declaration& kernel) {
  std::vector<Value> arguments;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Qualified type = kernel.parameters[i].type;
    const bool is_buffer = facts_.parameters[i].kind == Parameter::Kind::global;
    Value& argument = arguments.emplace_back(unknown(scalar_of(type)));
    if (is_buffer) checked_shapes_.insert(type->target.shape);
    if (is_buffer || (argument.is_integer() && type->has_standard_size))
      argument.sum =
          ledger_.add_symbol({is_buffer ? Symbol::Kind::buffer : Symbol::Kind::scalar, i});
  }
  follow(kernel, arguments);
  return ledger_.finish();
}

Value Walk::follow(const Declaration& function, std::span<const Value> arguments) {
  const Node& body = tree_[function.block];
  exposed_.merge(changes_in(body).exposed);
  State caller = std::exchange(state_, {.bounds = state_.bounds});
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const FunctionParameter& parameter = function.parameters[i];
    const Value argument = convert(arguments[i], parameter.type);
    if (is_followed(parameter.variable)) {
      state_.variables[parameter.variable] = argument;
    } else {
      opaque(argument);
    }
  }
  frames_.emplace_back();
  evaluate(body);
  const std::optional<Value> result = std::move(frames_.back().result);
  frames_.pop_back();
  state_ = std::move(caller);
  return result ? convert(*result, function.result) : unknown();
}

/// Returns the value that it gives to a statement expression.
Value Walk::statement(const Node& node) {
  const auto children = tree_.children(node);
  switch (node.kind) {
    case NodeKind::definition: {
      const auto id = static_cast<VariableId>(node.value);
      const Value first = children.empty() ? unknown() : evaluate(tree_[children[0]]);
      if (is_followed(id)) return store({id, tree_.variables[id].type}, first);
      return opaque(first);
    }
    case NodeKind::branch: {
      State other = test(tree_[children[0]]);
      evaluate(tree_[children[1]]);
      std::swap(state_, other);
      evaluate(tree_[children[2]]);
      join(state_, other);
      return {};
    }
    case NodeKind::loop:
      loop(node);
      return {};
    case NodeKind::selection:
      selection(node);
      return {};
    case NodeKind::case_label:
      if (frames_.back().kind != NodeKind::selection) ledger_.fail("jumps into a loop");
      join(state_, frames_.back().next);
      return evaluate(tree_[children.back()]);
    case NodeKind::jump:
      jump(node);
      return {};
    default: {
      Value last;
      for (const NodeId child : children) last = evaluate(tree_[child]);
      return last;
    }
  }
}

void Walk::loop(const Node& node) {
  evaluate(tree_.child(node, 0));
  const Changes changes = changes_in(node);
  if (changes.swaps) note_effect();
  // What a turn leaves in a variable is there in the next, so this repeats until it finds no more.
  std::map<VariableId, std::optional<std::size_t>> results;
  const auto note_results = [&](const State& state) {
    const std::size_t known = results.size();
    for (const auto& [id, value] : state.variables) {
      const Symbol* const shared = ledger_.shared_in(value.sum);
      if (shared && changes.variables.contains(id)) results.emplace(id, shared->parameter);
    }
    return results.size() > known;
  };
  const State before = state_;
  note_results(before);
  for (;;) {
    for (const auto& [id, only_grows] : changes.variables) {
      const auto variable = state_.variables.find(id);
      if (variable == state_.variables.end()) continue;
      Value& value = variable->second;
      const Scalar scalar = scalar_of(tree_.variables[id].type);
      const bool is_natural = only_grows && value.is_constant() && value.sum.constant >= 0;
      value =
          changes.swaps || results.contains(id)
              ? result_of(results[id], scalar)
              : Value{
                    ledger_.add_symbol({is_natural ? Symbol::Kind::natural : Symbol::Kind::plain}),
                    scalar};
    }
    Frame frame = turn(node, changes.swaps);
    if (changes.swaps || !note_results(state_)) {
      state_ = std::move(frame.left);
      break;
    }
    state_ = before;
  }
  if (!changes.swaps) return;
  require_swap(State::Swap::succeeded);
  state_.swap = State::Swap::untried;
}

/// Leaves the state in which the next turn begins.
Walk::Frame Walk::turn(const Node& loop, bool swaps) {
  frames_.push_back({NodeKind::loop, swaps});
  const auto test_condition = [&] {
    const Node& condition = tree_.child(loop, 1);
    if (condition.kind == NodeKind::empty) return;
    const State left = test(condition);
    join(frames_.back().left, left);
  };
  if (loop.word != "do"_w) test_condition();
  evaluate(tree_.child(loop, 3));
  join(state_, frames_.back().next);
  evaluate(tree_.child(loop, 2));
  if (loop.word == "do"_w) test_condition();
  if (swaps) require_swap(State::Swap::failed);
  Frame frame = std::move(frames_.back());
  frames_.pop_back();
  return frame;
}

void Walk::selection(const Node& node) {
  opaque(evaluate(tree_.child(node, 0)));
  frames_.push_back({.kind = NodeKind::selection, .left = state_, .next = state_});
  state_.is_reached = false;
  evaluate(tree_.child(node, 1));
  join(state_, frames_.back().left);
  frames_.pop_back();
}

void Walk::jump(const Node& node) {
  if (node.word == "goto"_w) ledger_.fail("has a goto");
  const Value value = node.child_count != 0 ? evaluate(tree_.child(node, 0)) : Value();
  const auto is_target = [&](const Frame& frame) {
    return frame.kind == NodeKind::call || node.word == "break"_w ||
           (node.word == "continue"_w && frame.kind == NodeKind::loop);
  };
  auto frame = frames_.rbegin();
  for (; !is_target(*frame); ++frame) {
    if (frame->swaps) require_swap(State::Swap::succeeded);
  }
  if (node.word == "return"_w) {
    frame->result = frame->result ? either(*frame->result, value) : value;
  } else {
    join(node.word == "break"_w ? frame->left : frame->next, state_);
  }
  state_.is_reached = false;
}

State Walk::test(const Node& condition) {
  const Descent descent(*this, condition);
  const Word word = condition.word;
  if (condition.kind == NodeKind::unary && word == "!"_w) {
    State holds = test(tree_.child(condition, 0));
    return std::exchange(state_, std::move(holds));
  }
  if (condition.kind == NodeKind::binary && (word == "&&"_w || word == "||"_w)) {
    State decided = test(tree_.child(condition, 0));
    if (word == "||"_w) std::swap(state_, decided);
    State fails = test(tree_.child(condition, 1));
    join(word == "||"_w ? state_ : fails, decided);
    return fails;
  }
  spend(state_.variables.size());
  if (condition.kind == NodeKind::binary && (word == "<"_w || word == "<="_w)) {
    const Value low = evaluate(tree_.child(condition, 0));
    const Value high = evaluate(tree_.child(condition, 1));
    opaque(compare(word, low, high));
    State fails = state_;
    const std::optional<Sum> bound = high.sum.plus({1}, word == "<="_w ? 1 : 0);
    if (const auto id = low.sum.symbol();
        id && bound && high.is_integer() && ledger_.find(low.sum, Symbol::Kind::natural))
      state_.bounds.emplace(*id, *bound);
    return fails;
  }
  const Value value = evaluate(condition);
  State fails = state_;
  if (value.success && state_.swap == State::Swap::tried && value.sum == attempt_.found) {
    (*value.success ? state_ : fails).swap = State::Swap::succeeded;
    (*value.success ? fails : state_).swap = State::Swap::failed;
  } else if (value.is_constant()) {
    (value.sum.constant != 0 ? fails : state_).is_reached = false;
  } else {
    opaque(value);
  }
  return fails;
}

Walk::Changes Walk::changes_in(const Node& root) {
  Changes changes;
  // The variable of which a node is a part, if any.
  const auto variable_in = [&](const Node* part) -> std::optional<VariableId> {
    while (part->kind == NodeKind::member || part->kind == NodeKind::lanes)
      part = &tree_.child(*part, 0);
    if (part->kind != NodeKind::variable) return {};
    return static_cast<VariableId>(part->value);
  };
  const auto change = [&](const Node& object, bool grows) {
    if (const auto id = variable_in(&object))
      changes.variables.emplace(*id, true).first->second &= grows;
  };
  std::vector<std::pair<const Node*, bool>> open{{&root, /*in an inner loop*/ false}};
  while (!open.empty()) {
    const auto [node, is_inner] = open.back();
    open.pop_back();
    spend(1);
    const Node* const expected = expected_variable(*node);
    if (expected) change(*expected, false);
    if (node->kind == NodeKind::increment) change(tree_.child(*node, 0), node->word == "++"_w);
    if (node->kind == NodeKind::assignment) {
      const Node& step = tree_.child(*node, 1);
      change(tree_.child(*node, 0),
             node->word == "+="_w && step.kind == NodeKind::integer && step.value <= INT16_MAX);
    }
    if (const auto id =
            node->kind == NodeKind::address ? variable_in(&tree_.child(*node, 0)) : std::nullopt)
      changes.exposed.insert(*id);
    changes.swaps |=
        !is_inner && is_swap(*node) && tree_.child(*node, 0).type->target.space != Space::local;
    // A loop's first clause has been followed already.
    const std::size_t first = node == &root && root.kind == NodeKind::loop ? 1 : 0;
    for (std::size_t i = first; i < node->child_count; ++i) {
      const Node& child = tree_.child(*node, i);
      if (!expected || i != 1) open.emplace_back(&child, is_inner || child.kind == NodeKind::loop);
    }
  }
  return changes;
}

void Walk::join(State& into, const State& other) {
  if (!other.is_reached && into.is_reached) return;
  spend(other.variables.size());
  if (!into.is_reached) {
    into = other;
    return;
  }
  for (const auto& [id, value] : other.variables) {
    Value& own = into.variables.emplace(id, value).first->second;
    own = either(own, value);
  }
  std::erase_if(into.bounds, [&](const auto& bound) {
    const auto theirs = other.bounds.find(bound.first);
    return theirs == other.bounds.end() || theirs->second != bound.second;
  });
  if (into.swap != other.swap) into.swap = State::Swap::unknown;
}

Value Walk::either(const Value& a, const Value& b) {
  if (a == b) return a;
  const Scalar scalar = a.scalar == b.scalar ? a.scalar : Scalar::none;
  const Symbol* const shared = ledger_.shared_in(ledger_.shared_in(a.sum) ? a.sum : b.sum);
  return shared ? result_of(shared->parameter, scalar) : unknown(scalar);
}

void Walk::require_swap(State::Swap outcome) const {
  if (state_.is_reached && state_.swap != outcome)
    ledger_.fail("has a compare-and-swap that is not repeated just until it succeeds");
}

void Walk::note_effect() const {
  if (std::ranges::any_of(frames_, &Frame::swaps))
    ledger_.fail("does other work within a compare-and-swap loop");
}

void Walk::spend(std::size_t steps) {
  budget_.spend(steps);
  if ((steps_ += steps) > max_steps) ledger_.fail("is reached by too long a way to follow");
}

}  // namespace proof

std::vector<AtomicUse> prove_atomics(const Function& kernel, const KernelFacts& facts,
                                     std::span<const std::vector<Holder>> holders, const Tree& tree,
                                     const Text& text, Budget& steps) {
  try {
    return proof::Walk(facts, holders, tree, text, steps).of_kernel(kernel.definition());
  } catch (const proof::Unproved& failure) {
    return std::vector<AtomicUse>(facts.parameters.size(), {.obstacle = failure.clause});
  }
}

}  // namespace tandem::analysis
