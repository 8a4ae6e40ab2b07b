#pragma once
#include <algorithm>
#include <chrono>
#include <limits>

namespace tandem::memory {

using Seconds = std::chrono::duration<double>;

constexpr double never = std::numeric_limits<double>::infinity();

/// Seconds on the host's monotonic clock. Devices' clocks are not comparable with each other.
[[nodiscard]] inline double now() {
  return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// A limit for a timed wait, in the clock's own ticks. It is cut to an hour, so that `never` fits.
[[nodiscard]] inline std::chrono::steady_clock::duration timeout(double seconds) {
  return std::chrono::ceil<std::chrono::steady_clock::duration>(
      Seconds(std::clamp(seconds, 0.0, 3600.0)));
}

}  // namespace tandem::memory
