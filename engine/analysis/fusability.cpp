#include "analysis/fusability.hpp"

#include <algorithm>
#include <utility>

#include "analysis/facts.hpp"
#include "analysis/printer.hpp"

namespace tandem::analysis {
namespace {

/// A longer kernel gains little from fusing, and takes long to compile again.
constexpr std::size_t max_member_tokens = 2000;
/// A loop is walked twice, so nested ones take exponential time.
constexpr int max_walked_loops = 6;

/// Follows a kernel's uses of its buffers in the order in which they happen.
///
/// A compiler must assume that two buffers may overlap, so it loads a value again after a store to
/// another buffer. If an element were kept in a variable, it would reuse the value instead, and
/// might then round differently. This walk finds out whether the kernel gives it any such chance.
class BufferWalk {
 public:
  BufferWalk(const Function& kernel, const Tree& tree)
      : parameters_(kernel.definition().parameters),
        tree_(tree),
        state_(parameters_.size()),
        subscripts(parameters_.size()),
        escapes(parameters_.size()) {
    walk(tree[kernel.definition().block]);
  }

 private:
  /// What may have happened to one buffer so far.
  enum Flag : unsigned { touched = 1, stored = 2, clobbered = 4, observed = 8, loaded = 16 };

  [[nodiscard]] std::optional<std::size_t> buffer_named(const Node& node) const {
    if (node.kind != Node::Kind::variable) return {};
    const auto found = std::ranges::find(parameters_, node.value, &FunctionParameter::variable);
    if (found == parameters_.end() || !is_buffer(*found)) return {};
    return static_cast<std::size_t>(found - parameters_.begin());
  }

  void note(std::size_t buffer, bool stores) {
    overlap_matters |= (state_[buffer] & (stores ? observed : clobbered)) != 0;
    loads_twice |= !stores && (state_[buffer] & loaded) != 0;
    reads_own_store |= !stores && (state_[buffer] & stored) != 0;
    for (std::size_t other = 0; other < state_.size(); ++other) {
      if (other == buffer) continue;
      if (stores && (state_[other] & touched) != 0) state_[other] |= clobbered;
      if (stores || (state_[other] & stored) == 0) continue;
      state_[other] |= observed;
      reads_after_store = true;
    }
    // A copy of a pointer may be read through at any time.
    overlap_matters |= stores && has_copied_pointer_ &&
                       std::ranges::any_of(state_, [](unsigned s) { return (s & stored) != 0; });
    reads_after_store |= overlap_matters;
    state_[buffer] |= touched | (stores ? stored : loaded);
  }

  /// Walks an object's subscripts, and returns the buffer of which it is an element or a lane.
  std::optional<std::size_t> object(const Node& node) {
    const Nesting nesting(depth_);
    if (node.kind == Node::Kind::lanes) return object(tree_.child(node, 0));
    if (node.kind != Node::Kind::subscript) {
      walk(node);
      return {};
    }
    const Node& base = tree_.child(node, 0);
    walk(tree_.child(node, 1));
    const std::optional<std::size_t> buffer = buffer_named(base);
    if (!buffer || base.tokens.begin != node.tokens.begin ||
        parameters_[*buffer].type->target->kind != Shape::Kind::number)
      return object(base);
    if (std::ranges::count(subscripts[*buffer], &node) == 0) subscripts[*buffer].push_back(&node);
    return buffer;
  }

  void escape(std::size_t buffer, bool is_copied) {
    escapes[buffer] = true;
    loads_twice = true;
    has_copied_pointer_ |= is_copied;
    note(buffer, /*stores=*/false);
  }

  void merge(const std::vector<unsigned>& other) {
    for (std::size_t i = 0; i < state_.size(); ++i) state_[i] |= other[i];
  }

  void walk(const Node& node) {
    using enum Node::Kind;
    const Nesting nesting(depth_);
    const std::span<const NodeId> parts = tree_.children(node);
    if (const auto buffer = buffer_named(node)) return escape(*buffer, /*is_copied=*/true);
    if (node.kind == subscript || node.kind == lanes) {
      if (const auto buffer = object(node)) note(*buffer, /*stores=*/false);
    } else if (node.kind == address) {
      if (const auto buffer = object(tree_[parts[0]])) escape(*buffer, /*is_copied=*/true);
    } else if (node.kind == assignment || node.kind == increment) {
      if (node.kind == assignment) walk(tree_[parts[1]]);
      const auto buffer = object(tree_[parts[0]]);
      if (buffer && node.word != "="_w) note(*buffer, /*stores=*/false);
      if (buffer) note(*buffer, /*stores=*/true);
    } else if (node.kind == branch) {
      walk(tree_[parts[0]]);
      std::vector<unsigned> other = state_;
      walk(tree_[parts[1]]);
      std::swap(state_, other);
      walk(tree_[parts[2]]);
      merge(other);
    } else if (node.kind == loop || node.kind == selection) {
      overlap_matters |= ++loops_ > max_walked_loops;
      for (int round = 0; round < (overlap_matters ? 1 : 2); ++round) {
        for (const NodeId part : parts) walk(tree_[part]);
      }
      --loops_;
    } else if (node.kind == choice || node.kind == binary) {
      ++operands_;
      for (const NodeId part : parts) walk(tree_[part]);
      --operands_;
    } else {
      for (const NodeId part : parts) {
        const auto buffer = node.kind == call ? buffer_named(tree_[part]) : std::nullopt;
        // A helper may hand the pointer back.
        buffer ? escape(*buffer, /*is_copied=*/node.callee->is_defined) : walk(tree_[part]);
      }
      overlap_matters |= node.kind == jump && node.word == "goto"_w;
      if (node.kind == jump && node.word == "return"_w && loops_ == 0 && operands_ == 0)
        std::ranges::fill(state_, 0);
    }
  }

