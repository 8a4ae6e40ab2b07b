#include "execute/footprint.hpp"

#include "memory/arithmetic.hpp"

namespace tandem::execute {
namespace {

/// Adds the linear ids within `box` of a grid with the extent `size`, joining neighbours.
void add_linear_ids(const Piece& box, const Triple& size, std::vector<Elements>& ids) {
  const auto id = [&](std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    return x + size[0] * (y + size[1] * z);
  };
  const auto full = [&](unsigned d) { return box.end[d] - box.begin[d] == size[d]; };
  const std::uint64_t rows = full(0) ? box.end[1] - box.begin[1] : 1;
  const std::uint64_t slabs = full(0) && full(1) ? box.end[2] - box.begin[2] : 1;
  for (std::uint64_t z = box.begin[2]; z < box.end[2]; z += slabs) {
    for (std::uint64_t y = box.begin[1]; y < box.end[1]; y += rows) {
      ids.push_back({id(box.begin[0], y, z), id(box.end[0], y + rows - 1, z + slabs - 1)});
    }
  }
}

/// The items, rows or groups of a piece, by the numbers that the reach gives them.
std::vector<Elements> indices(Reach::Kind kind, const Shape& shape, const Piece& piece) {
  std::vector<Elements> result;
  if (kind == Reach::Kind::row) {
    result.push_back({piece.begin[shape.dimensions - 1], piece.end[shape.dimensions - 1]});
  } else if (kind == Reach::Kind::item) {
    add_linear_ids(piece, shape.size, result);
  } else {
    Piece groups;
    Triple count;
    for (unsigned d = 0; d < 3; ++d) {
      groups.begin[d] = (piece.begin[d] - shape.offset[d]) / shape.group[d];
      groups.end[d] = memory::divide_up(piece.end[d] - shape.offset[d], shape.group[d]);
      count[d] = shape.size[d] / shape.group[d];
    }
    add_linear_ids(groups, count, result);
  }
  return result;
}

}  // namespace

bool is_spatial(const Reach& reach) {
  return reach.kind == Reach::Kind::item || reach.kind == Reach::Kind::row ||
         reach.kind == Reach::Kind::group || reach.kind == Reach::Kind::custom;
}

std::vector<Elements> touched(const Reach& reach, const Shape& shape, const Piece& piece) {
  using memory::minus, memory::plus, memory::times;
  const bool custom = reach.kind == Reach::Kind::custom;
  std::vector<Elements> ranges = custom ? reach.touches(piece) : indices(reach.kind, shape, piece);
  for (Elements& range : ranges) {
    range = {times(minus(range.begin, reach.halo), reach.step),
             times(plus(range.end, reach.halo), reach.step)};
  }
  const std::size_t per_plane = ranges.size();
  for (std::uint64_t plane = 1; plane < reach.planes; ++plane) {
    const std::uint64_t shift = times(plane, reach.plane_stride);
    for (std::size_t i = 0; i < per_plane; ++i) {
      ranges.push_back({plus(ranges[i].begin, shift), plus(ranges[i].end, shift)});
    }
  }
  return ranges;
}

std::uint64_t elements_needed(const Reach& reach, const Shape& shape) {
  using memory::plus, memory::times;
  const unsigned last = shape.dimensions - 1;
  Piece certain = shape.box({0, shape.units()});
  if (shape.grouping == Shape::Grouping::stated) certain.end[last] -= shape.group[last] - 1;
  const std::uint64_t count = indices(reach.kind, shape, certain).back().end;
  return plus(times(count, reach.step), times(reach.planes - 1, reach.plane_stride));
}

}  // namespace tandem::execute
