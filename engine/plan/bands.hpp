#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "memory/arithmetic.hpp"
#include "schedule/job.hpp"

namespace tandem::runtime {

/// How one command of a chain is cut, so that an upload, the kernels after it and a download all
/// work on different parts of their data at once. The cuts only affect speed: the graph orders the
/// parts by the bytes that they touch.
struct Bands {
  /// Each band costs the host about as much time as it takes to move this.
  static constexpr std::uint64_t overhead_bytes = 1 * memory::MiB;
  static constexpr unsigned max_count = 16;
  /// Deeper into a chain, the upload is over before the first band could begin.
  static constexpr unsigned max_depth = 8;

  unsigned count = 1;
  unsigned depth = 0;  ///< How many commands come before it in the chain.

  /// The first band's upload and the last one's download overlap nothing. The square root makes
  /// the sum of that time and the overheads least.
  [[nodiscard]] static Bands for_transfer(std::uint64_t bytes) {
    const double best = std::sqrt(static_cast<double>(bytes) / overhead_bytes);
    return {static_cast<unsigned>(std::clamp<double>(best, 1, max_count))};
  }

  /// Cuts `[0, size)`. Each command's cuts lie a little before those of the one that it follows, so
  /// that a band's halo is within the bands that have already been computed.
  [[nodiscard]] std::vector<schedule::Range> cut(std::uint64_t size) const {
    constexpr unsigned steps_in_a_band = 2 * max_depth;
    std::vector<schedule::Range> ranges;
    std::uint64_t begin = 0;
    for (unsigned band = 1; band <= count; ++band) {
      const double fraction =
          static_cast<double>(band * steps_in_a_band - depth) / (count * steps_in_a_band);
      const std::uint64_t end =
          band == count ? size : static_cast<std::uint64_t>(fraction * static_cast<double>(size));
      if (end > begin) ranges.push_back({begin, end});
      begin = end;
    }
    return ranges;
  }
};

}  // namespace tandem::runtime
