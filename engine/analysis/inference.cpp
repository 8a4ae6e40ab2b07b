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

  const double cell_bytes = step * element_bytes;
  const Slopes cell_start = (Affine{cells.id} * cell_bytes).slopes;
  double halo = 0;
  for (const Touch& touch : touches) {
    const Interval within = touch.offset.over(touch.items, cell_start);
    halo = std::max({halo, std::ceil(-within.low / cell_bytes),
                     std::floor((within.high + touch.bytes - 1) / cell_bytes)});
  }
  if (halo > (allows_halo ? cells.count / min_cells_per_halo : 0)) return {};
  return {.kind = kind,
          .step = static_cast<std::uint64_t>(step),
          .halo = static_cast<std::uint64_t>(halo),
          .inferred = true};
}

/// The highest offset that the kernel is sure to use, or a negative number.
double last_certain_offset(Touch touch, bool stores, const Geometry& grid) {
  if (!touch.items.is_exact || !touch.offset.is_plain()) return -1;
  if (!stores) {
    touch.offset.rest.high = std::min(touch.offset.rest.high, 0.0);
    for (std::size_t d = 0; d < 3; ++d) {
      const auto last_group = static_cast<double>(grid.offset[d] + grid.size[d] - grid.group[d]);
      Interval& id = touch.items.ids[d];
      id.high = std::clamp(last_group, id.low, id.high);
    }
  }
  return touch.offset.over(touch.items).high;
}

}  // namespace

Inference infer(std::span<const Access> accesses, std::size_t element_bytes, Evaluator& evaluator,
                const Geometry& grid) {
  std::vector<Touch> touches;
  touches.reserve(accesses.size());
  Inference result;
  for (const Access& access : accesses) {
    const Items items = evaluator.meeting(access.guard);
    if (items.is_empty) continue;
    const std::optional<Affine> offset = evaluator.offset(access.place, items);
    if (!offset) return result;
    touches.push_back({*offset, static_cast<double>(access.bytes), items});
    if (const double last = last_certain_offset(touches.back(), access.stores, grid); last >= 0) {
      result.elements_needed =
          std::max(result.elements_needed, static_cast<std::uint64_t>(last) / element_bytes + 1);
    }
  }
  const bool written = std::ranges::any_of(accesses, &Access::stores);
  // Items leave the grid free to be cut along any dimension, unless there is a halo of whole rows.
  for (const Reach::Kind kind : {Reach::Kind::item, Reach::Kind::row, Reach::Kind::group}) {
    const bool allows_halo = !written && (kind != Reach::Kind::item || grid.dimensions == 1);
    result.reach = fit_reach(kind, touches, static_cast<double>(element_bytes), grid, allows_halo);
    if (result.reach.inferred) break;
  }
  return result;
}

}  // namespace tandem::analysis
