#pragma once
#include <optional>
#include <span>
#include <vector>

#include "launch/shape.hpp"
#include "program/build.hpp"
#include "schedule/group_tuner.hpp"
#include "tandem/argument.hpp"

namespace tandem::runtime {

/// Chooses the work-group shape of one kernel on one device, by timing some of its launches on the
/// device's own clock. Needs `DeviceContext::launching` held.
class GroupTrials {
 public:
  /// A smaller piece takes about as long to start as to run.
  static constexpr std::uint64_t min_items = 1 << 16;

  struct Choice {
    Triple group;
    bool is_timed = false;  ///< Launch it with `Queue::run_timed`, and then call `note_timed`.
  };

  /// For a piece of so many items, which would otherwise run in groups of `usual`.
  [[nodiscard]] Choice choose(const memory::DeviceContext& context, const BuiltKernel& kernel,
                              const Shape& shape, std::span<const Argument> arguments,
                              std::uint64_t items, const Triple& usual);
  void note_timed(const cl::Event& event);

 private:
  /// The trials over one grid.
  struct Trials {
    Triple size;
    std::vector<Triple> groups;
    schedule::GroupTuner tuner;
    std::vector<cl::Event> timed;
  };

  [[nodiscard]] static bool collect(Trials& trials);

  std::vector<Trials> grids_;
  std::size_t latest_ = 0;
  bool has_failed_ = false;
};

}  // namespace tandem::runtime
