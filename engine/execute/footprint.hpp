#pragma once
#include <cstdint>
#include <vector>

#include "execute/shape.hpp"
#include "tandem/reach.hpp"

namespace tandem::execute {

/// Whether the reach ties elements to positions in the grid.
[[nodiscard]] bool is_spatial(const Reach& reach);

/// The elements that a piece touches under a spatial reach, in any order, and not yet clipped.
[[nodiscard]] std::vector<Elements> touched(const Reach& reach, const Shape& shape,
                                            const Piece& piece);

/// The fewest elements that an array can hold under an item, row or group reach. With a stated
/// local size, the last work-group may overhang it.
[[nodiscard]] std::uint64_t elements_needed(const Reach& reach, const Shape& shape);

}  // namespace tandem::execute
