#pragma once
// Follows the values that come from atomics through a kernel and its helpers. A value is kept as an
// exact sum for as long as it can be. Whatever else is done with it counts as a use.
#include <set>

#include "analysis/atomic_ledger.hpp"
#include "analysis/atomic_proof.hpp"

namespace tandem::analysis::proof {

struct Value {
  Sum sum;  ///< An address counts bytes. A float is one symbol, which stands for its bits.
  Scalar scalar = Scalar::none;  ///< None if it is not known.
  /// It is not the float `sum`, but that combined with a value that no atomic gave.
  std::optional<Reduction> update;
  /// It is not `sum`, but whether the compare-and-swap that returned that had this outcome.
  std::optional<bool> success;

  [[nodiscard]] bool is_exact() const { return !update && !success; }
  /// Of 32 or 64 bits.
  [[nodiscard]] bool is_integer() const {
    return is_exact() && size_of(scalar) >= 4 && !is_floating(scalar);
  }
  [[nodiscard]] bool is_constant() const { return is_integer() && sum.terms.empty(); }

  bool operator==(const Value&) const = default;
};

/// What holds at one point of a function, whichever way led there.
struct State {
  /// Of the compare-and-swap, in this turn of its loop.
  enum class Swap { untried, tried, succeeded, failed, unknown };

  std::map<VariableId, Value> variables;
  Bounds bounds;
  Swap swap = Swap::untried;
  bool is_reached = true;
};

class Walk {
 public:
  Walk(const KernelFacts& facts, std::span<const std::vector<Holder>> holders, const Tree& tree,
       const Text& text, Budget& budget)
      : facts_(facts),
        holders_(holders),
        tree_(tree),
        text_(text),
        budget_(budget),
        ledger_(facts) {}

  /// Throws Unproved.
  [[nodiscard]] std::vector<AtomicUse> of_kernel(const Declaration& kernel);

 private:
  /// An object: a variable that is followed, or else memory.
  struct Place {
    std::optional<VariableId> variable;
    Qualified type;
    Sum address;
    Ledger::Targets targets;
    bool is_lane = false;  ///< Only some lanes of `type` are meant.
  };

  /// What a stretch of code may change.
  struct Changes {
    std::map<VariableId, bool> variables;  ///< With whether each only grows.
    std::set<VariableId> exposed;          ///< Their addresses are taken.
    bool swaps = false;  ///< It has a compare-and-swap on global memory, outside any inner loop.
  };

  /// A function, loop or `switch` that a jump can leave.
  struct Frame {
    Node::Kind kind = Node::Kind::call;
    bool swaps = false;
    State left{.is_reached = false};
    State next{.is_reached = false};  ///< After `continue`, or on entering a `switch`.
    std::optional<Value> result;
  };

  /// The compare-and-swap that came last.
  struct Attempt {
    Sum expected;
    Sum found;
  };

  /// Notes a node's line, and limits the recursion while it lives.
  class Descent {
   public:
    Descent(Walk& walk, const Node& node);
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --walk_.depth_; }

   private:
    Walk& walk_;
  };

  // atomic_flow.cpp
  Value statement(const Node& node);
  void loop(const Node& node);
  [[nodiscard]] Frame turn(const Node& loop, bool swaps);
  void selection(const Node& node);
  void jump(const Node& node);
  Value follow(const Declaration& function, std::span<const Value> arguments);
  /// Goes on where the condition holds, and returns the state where it does not.
  [[nodiscard]] State test(const Node& condition);
  [[nodiscard]] Changes changes_in(const Node& root);
  void join(State& into, const State& other);
  [[nodiscard]] Value either(const Value& a, const Value& b);
  void require_swap(State::Swap outcome) const;
  /// For anything that would show how often a compare-and-swap was tried.
  void note_effect() const;
  void spend(std::size_t steps);

  // atomic_values.cpp
  Value evaluate(const Node& node);
  [[nodiscard]] Value compute(const Node& node);
  [[nodiscard]] Value assign(const Node& node);
  [[nodiscard]] Value operate(Word operation, const Value& a, const Value& b);
  [[nodiscard]] Value compare(Word operation, const Value& a, const Value& b);
  [[nodiscard]] Value combine(Reduction operation, const Value& a, const Value& b);
  [[nodiscard]] Value advance(const Value& pointer, Qualified type, const Value& index,
                              std::int64_t times);
  [[nodiscard]] Value convert(const Value& value, Qualified type);
  [[nodiscard]] Value call(const Node& node);
  [[nodiscard]] Value call_builtin(const Node& node, std::span<const Value> arguments);
  [[nodiscard]] Value call_atomic(const Node& node, const Place& object,
                                  std::span<const Value> arguments);
  [[nodiscard]] Value try_swap(const Place& object, const Value& expected, const Value& desired);
  [[nodiscard]] Place place(const Node& node);
  [[nodiscard]] Place pointee(const Node& pointer, const Value& address);
  [[nodiscard]] Value load(const Place& from);
  Value store(const Place& to, const Value& value);
  [[nodiscard]] Value reinterpret(Value value, Scalar scalar);
  /// An integer whose bits need not be kept, so that it may be part of a sum.
  [[nodiscard]] bool is_countable(const Value& value) const;
  [[nodiscard]] bool is_swap(const Node& node) const;
  [[nodiscard]] bool is_followed(VariableId id) const;
  /// The variable whose address an `atomic_compare_exchange` takes, or null.
  [[nodiscard]] const Node* expected_variable(const Node& call) const;
  /// Uses the operands, and gives a new value.
  Value opaque(std::span<const Value> operands, Scalar scalar = Scalar::none);
  Value unknown(Scalar scalar = Scalar::none) { return {ledger_.add_symbol(), scalar}; }
  Value opaque(const Value& operand, Scalar scalar = Scalar::none) {
    return opaque(std::span(&operand, 1), scalar);
  }
  [[nodiscard]] Value result_of(std::optional<std::size_t> parameter, Scalar scalar);
  [[nodiscard]] std::string_view name_of(const Node& call) const {
    return text_.words[call.callee->name];
  }

  const KernelFacts& facts_;
  std::span<const std::vector<Holder>> holders_;
  const Tree& tree_;
  const Text& text_;
  Budget& budget_;  ///< For all of a source's kernels.
  Ledger ledger_;
  State state_;
  std::vector<Frame> frames_;
  Attempt attempt_;
  std::set<VariableId> exposed_;
  std::set<const Shape*> checked_shapes_;  ///< The compiler confirms their sizes.
  std::size_t steps_ = 0;
  int depth_ = 0;
};

/// The type in which a number or a pointer is followed; none for any other.
[[nodiscard]] Scalar scalar_of(Qualified type);

}  // namespace tandem::analysis::proof
