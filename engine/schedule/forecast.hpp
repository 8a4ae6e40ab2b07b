#pragma once
#include <vector>

#include "schedule/profile.hpp"

namespace tandem::schedule {

/// What a profile says about one job. Refers to both, so it lives only while the job is planned.
class Forecast {
 public:
  Forecast(const Job& job, const Profile& profile);

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] Key key() const { return key_; }
  [[nodiscard]] double units() const { return static_cast<double>(job_.units); }
  /// The history of launches of this size: an empty record if there has been none.
  [[nodiscard]] const Record& record() const { return *record_; }
  /// A launch of this size has had these very scalars.
  [[nodiscard]] bool familiar() const { return record_->key == key_; }
  [[nodiscard]] const Pace& pace(std::size_t device) const { return paces_[device]; }
  /// The device has been measured well enough at this size.
  [[nodiscard]] bool trusted(std::size_t device) const;
  /// Whichever units it gets, they will take it about as long as expected.
  [[nodiscard]] bool predictable(std::size_t device) const;

  /// The team's time if its members, all idle, did not disturb each other.
  [[nodiscard]] double modelled(Team team) const { return solve(team, false); }
  /// Its time as whole launches showed it, or else as modelled, plus any wait for busy devices.
  [[nodiscard]] double expected(Team team) const;
  /// A time from `record()`, scaled to this job.
  [[nodiscard]] double scaled(double recorded_seconds) const;
  /// Whether the device, were it ready, might make the job faster than `team` does.
  [[nodiscard]] bool could_help(std::size_t device, Team team) const;

 private:
  void guess_unmeasured();
  [[nodiscard]] double solve(Team team, bool wait_for_busy) const;
  [[nodiscard]] double friction() const;

  const Job& job_;
  const Profile& profile_;
  Key key_;
  const Record* record_;
  std::vector<Pace> paces_;
  Team busy_;
};

}  // namespace tandem::schedule
