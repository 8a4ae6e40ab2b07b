#pragma once
#include <cstdint>
#include <functional>
#include <optional>

#include "launch/shape.hpp"
#include "tandem/reach.hpp"

namespace tandem::runtime {

/// Whether the reach ties elements to positions in the grid.
[[nodiscard]] bool is_spatial(const Reach& reach);

/// Visits the elements that a piece touches under a spatial reach, in any order, and not clipped
/// but to `plane_end` within each plane.
void for_each_touched(const Reach& reach, const Shape& shape, const Piece& piece,
                      std::uint64_t plane_end, const std::function<void(Elements)>& visit);

/// The fewest elements that an array can hold under an item, row or group reach. With a stated
/// local size, the last work-group may overhang it.
[[nodiscard]] std::uint64_t elements_needed(const Reach& reach, const Shape& shape);

/// Where a written plane ends, so that an overhanging work-group does not claim the start of the
/// next. Nothing if the planes interleave, so that pieces may not be disjoint.
[[nodiscard]] std::optional<std::uint64_t> end_of_plane(const Reach& reach, const Shape& shape);

}  // namespace tandem::runtime
