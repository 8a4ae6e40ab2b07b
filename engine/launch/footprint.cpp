#include "launch/footprint.hpp"

#include <algorithm>

#include "memory/arithmetic.hpp"

namespace tandem::runtime {
namespace {

/// A box within a grid of items, rows or groups, whose cells have linear ids.
struct Cells {
  Piece box;
  Triple size;

  [[nodiscard]] std::uint64_t id(std::uint64_t x, std::uint64_t y, std::uint64_t z) const {
    return x + size[0] * (y + size[1] * z);
  }

  /// Visits the box as the fewest runs of consecutive ids.
  template <class Visit>
  void for_each_run(Visit visit) const {
    const auto full = [&](unsigned d) { return box.end[d] - box.begin[d] == size[d]; };
    const std::uint64_t rows = full(0) ? box.end[1] - box.begin[1] : 1;
    const std::uint64_t slabs = full(0) && full(1) ? box.end[2] - box.begin[2] : 1;
    for (std::uint64_t z = box.begin[2]; z < box.end[2]; z += slabs) {
      for (std::uint64_t y = box.begin[1]; y < box.end[1]; y += rows) {
        visit(Elements{id(box.begin[0], y, z), id(box.end[0], y + rows - 1, z + slabs - 1)});
      }
    }
  }
};

Cells cells_of(Reach::Kind kind, const Shape& shape, const Piece& piece) {
  if (kind == Reach::Kind::item) return {piece, shape.size};
  if (kind == Reach::Kind::row) {
    const unsigned last = shape.dimensions - 1;
    return {{{piece.begin[last], 0, 0}, {piece.end[last], 1, 1}}, {shape.size[last], 1, 1}};
  }
  Cells groups;
  for (unsigned d = 0; d < 3; ++d) {
    groups.box.begin[d] = (piece.begin[d] - shape.offset[d]) / shape.group[d];
    groups.box.end[d] = memory::divide_up(piece.end[d] - shape.offset[d], shape.group[d]);
    groups.size[d] = shape.size[d] / shape.group[d];
  }
  return groups;
}

/// From the first element of the first plane to the last that the kernel is sure to touch.
Elements certain_elements(const Reach& reach, const Shape& shape) {
  const unsigned last = shape.dimensions - 1;
  Piece certain = shape.whole();
  std::uint64_t of_last_cell = reach.step;
  if (shape.grouping == Shape::Grouping::stated) {
    certain.end[last] -= shape.group[last] - 1;
    of_last_cell = 1;
  } else if (reach.kind == Reach::Kind::row && last > 0) {
    of_last_cell = std::min(reach.step, shape.items() / shape.size[last]);  // It needs no padding.
  }
  const Cells cells = cells_of(reach.kind, shape, certain);
  const auto& [begin, end] = cells.box;
  return {memory::times(cells.id(begin[0], begin[1], begin[2]), reach.step),
          memory::plus(memory::times(cells.id(end[0] - 1, end[1] - 1, end[2] - 1), reach.step),
                       of_last_cell)};
}

}  // namespace

bool is_spatial(const Reach& reach) {
  return reach.kind == Reach::Kind::item || reach.kind == Reach::Kind::row ||
         reach.kind == Reach::Kind::group || reach.kind == Reach::Kind::custom;
}

void for_each_touched(const Reach& reach, const Shape& shape, const Piece& piece,
                      std::uint64_t plane_end, const std::function<void(Elements)>& visit) {
  using memory::minus, memory::plus, memory::times;
  const auto visit_planes = [&](Elements run) {
    if (run.begin >= run.end) return;
    const std::uint64_t begin = times(minus(run.begin, reach.halo), reach.step);
    const std::uint64_t end = std::min(times(plus(run.end, reach.halo), reach.step), plane_end);
    if (begin >= end) return;
    for (std::uint64_t plane = 0; plane < reach.planes; ++plane) {
      const std::uint64_t shift = times(plane, reach.plane_stride);
      visit({plus(begin, shift), plus(end, shift)});
    }
  };
  if (reach.kind != Reach::Kind::custom)
    return cells_of(reach.kind, shape, piece).for_each_run(visit_planes);
  for (const Elements run : reach.touches(piece)) visit_planes(run);
}

std::uint64_t elements_needed(const Reach& reach, const Shape& shape) {
  return memory::plus(certain_elements(reach, shape).end,
                      memory::times(reach.planes - 1, reach.plane_stride));
}

std::optional<std::uint64_t> end_of_plane(const Reach& reach, const Shape& shape) {
  if (reach.planes == 1 || reach.kind == Reach::Kind::custom) return memory::unbounded;
  const Elements certain = certain_elements(reach, shape);
  const std::uint64_t end = memory::plus(certain.begin, reach.plane_stride);
  return certain.end <= end ? std::optional(end) : std::nullopt;
}

}  // namespace tandem::runtime
