#include "devices.hpp"

#include <algorithm>
#include <tuple>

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

}  // namespace bench
