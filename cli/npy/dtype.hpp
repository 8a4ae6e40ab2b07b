#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cli/npy/literal.hpp"
#include "tandem/parameter.hpp"

namespace tandem::npy {

/// A run of like numbers within one item of an array. A complex number is a run of two.
struct Member : Field {
  bool swapped = false;   ///< The file's byte order is not this machine's.
  bool signless = false;  ///< Booleans, text and raw bytes, which suit `char` as well as `uchar`.
};

/// A NumPy dtype, with nested structures and subarrays flattened.
struct Dtype {
  std::string literal;  ///< As a header spells it: `'<f4'`.
  std::string name;     ///< For messages: "float32", or a structure's literal.
  std::size_t size = 0;
  bool structured = false;
  std::vector<Member> members;  ///< In order of offset; padding is left out.
};

/// Refuses what a kernel cannot take (objects, Unicode, dates, long doubles), and items of more
/// than 16 MiB or 65,536 fields.
[[nodiscard]] Dtype parse_dtype(const Literal& description);

/// The dtype of one lane of a number or vector, or of a whole struct with its padding.
[[nodiscard]] Dtype dtype_for(const Type& type);

/// A tuple of at most 64 numbers.
[[nodiscard]] std::vector<std::uint64_t> parse_shape(const Literal& tuple);
/// As Python prints it: "(3,)".
[[nodiscard]] std::string shape_text(std::span<const std::uint64_t> shape);
/// The product of the extents, or the largest number if that overflows.
[[nodiscard]] std::uint64_t item_count(std::span<const std::uint64_t> shape);

}  // namespace tandem::npy
