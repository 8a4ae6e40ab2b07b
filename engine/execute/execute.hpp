#pragma once
#include <memory>

#include "launch/launch.hpp"
#include "plan/assignment.hpp"

namespace tandem::runtime {

/// How a launch stands to others of its form, most of which are not measured.
struct Sampling {
  double repeated_seconds = 0;  ///< See `schedule::Job`.
  bool wants_assignment = false;
};

/// Runs a launch under the balancer. Its turn came at `start`, on the host's clock.
[[nodiscard]] Measurement execute_launch(const std::shared_ptr<Launch>& launch, double start,
                                         Sampling sampling = {});

}  // namespace tandem::runtime
