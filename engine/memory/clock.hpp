#pragma once
#include <chrono>
#include <limits>

namespace tandem::memory {

using Seconds = std::chrono::duration<double>;

constexpr double never = std::numeric_limits<double>::infinity();

/// Seconds on the host's monotonic clock. Devices' clocks are not comparable with each other.
[[nodiscard]] inline double now() {
  return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace tandem::memory
