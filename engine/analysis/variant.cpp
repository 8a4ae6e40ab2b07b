#include "analysis/variant.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <ranges>

#include "analysis/editor.hpp"
#include "analysis/facts.hpp"

namespace tandem::analysis {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view one) { return name.starts_with(one); });
}

/// Whether one of OpenCL's functions has no choice of how to round.
bool is_exact_builtin(std::string_view name) {
  return starts_with_any(
      name, {"get_",  "convert_", "as_",    "vload",   "vstore",    "atom",     "barrier",
             "min",   "max",      "clamp",  "abs",     "fabs",      "fmin",     "fmax",
             "mul24", "mad24",    "mul_hi", "mad_hi",  "mad_sat",   "add_sat",  "sub_sat",
             "hadd",  "rhadd",    "clz",    "ctz",     "popcount",  "rotate",   "upsample",
             "any",   "all",      "select", "shuffle", "bitselect", "mem_fence"});
}

bool returns_whole(std::string_view builtin, bool takes_whole) {
  if (!starts_with_any(builtin, {"convert_", "as_"}))
    return takes_whole && is_exact_builtin(builtin);
  return !starts_with_any(builtin.substr(builtin.find('_') + 1), {"float", "double", "half"});
}

/// Tells where a kernel, with all that it calls, computes with floats, and which of its integers
/// only find elements of buffers.
class ArithmeticWalk {
 public:
  explicit ArithmeticWalk(const SourceEditor& source)
      : tree_(source.unit().tree),
        words_(source.text().words),
        is_whole_(tree_.nodes.size()),
        targets_(tree_.nodes.size(), elsewhere),
        is_changed_(tree_.variables.size()),
        only_indexes_(tree_.variables.size(), true) {
    for (const Function* function : reachable_from(source.kernel())) {
      for (const Declaration& each : function->declarations) nodes_.push_back(each.block);
    }
    for (std::size_t next = 0; next < nodes_.size(); ++next) {
      for (const NodeId child : tree_.children(tree_[nodes_[next]])) nodes_.push_back(child);
    }
    // A node's number is above those of its children, and of all that comes before it.
    std::ranges::sort(nodes_);
    for (const NodeId id : nodes_) classify(id);
    for (const NodeId id : std::views::reverse(nodes_)) follow_to_index(id);
  }

  /// No result depends on which operations a compiler joins or works out itself.
  [[nodiscard]] bool is_exact() const { return is_exact_; }
  [[nodiscard]] bool has_loop() const { return has_loop_; }

  /// The tokens at which a constant may stand for the variable.
  [[nodiscard]] std::vector<std::size_t> replaceable_uses(VariableId variable) const {
    std::vector<std::size_t> tokens;
    for (const NodeId id : nodes_) {
      const Node& node = tree_[id];
      if (node.kind == Node::Kind::variable && node.value == variable && !is_changed_[variable] &&
          (is_exact_ || targets_[id] == index))
        tokens.push_back(node.tokens.begin);
    }
    return tokens;
  }

 private:
  /// Where a node's value goes.
  enum Target : std::uint8_t { elsewhere, index };

  [[nodiscard]] std::string_view name_of(const Node& call) const {
    return words_[call.callee->name];
  }

  /// Notes whether the node is sure to hold no float, nor to point to any.
  void classify(NodeId id) {
    using enum Node::Kind;
    const Node& node = tree_[id];
    const std::span<const NodeId> parts = tree_.children(node);
    const bool parts_are_whole = std::ranges::all_of(parts, [&](NodeId p) { return is_whole_[p]; });
    // A source's own function may overload one of OpenCL's, and overloads are not told apart.
    const bool is_builtin =
        node.kind == call && (!node.callee->is_defined || find_builtin(name_of(node)));
    if (is_builtin || (node.kind == call && node.callee->is_overloadable)) {
      is_whole_[id] = !node.callee->is_defined && returns_whole(name_of(node), parts_are_whole);
    } else if (const Shape* shape = node.type.shape) {
      while (shape->is_pointer() || shape->is_array()) shape = shape->target.shape;
      is_whole_[id] = shape->kind == Shape::Kind::number && !is_floating(shape->scalar);
    } else if (node.kind == unknown) {
      is_whole_[id] = node.word == 0 || words_[node.word].starts_with("CLK_");
    } else {
      is_whole_[id] = node.kind != real && parts_are_whole;
    }

    const bool scales = (node.kind == binary && (node.word == "*"_w || node.word == "/"_w)) ||
                        (node.kind == assignment && (node.word == "*="_w || node.word == "/="_w));
    is_exact_ &= is_builtin ? is_exact_builtin(name_of(node)) : !scales || parts_are_whole;
    has_loop_ |= node.kind == loop || node.kind == label;
    if (node.kind == assignment || node.kind == increment || node.kind == address) {
      if (const Node& object = tree_[parts[0]]; object.kind == variable)
        is_changed_[object.value] = true;
    }
  }

