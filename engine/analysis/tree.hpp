#pragma once
// The syntax tree of a source's function bodies and constant tables.
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/types.hpp"

namespace tandem::analysis {

struct Function;

/// Something that holds a pointer: a variable, a parameter, a function's result. Pointers are
/// followed from holder to holder, whatever the order of the statements.
using Holder = std::uint32_t;

constexpr Holder no_holder = 0;
/// Stands for every struct member, array element and variable whose address is taken.
constexpr Holder any_memory = 1;

/// The tokens `[begin, end)`.
struct TokenRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// A position in `Tree::nodes`. Zero is an `empty` node.
using NodeId = std::uint32_t;
/// A position in `Tree::variables`.
using VariableId = std::uint32_t;

/// An expression or a statement. Each kind lists its children. Brackets and implicit conversions
/// have no node.
struct Node {
  enum class Kind : std::uint8_t {
    empty,  ///< Nothing: `;`, or a missing part of an `if` or a `for`.

    integer,      ///< A literal, an enumerator or a `sizeof`: the bits `value`, of `type`.
    real,         ///< A floating literal, spelt `word`.
    unknown,      ///< A string, a size that is not known, or the compiler's own constant `word`.
    variable,     ///< The one with the id `value`.
    dereference,  ///< `*a`
    subscript,    ///< `a[b]`, which may also be a lane of a vector.
    member,       ///< `a.word` of a struct or union, at offset `value`. `p->m` is `(*p).m`.
    lanes,        ///< `a.word` of a vector.
    address,      ///< `&a`
    unary,        ///< `word a`
    binary,       ///< `a word b`
    assignment,   ///< `a word b`, where `word` is `=`, `+=` or the like.
    increment,    ///< `++a` or `--a`. `value` is 1 if `word` comes after `a`.
    choice,       ///< `a ? b : c`
    comma,        ///< Two or more operands.
    cast,         ///< `(type)a`. With a `list`, a compound literal.
    vector,       ///< `(type)(a, b, ...)`, where `type` is a vector.
    list,         ///< `{a, b, ...}`. `value` is 1 if any part is designated.
    call,         ///< Of `callee`, with its arguments.

    block,        ///< Statements. Within an expression, it has the value of the last.
    declaration,  ///< A `definition` for each of its variables.
    definition,   ///< Of the variable `value`, with its initialiser if it has one.
    branch,       ///< `if (a) b else c`
    /// `for (a; b; c) d`. `word` is `for`, `while`, or `do`, which tests last. The nodes from
    /// `value` up to this one are those of b, c and d.
    loop,
    selection,   ///< `switch (a) b`
    case_label,  ///< `default: a`, `case a: b` or `case a ... b: c`
    label,       ///< `word: a`
    jump,        ///< `word` is `break`, `continue`, `return` (maybe of a), or `goto` label `value`.
  };

  Kind kind = Kind::empty;
  Word word = 0;
  /// Of every pointer, object, literal, cast and call of a defined function. The shape is null for
  /// any other number, and for a statement.
  Qualified type;
  std::uint64_t value = 0;
  const Function* callee = nullptr;
  /// Of the pointer that it is, or else of the one through which this object is reached.
  Holder holder = no_holder;
  TokenRange tokens;
  std::uint32_t first_child = 0;  ///< In `Tree::links`.
  std::uint32_t child_count = 0;
};

/// A variable or a parameter.
struct Variable {
  Word name = 0;
  Qualified type;
  bool lasts = false;      ///< It outlives a call: it is at file scope, or `static`.
  NodeId initialiser = 0;  ///< Only of one that lasts, cannot change, and is not a long table.
};

struct Tree {
  std::vector<Node> nodes = std::vector<Node>(1);
  std::vector<NodeId> links;
  std::vector<Variable> variables;

  [[nodiscard]] const Node& operator[](NodeId id) const { return nodes[id]; }
  [[nodiscard]] std::span<const NodeId> children(const Node& node) const {
    return std::span(links).subspan(node.first_child, node.child_count);
  }
  [[nodiscard]] const Node& child(const Node& node, std::size_t position) const {
    return nodes[links[node.first_child + position]];
  }
};

}  // namespace tandem::analysis
