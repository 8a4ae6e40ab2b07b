#pragma once
#include <cstdint>
#include <functional>

#include "execute/shape.hpp"
#include "tandem/reach.hpp"

namespace tandem::execute {

/// Whether the reach ties elements to positions in the grid.
[[nodiscard]] bool is_spatial(const Reach& reach);

/// Visits the elements that a piece touches under a spatial reach, in any order, and not clipped.
void for_each_touched(const Reach& reach, const Shape& shape, const Piece& piece,
                      const std::function<void(Elements)>& visit);

/// The fewest elements that an array can hold under an item, row or group reach. With a stated
/// local size, the last work-group may overhang it.
[[nodiscard]] std::uint64_t elements_needed(const Reach& reach, const Shape& shape);

}  // namespace tandem::execute
