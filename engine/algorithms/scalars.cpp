#include "algorithms/scalars.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "algorithms/concatenate.hpp"
#include "tandem/error.hpp"

namespace tandem::algorithms {

Scalar unsigned_type(std::size_t bytes) {
  return bytes == 1   ? Scalar::u8
         : bytes == 2 ? Scalar::u16
         : bytes == 4 ? Scalar::u32
                      : Scalar::u64;
}

Scalar require_scalar(HostType type, std::string_view what) {
  if (type.scalar != Scalar::none && type.size == size_of(type.scalar)) return type.scalar;
  throw ArgumentError(fmt::format(
      "Algorithms work on single integers and floating-point numbers, but {} has a type of {} "
      "bytes that is neither. Keep each field in an array of its own, and zip them.",
      what, type.size));
}

void require_number(const Value& value, std::string_view what) {
  if (require_scalar(value.type, what) == Scalar::f16 || value.bytes.size() != value.type.size) {
    throw ArgumentError(fmt::format("Pass {} as one integer, float or double.", what));
  }
}

Value convert(const Value& value, Scalar type, std::string_view what) {
  require_number(value, what);
  return visit_type(value.type.scalar, [&]<class From>(From) {
    const auto given = read_as<From>(value.bytes.data());
    return visit_type(type, [&]<class To>(To) {
      if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
        using Limits = std::numeric_limits<To>;
        if (!(given >= static_cast<From>(Limits::min()) && given < std::ldexp(1, Limits::digits))) {
          throw ArgumentError(fmt::format("{} does not fit in a {}. Pass {} in that type.", given,
                                          to_string(type), what));
        }
      }
      return value_of(static_cast<To>(given));
    });
  });
}

Ranking::Ranking(Scalar type) : bytes_(size_of(type)) {
  if (type != unsigned_type(bytes_)) sign_ = std::uint64_t{1} << (8 * bytes_ - 1);
  if (!is_floating(type)) return;
  infinity_ = bytes_ == 2 ? 0x7C00 : bytes_ == 4 ? 0x7F800000 : 0x7FF0000000000000;
}

void Ranking::define_in(std::string& text) const {
  append(text, "typedef ", to_string(unsigned_type(bytes_)), " ItemBits;\n#define ITEM_BYTES ",
         bytes_, "\n#define ITEM_SIGN ((ItemBits)", sign_, "UL)\n");
  if (infinity_ != 0) append(text, "#define ITEM_INFINITY ((ItemBits)", infinity_, "UL)\n");
}

}  // namespace tandem::algorithms
