#pragma once
#include <string>

#include "platform/cache.hpp"
#include "platform/context.hpp"

namespace tandem::platform {

/// Builds `source`, or loads its binary from `cache` and else stores it there. The key is the
/// source, options, device and driver version, so pass no cache for a source that includes files,
/// or whose argument info is needed. Throws BuildError with the compiler's log as its whole
/// message, and cl::Error if the device fails.
[[nodiscard]] cl::Program build(const Device& device, const Context& context,
                                const std::string& source, const std::string& given_options,
                                const Cache* cache);

}  // namespace tandem::platform
