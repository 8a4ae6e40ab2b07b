#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "tandem/parameter.hpp"

namespace tandem {

/// A box of work-items: `get_global_id(d)` runs over `[begin[d], end[d])`.
struct Piece {
  std::array<std::uint64_t, 3> begin{};
  std::array<std::uint64_t, 3> end{};
};

/// The elements `[begin, end)` of an array, counted in the kernel's own type.
struct Elements {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Says which elements a piece touches. Called from several threads, one call at a time.
using Touches = std::function<std::vector<Elements>(const Piece&)>;

enum class Reduction { sum, min, max, bit_or, bit_and, bit_xor };

/// A promise about which elements of an array a piece of the grid touches.
struct Reach {
  enum class Kind { anything, item, row, group, custom, reduced, appended };

  Kind kind = Kind::anything;
  std::uint64_t step = 1;  ///< Elements per item, row, group or appended slot.
  std::uint64_t halo = 0;
  bool wraps = false;  ///< The halo goes on at the other end of the array, or of its plane.
  std::uint64_t planes = 1;
  std::uint64_t plane_stride = 0;
  Touches touches;
  Reduction reduction = Reduction::sum;
  const void* counter = nullptr;  ///< Appended: `Memory::identity()` of the counter, or else
  std::size_t counter_index = 0;  ///< its position among the arguments, from 0.
  bool inferred = false;  ///< Not the caller's promise: the engine proved it from the source.
  Scalar scalar = Scalar::none;  ///< Inferred and reduced: the type that the updates work in.
  /// An inferred counter: if it would end above this, its lists overflow and cannot be joined.
  std::uint64_t max_count = ~std::uint64_t{0};
};

}  // namespace tandem
