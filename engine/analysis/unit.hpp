#pragma once
#include <array>
#include <unordered_map>

#include "analysis/builtins.hpp"
#include "analysis/preprocessor.hpp"
#include "analysis/tree.hpp"
#include "tandem/reach.hpp"

namespace tandem::analysis {

/// What is done through, or to, the pointers in a holder: a set of `effect` bits.
using Effects = unsigned;

namespace effect {
constexpr Effects read = 1;
constexpr Effects store = 2;
constexpr Effects synchronise = 4;
constexpr Effects retype = 8;              ///< It may come to point to another type.
constexpr Effects expose = 16;             ///< Its address becomes a number.
constexpr Effects carry_pointers = 32;     ///< Pointers are loaded or stored through it.
constexpr Effects plain_read = 1U << 7;    ///< Not as part of an atomic update.
constexpr Effects plain_store = 1U << 8;   ///< Or an atomic update that is no reduction.
constexpr Effects exchange = 1U << 9;      ///< An atomic swap, from which any update can be built.
constexpr Effects result_used = 1U << 10;  ///< That of an atomic update.
constexpr Effects result_stored = 1U << 11;  ///< It goes into a buffer.
constexpr Effects index_by_slot = 1U << 12;  ///< It is indexed by such a result.
/// It is cast to a type whose parts have this many bytes: 1, 2 or 4.
constexpr Effects narrow(std::size_t bytes) { return static_cast<Effects>(bytes) << 13; }
/// An atomic update with this operation.
constexpr Effects update(Reduction operation) { return 1U << (16 + static_cast<int>(operation)); }
}  // namespace effect

/// What one function does with pointers, leaving out what it calls.
struct PointerUse {
  std::vector<std::pair<Holder, Holder>> flows;  ///< From, to.
  std::vector<std::pair<Holder, Holder>> comparisons;
  std::unordered_map<Holder, Effects> effects;
};

struct FunctionParameter {
  Word name = 0;
  Qualified type;  ///< With an array turned into a pointer.
  TokenRange tokens;
  std::size_t name_position = 0;
  Holder holder = no_holder;
  VariableId variable = 0;  ///< Only in a definition.
};

/// One prototype or definition.
struct Declaration {
  Qualified result;
  std::vector<FunctionParameter> parameters;
  TokenRange list;   ///< Between the brackets.
  TokenRange body;   ///< With its braces; empty for a prototype.
  NodeId block = 0;  ///< The body, if it could be read.
};

/// Everything called by one name: the user's overloads, or a function of OpenCL's.
struct Function {
  Word name = 0;
  std::vector<Declaration> declarations;
  std::optional<Builtin> builtin;  ///< Empty if the user's definitions replace it.
  bool is_kernel = false;
  bool is_defined = false;
  bool is_overloadable = false;
  std::optional<std::array<std::size_t, 3>> required_group;

  std::vector<Function*> callees;
  std::vector<const Function*> inlined;  ///< The callee of each call to a defined function.
  std::uint64_t private_bytes = 0;       ///< Without those of what it calls. See `KernelFacts`.
  Holder result = no_holder;
  PointerUse use;
  bool sees_groups = false;
  bool declares_constants = false;  ///< Variables in `__constant` memory, which only a kernel may.
  std::array<std::uint64_t, 3> max_id{UINT64_MAX, UINT64_MAX, UINT64_MAX};  ///< See `KernelFacts`.
  /// If set, `use` is incomplete: any pointer may be read and written.
  std::string obstacle;

  /// The last declaration with a body. Requires `is_defined`.
  [[nodiscard]] const Declaration& definition() const;
};

/// A call, which the rewrite may have to extend.
struct Call {
  const Function* caller = nullptr;
  const Function* callee = nullptr;
  std::size_t name_position = 0;
  TokenRange arguments;  ///< Between the brackets.
};

/// A parsed source.
struct Unit {
  std::deque<Shape> shapes;
  std::deque<Function> functions;
  std::vector<Call> calls;
  std::vector<Word> names;  ///< All that are declared at file scope.
  Tree tree;
  Holder holders = any_memory + 1;  ///< How many there are.
};

/// Throws Unreadable if the file's own declarations cannot be read. A function whose body cannot
/// be read gets an obstacle.
[[nodiscard]] Unit parse(Text& text);

}  // namespace tandem::analysis
