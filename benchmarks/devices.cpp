#include "devices.hpp"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "platform/drivers.hpp"
#include "platform/selector.hpp"

namespace bench {

std::vector<tandem::platform::Device> devices_by_rank(std::string_view selector) {
  const auto rank = [](const tandem::platform::Device& device) {
    return std::tuple(device.info.kind == tandem::DeviceKind::dgpu,
                      device.info.kind == tandem::DeviceKind::igpu, device.info.compute_units);
  };
  auto devices = tandem::platform::select(tandem::platform::discover(), selector);
  std::ranges::stable_sort(devices, std::greater(), rank);
  return devices;
}

cl::Device virtual_device_of(const std::string& library) {
  const auto driver = tandem::platform::load_driver(library);
  if (driver.platforms.empty())
    throw std::runtime_error("cannot load Tandem's driver '" + library + "': " + driver.error);
  std::vector<cl::Device> devices;
  cl::Platform(driver.platforms.front()).getDevices(CL_DEVICE_TYPE_GPU, &devices);
  return devices.at(0);
}

}  // namespace bench
