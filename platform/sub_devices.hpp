#pragma once
#include "platform/discovery.hpp"

namespace tandem::platform {

/// Makes `device` stand for only `cores` of its cores. False if its driver cannot.
[[nodiscard]] bool narrow(Device& device, unsigned cores);

/// Holds a reference to `device` until the process ends. PoCL's queues and events do not keep their
/// sub-device alive, and its threads still read it after the last command is reported complete.
void keep_until_exit(const cl::Device& device);

}  // namespace tandem::platform
