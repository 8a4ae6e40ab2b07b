#pragma once
#include "schedule/shares.hpp"

namespace tandem::schedule {

/// What is decided before a launch's first piece.
struct Strategy {
  Key key;
  bool familiar = false;  ///< This size has run with these scalars.
  bool fixed = false;     ///< The caller's split decides.
  Choice choice;
  Partition partition;  ///< No shares unless the job is resident, `fixed` or brief.
  double expected_seconds = 0;
  CostMap cost_map;  ///< Flat where shares are set in advance.
  /// Devices that are not ready, but might help.
  Team welcome;
  /// The time spent on this kernel so far, which counts towards waking a device.
  double spent_seconds = 0;
};

[[nodiscard]] Strategy choose_strategy(const Forecast& forecast);

/// The job's devices in the given state.
[[nodiscard]] Team devices_that_are(Candidate::State state, const Job& job);

}  // namespace tandem::schedule
