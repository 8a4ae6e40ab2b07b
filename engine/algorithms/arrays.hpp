#pragma once
#include <cstdint>
#include <functional>

#include "algorithms/scalars.hpp"
#include "tandem/argument.hpp"

namespace tandem::algorithms {

/// The caller's array with nothing but this direction declared.
[[nodiscard]] inline Memory as_argument(const Memory& memory, Direction direction) {
  return {.data = memory.data,
          .array = memory.array,
          .bytes = memory.bytes,
          .type = memory.type,
          .direction = direction};
}

/// Host memory, as elements of a type that is known only at run time.
[[nodiscard]] inline Memory as_elements(void* data, std::uint64_t count, Scalar type,
                                        Direction direction) {
  return {.data = static_cast<std::byte*>(data),
          .bytes = count * size_of(type),
          .type = host_type_of(type),
          .direction = direction};
}

[[nodiscard]] inline bool overlap(const Memory& a, const Memory& b) {
  if (a.array != b.array && a.array && b.array) return false;
  // A part says where it begins, and a whole Array need not.
  if (!a.data || !b.data) return a.array && a.array == b.array;
  const std::less<> before;
  return before(a.data, b.data + b.bytes) && before(b.data, a.data + a.bytes);
}

}  // namespace tandem::algorithms
