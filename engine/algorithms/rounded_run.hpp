#pragma once
#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "memory/arithmetic.hpp"
#include "tandem/engine.hpp"
#include "tandem/routine.hpp"

namespace tandem::algorithms {

/// Runs over `size` items, in pieces of whole grains. The routine sees the last grain overhang, and
/// the report does not.
inline Report run_rounded(Engine& engine, const Routine& routine, const RunOptions& options,
                          std::uint64_t size, std::uint64_t grain, std::vector<Argument> arrays) {
  if (options.host) {
    throw ArgumentError(
        "RunOptions::host stands in for a kernel of your own. Algorithms take none.");
  }
  Report report = engine.run_list(
      routine, options, Grid{memory::round_up(size, grain)}.local(grain), std::move(arrays));
  for (DeviceReport& device : report.devices) {
    for (Piece& piece : device.pieces) {
      device.items -= memory::minus(piece.end[0], size);
      piece.end[0] = std::min(piece.end[0], size);
    }
  }
  return report;
}

}  // namespace tandem::algorithms
