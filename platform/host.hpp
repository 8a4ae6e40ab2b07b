#pragma once
#include <cstdint>

namespace tandem::platform {

/// True if the machine has a battery and no mains power.
[[nodiscard]] bool on_battery();

/// Hardware threads that this process may use, after affinity masks and container quotas.
[[nodiscard]] unsigned usable_threads();

/// Physical memory, or the container's limit if that is less.
[[nodiscard]] std::uint64_t host_memory_bytes();

}  // namespace tandem::platform
