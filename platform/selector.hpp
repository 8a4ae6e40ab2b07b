#pragma once
#include <string_view>
#include <vector>

#include "platform/discovery.hpp"

namespace tandem::platform {

/// The devices that `selector` names, in index order; never empty. An empty selector means
/// `TANDEM_DEVICES`, or else "all". Throws DeviceError if the machine has no device, and
/// ArgumentError, listing what exists, if an including term matches nothing or nothing is left.
[[nodiscard]] std::vector<Device> select(const Inventory& inventory, std::string_view selector);

}  // namespace tandem::platform
