#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>

#include "memory/array_part.hpp"
#include "queue/engine_state.hpp"
#include "tandem/engine.hpp"

namespace tandem::algorithms {

[[nodiscard]] inline memory::Host& host_of(Engine& engine) {
  return *detail::state_of(engine).machine().host;
}

/// The first `bytes` of a range or an Array, for the host to change while the result lives.
[[nodiscard]] inline std::shared_ptr<std::byte> edit_on_host(const Memory& memory,
                                                             std::uint64_t bytes) {
  if (!memory.array) return {std::shared_ptr<void>(), memory.data};
  const auto range =
      memory::Bytes{0, bytes}.shifted(memory::first_byte(memory) - memory.array->data());
  std::shared_ptr<std::byte> loan =
      memory::begin_view(memory.array, range, /*reads=*/false, /*writes=*/true);
  memory.array->reclaim(memory::ByteSet(range), /*replaced=*/false, nullptr);
  return loan;
}

}  // namespace tandem::algorithms
