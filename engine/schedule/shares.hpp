#pragma once
#include <span>
#include <vector>

#include "schedule/job.hpp"
#include "schedule/team.hpp"

namespace tandem::schedule {

/// One contiguous range for each device, in device order. Together they cover the job.
using Shares = std::vector<Range>;

/// In proportion to `weights`, by largest remainder. At least one weight must be positive.
[[nodiscard]] Shares proportional_shares(std::uint64_t units, std::span<const double> weights);

/// Shares that follow what the usable devices hold, or none if that leaves a gap.
[[nodiscard]] Shares held_shares(const Job& job, Team usable);

/// The devices whose share is not empty.
[[nodiscard]] inline Team holders(const Shares& shares) {
  return Team::all(shares.size()).where([&](std::size_t d) { return !shares[d].empty(); });
}

}  // namespace tandem::schedule
