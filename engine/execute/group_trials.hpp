#pragma once
#include <span>
#include <vector>

#include "execute/timed_trials.hpp"
#include "launch/shape.hpp"
#include "program/build.hpp"
#include "tandem/argument.hpp"

namespace tandem::runtime {

/// Chooses the work-group shape of one kernel on one device, by timing some of its launches. Needs
/// `DeviceContext::launching` held.
class GroupTrials {
 public:
  struct Choice {
    Triple group;
    TimedTrials* timed_for = nullptr;  ///< Null unless the launch is to be timed.
  };

  /// For a piece of so many items, which would otherwise run in groups of `usual`.
  [[nodiscard]] Choice choose(const memory::DeviceContext& context, const BuiltKernel& kernel,
                              const Shape& shape, std::span<const Argument> arguments,
                              std::uint64_t items, const Triple& usual);

 private:
  /// The trials over one grid.
  struct OfGrid {
    Triple size;
    std::vector<Triple> groups;
    TimedTrials trials;
  };

  std::vector<OfGrid> grids_;
};

}  // namespace tandem::runtime
