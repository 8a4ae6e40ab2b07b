#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "platform/discovery.hpp"

namespace bench {

/// The selected devices, by Tandem's discovery, which also finds unregistered drivers. The first is
/// the one that a user of a single device would pick: a discrete GPU, any GPU, or the widest.
/// An empty selector means `TANDEM_DEVICES`, or else all.
std::vector<tandem::platform::Device> devices_by_rank(std::string_view selector = "");

/// The one device of Tandem's OpenCL driver, which is loaded from `library`.
[[nodiscard]] cl::Device virtual_device_of(const std::string& library);

}  // namespace bench
