#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>

#include "execute/engine_state.hpp"
#include "memory/array_state.hpp"
#include "tandem/engine.hpp"

namespace tandem::algorithms {

[[nodiscard]] inline memory::Host& host_of(Engine& engine) {
  return *detail::state_of(engine).machine().host;
}

/// The first `bytes` of a range or an Array, for the host to change while the result lives.
[[nodiscard]] inline std::shared_ptr<std::byte> edit_on_host(const Memory& memory,
                                                             std::uint64_t bytes) {
  if (!memory.array) return {std::shared_ptr<void>(), memory.data};
  memory.array->loans().begin_view(/*writes=*/true);
  std::shared_ptr<std::byte> loan(memory.array->data(), [array = memory.array](std::byte*) {
    array->loans().end_view(/*writes=*/true);
  });
  memory.array->reclaim(memory::ByteSet(memory::Bytes{0, bytes}), /*replaced=*/false, nullptr);
  return loan;
}

}  // namespace tandem::algorithms
