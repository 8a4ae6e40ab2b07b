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

  /// Why the launch cannot fit on the device however it is cut, or empty.
  [[nodiscard]] std::string obstacle(const DeviceState& device,
                                     const memory::DeviceContext& context, bool in_place) const;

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
  [[nodiscard]] std::vector<memory::Bytes> windows(const DeviceState& device,
                                                   const memory::DeviceContext* context,
                                                   schedule::Range share) const;

 private:
  void estimate_lasting(const PlacementPolicy& alone, schedule::Candidate& candidate) const;
  /// The device's budget, less the arrays that it must hold whole.
  [[nodiscard]] std::uint64_t room(const DeviceState& device) const;
  /// Whether this fraction of the sliced Arrays can stay on the device.
  [[nodiscard]] bool can_keep(const DeviceState& device, double fraction) const;
  [[nodiscard]] bool held_whole(const Binding& binding) const;

  const Launch& launch_;
};

}  // namespace tandem::runtime
