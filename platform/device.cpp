#include "tandem/device.hpp"

#include "platform/discovery.hpp"

namespace tandem {

std::string_view to_string(Vendor vendor) {
  switch (vendor) {
    case Vendor::intel:
      return "Intel";
    case Vendor::nvidia:
      return "NVIDIA";
    case Vendor::amd:
      return "AMD";
    case Vendor::other:
      break;
  }
  return "other";
}

std::string_view to_string(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::igpu:
      return "iGPU";
    case DeviceKind::dgpu:
      return "dGPU";
    case DeviceKind::cpu:
      return "CPU";
    case DeviceKind::other:
      break;
  }
  return "other";
}

std::vector<Device> list_devices() {
  std::vector<Device> devices;
  for (platform::Device& device : platform::discover().devices) {
    devices.push_back(std::move(device.info));
  }
  return devices;
}

}  // namespace tandem
