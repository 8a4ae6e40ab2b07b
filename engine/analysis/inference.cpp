#include "analysis/inference.hpp"

#include <algorithm>
#include <cmath>

namespace tandem::analysis {
namespace {

/// Each piece moves its halo again, so a wide one costs more than the whole array once.
constexpr double min_cells_per_halo = 64;

/// An access in one launch.
struct Touch {
  Affine offset;
  double bytes = 0;
  Items items;
};

/// The grid as a sequence of items, rows or groups.
struct Cells {
  Cells(Reach::Kind kind, const Geometry& grid) {
    const std::size_t first = kind == Reach::Kind::group ? group_ids : 0;
    for (unsigned d = kind == Reach::Kind::row ? grid.dimensions - 1 : 0; d < grid.dimensions;
         ++d) {
      const std::uint64_t extent = first == 0 ? grid.size[d] : grid.size[d] / grid.group[d];
      id[first + d] = count;
      count *= static_cast<double>(extent);
      if (extent > 1) slowest = first + d;
    }
  }

  Slopes id{};  ///< The position of a work-item's cell.
  double count = 1;
  std::size_t slowest = 0;  ///< The last of the ids that vary.
};

/// Each row touches the one so many further on, as in a kernel that skips a border.
Touches shifted_rows(double shift, unsigned dimension) {
  return [shift = static_cast<std::int64_t>(shift), dimension](const Piece& piece) {
    const auto moved = [&](std::uint64_t row) {
      return static_cast<std::uint64_t>(
          std::max<std::int64_t>(static_cast<std::int64_t>(row) + shift, 0));
    };
    return std::vector<Elements>{{moved(piece.begin[dimension]), moved(piece.end[dimension])}};
  };
}

/// The step is that of the first touch which moves with the cells. The halo covers the rest.
Reach fit_reach(Reach::Kind kind, std::span<const Touch> touches, double element_bytes,
                const Geometry& grid, bool allows_halo) {
  const Cells cells(kind, grid);
  if (cells.count == 1) return {};
  double step = 0;
  for (const Touch& touch : touches) {
    if (step >= 1) break;
    step = std::floor(touch.offset.slopes[cells.slowest] / cells.id[cells.slowest] / element_bytes);
  }
  if (step < 1) return {};

  // The cells touched, counting from an item's own.
  const double cell_bytes = step * element_bytes;
  const Slopes cell_start = (Affine{cells.id} * cell_bytes).slopes;
  Interval span{HUGE_VAL, -HUGE_VAL};
  for (const Touch& touch : touches) {
    const Interval within = touch.offset.over(touch.items, cell_start);
    span.low = std::min(span.low, std::floor(within.low / cell_bytes));
    span.high = std::max(span.high, std::floor((within.high + touch.bytes - 1) / cell_bytes));
  }
  Reach reach{.kind = kind, .step = static_cast<std::uint64_t>(step), .inferred = true};
  double halo = std::max(-span.low, span.high);
  const double max_halo = allows_halo ? cells.count / min_cells_per_halo : 0;
  if (halo > max_halo && kind == Reach::Kind::row) {
    halo = span.high - span.low;
    reach.kind = Reach::Kind::custom;
    if (halo <= max_halo) reach.touches = shifted_rows(span.high, grid.dimensions - 1);
  }
  if (halo > max_halo) return {};
  reach.halo = static_cast<std::uint64_t>(halo);
  return reach;
}

/// Many kernels read a neighbour that is past the end, drop the value, and get away with it.
double highest_own_offset(Touch touch) {
  touch.offset.rest.high = std::min(touch.offset.rest.high, 0.0);
  return touch.offset.over(touch.items).high;
}

/// Leaves out the items by which the last work-group may overhang.
Touch without_overhang(Touch touch, const Geometry& grid) {
  for (std::size_t d = 0; d < 3; ++d) {
    const auto last_group = static_cast<double>(grid.offset[d] + grid.size[d] - grid.group[d]);
    Interval& id = touch.items.ids[d];
    id.high = std::clamp(last_group, id.low, id.high);
    touch.items.ids[local_ids + d] = {};
  }
  return touch;
}

/// The highest offset that is sure to be read by an item that also stores a result. The surplus
/// items of a rounded grid store none, and what they read is dropped.
double highest_used_offset(const Touch& read, TermId guard, std::span<const Access> accesses,
                           Evaluator& evaluator) {
  double highest = -1;
  for (const Access& store : accesses) {
    if (!store.stores) continue;
    const Items items = evaluator.meeting(guard, store.guard);
    if (!items.is_empty && items.is_exact)
      highest = std::max(highest, highest_own_offset({read.offset, read.bytes, items}));
  }
  return highest;
}

}  // namespace

Inference infer(std::span<const Access> accesses, const Buffer& buffer, Evaluator& evaluator,
                const Geometry& grid) {
  const auto element_bytes = static_cast<double>(buffer.element_bytes);
  const double buffer_bytes = static_cast<double>(buffer.elements) * element_bytes;
  const auto own = std::ranges::equal_range(accesses, buffer.parameter, {}, &Access::parameter);
  std::vector<Touch> touches;
  touches.reserve(own.size());
  bool can_slice = true;
  bool can_shift = true;
  double highest = -1;
  for (const Access& access : own) {
    const Items items = evaluator.meeting(access.guard);
    if (items.is_empty) continue;
    const std::optional<Affine> offset = evaluator.offset(access.place, items);
    if (!offset) return {};
    const Touch& touch =
        touches.emplace_back(Touch{*offset, static_cast<double>(access.bytes), items});
    const bool stores_all = access.stores && !access.is_part;
    const double last = offset->over(items).high + (stores_all ? touch.bytes - 1 : 0);
    if (last < buffer_bytes) continue;

    if (!access.stores) {
      // A piece that reads only past the end would have no memory anywhere near.
      const Touch inner = without_overhang(touch, grid);
      can_slice = can_slice && highest_own_offset(inner) < buffer_bytes;
      can_shift = can_shift && offset->over(inner.items).high < buffer_bytes;
    }
    if (!items.is_exact || !offset->is_plain()) continue;
    highest = std::max(
        highest,
        access.stores ? last : highest_used_offset(touch, access.guard, accesses, evaluator));
  }
  if (highest >= buffer_bytes)
    return {.elements_needed = static_cast<std::uint64_t>(highest / element_bytes) + 1};
  if (!can_slice) return {};

  const bool written = std::ranges::any_of(own, &Access::stores);
  // Items leave the grid free to be cut along any dimension, unless there is a halo of whole rows.
  for (const Reach::Kind kind : {Reach::Kind::item, Reach::Kind::row, Reach::Kind::group}) {
    const bool allows_halo = !written && (kind != Reach::Kind::item || grid.dimensions == 1);
    Reach reach = fit_reach(kind, touches, element_bytes, grid, allows_halo);
    if (reach.inferred && (can_shift || !reach.touches)) return {std::move(reach)};
  }
  return {};
}

}  // namespace tandem::analysis
