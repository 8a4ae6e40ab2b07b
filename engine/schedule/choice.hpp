#pragma once
#include <string_view>

#include "schedule/forecast.hpp"

namespace tandem::schedule {

struct Choice {
  Team team;
  std::string_view reason;
  Team probing;           ///< Members that are there to be measured, whatever is believed of them.
  bool trial = false;     ///< Another team is expected to be faster.
  bool clearing = false;  ///< A trial of a device that may have been timed only while stalled.
  /// Devices of the best team so far that this one, never timed or on trial, does without. They
  /// come back if it falls behind `reserve_seconds`, that team's time.
  Team reserve;
  double reserve_seconds = 0;
};

/// The team expected to be fastest, or now and then one that might be. `usable` is not empty.
[[nodiscard]] Choice choose_team(const Forecast& forecast, Team usable);

}  // namespace tandem::schedule
