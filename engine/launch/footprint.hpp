#pragma once
#include <cstdint>
#include <optional>

#include "launch/shape.hpp"
#include "memory/arithmetic.hpp"
#include "memory/byte_set.hpp"
#include "tandem/reach.hpp"

namespace tandem::runtime {

/// Whether the reach ties elements to positions in the grid.
[[nodiscard]] bool is_spatial(const Reach& reach);

/// An array as a kernel sees it.
struct Extent {
  std::uint64_t bytes = 0;
  std::size_t element_bytes = 1;
  std::uint64_t plane_end = memory::unbounded;  ///< See `end_of_plane`.
};

/// The bytes of the array that a piece touches under a spatial reach.
[[nodiscard]] memory::ByteSet touched_bytes(const Reach& reach, const Shape& shape,
                                            const Piece& piece, Extent array);

/// The fewest elements that an array can hold under an item, row or group reach. With a stated
/// local size, the last work-group may overhang it.
[[nodiscard]] std::uint64_t elements_needed(const Reach& reach, const Shape& shape);

/// Where a written plane ends, so that an overhanging work-group does not claim the start of the
/// next. Nothing if the planes interleave, so that pieces may not be disjoint.
[[nodiscard]] std::optional<std::uint64_t> end_of_plane(const Reach& reach, const Shape& shape);

}  // namespace tandem::runtime
