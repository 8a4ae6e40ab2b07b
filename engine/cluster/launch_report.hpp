#pragma once
// The parts of a launch's report that do not come from its pieces.
#include <array>
#include <vector>

#include "cluster/root_plan.hpp"

namespace tandem::cluster {

/// Where a launch's time went, as the root saw it.
struct TimeSpent {
  double network_seconds = 0;
  /// By rank, and then by `Limit`: the seconds of the pieces that its engine found so limited.
  std::vector<std::array<double, 4>> engine_seconds;
};

/// Before anything moves: a row for each rank, with the bytes that distributed arrays will move.
[[nodiscard]] Report open_report(const Call& call, const RootPlan& plan, double start_seconds);

/// Puts an exchange that has just ended on the timeline of each rank whose data travels.
void note_exchange(Report& report, Activity::Stage stage, double seconds);

/// Says how long the launch took, what limited it, and what would help.
void close_report(Report& report, const Call& call, const RootPlan& plan,
                  const TimeSpent& time_spent);

}  // namespace tandem::cluster
