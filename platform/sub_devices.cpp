#include "platform/sub_devices.hpp"

#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace tandem::platform {
namespace {

struct KeptDevices {
  std::mutex mutex;
  std::map<cl_device_id, cl::Device> by_handle;
  /// By parent and cores. Engines reuse them, so that what is kept does not grow with each one.
  std::map<std::pair<cl_device_id, unsigned>, cl::Device> narrowed;
};

KeptDevices& kept_devices() {
  static auto* const kept = new KeptDevices;  // A driver's threads outlive static destructors.
  return *kept;
}

}  // namespace

bool narrow(Device& device, unsigned cores) {
  if (device.opencl_version < 120) return false;
  keep_until_exit(device.handle);
  KeptDevices& kept = kept_devices();
  const std::scoped_lock lock(kept.mutex);
  cl::Device& part = kept.narrowed[{device.handle(), cores}];
  if (part() == nullptr) {
    const cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, cores,
                                                   CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    std::vector<cl::Device> parts;
    try {
      device.handle.createSubDevices(counts, &parts);
    } catch (const cl::Error&) {
      return false;
    }
    if (parts.empty()) return false;
    part = parts.front();
  }
  device.handle = part;
  device.info.compute_units = cores;
  return true;
}

void keep_until_exit(const cl::Device& device) {
  KeptDevices& kept = kept_devices();
  const std::scoped_lock lock(kept.mutex);
  kept.by_handle.try_emplace(device(), device);
}

}  // namespace tandem::platform
