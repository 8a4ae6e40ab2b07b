#include "launch/footprint.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace tandem::runtime {
namespace {

/// A box within a grid of items, rows or groups, whose cells have linear ids.
struct Cells {
  Piece box;
  Triple size;

  [[nodiscard]] std::uint64_t id(std::uint64_t x, std::uint64_t y, std::uint64_t z) const {
    return x + size[0] * (y + size[1] * z);
  }

  /// Visits the box as the fewest `Runs` of ids.
  template <class Visit>
  void for_each_runs(Visit visit) const {
    const Triple& begin = box.begin;
    const auto extent = [this](unsigned d) { return box.end[d] - box.begin[d]; };
    const std::uint64_t first = id(begin[0], begin[1], begin[2]);
    const std::uint64_t slab = size[0] * size[1];
    if (extent(0) == size[0])
      return visit(memory::Runs{{first, first + extent(1) * size[0]}, slab, extent(2)});
    const std::uint64_t slabs = extent(1) == size[1] ? extent(2) : 1;
    for (std::uint64_t at = first; at < first + extent(2) * slab; at += slabs * slab)
      visit(memory::Runs{{at, at + extent(0)}, size[0], extent(1) * slabs});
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

/// Collects what a piece touches in the first plane, from the cells that are its own.
class Plane {
 public:
  Plane(const Reach& reach, const Shape& shape, Extent array)
      : reach_(reach),
        shape_(shape),
        cell_bytes_(std::min(memory::times(reach.step, array.element_bytes), array.bytes)),
        bytes_(std::min(
            array.bytes,
            memory::times(reach.wraps && reach.planes > 1 ? reach.plane_stride : array.plane_end,
                          array.element_bytes))),
        cells_(memory::divide_up(bytes_, cell_bytes_)) {}

  void add(memory::Runs own) {
    if (own.first.begin >= own.first.end || own.count == 0) return;
    if (reach_.wraps) add_wrapped(own.hull());
    if (own.count == 1 ||
        memory::plus(own.first.size(), memory::times(2, reach_.halo)) >= own.stride)
      return add_cells(widened(own.hull()));
    add_cells(widened(own.first));  // Only its halo can be cut short by the start of the array.
    const memory::Bytes second = widened(own[1]);
    if (second.begin >= cells_) return;
    const std::uint64_t count =
        std::min(own.count - 1, memory::divide_up(cells_ - second.begin, own.stride));
    found_ += memory::ByteSet(memory::Runs{in_bytes(second), own.stride * cell_bytes_, count});
  }

  [[nodiscard]] memory::ByteSet touched() {
    if (!more_.empty()) found_ += memory::ByteSet(std::move(more_));
    return found_ & memory::ByteSet(memory::Bytes{0, bytes_});
  }

 private:
  [[nodiscard]] memory::Bytes widened(memory::Bytes cells) const {
    return {memory::minus(cells.begin, reach_.halo), memory::plus(cells.end, reach_.halo)};
  }

  [[nodiscard]] memory::Bytes in_bytes(memory::Bytes cells) const {
    return {std::min(cells.begin, cells_) * cell_bytes_, std::min(cells.end, cells_) * cell_bytes_};
  }

  void add_cells(memory::Bytes cells) {
    if (found_.empty()) {
      found_ = memory::ByteSet(in_bytes(cells));
    } else {
      more_.push_back(in_bytes(cells));
    }
  }

  /// The grid may be rounded up past the plane, and the plane may be padded past the grid. The
  /// kernel could wrap at either's end, so both count.
  void add_wrapped(memory::Bytes own) {
    std::uint64_t grid_end = cells_;
    if (reach_.kind != Reach::Kind::custom) {
      cells_of(reach_.kind, shape_, shape_.whole()).for_each_runs([&](memory::Runs all) {
        grid_end = std::min(cells_, all.hull().end);
      });
    }
    for (const std::uint64_t end : {cells_, bytes_ / cell_bytes_, grid_end}) {
      if (own.begin >= end) continue;
      add_cells({memory::minus(end, memory::minus(reach_.halo, own.begin)), end});
      add_cells({0, memory::minus(reach_.halo, memory::minus(end, own.end))});
    }
  }

  const Reach& reach_;
  const Shape& shape_;
  const std::uint64_t cell_bytes_;
  const std::uint64_t bytes_;
  const std::uint64_t cells_;
  memory::ByteSet found_;
  std::vector<memory::Bytes> more_;
};

}  // namespace

bool is_spatial(const Reach& reach) {
  return reach.kind == Reach::Kind::item || reach.kind == Reach::Kind::row ||
         reach.kind == Reach::Kind::group || reach.kind == Reach::Kind::custom;
}

memory::ByteSet touched_bytes(const Reach& reach, const Shape& shape, const Piece& piece,
                              Extent array) {
  if (array.bytes == 0) return {};
  Plane plane(reach, shape, array);
  if (reach.kind == Reach::Kind::custom) {
    for (const Elements run : reach.touches(piece)) plane.add({{run.begin, run.end}});
  } else {
    cells_of(reach.kind, shape, piece).for_each_runs([&](memory::Runs own) { plane.add(own); });
  }
  memory::ByteSet first = plane.touched();
  if (reach.planes == 1) return first;

  const std::uint64_t stride = memory::times(reach.plane_stride, array.element_bytes);
  const std::uint64_t planes = std::min(reach.planes, memory::divide_up(array.bytes, stride));
  memory::ByteSet all;
  for (const memory::Runs& runs : first.runs()) {
    // Each of the fewer is repeated as often as there are of the others.
    for (std::uint64_t i = 0; i < std::min(runs.count, planes); ++i) {
      all += memory::ByteSet(
          runs.count <= planes
              ? memory::Runs{runs[i], stride, planes}
              : memory::Runs{runs.first.shifted(static_cast<std::int64_t>(i * stride)), runs.stride,
                             runs.count});
    }
  }
  return all & memory::ByteSet(memory::Bytes{0, array.bytes});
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
