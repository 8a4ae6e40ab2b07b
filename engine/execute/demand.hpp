#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "execute/launch.hpp"
#include "schedule/job.hpp"

namespace tandem::execute {

/// What a launch asks of a device's memory and of its link.
class Demand {
 public:
  explicit Demand(const Launch& launch) : launch_(launch) {}

  /// Why the launch cannot fit on the device however it is cut, or empty.
  [[nodiscard]] std::string obstacle(const DeviceState& device, bool in_place) const;

  /// Fills in what the device would move, and how much it can take at once. `share` is the fraction
  /// of the grid for which it is expected to keep Arrays. `link` is null until it is open.
  void estimate(const DeviceState& device, const memory::Link* link, bool in_place, double share,
                schedule::Candidate& candidate) const;

  /// For each binding, the part of an Array that a device with this share should keep; or nothing
  /// at all.
  [[nodiscard]] std::vector<memory::Bytes> windows(const DeviceState& device,
                                                   schedule::Range share) const;

 private:
  /// The device's budget, less the arrays that it must hold whole.
  [[nodiscard]] std::uint64_t room(const DeviceState& device) const;
  /// Whether this fraction of the sliced Arrays can stay on the device.
  [[nodiscard]] bool can_keep(const DeviceState& device, double fraction) const;
  [[nodiscard]] bool held_whole(const Binding& binding) const;

  const Launch& launch_;
};

}  // namespace tandem::execute
