#pragma once
#include <span>
#include <vector>

#include "schedule/choice.hpp"

namespace tandem::schedule {

/// One contiguous range for each device, in device order. Together they cover the job.
using Shares = std::vector<Range>;

/// In proportion to `weights`, by largest remainder. At least one weight must be positive.
[[nodiscard]] Shares proportional_shares(std::uint64_t units, std::span<const double> weights);

/// Shares with which the team finishes together. A device on probation gets enough to be measured.
[[nodiscard]] Shares balanced_shares(const Forecast& forecast, Team team, Team probing);

/// The devices whose share is not empty.
[[nodiscard]] Team holders(const Shares& shares);

/// Where the data of a resident job goes for one launch.
struct Partition {
  Shares shares;
  bool moves = false;       ///< Data that devices hold goes to others.
  double regret = 0;        ///< What leaving it has lost since the last measured launch.
  bool moves_soon = false;  ///< A few more launches will have lost enough to repay a move.
  double balance = 1;  ///< The time that the holders would take at best, over the time they will.
};

/// Leaves the data where it is, until the time lost that way repays moving it to `choice`.
[[nodiscard]] Partition partition_resident(const Forecast& forecast, const Choice& choice,
                                           Team usable);

}  // namespace tandem::schedule
