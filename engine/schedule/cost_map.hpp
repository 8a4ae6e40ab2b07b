#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

#include "schedule/estimate.hpp"
#include "schedule/job.hpp"
#include "schedule/tuning.hpp"

namespace tandem::schedule {

/// What a unit cost in one piece of a launch.
struct Reading {
  std::size_t device = 0;
  Range units;
  Bounds seconds;  ///< Of its kernel, for each unit.

  /// The piece's time was not mostly overhead or one-off work.
  [[nodiscard]] bool exact() const { return seconds.sharpness() > tuning.exact_sharpness; }
};

/// How often an exact reading of the device lies next to one of another, so that they compare.
[[nodiscard]] int meetings(const std::vector<Reading>& readings, std::size_t device);

/// How a kernel's cost varies along the grid. Without it, a device that happened to meet expensive
/// work would pass for a slow one, and one that meets it last would hold up the finish.
class CostMap {
 public:
  static constexpr std::size_t max_stretches = 256;

  /// Not yet measured, and taken to be flat.
  CostMap() = default;
  /// The positive relative costs of equal stretches of the grid.
  explicit CostMap(const std::vector<double>& costs);

  [[nodiscard]] bool measured() const { return flat_ || !before_.empty(); }
  [[nodiscard]] bool flat() const { return before_.empty(); }
  [[nodiscard]] bool steep() const { return steep_; }
  /// Relative to the grid's average. Empty if not measured.
  [[nodiscard]] std::vector<double> costs() const;

  /// The average cost in `range`, in a grid of `units`, relative to that of the whole grid.
  [[nodiscard]] double density(Range range, std::uint64_t units) const;
  /// How many units from `begin` on cost as much as `average_units` average ones.
  [[nodiscard]] double extent(std::uint64_t begin, double average_units, std::uint64_t units) const;

  /// Keeps only whether the work is steep, as other scalars may move the expensive part.
  void forget_places() {
    if (steep_) before_.clear();
  }
  /// This map, corrected by a launch's pieces.
  [[nodiscard]] CostMap updated(std::vector<Reading> readings, std::uint64_t units) const;

 private:
  [[nodiscard]] double cost_before(std::uint64_t unit, std::uint64_t units) const;

  std::vector<double> before_;  ///< The part of all cost before each stretch, and a final 1.
  bool flat_ = false;
  bool steep_ = false;
};

}  // namespace tandem::schedule
