#include "analysis/inference.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/witness.hpp"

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

/// The cells touched, counting from an item's own.
Interval cells_touched(std::span<const Touch> touches, const Cells& cells, double cell_bytes) {
  const Slopes cell_start = (Affine{cells.id} * cell_bytes).slopes;
  Interval span{HUGE_VAL, -HUGE_VAL};
  for (const Touch& touch : touches) {
    const Interval within = touch.offset.over(touch.items, cell_start);
    span.low = std::min(span.low, std::floor(within.low / cell_bytes));
    span.high = std::max(span.high, std::floor((within.high + touch.bytes - 1) / cell_bytes));
  }
  return span;
}

bool keep_to(const Reach& reach, std::span<const Touch> touches, double element_bytes,
             const Geometry& grid) {
  if (reach.kind < Reach::Kind::item || reach.kind > Reach::Kind::group || reach.planes != 1)
    return false;
  const Interval span = cells_touched(touches, Cells(reach.kind, grid),
                                      static_cast<double>(reach.step) * element_bytes);
  return std::max(-span.low, span.high) <= static_cast<double>(reach.halo);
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

  const Interval span = cells_touched(touches, cells, step * element_bytes);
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

/// Whether some of these three ids, as the box has them, leave out any of the grid's items.
bool narrows(const Items& items, std::size_t first, std::size_t step, const Items& all) {
  for (std::size_t k = first; k < id_count; k += step) {
    if (items.ids[k].low != all.ids[k].low || items.ids[k].high != all.ids[k].high) return true;
  }
  return false;
}

/// The highest offset that is sure to be read by an item that also stores a result. The surplus
/// items of a rounded grid store none, and what they read is dropped.
double highest_read_by_storers(const Touch& read, TermId guard, const KernelFacts& facts,
                               Evaluator& evaluator) {
  double highest = -1;
  if (!read.items.is_exact || !read.offset.is_plain()) return highest;
  for (const Access& store : facts.indexing.accesses) {
    if (!store.stores || facts.parameters[store.parameter].kind != Parameter::Kind::global)
      continue;
    const Items items = evaluator.meeting(guard, store.guard);
    if (!items.is_empty && items.is_exact && !narrows(items, local_ids, 1, evaluator.all()))
      highest = std::max(highest, highest_own_offset({read.offset, read.bytes, items}));
  }
  return highest;
}

/// Widens `certain` to bytes that an access is sure to store, or to read and use.
void widen_by_witnesses(Interval& certain, const Access& access, const Items& items,
                        Evaluator& evaluator, Witness& witness) {
  if (access.place == unknown_term || (!access.stores && access.used == never)) return;
  const TermId matters = access.stores ? always : access.used;
  const Items box = access.stores ? items : evaluator.meeting(access.guard, matters);
  const auto widen = [&](const Item& item) {
    for (const Visit& visit : witness.visits(access, matters, item)) {
      if (!visit.is_certain) continue;
      const auto first = static_cast<double>(visit.offset);
      certain = hull(certain, {first, first + visit.bytes - 1});
    }
  };
  const Geometry& grid = evaluator.grid();
  for (Item item : corners(box, grid)) {
    widen(item);
    // In a loop that strides by the grid, the item that gets furthest may lie anywhere.
    item[0] += witness.shortfall();
    if (witness.shortfall() != 0 && static_cast<double>(item[0]) <= evaluator.all().ids[0].high)
      widen(item);
  }
}

/// The bytes that a store covers, if it is sure to leave no gap between them.
std::optional<Interval> covered_by(Touch store, const Evaluator& evaluator) {
  const Geometry& grid = evaluator.grid();
  Slopes& slopes = store.offset.slopes;
  // A global id is not free of the other two in its dimension, so only it or they may take part.
  for (std::size_t d = 0; d < 3; ++d) {
    const std::size_t local = local_ids + d;
    const std::size_t group = group_ids + d;
    if (slopes[local] == 0 && slopes[group] == 0 &&
        !narrows(store.items, local, 3, evaluator.all()))
      continue;
    const Interval ids = store.items.ids[d];
    if (ids.high - ids.low + 1 != static_cast<double>(grid.size[d])) return {};
    slopes[local] += slopes[d];
    slopes[group] += slopes[d] * static_cast<double>(grid.group[d]);
    store.offset = store.offset + Affine::of(std::exchange(slopes[d], 0) * ids.low);
  }
  std::array<std::pair<double, double>, id_count> strides;
  for (std::size_t k = 0; k < id_count; ++k)
    strides[k] = {std::abs(slopes[k]), store.items.ids[k].high - store.items.ids[k].low};
  std::ranges::sort(strides);
  double width = store.bytes;
  for (const auto& [stride, steps] : strides) {
    if (steps > 0 && stride > width) return {};
    width += stride * steps;
  }
  const double first = store.offset.over(store.items).low;
  return Interval{first, first + width - 1};
}

/// The first run of bytes that the stores are sure to cover between them.
Interval covered_by_all(std::span<Touch> stores, const Evaluator& evaluator) {
  std::ranges::sort(stores, {}, [](const Touch& one) { return one.offset.rest.low; });
  std::vector<Interval> runs;
  for (std::size_t i = 0; i < stores.size();) {
    // Stores by the same items to neighbouring bytes are as one wider store.
    Touch joined = stores[i];
    for (++i; i < stores.size(); ++i) {
      const Touch& next = stores[i];
      const double distance = next.offset.rest.low - joined.offset.rest.low;
      if (next.offset.slopes != joined.offset.slopes || distance > joined.bytes ||
          narrows(next.items, 0, 1, joined.items)) {
        break;
      }
      joined.bytes = std::max(joined.bytes, distance + next.bytes);
    }
    if (const auto run = covered_by(joined, evaluator)) runs.push_back(*run);
  }
  if (runs.empty()) return {0, -1};
  std::ranges::sort(runs, {}, &Interval::low);
  Interval first = runs.front();
  for (const Interval run : runs) {
    if (run.low <= first.high + 1) first = hull(first, run);
  }
  return first;
}

}  // namespace

