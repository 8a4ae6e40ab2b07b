#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

#include "schedule/job.hpp"

namespace tandem::schedule {

/// What a unit cost in one piece of a launch.
struct Reading {
  enum class Kind {
    exact,
    at_most,   ///< The piece's time was mostly overhead or transfers.
    at_least,  ///< The piece was taken back.
  };

  std::size_t device = 0;
  Range units;
  double seconds_per_unit = 0;
  Kind kind = Kind::exact;
};

/// Work is steep if its time goes to units that cost this many times as much as the cheapest.
inline constexpr double steep_ratio = 6;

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

  /// This map, corrected by a launch's pieces.
  [[nodiscard]] CostMap updated(std::vector<Reading> readings, std::uint64_t units) const;

 private:
  [[nodiscard]] double cost_before(std::uint64_t unit, std::uint64_t units) const;

  std::vector<double> before_;  ///< The part of all cost before each stretch, and a final 1.
  bool flat_ = false;
  bool steep_ = false;
};

}  // namespace tandem::schedule
