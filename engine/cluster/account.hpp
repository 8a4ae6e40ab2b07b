#pragma once
// The parts of a launch's report that do not come from its pieces. On the root alone.
#include "cluster/plan.hpp"
#include "tandem/report.hpp"

namespace tandem::cluster {

/// A row for each rank, with the bytes of distributed arrays that the plan will have it move.
[[nodiscard]] Report open_report(const Call& call, const Plan& plan);

/// Says what limited the launch, given its time and for how much of that bytes were moving.
void close_report(Report& report, double seconds, double transfer_seconds);

}  // namespace tandem::cluster
