#pragma once
#include <cstdint>
#include <cstring>

#include "tandem/parameter.hpp"

namespace tandem::memory {

/// Calls `visitor` with a zero of the host's type for `type`. A half is computed as a float.
template <class Visitor>
auto visit_type(Scalar type, Visitor visitor) {
  // clang-format off
  switch (type) {
    case Scalar::i8: return visitor(std::int8_t{});
    case Scalar::u8: return visitor(std::uint8_t{});
    case Scalar::i16: return visitor(std::int16_t{});
    case Scalar::u16: return visitor(std::uint16_t{});
    case Scalar::i32: return visitor(std::int32_t{});
    case Scalar::u32: return visitor(std::uint32_t{});
    case Scalar::i64: return visitor(std::int64_t{});
    case Scalar::u64: return visitor(std::uint64_t{});
    case Scalar::f64: return visitor(double{});
    default: return visitor(float{});
  }
  // clang-format on
}

/// From an address of any alignment.
template <class T>
[[nodiscard]] T read_as(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

}  // namespace tandem::memory
