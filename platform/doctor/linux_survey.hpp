#pragma once
#include <filesystem>
#include <functional>

#include "platform/doctor/machine.hpp"

namespace tandem::platform::doctor {

using InspectNode = std::function<DeviceNode(const std::string& path)>;

/// Reads /sys, /proc, /etc and /usr under `root`, which is "/" except in tests.
[[nodiscard]] Machine survey_linux(const std::filesystem::path& root, Variables variables,
                                   const InspectNode& inspect);

}  // namespace tandem::platform::doctor