  const std::vector<FunctionParameter>& parameters_;
  const Tree& tree_;
  std::vector<unsigned> state_;
  bool has_copied_pointer_ = false;
  int loops_ = 0;
  int operands_ = 0;  ///< Within one, a `return` may be passed over without any `if`.
  int depth_ = 0;

 public:
  // The results.
  std::vector<std::vector<const Node*>> subscripts;  ///< By parameter.
  std::vector<bool> escapes;  ///< By parameter: it is used otherwise than in those.
  bool overlap_matters = false;
  bool loads_twice = false;
  bool reads_own_store = false;
  bool reads_after_store = false;  ///< To another buffer.
};

/// Empty if one of them would apply to more of the source in a second copy of it than in the first.
std::optional<std::string> pragmas_of(const Text& text) {
  const auto opens_body = [](const Token& a, const Token& b) {
    return a.word == ")"_w && b.word == "{"_w;
  };
  const auto first_body = static_cast<std::size_t>(
      std::ranges::adjacent_find(text.tokens, opens_body) - text.tokens.begin());
  std::string all;
  for (const auto& [position, word] : text.directives) {
    const std::string_view line = text.words[word];
    if (is_loop_hint(line)) continue;
    if (position > (line.find("EXTENSION") != std::string_view::npos ? first_body : 0)) return {};
    all.append(line) += '\n';
  }
  return all;
}

bool may_repeat(const Token& token) {
  return token.word == "for"_w || token.word == "while"_w || token.word == "goto"_w;
}

bool is_plain_parameter(const Parameter& parameter) {
  using Kind = Parameter::Kind;
  return !parameter.name.empty() && parameter.type.size != 0 &&
         (parameter.kind == Kind::global || parameter.kind == Kind::constant ||
          parameter.kind == Kind::value);
}

/// A member's ids are replaced only in its own body. And once a source's functions have other
/// names, one that overloads a function of OpenCL's would take all of its calls. Clang allows
/// such an overload without the attribute.
bool is_plain_helper(const Function* function, const Words& words) {
  if (!function->is_defined) return true;
  const auto reads_ids = [](const Function* callee) {
    return callee->builtin && callee->builtin->needs != 0;
  };
  return !function->is_kernel && !find_builtin(words[function->name]) &&
         std::ranges::none_of(function->callees, reads_ids);
}

}  // namespace

std::optional<Fusability> fusability_of(std::span<const Function* const> functions,
                                        const KernelFacts& facts, const Tree& tree,
                                        const Text& text) {
  const Function& kernel = *functions.front();
  const Declaration& definition = kernel.definition();
  Fusability result;
  for (const Function* function : functions) {
    if (!function->is_defined) continue;
    const auto [begin, end] = function->definition().body;
    result.tokens += end - begin;
    result.has_loop |=
        result.tokens <= max_member_tokens &&
        std::ranges::any_of(std::span(text.tokens).subspan(begin, end - begin), may_repeat);
  }
  if (facts.sees_groups || facts.prints || !facts.obstacle.empty() || kernel.declares_constants ||
      result.tokens > max_member_tokens || text.tokens.size() > Text::max_kept_tokens ||
      definition.list.end + 1 != definition.body.begin ||
      std::ranges::any_of(facts.usage, &Usage::synchronises) ||
      !std::ranges::all_of(facts.parameters, is_plain_parameter) ||
      !std::ranges::all_of(functions.subspan(1),
                           [&](const Function* one) { return is_plain_helper(one, text.words); }))
    return {};
  std::optional<std::string> pragmas = pragmas_of(text);
  if (!pragmas) return {};
  result.pragmas = std::move(*pragmas);

  std::optional<BufferWalk> walk;
  try {
    walk.emplace(kernel, tree);
  } catch (const OverLimit&) {
    return {};  // A long chain of operators nests too deeply for the walk.
  }
  bool overlap_matters = walk->overlap_matters;
  for (std::size_t i = 0; i < facts.parameters.size(); ++i)
    overlap_matters |= walk->escapes[i] && !facts.parameters[i].read_only;
  result.reads_after_store = walk->reads_after_store;
  result.loads_twice = walk->loads_twice;
  result.reloads = overlap_matters || walk->reads_own_store;
  for (std::size_t i = 0; i < facts.parameters.size(); ++i) {
    const Qualified type = definition.parameters[i].type;
    result.may_be_private.push_back(
        !overlap_matters && !walk->escapes[i] &&
        facts.parameters[i].kind == Parameter::Kind::global &&
        type->target->kind == Shape::Kind::number && type->target->has_standard_size &&
        type->target->scalar != Scalar::f16 && type->target->lanes != 3);
  }
  return result;
}

std::vector<const Node*> subscripts_of(std::size_t parameter, const Function& kernel,
                                       const Tree& tree) {
  return std::move(BufferWalk(kernel, tree).subscripts[parameter]);
}

}  // namespace tandem::analysis
