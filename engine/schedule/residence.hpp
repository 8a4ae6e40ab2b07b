#pragma once
#include "schedule/forecast.hpp"
#include "schedule/shares.hpp"

namespace tandem::schedule {

/// What runs on some resident data. It is kept with the data and not with a kernel, so that all the
/// kernels of a time step choose for the whole step, and agree.
struct Residence {
  struct Use {
    std::uint64_t kernel = 0;
    double launches = 0;  ///< So many ran in the `interval` that ended `at` that `clock`.
    double interval = 0;
    double at = 0;
    std::vector<double> alone;  ///< A launch's time on each device.
    std::vector<TeamTime> teams;
    double gather_seconds = 0;   ///< If it cannot be split: to fetch the data and hand it back.
    std::vector<double> stalls;  ///< What its first launch on each device may lose.
  };

  std::vector<Use> uses;
  double clock = 0;   ///< The time that all launches on the data have taken.
  double regret = 0;  ///< What leaving the data where it is has lost.
  double move_threshold = tuning.first_move_threshold;
  Team heading;  ///< The data is moving to this team, a part with each launch.
};

/// The time that the team needs for what else runs on the job's data, for each launch of the job.
[[nodiscard]] double seconds_of_other_kernels(const Forecast& forecast, Team team);

/// Shares with which the team finishes all the work on the job's data together.
[[nodiscard]] Shares balanced_shares(const Forecast& forecast, Team team);

/// Where the data of a resident job lies for one launch.
struct Partition {
  Shares shares;
  bool moves = false;        ///< Data that devices hold goes to others,
  Team heading;              ///< and if it has not all arrived, more will go to this team,
  double limit_seconds = 0;  ///< unless the launch takes longer than this.
  double loss = 0;           ///< The part of all time that leaving the data loses.
  bool moves_soon = false;   ///< A few more launches will have lost enough to repay a move.
  double balance = 1;  ///< The time that the holders would take at best, over the time they will.
};

/// Leaves the data in the shares that are `held`, until the time lost that way repays moving it.
[[nodiscard]] Partition partition_resident(const Forecast& forecast, const Shares& held,
                                           Team chosen, Team usable);

/// The job's residence after a launch that took `seconds`. The forecast has learned from it.
[[nodiscard]] Residence residence_after(const Forecast& forecast, const Partition& partition,
                                        double seconds);

}  // namespace tandem::schedule
