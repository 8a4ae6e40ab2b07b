#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "platform/identity.hpp"
#include "platform/opencl.hpp"
#include "tandem/device.hpp"

namespace tandem::platform {

/// A device as its driver describes it, before it is opened.
struct Device {  // NOLINT(bugprone-exception-escape): CLHPP reports a failed release by throwing.
  tandem::Device info;
  cl::Device handle;
  cl::Context context;          ///< The caller's own, if it is to be used in place of a new one.
  unsigned opencl_version = 0;  ///< As `__OPENCL_VERSION__` has it: 120 for OpenCL 1.2.
  std::vector<std::string> extensions;
  bool has_images = false;
  bool has_denormals = false;  ///< In `float`. False too if the driver does not say.
  bool claims_gpu = false;     ///< Perhaps among other types, as a simulator does.
  unsigned address_bits = 64;  ///< The width of `size_t` in its kernels.
  std::uint64_t max_allocation_bytes = 0;
  std::uint64_t max_constant_bytes = 0;
  std::uint64_t local_memory_bytes = 0;
  std::size_t max_group_items = 0;
  std::array<std::size_t, 3> max_group_extent{};
  std::string platform_vendor;
  std::string platform_version;
  Claims claims;  ///< What `info.id`, `info.vendor` and `info.kind` were derived from.
};

struct Inventory {
  std::vector<Device> devices;        ///< In index order, duplicates last.
  std::vector<std::string> problems;  ///< A line for each platform or device that did not answer.
};

/// Asks every driver, registered or merely installed. A broken one does not hide the others.
/// Without an ICD loader there are no devices. Safe to call from many threads at once.
[[nodiscard]] Inventory discover();

/// Describes the caller's own devices, sub-devices included, in the order given and with distinct
/// ids. Throws ArgumentError for an empty list or an invalid handle.
[[nodiscard]] std::vector<Device> adopt(std::span<const cl_device_id> handles);

}  // namespace tandem::platform
