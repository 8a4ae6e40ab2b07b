#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "tandem/parameter.hpp"

namespace tandem::analysis {

/// A position in a table of terms.
using TermId = std::uint32_t;

/// Every table starts with these: anything at all, and two conditions.
constexpr TermId unknown_term = 0;
constexpr TermId always = 1;
constexpr TermId never = 2;

/// An integer, a place in a buffer or a condition, as a function of a work-item's ids and the
/// launch's scalars. Its operands are called a, b and c.
struct Term {
  enum class Kind : std::uint8_t {
    unknown,
    constant,  ///< `value`
    scalar,    ///< The function's parameter at position `value`.
    buffer,    ///< The start of the one there. Places count bytes from it.
    data,      ///< Computed from what is read from memory, and from no id.
    // Of dimension `value`.
    global_id,
    local_id,
    group_id,
    global_size,
    local_size,
    group_count,
    global_offset,

    convert,  ///< a
    add,
    subtract,
    multiply,
    divide,   ///< Followed only where both sides are the same for all items.
    bitwise,  ///< The operator `value`: `%`, `&`, `|`, `^` or a shift. It has no bounds.
    step,     ///< The place a, moved by b times `value` bytes.

    variable,  ///< Assigned a, and nothing else. `value` counts its assignments.
    min,
    max,
    counter,  ///< From a, in steps of c times `value` (1 or -1), while the comparison b holds.
    choice,   ///< `c ? a : b`

    // Conditions.
    less,
    both,
    negation,
    truth,  ///< `value`
  };

  Kind kind = Kind::unknown;
  Scalar type = Scalar::none;  ///< None for a place. For `less`, that in which it compares.
  std::array<TermId, 3> operands{};
  std::int64_t value = 0;
  /// A variable may hold what an earlier iteration of a loop assigned. A counter's loop may end
  /// early.
  bool is_uncertain = false;

  /// Its value lies among its operands', so it cannot overflow.
  [[nodiscard]] bool selects() const { return kind >= Kind::variable && kind <= Kind::choice; }

  bool operator==(const Term&) const = default;
};

/// The comparison that keeps a counter's loop going.
struct LoopTest {
  LoopTest(const Term& counter, std::span<const Term> terms)
      : inclusive(terms[counter.operands[1]].kind == Term::Kind::negation),
        less(terms[inclusive ? terms[counter.operands[1]].operands[0] : counter.operands[1]]),
        side(inclusive != (counter.value < 0)) {}

  [[nodiscard]] TermId limit() const { return less.operands[1 - side]; }

  bool inclusive;
  Term less;
  std::size_t side;  ///< Which operand of `less` is the counter.
};

/// One read or store in a function's text, or in that of one that it calls.
struct Access {
  std::uint32_t parameter = 0;
  TermId place = unknown_term;
  std::uint32_t bytes = 0;
  TermId guard = unknown_term;  ///< Holds for just the items that get there.
  TermId used = never;          ///< Where this holds, what is read goes into a result or a branch.
  bool stores = false;
  bool is_part = false;  ///< It touches only some of those bytes, as a member or a lane does.

  bool operator==(const Access&) const = default;
};

/// Where a function touches its buffers, and what it returns.
struct Indexing {
  std::vector<Term> terms;
  std::vector<Access> accesses;  ///< By parameter.
  TermId result = unknown_term;

  bool operator==(const Indexing&) const = default;
};

}  // namespace tandem::analysis