  /// Nodes come last first, so a variable's uses are known before its definition.
  void follow_to_index(NodeId id) {
    using enum Node::Kind;
    const Node& node = tree_[id];
    const std::span<const NodeId> parts = tree_.children(node);
    if (node.kind == variable && targets_[id] != index) only_indexes_[node.value] = false;
    if (node.kind == subscript) {
      const Qualified base = tree_[parts[0]].type;
      if (base.shape && base->is_pointer() && base->target.space == Space::global)
        targets_[parts[1]] = index;
      return;
    }
    const bool computes =
        (node.kind == binary && node.word >= "*"_w && node.word <= ">>"_w) || node.kind == cast ||
        (node.kind == call && !node.callee->is_defined &&
         starts_with_any(name_of(node), {"min", "max", "clamp", "mul24", "mad24"}));
    const bool passes = node.kind == definition ? only_indexes_[node.value] && is_whole_[id]
                                                : computes && targets_[id] == index;
    if (!passes || !std::ranges::all_of(parts, [&](NodeId part) { return is_whole_[part]; }))
      return;
    for (const NodeId part : parts) targets_[part] = index;
  }

  const Tree& tree_;
  const Words& words_;
  std::vector<NodeId> nodes_;
  std::vector<bool> is_whole_;  ///< By node.
  std::vector<Target> targets_;
  std::vector<bool> is_changed_;  ///< By variable.
  std::vector<bool> only_indexes_;
  bool is_exact_ = true;
  bool has_loop_ = false;
};

/// Returns whether the kernel uses the parameter where a constant may stand.
bool write_constant(SourceEditor& source, const ArithmeticWalk& walk, const KernelFacts& facts,
                    Assumptions::Integer integer) {
  const FunctionParameter& parameter = source.kernel().definition().parameters[integer.parameter];
  // The compiler chooses whether an enum is signed.
  if (parameter.name == 0 || parameter.type->is_enum) return false;
  const Type& type = facts.parameters[integer.parameter].type;
  const std::vector<std::size_t> uses = walk.replaceable_uses(parameter.variable);
  for (const std::size_t at : uses) {
    source.replace(at, fmt::format("(({}){}{})", to_string(type.scalar), integer.bits,
                                   type.size == 8 ? "UL" : "U"));
  }
  return !uses.empty();
}

/// Returns whether that tells the compiler anything.
bool write_restrict(SourceEditor& source, const KernelFacts& facts) {
  // A compiler may move what a `restrict` pointer reaches past a barrier or an atomic update.
  if (facts.sees_groups || std::ranges::any_of(facts.usage, &Usage::synchronises)) return false;
  unsigned buffers = 0;
  for (const FunctionParameter& parameter : source.kernel().definition().parameters) {
    const std::size_t at = parameter.name_position;
    if (!is_buffer(parameter) || parameter.name == 0 || at + 1 != parameter.tokens.end ||
        source.spelt(at - 1).find("restrict") != std::string::npos)
      continue;
    source.replace(at, "restrict " + source.spelt(at));
    ++buffers;
  }
  return buffers > 1;
}

}  // namespace

bool is_integer_value(const Parameter& parameter) {
  const Type& type = parameter.type;
  return parameter.kind == Parameter::Kind::value && is_integer(type.scalar) && type.lanes == 1 &&
         type.size == size_of(type.scalar);
}

std::optional<VariantSource> write_variant(const Text& text, const KernelFacts& facts,
                                           const Assumptions& offered) {
  SourceEditor source(text, facts.name);
  const ArithmeticWalk walk(source);
  if (!walk.is_exact() && (walk.has_loop() || !facts.fusability || facts.fusability->reloads))
    return {};

  // Constants could show that two loads are of one element. Their products would then be one, and a
  // compiler joins a product to a sum by how often it is used.
  const bool takes_constants = walk.is_exact() || !facts.fusability->loads_twice;
  VariantSource variant;
  Assumptions& used = variant.assumptions;
  for (const Assumptions::Integer& integer : offered.integers) {
    // A step of zero would make one load of several, a divisor of zero would no longer be harmless,
    // and a fused kernel relies on a zero that the compiler cannot see.
    if (takes_constants && integer.bits != 0 && write_constant(source, walk, facts, integer))
      used.integers.push_back(integer);
  }
  const bool can_move_loads = walk.has_loop() || !facts.fusability ||
                              facts.fusability->reads_after_store || facts.fusability->reloads;
  if (used.integers.empty() && !can_move_loads) return {};
  // One `restrict` is enough to bind the launches, even where it gains nothing.
  used.buffers_are_apart = offered.buffers_are_apart;
  const bool is_restricted = offered.buffers_are_apart && write_restrict(source, facts);
  if (used.integers.empty() && !is_restricted) return {};
  source.remove_unused_functions();
  source.print_to(variant.source);
  return variant;
}

}  // namespace tandem::analysis
