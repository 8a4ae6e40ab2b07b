#pragma once
#include <cstddef>
#include <cstdint>

namespace tandem::platform {

/// True if the machine has a battery and no mains power.
[[nodiscard]] bool on_battery();

/// Hardware threads that this process may use, after affinity masks and container quotas.
[[nodiscard]] unsigned usable_threads();

/// Physical memory, or the container's limit if that is less.
[[nodiscard]] std::uint64_t host_memory_bytes();

/// Zeroed pages straight from the system, which take memory only once they are written. Throws
/// std::bad_alloc.
[[nodiscard]] void* map_pages(std::size_t bytes);
void unmap_pages(void* pages, std::size_t bytes);

}  // namespace tandem::platform
