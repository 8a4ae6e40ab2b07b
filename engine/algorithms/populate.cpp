#include <cstddef>
#include <memory>

#include "algorithms/host_access.hpp"
#include "tandem/algorithms.hpp"

namespace tandem::detail {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

/// Some libraries tell AddressSanitizer that a vector's spare capacity must not be written.
#ifdef __GNUC__
[[gnu::no_sanitize_address]]
#endif
void touch_huge_page(volatile std::byte* first) {
  for (std::size_t at = 0; at < huge_page_bytes; at += page_bytes) first[at] = std::byte{};
}

}  // namespace

void populate(Engine& engine, void* memory, std::size_t bytes) {
  if (!std::align(huge_page_bytes, huge_page_bytes, memory, bytes)) return;
  algorithms::host_of(engine).team().for_each(bytes / huge_page_bytes, [&](std::size_t k) {
    touch_huge_page(static_cast<std::byte*>(memory) + k * huge_page_bytes);
  });
}

}  // namespace tandem::detail
