#pragma once
#include <compare>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "memory/scalar.hpp"
#include "tandem/argument.hpp"
#include "tandem/parameter.hpp"
#include "tandem/untyped.hpp"

namespace tandem::algorithms {

using memory::read_as;
using memory::visit_type;

/// The type that kernels compute with.
[[nodiscard]] constexpr Scalar working_type(Scalar type) {
  return type == Scalar::f16 ? Scalar::f32 : type;
}

[[nodiscard]] constexpr HostType host_type_of(Scalar type) { return {type, size_of(type)}; }

[[nodiscard]] Scalar unsigned_type(std::size_t bytes);

/// Throws ArgumentError, about `what`, unless this is one scalar.
Scalar require_scalar(HostType type, std::string_view what);

[[nodiscard]] inline std::uint64_t count_of(const Memory& memory) {
  return memory.bytes / memory.type.size;
}

template <class T>
[[nodiscard]] Value value_of(T value) {
  return {{reinterpret_cast<const char*>(&value), sizeof(T)}, host_type<T>};
}

/// Throws ArgumentError, about `what`, unless this is one scalar that kernels compute with.
void require_number(const Value& value, std::string_view what);

using untyped::convert;

/// Bits in the significand of a floating-point type.
[[nodiscard]] constexpr int precision_of(Scalar type) {
  return type == Scalar::f16 ? 11 : type == Scalar::f32 ? 24 : 53;
}

/// An integer of 128 bits, which holds any sum of a query's elements.
struct WideInteger {
  constexpr WideInteger() = default;

  template <std::integral T>
  constexpr WideInteger(T value)
      : high(std::cmp_less(value, 0) ? -1 : 0), low(static_cast<std::uint64_t>(value)) {}

  /// From the bytes of an integer.
  [[nodiscard]] static WideInteger read(const void* bytes, Scalar type);
  /// The low bytes, so it wraps unless the type holds it.
  [[nodiscard]] Value as(Scalar type) const;
  [[nodiscard]] bool fits(HostType type) const;
  /// Exact up to 64 bits.
  [[nodiscard]] std::string text() const;

  friend WideInteger operator+(WideInteger a, WideInteger b) {
    a.low += b.low;
    a.high += b.high + (a.low < b.low ? 1 : 0);
    return a;
  }
  friend auto operator<=>(const WideInteger&, const WideInteger&) = default;

  std::int64_t high = 0;
  std::uint64_t low = 0;
};

/// The least and greatest value of an integer type.
[[nodiscard]] std::pair<WideInteger, WideInteger> range_of(HostType type);

/// With its article, for a message: "an int", "a bool".
[[nodiscard]] std::string a_type(HostType type);

/// Orders a type by its bits, as rank.cl does.
class Ranking {
 public:
  explicit Ranking(Scalar type);

  [[nodiscard]] std::uint64_t operator()(std::uint64_t bits) const {
    if (infinity_ == 0) return bits ^ sign_;
    const std::uint64_t size = bits & (sign_ - 1);
    return size > infinity_ ? 2 * sign_ - 1 : size == bits ? sign_ + size : sign_ - size;
  }

  /// Appends what rank.cl needs.
  void define_in(std::string& text) const;

 private:
  std::size_t bytes_;
  std::uint64_t sign_ = 0;
  std::uint64_t infinity_ = 0;
};

}  // namespace tandem::algorithms
