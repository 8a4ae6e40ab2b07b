#pragma once
// Which of a host's devices each of its ranks gets. Plain values: no MPI and no OpenCL.
#include <cstddef>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace tandem::cluster {

/// The devices that a rank's selector matches.
struct Claim {
  std::size_t host = 0;
  std::vector<std::string> gpus;  ///< Ids.
  std::vector<std::string> cpus;

  friend auto fields(Claim& c) { return std::tie(c.host, c.gpus, c.cpus); }
};

struct Allotment {
  std::vector<std::string> devices;
  /// The most ranks that use any one of them, this one included.
  std::size_t users = 1;

  friend auto fields(Allotment& a) { return std::tie(a.devices, a.users); }
};

/// By rank. Each device goes to the claimant that has fewest so far, GPUs first. A rank that is
/// left with none shares the least used of those that it claims.
[[nodiscard]] std::vector<Allotment> allot(std::span<const Claim> claims);

}  // namespace tandem::cluster
