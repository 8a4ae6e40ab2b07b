#pragma once
#include <optional>
#include <string_view>

#include "schedule/forecast.hpp"

namespace tandem::schedule {

/// Units to run in the background on copies of their data, only to measure a device.
struct Shadow {
  std::size_t device = 0;
  Range units;
  double copy_seconds = 0;
};

struct Choice {
  Team team;
  std::string_view reason;
  Team usual = team;  ///< The team that is safest to rely on. If `team` is another, it is on trial.
  std::optional<Shadow> shadow;
};

/// The usual team, or one that is worth a trial. `holding` has the data of a resident job, if any
/// team has. `usable` is not empty.
[[nodiscard]] Choice choose_team(const Forecast& forecast, Team usable, Team holding);

/// The usual team can take over in mid-launch from one that is on trial.
[[nodiscard]] bool has_fallback(const Forecast& forecast, Team on_trial, Team usual);

/// What a trial costs even if its team is no slower: it wakes threads, and ends a run of repeats.
[[nodiscard]] double switch_seconds(const Job& job);

}  // namespace tandem::schedule
