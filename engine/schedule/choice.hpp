#pragma once
#include <string_view>

#include "schedule/forecast.hpp"

namespace tandem::schedule {

struct Choice {
  Team team;
  std::string_view reason;
  Team probing;        ///< Members that are there to be measured, whatever is believed of them.
  bool trial = false;  ///< Another team is expected to be faster.
};

/// The team expected to be fastest, or now and then one that might be. `usable` is not empty.
[[nodiscard]] Choice choose_team(const Forecast& forecast, Team usable);

}  // namespace tandem::schedule
