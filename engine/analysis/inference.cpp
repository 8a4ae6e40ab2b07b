#include "analysis/inference.hpp"

#include <algorithm>
#include <cmath>

namespace tandem::analysis {
namespace {

/// Each piece moves its halo again, so a wide one costs more than the whole array once.
constexpr double min_cells_per_halo = 64;

/// Tests one kind of reach against the accesses, as they come.
class Hypothesis {
 public:
  Hypothesis(Reach::Kind kind, const Geometry& grid) : kind_(kind) {
    const std::size_t first = kind == Reach::Kind::group ? group_ids : 0;
    for (unsigned d = kind == Reach::Kind::row ? grid.dimensions - 1 : 0; d < grid.dimensions;
         ++d) {
      const std::uint64_t extent = first == 0 ? grid.size[d] : grid.size[d] / grid.group[d];
      cell_id_[first + d] = cells_;
      cells_ *= static_cast<double>(extent);
      if (extent > 1) slowest_ = first + d;
    }
  }

  /// The step is that of the first access which moves with the cells.
  void fit(const Affine& element) {
    if (step_ >= 1 || slowest_ == id_count) return;
    step_ = std::floor(element.slopes[slowest_] / cell_id_[slowest_]);
  }

  /// Empty if the cells' own elements and a narrow halo do not cover all that is touched.
  template <class Touches>
  [[nodiscard]] std::optional<Reach> reach(const Touches& touches, bool written) const {
    if (step_ < 1) return {};
    const Slopes start = (Affine{cell_id_} * step_).slopes;
    double halo = 0;
    for (const auto& [element, items] : touches) {
      const Interval within = element.over(items, start);
      halo = std::max({halo, std::ceil(-within.low / step_), std::floor(within.high / step_)});
    }
    if (halo > (written ? 0 : cells_ / min_cells_per_halo)) return {};
    return Reach{.kind = kind_,
                 .step = static_cast<std::uint64_t>(step_),
                 .halo = static_cast<std::uint64_t>(halo),
                 .inferred = true};
  }

 private:
  Reach::Kind kind_;
  Slopes cell_id_{};  ///< The linear id of an item's cell: itself, its row or its group.
  double cells_ = 1;
  std::size_t slowest_ = id_count;
  double step_ = 0;
};

double elements_needed(Affine element, Items items, bool stores, const Geometry& grid) {
  if (!items.is_exact || !element.is_plain()) return 0;
  if (!stores) {
    element.rest.high = std::min(element.rest.high, 0.0);
    for (std::size_t d = 0; d < 3; ++d) {
      Interval& id = items.ids[d];
      id.high = std::max(
          id.low,
          std::min(id.high, static_cast<double>(grid.offset[d] + grid.size[d] - grid.group[d])));
    }
  }
  return element.over(items).high + 1;
}

}  // namespace

Inference infer(std::span<const Access> accesses, Evaluator& evaluator, const Geometry& grid) {
  std::vector<std::pair<Affine, Items>> touches;
  touches.reserve(accesses.size());
  Inference result;
  bool written = false;
  for (const Access& access : accesses) {
    written |= access.stores;
    const Items items = evaluator.meeting(access.guard);
    if (items.is_empty) continue;
    const std::optional<Affine> element = evaluator.element(access, items);
    if (!element) return result;
    touches.emplace_back(*element, items);
    const double needed = std::max(0.0, elements_needed(*element, items, access.stores, grid));
    result.elements_needed = std::max(result.elements_needed, static_cast<std::uint64_t>(needed));
  }
  // Items leave the grid free to be cut along any dimension, unless there is a halo of whole rows.
  for (const Reach::Kind kind : {Reach::Kind::item, Reach::Kind::row, Reach::Kind::group}) {
    Hypothesis hypothesis(kind, grid);
    for (const auto& touch : touches) hypothesis.fit(touch.first);
    const bool needs_own = written || (kind == Reach::Kind::item && grid.dimensions > 1);
    if (auto reach = hypothesis.reach(touches, needs_own)) {
      result.reach = std::move(*reach);
      break;
    }
  }
  return result;
}

}  // namespace tandem::analysis
