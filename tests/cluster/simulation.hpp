#pragma once
// The real RankScheduler in virtual time, on modelled ranks and a modelled network.
#include <cstddef>
#include <cstdint>
#include <vector>

#include "cluster/rank_scheduler.hpp"
#include "schedule/sim/machine.hpp"

namespace tandem::sim {

struct Site {
  std::vector<double> speeds;  ///< By rank: items of cost 1 per second.
  /// Each rank's link, each way. The switch behind the links is never full.
  double bytes_per_second = 12.5e9;
  double latency = 2e-6;
  double oversleep_seconds = 0;     ///< A transfer waits this long for a rank to look at it.
  double message_seconds = 2e-6;    ///< Of the root's thread, to send one or take one in.
  double decision_seconds = 25e-6;  ///< The same, to schedule a piece and learn from it.
  double share_seconds = 5e-6;      ///< The same, where each rank has one share.
  double launch_seconds = 150e-6;   ///< What any piece takes a rank's engine.
  double noise = 0.02;              ///< Each piece's time varies by up to this part.
};

/// Launch after launch of one job, from which the scheduler learns.
class Campaign {
 public:
  /// With `distributed`, the work's bytes stay on the ranks, which trade `halo_bytes` each way.
  Campaign(Site of_site, const Work& work, bool distributed = false, double halo_bytes = 0);

  /// Returns its time. Throws unless every unit is handed out exactly once.
  double run();
  /// The time of a launch in which every rank computes from start to end.
  [[nodiscard]] double ideal_seconds() const;

  Site site;
  std::vector<double> split;         ///< Fixed weights, or empty.
  std::vector<std::uint64_t> units;  ///< By rank, in the last launch.

 private:
  struct Arrival;

  [[nodiscard]] double move_boundaries(const cluster::RankScheduler& scheduler);
  [[nodiscard]] double keeping_step() const;
  [[nodiscard]] double run_pieces(cluster::RankScheduler& scheduler, bool cold);

  const Work work_;
  const double halo_bytes_;
  cluster::Workload workload_;
  cluster::RankProfile rank_profile_;
  Random random_{1};
};

/// Speeds from `slowest` to four times that, with no pattern.
[[nodiscard]] Site mixed_site(std::size_t ranks, double slowest);

}  // namespace tandem::sim
