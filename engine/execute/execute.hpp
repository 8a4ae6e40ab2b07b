#pragma once
#include <memory>

#include "launch/launch.hpp"
#include "plan/assignment.hpp"

namespace tandem::runtime {

/// Most launches of one form repeat an earlier one and are not measured. This tells a measured
/// launch how long those took, and whether more may repeat it.
struct Sampling {
  schedule::Repeats repeats;
  bool wants_assignment = false;
  std::optional<schedule::Key> shadow_of;  ///< See `schedule::Job`.
};

/// Runs a launch under the balancer. It became free to run at `start`, on the host's clock.
[[nodiscard]] Measurement execute_launch(const std::shared_ptr<Launch>& launch, double start,
                                         Sampling sampling = {});

}  // namespace tandem::runtime
