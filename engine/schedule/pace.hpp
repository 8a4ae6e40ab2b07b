#pragma once
#include <algorithm>
#include <array>
#include <cstdint>

#include "schedule/estimate.hpp"
#include "schedule/team.hpp"
#include "schedule/tuning.hpp"

namespace tandem::schedule {

/// A device's cost in the terms of one job. Times are seconds, and rates seconds per unit.
struct Pace {
  double latency = 0;
  double kernel = 0;  ///< Zero if no device has been measured.
  double upload = 0;
  double download = 0;
  double fixed_alone = 0;
  double fixed_shared = 0;
  double fill = 1;
  bool pipelined = false;

  [[nodiscard]] bool known() const { return kernel > 0; }
  /// Where the kernel costs `density` times its average.
  [[nodiscard]] Pace at(double density) const {
    Pace here = *this;
    here.kernel *= density;
    return here;
  }
  /// In a steady stream of pieces.
  [[nodiscard]] double per_unit() const {
    return std::max(pipelined ? std::max({upload, kernel, download}) : upload + kernel + download,
                    1e-18);
  }
  /// The part of a unit's time that overlapping the stages can hide.
  [[nodiscard]] double hidden_per_unit() const { return upload + kernel + download - per_unit(); }
  /// One piece through all its stages.
  [[nodiscard]] double piece_seconds(double units) const {
    return latency + std::max(units, fill) * kernel + units * (upload + download);
  }
  /// What one more piece adds to a stream.
  [[nodiscard]] double added_seconds(double units) const {
    return latency + std::max(fill * kernel, units * per_unit());
  }
  /// The units, cut so that the stages overlap. The pipeline runs partly empty at each end.
  [[nodiscard]] double stream_seconds(double units) const {
    return std::min(piece_seconds(units), added_seconds(units) + tuning.wake_up_seconds);
  }
  /// What cutting a piece in two costs: the host's work, and a device that runs half empty while a
  /// piece's last work-groups finish.
  [[nodiscard]] double cut_seconds() const { return tuning.piece_seconds + fill * kernel / 2; }
  /// The smallest piece that wastes nothing: below `fill` when the link is the bottleneck.
  [[nodiscard]] double least_units() const { return std::max(1.0, fill * (kernel / per_unit())); }
};

/// A device that can start at some time, and then needs so long for each unit.
struct Supply {
  double start;
  double per_unit;
};

/// When `team` finishes `units`, if all stop together. `supply` maps a device to its `Supply`.
template <class SupplyOf>
double common_finish(Team team, double units, SupplyOf supply) {
  std::array<Supply, max_devices> offers;
  for (const std::size_t device : team) offers[device] = supply(device);
  while (!team.empty()) {
    const double rate = team.sum([&](std::size_t d) { return 1 / offers[d].per_unit; });
    const double late =
        team.sum([&](std::size_t d) { return offers[d].start / offers[d].per_unit; });
    const double finish = (units + late) / rate;
    const Team in_time = team.where([&](std::size_t d) { return offers[d].start <= finish; });
    if (in_time == team || in_time.empty()) return finish;
    team = in_time;
  }
  return never;
}

/// Rounds down to a count between 1 and `most`, whatever the size of `units`.
inline std::uint64_t whole_units(double units, std::uint64_t most) {
  if (units >= static_cast<double>(most)) return most;
  return units > 1 ? static_cast<std::uint64_t>(units) : 1;
}

}  // namespace tandem::schedule