std::span<const Access> accesses_to(std::size_t parameter, const KernelFacts& facts) {
  return std::ranges::equal_range(facts.indexing.accesses, parameter, {}, &Access::parameter);
}

Inference infer(const KernelFacts& facts, const Buffer& buffer, Evaluator& evaluator) {
  const Geometry& grid = evaluator.grid();
  const auto element_bytes = static_cast<double>(buffer.element_bytes);
  const double buffer_bytes = static_cast<double>(buffer.elements) * element_bytes;
  const std::span<const Access> own = accesses_to(buffer.parameter, facts);
  Witness witness(evaluator);
  std::vector<Touch> touches;
  touches.reserve(own.size());
  std::size_t sure_stores = 0;  // They come first among the touches.
  bool is_followed = true;
  bool can_slice = true;
  bool can_shift = true;
  Interval certain{0, -1};
  for (const Access& access : own) {
    const Items items = evaluator.meeting(access.guard);
    if (items.is_empty) continue;
    const std::optional<Affine> offset = evaluator.offset(access.place, items);
    is_followed = is_followed && offset;
    if (offset) {
      const Touch touch =
          touches.emplace_back(Touch{*offset, static_cast<double>(access.bytes), items});
      if (access.stores && !access.is_part && items.is_exact && offset->is_exact())
        std::rotate(touches.begin() + static_cast<std::ptrdiff_t>(sure_stores++), touches.end() - 1,
                    touches.end());
      const Interval range = offset->over(items);
      if (range.low >= 0 && range.high + touch.bytes <= buffer_bytes) continue;
      if (!access.stores && range.high >= buffer_bytes) {
        // A piece that reads only past the end would have no memory anywhere near.
        const Touch inner = without_overhang(touch, grid);
        can_slice = can_slice && highest_own_offset(inner) < buffer_bytes;
        can_shift = can_shift && offset->over(inner.items).high < buffer_bytes;
        certain.high =
            std::max(certain.high, highest_read_by_storers(touch, access.guard, facts, evaluator));
      }
    }
    widen_by_witnesses(certain, access, items, evaluator, witness);
  }

  Inference found;
  if (certain.high >= buffer_bytes)
    found.elements_needed = static_cast<std::uint64_t>(certain.high / element_bytes) + 1;
  found.element_before = static_cast<std::int64_t>(std::floor(certain.low / element_bytes));
  if (!is_followed) return found;

  found.proves_declared =
      buffer.declared && keep_to(*buffer.declared, touches, element_bytes, grid);
  const bool written = std::ranges::any_of(own, &Access::stores);
  // Items leave the grid free to be cut along any dimension, unless there is a halo of whole rows.
  for (const Reach::Kind kind : {Reach::Kind::item, Reach::Kind::row, Reach::Kind::group}) {
    if (!can_slice || found.proves_declared || found.reach.inferred) break;
    const bool allows_halo = !written && (kind != Reach::Kind::item || grid.dimensions == 1);
    Reach reach = fit_reach(kind, touches, element_bytes, grid, allows_halo);
    if (can_shift || !reach.touches) found.reach = std::move(reach);
  }
  if (facts.usage[buffer.parameter].never_read)
    found.stored = covered_by_all(std::span(touches).first(sure_stores), evaluator);
  return found;
}

}  // namespace tandem::analysis
