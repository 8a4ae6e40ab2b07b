#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "program/build.hpp"
#include "schedule/job.hpp"
#include "tandem/report.hpp"

namespace tandem::runtime {

/// Which device ran which part of a launch, where the balancer would choose the same again.
struct Assignment {
  struct Share {
    std::size_t device = 0;
    schedule::Range units;
    /// The same units, cut as they are to run: a stencil's interior comes before its edges.
    std::vector<schedule::Range> pieces;
    std::vector<schedule::Range> queued_pieces;  ///< The same for a launch that nobody waits for.
    std::shared_ptr<Build> build;
    double seconds = 0;     ///< What the device is expected to take for a repeat.
    bool in_place = false;  ///< The device may work on the host's memory.
  };

  std::vector<Share> shares;  ///< In device order.
  unsigned cut = 0;           ///< The dimension that the units count.
  std::uint64_t units = 0;
  double seconds = 0;         ///< What a repeat is expected to take.
  std::uint64_t scalars = 0;  ///< A hash of those that it was measured with.
  std::vector<bool> stays;    ///< By argument: the launch kept that Array on the devices.
  std::vector<bool> streams;  ///< By argument: see `Binding::streams`.
  std::shared_ptr<const Report> report;  ///< Of the launch that was measured.
};

/// What a balanced run gives.
struct Measurement {
  Report report;
  /// Null unless it was asked for, and later launches can repeat this one.
  std::shared_ptr<const Assignment> assignment;
};

}  // namespace tandem::runtime
