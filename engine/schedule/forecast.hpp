#pragma once
#include <vector>

#include "schedule/pace.hpp"
#include "schedule/profile.hpp"

namespace tandem::schedule {

/// What a profile says about one job. A parameter `z` picks a case: 0 is the median, -2 is about
/// the best that is plausible, and 2 the worst.
class Forecast {
 public:
  Forecast(Job of_job, const Profile& profile);

  [[nodiscard]] const Hardware& hardware(std::size_t d) const { return (*hardware_)[d]; }
  [[nodiscard]] const Profile::Device& history(std::size_t d) const { return devices_[d]; }
  /// How many times as fast as `other` the device is, by their specifications.
  [[nodiscard]] double lead(std::size_t device, std::size_t other) const {
    return hardware(device).speed_guess / hardware(other).speed_guess;
  }
  [[nodiscard]] Team devices(Candidate::State state) const;
  [[nodiscard]] double units() const { return static_cast<double>(job.units); }
  [[nodiscard]] double items() const { return units() * job.items_per_unit; }

  /// The device's cost in `of`, with what specifications suggest where it has not been measured.
  [[nodiscard]] Cost believed(const Record& of, std::size_t device) const;
  [[nodiscard]] const Pace& pace(std::size_t device) const { return paces_[device]; }
  [[nodiscard]] Pace pace(std::size_t device, const Cost& cost, double z) const;
  /// Its kernel's cost is known well enough to rely on.
  [[nodiscard]] bool established(std::size_t device) const;
  /// At best, `others` would add more than the margin to the throughput of `team`.
  [[nodiscard]] bool may_help(Team others, Team team) const;
  /// The longest that its driver may stall on its first piece of this size.
  [[nodiscard]] double compile_seconds(std::size_t device, double piece_units) const;
  /// What it may lose by waking up, which halves with each launch in a row that it takes part in.
  [[nodiscard]] double waking_seconds(std::size_t device) const;

  /// What the team takes however little its kernels cost.
  [[nodiscard]] double overhead(Team team) const;
  /// The team's time, from its members' costs.
  [[nodiscard]] double modelled(Team team, double z = 0) const { return solve(team, z, false); }
  /// Its time as its own launches showed it, or else as modelled, plus any wait for busy devices.
  [[nodiscard]] double seconds(Team team, double z = 0) const;
  /// What is believed of its time, for a launch of `record.items`.
  [[nodiscard]] Estimate team_time(Team team) const;
  /// A launch's time with `ratio` times the items: the start-up does not grow with them.
  [[nodiscard]] static double scaled(double seconds, double ratio);

  const Job job;
  const bool familiar;         ///< A launch of this size has had these very scalars.
  const bool ignores_scalars;  ///< They keep changing and the cost does not, as with a time step.
  const double spent_seconds;  ///< See `Profile`.
  Record record;               ///< With the costs as they are `believed`.

 private:
  [[nodiscard]] double solve(Team team, double z, bool waits) const;

  std::shared_ptr<const std::vector<Hardware>> hardware_;
  std::vector<Profile::Device> devices_;
  std::vector<Pace> paces_;
  double friction_ = 1;  ///< How far the best team that has run fell short of the model.
};

}  // namespace tandem::schedule
