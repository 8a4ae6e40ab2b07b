#pragma once
// Which of a host's devices each of its ranks gets. Plain values: no MPI and no OpenCL.
#include <cstddef>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace tandem::cluster {

/// The devices that a rank's selector matches.
struct DeviceRequest {
  std::size_t host = 0;
  std::vector<std::string> gpus;  ///< Ids.
  std::vector<std::string> cpus;

  friend auto fields(DeviceRequest& c) { return std::tie(c.host, c.gpus, c.cpus); }
};

struct RankDevices {
  std::vector<std::string> devices;
  /// The most ranks that use any one of them, this one included.
  std::size_t users = 1;

  friend auto fields(RankDevices& a) { return std::tie(a.devices, a.users); }
};

/// By rank. Each device goes to the rank that has fewest so far among those that request it, GPUs
/// first. A rank that is left with none shares the least used of those that it requests.
[[nodiscard]] std::vector<RankDevices> assign_devices(std::span<const DeviceRequest> requests);

}  // namespace tandem::cluster
