#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "plan/placement_policy.hpp"
#include "schedule/job.hpp"

namespace tandem::runtime {

/// What a launch asks of a device's memory and of its link.
class Demand {
 public:
  explicit Demand(const Launch& launch) : launch_(launch) {}

  /// Why the launch cannot fit on the device however it is cut, or empty. If it needs packed
  /// buffers, this builds the form of the kernel that takes them.
  [[nodiscard]] std::string obstacle(const DeviceState& device, Build& build, bool in_place) const;
  /// Whether the device should leave the gaps out of its buffers, and can.
  [[nodiscard]] bool packs(const DeviceState& device, Build& build) const {
    return wants_packing(device) && packing_obstacle(build).empty();
  }

  /// What is known of a device's part before the launch is planned.
  struct Prospect {
    const memory::DeviceContext* context = nullptr;  ///< Null until it is open.
    bool in_place = false;
    bool may_mark = false;  ///< Outputs are expected to be written in full.
    schedule::Range share;  ///< Not empty.
  };

  /// Fills in what the device would move, and how much it can take at once.
  void estimate(const DeviceState& device, const Prospect& prospect,
                schedule::Candidate& candidate) const;

  /// For each binding, the part of an Array that a device with this share should keep; or nothing
  /// at all.
  [[nodiscard]] std::vector<memory::ByteSet> windows(const DeviceState& device,
                                                     const memory::DeviceContext* context,
                                                     schedule::Range share) const;

 private:
  [[nodiscard]] bool wants_packing(const DeviceState& device) const;
  /// Why the kernel cannot take packed buffers, worded to follow "because"; or empty.
  [[nodiscard]] std::string packing_obstacle(Build& build) const;
  /// Why the smallest piece does not fit in `room`, or empty.
  [[nodiscard]] std::string unit_obstacle(const DeviceState& device, Build& build, bool in_place,
                                          std::uint64_t room) const;
  void estimate_lasting(const PlacementPolicy& alone, schedule::Candidate& candidate) const;
  /// The device's budget, less the arrays that it must hold whole.
  [[nodiscard]] std::uint64_t room(const DeviceState& device) const;
  /// Whether this fraction of the sliced Arrays can stay on the device.
  [[nodiscard]] bool can_keep(const DeviceState& device, double fraction) const;
  [[nodiscard]] bool held_whole(const Binding& binding) const;

  const Launch& launch_;
};

}  // namespace tandem::runtime
