#pragma once
#include <span>

#include "execute/launch_buffers.hpp"
#include "launch/launch.hpp"

namespace tandem::runtime {

/// Puts the devices' private results together in the caller's memory. False, with nothing changed,
/// if two of them raced on an element, or a list has a gap or overflows.
[[nodiscard]] bool combine_results(const Launch& launch,
                                   std::span<const LaunchBuffers* const> devices,
                                   memory::Traffic& traffic);

}  // namespace tandem::runtime
