#pragma once
// Questions to a driver. Each throws cl::Error if an answer that OpenCL requires is refused.
#include <string>

#include "platform/discovery.hpp"

namespace tandem::platform {

[[nodiscard]] std::string platform_text(cl_platform_id platform, cl_platform_info name);

/// Everything about one device that does not depend on the others, which leaves out its index, id,
/// `duplicate_of` and `claims.platform_number`. Throws DeviceError if it cannot run kernels.
[[nodiscard]] Device query_device(cl_device_id handle);

}  // namespace tandem::platform
