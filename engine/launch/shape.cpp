#include "launch/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "memory/arithmetic.hpp"

namespace tandem::runtime {
namespace {

/// Every desktop GPU runs groups of this size well, and AMD's often run none larger.
constexpr std::uint64_t usual_group_items = 256;
constexpr std::uint64_t max_grid_items = std::uint64_t{1} << 62;

std::string spelled(const Triple& extent, unsigned dimensions) {
  return fmt::format("{}", fmt::join(std::span(extent).first(dimensions), " x "));
}

std::uint64_t largest_divisor(std::uint64_t n, std::uint64_t limit) {
  std::uint64_t divisor = std::max<std::uint64_t>(std::min(n, limit), 1);
  while (n % divisor != 0) --divisor;
  return divisor;
}

void check_extent(const Grid& grid) {
  const unsigned dimensions = grid.size().dimensions;
  if (dimensions < 1 || dimensions > 3) throw ArgumentError("a grid has 1 to 3 dimensions.");
  for (const Grid::Extent* other : {&grid.local_size(), &grid.first_item()}) {
    if (other->dimensions != 0 && other->dimensions != dimensions) {
      throw ArgumentError(fmt::format(
          "the grid has {} dimensions, but its {} has {}. Give one number for each.", dimensions,
          other == &grid.local_size() ? "local size" : "offset", other->dimensions));
    }
  }
  std::uint64_t reach = 1;
  for (unsigned d = 0; d < dimensions; ++d) {
    reach = memory::times(reach, memory::plus(grid.size()[d], grid.first_item()[d]));
  }
  if (reach > max_grid_items) {
    throw ArgumentError(fmt::format(
        "the grid {}, with its offset, overflows the limit of 2^62 items. Check for a negative "
        "number in an unsigned type.",
        spelled(grid.size().values, dimensions)));
  }
}

void check_part(const Shape& shape) {
  const auto [d, begin, end] = *shape.part;
  if (d >= shape.dimensions || begin < shape.offset[d] || begin > end ||
      end > shape.whole().end[d]) {
    throw ArgumentError(fmt::format(
        "the part [{}, {}) of dimension {} is not within the grid {}. Count dimensions from 0, and "
        "items from the grid's offset.",
        begin, end, d, spelled(shape.size, shape.dimensions)));
  }
  for (const std::uint64_t index : {begin - shape.offset[d], end - shape.offset[d]}) {
    if (index % shape.grain(d) == 0 || index == shape.size[d]) continue;
    throw ArgumentError(fmt::format(
        "the part [{}, {}) is not cut at multiples of {} items. Take parts from Engine::outline.",
        begin, end, shape.grain(d)));
  }
}

}  // namespace

Shape::Shape(const Grid& grid, const analysis::KernelFacts& facts, bool rewritten,
             std::size_t group_limit)
    : dimensions(grid.size().dimensions), cut(dimensions - 1), part(grid.part()) {
  check_extent(grid);
  const bool stated = grid.local_size().dimensions != 0;
  for (unsigned d = 0; d < dimensions; ++d) {
    size[d] = grid.size()[d];
    offset[d] = grid.first_item()[d];
    if (stated) group[d] = grid.local_size()[d];
  }

  if (const auto& required = facts.required_group) {
    const Triple wanted{(*required)[0], (*required)[1], (*required)[2]};
    if (stated && group != wanted) {
      throw ArgumentError(fmt::format(
          "it requires work-groups of {}, but the local size is {}. Match it, or state none.",
          spelled(wanted, 3), spelled(group, dimensions)));
    }
    group = wanted;
  }

  if (stated || facts.required_group) {
    grouping = Grouping::stated;
    for (unsigned d = 0; d < 3; ++d) {
      if (group[d] != 0 && size[d] % group[d] == 0) continue;
      throw ArgumentError(fmt::format(
          "the work-group size {} does not divide the grid {}. Round the grid up to a multiple and "
          "have the kernel skip the surplus, or choose another local size.",
          spelled(group, std::max(dimensions, d + 1)), spelled(size, dimensions)));
    }
  } else if (!rewritten) {
    grouping = Grouping::by_driver;
  } else if (facts.sees_groups) {
    grouping = Grouping::chosen;
    std::uint64_t room = std::min<std::uint64_t>(usual_group_items, group_limit);
    for (unsigned d = 0; d < dimensions; ++d) {
      const std::uint64_t limit = d == 2 ? 64 : dimensions > 1 && d == 0 ? 32 : room;
      group[d] = largest_divisor(size[d], std::min(room, limit));
      room /= group[d];
    }
  }
  if (part) check_part(*this);
}

std::uint64_t Shape::grain(unsigned dimension) const {
  if (coarser_grain[dimension] != 0) return coarser_grain[dimension];
  if (grouping != Grouping::free) return group[dimension];
  // Whole groups and cache lines where there are plenty; otherwise every index can be shared.
  const std::uint64_t whole = dimension == 0 ? usual_group_items : 4;
  return size[dimension] >= 256 * whole ? whole : 1;
}

std::uint64_t Shape::units(unsigned dimension) const {
  return memory::divide_up(size[dimension], grain(dimension));
}

schedule::Range Shape::units_to_run() const {
  if (items() == 0) return {};
  if (!part) return {0, units()};
  return {memory::divide_up(part->begin - offset[cut], grain(cut)),
          memory::divide_up(part->end - offset[cut], grain(cut))};
}

Piece Shape::box(schedule::Range range) const {
  Piece piece = whole();
  piece.begin[cut] += std::min(range.begin * grain(cut), size[cut]);
  piece.end[cut] = offset[cut] + std::min(range.end * grain(cut), size[cut]);
  return piece;
}

analysis::PieceIds Shape::ids(const Piece& piece, const Triple& launched_group) const {
  analysis::PieceIds ids{.global_size = size, .global_offset = offset};
  for (unsigned d = 0; d < dimensions; ++d) {
    ids.first_item[d] = piece.begin[d];
    ids.items[d] = piece.end[d] - piece.begin[d];
    ids.launched[d] = memory::round_up(ids.items[d], launched_group[d]);
    ids.first_group[d] = (piece.begin[d] - offset[d]) / group[d];
    ids.group_count[d] = size[d] / group[d];
  }
  return ids;
}

Triple Shape::group_on(const platform::Device& device, std::size_t max_items) const {
  if (grouping != Grouping::free) return group;
  // Few sizes, since each can cost a compilation: the usual one, unless it would leave cores idle.
  const bool cpu = device.info.kind == DeviceKind::cpu;
  const std::uint64_t per_core = items() / std::max(device.info.compute_units, 1U);
  std::uint64_t room = usual_group_items;
  if (cpu && per_core < 8 * room) {
    room = per_core < 128 ? 1 : 16;
  } else if (per_core < 2 * room) {
    room = 64;
  }
  room = std::min<std::uint64_t>(room, max_items);

  // A GPU's caches favour tiles. A CPU's vector unit and prefetcher favour rows, unless these are
  // short and end in a ragged group, which runs at less than half the speed.
  const bool tiled = size[1] >= 4 && (!cpu || (size[0] < 4 * room && size[0] % room != 0));
  Triple chosen{1, 1, 1};
  for (unsigned d = 0; d < dimensions; ++d) {
    const std::uint64_t tile = tiled && d == 0 ? 64 : room;
    const std::uint64_t needed = dimensions == 1 ? room : std::bit_ceil(size[d]);
    chosen[d] =
        std::bit_floor(std::min({room, tile, needed, std::uint64_t{device.max_group_extent[d]}}));
    room /= chosen[d];
  }
  return chosen;
}

}  // namespace tandem::runtime
