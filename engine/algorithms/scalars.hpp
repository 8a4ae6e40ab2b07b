#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "memory/scalar.hpp"
#include "tandem/argument.hpp"
#include "tandem/parameter.hpp"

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

/// To the working type, as by a cast. Throws ArgumentError if it is a float beyond an integer type.
[[nodiscard]] Value convert(const Value& value, Scalar type, std::string_view what);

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
