#pragma once
#include <array>
#include <unordered_map>

#include "analysis/builtins.hpp"
#include "analysis/preprocessor.hpp"
#include "analysis/types.hpp"

namespace tandem::analysis {

/// Something that holds a pointer: a variable, a parameter, a function's result. Pointers are
/// followed from holder to holder, whatever the order of the statements.
using Holder = std::uint32_t;

constexpr Holder no_holder = 0;
/// Stands for every struct member, array element and variable whose address is taken.
constexpr Holder any_memory = 1;

/// What is done through, or to, the pointers in a holder: a set of `effect` bits.
using Effects = unsigned;

namespace effect {
constexpr Effects read = 1;
constexpr Effects store = 2;
constexpr Effects synchronise = 4;
constexpr Effects retype = 8;           ///< It may come to point to another type.
constexpr Effects expose = 16;          ///< Its address becomes a number.
constexpr Effects carry_pointers = 32;  ///< Pointers are loaded or stored through it.
constexpr Effects stray = 64;           ///< It is accessed in a way that no `Indexing` lists.
}  // namespace effect

/// What one function does with pointers, leaving out what it calls.
struct PointerUse {
  std::vector<std::pair<Holder, Holder>> flows;  ///< From, to.
  std::vector<std::pair<Holder, Holder>> comparisons;
  std::unordered_map<Holder, Effects> effects;
};

/// The tokens `[begin, end)`.
struct TokenRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct FunctionParameter {
  Word name = 0;
  Qualified type;  ///< With an array turned into a pointer.
  TokenRange tokens;
  std::size_t name_position = 0;
  Holder holder = no_holder;
};

/// One prototype or definition.
struct Declaration {
  Qualified result;
  std::vector<FunctionParameter> parameters;
  TokenRange list;  ///< Between the brackets.
  TokenRange body;  ///< With its braces; empty for a prototype.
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
  Holder result = no_holder;
  PointerUse use;
  std::optional<Indexing> indexing;  ///< Once its body has been read, if that could be followed.
  bool sees_groups = false;
  /// If set, `use` is incomplete: any pointer may be read and written.
  std::string obstacle;

  /// The last declaration with a body. Requires `is_defined`.
  [[nodiscard]] const Declaration& definition() const;
};

/// A call, which the rewrite may have to extend.
struct Call {
  const Function* callee = nullptr;
  std::size_t name_position = 0;
  TokenRange arguments;  ///< Between the brackets.
};

/// A parsed source.
struct Unit {
  std::deque<Shape> shapes;
  std::deque<Function> functions;
  std::vector<Call> calls;
  Holder holders = any_memory + 1;  ///< How many there are.
};

/// Throws Unreadable if the file's own declarations cannot be read. A function whose body cannot
/// be read gets an obstacle.
[[nodiscard]] Unit parse(Text& text);

}  // namespace tandem::analysis
