#pragma once
// Where a kernel touches its arrays, as terms over a work-item's ids and the launch's scalars.
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tandem/parameter.hpp"

namespace tandem::analysis {

/// A position in a table of terms.
using TermId = std::uint32_t;

/// Every table starts with these: anything at all, and the `int`s 1 and 0, which are conditions.
constexpr TermId unknown_term = 0;
constexpr TermId always = 1;
constexpr TermId never = 2;

/// A number that a work-item computes. Its operands are called a, b and c. They have its type,
/// unless its kind says otherwise.
struct Term {
  enum class Kind : std::uint8_t {
    unknown,
    opaque,    ///< One number, computed in a way that is not followed.
    data,      ///< One number, read from memory that the kernel may change.
    load,      ///< Read at byte a of the read-only parameter `value`, in version b of the memory.
    constant,  ///< `value`; for a floating type, the bits of a `double`.
    scalar,    ///< Parameter `value % 1024`, from its byte `value / 1024`. Or a sampler's flags.
    extent,    ///< Of the image at parameter `value / 4`, in dimension `value % 4`.
    // Of dimension `value`.
    global_id,
    group_id,
    global_size,
    local_size,
    global_offset,

    convert,  ///< a, from any type.
    add,
    subtract,
    multiply,
    divide,
    remainder,
    shift_left,
    shift_right,
    bit_and,
    bit_or,
    bit_xor,
    min,
    max,
    in_24_bits,  ///< a, as `mul24` takes it.
    round,       ///< a, made whole: downwards if `value` is -1, upwards if 1, else either way.
    choice,      ///< `a ? b : c`
    row,         ///< One of the rows that sampler b reads for coordinate a, in an image of c rows.

    // Conditions, which are `int`s. The operands of a comparison have one type, of their own.
    less,
    equal,
    both,
    negation,

    /// How often a loop has gone round. It goes round again if a holds. b is those parts of a that
    /// compare two linear functions of this term; `value` is 1 if there are no other parts. The
    /// loop's variables follow this term in the table, and its body comes after them.
    iteration,
    // The variables of loop a, at the start of an iteration. Each is b in the first.
    carried,    ///< Then it is what c was in the iteration before.
    induction,  ///< It grows by c each time. `value` is 1 if it would be an error to overflow.
    drift,      ///< It grows by at least `value` and at most the constant c each time.
    after,      ///< What b is in the last iteration of loop a.
  };

  Kind kind = Kind::unknown;
  Scalar type = Scalar::none;
  std::array<TermId, 3> operands{};
  std::int64_t value = 0;

  [[nodiscard]] bool is_condition() const { return kind >= Kind::less && kind <= Kind::negation; }

  bool operator==(const Term&) const = default;
};

[[nodiscard]] constexpr bool is_integer(Scalar type) {
  return type != Scalar::none && !is_floating(type);
}
[[nodiscard]] constexpr bool is_unsigned(Scalar type) {
  return type == Scalar::u8 || type == Scalar::u16 || type == Scalar::u32 || type == Scalar::u64;
}

/// What a term of a sampler is made of. Without `repeats` or `mirrors` it stays within the edges.
namespace sampler_flag {
constexpr std::int64_t normalised = 1;
constexpr std::int64_t linear = 2;
constexpr std::int64_t repeats = 4;
constexpr std::int64_t mirrors = 8;
}  // namespace sampler_flag

/// One read or store in a kernel's text, or in that of a function at one of its calls.
struct Access {
  std::uint32_t parameter = 0;
  /// Its first byte. In an image, its row; or its slice, if the image has three dimensions.
  TermId place = unknown_term;
  TermId pixel = unknown_term;  ///< For a store to an image: which, within that row or slice.
  std::uint32_t bytes = 0;      ///< Zero in an image.
  TermId guard = unknown_term;  ///< Holds for just the items that get there.
  TermId used = never;          ///< Where this holds, what is read goes into a result or a branch.
  bool stores = false;
  bool is_part = false;  ///< It is sure to touch only some of those bytes, as a lane does.

  bool operator==(const Access&) const = default;
};

/// Where a kernel touches its arrays.
struct Indexing {
  /// For the user, about one access.
  struct Note {
    std::uint32_t line = 0;
    std::string obstacle;        ///< Why its place is `unknown_term`, if that is known.
    bool uses_memory = false;    ///< Its place is computed from something that is read.
    bool is_understood = false;  ///< The obstacle is what the kernel does, not how it is written.
  };

  std::vector<Term> terms;
  std::vector<Access> accesses;  ///< By parameter.
  std::vector<Note> notes;       ///< One for each access.

  bool operator==(const Indexing& other) const {
    return terms == other.terms && accesses == other.accesses;
  }
};

}  // namespace tandem::analysis
