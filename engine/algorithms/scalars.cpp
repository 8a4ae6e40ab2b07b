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

WideInteger WideInteger::read(const void* bytes, Scalar type) {
  return visit_type(type, [&]<class T>(T) {
    using Integer = std::conditional_t<std::is_integral_v<T>, T, std::int32_t>;
    return WideInteger(read_as<Integer>(bytes));
  });
}

Value WideInteger::as(Scalar type) const {
  return visit_type(type, [&]<class T>(T) { return value_of(static_cast<T>(low)); });
}

bool WideInteger::fits(HostType type) const {
  const auto [least, greatest] = range_of(type);
  return least <= *this && *this <= greatest;
}

std::string WideInteger::text() const {
  if (high == 0) return std::to_string(low);
  if (fits(host_type<std::int64_t>)) return std::to_string(static_cast<std::int64_t>(low));
  return fmt::format("{:.6g}",
                     std::ldexp(static_cast<double>(high), 64) + static_cast<double>(low));
}

std::pair<WideInteger, WideInteger> range_of(HostType type) {
  if (type.boolean) return {0, 1};
  const std::uint64_t ones = ~std::uint64_t{} >> (64 - 8 * type.size);
  if (type.scalar == unsigned_type(type.size)) return {0, ones};
  return {static_cast<std::int64_t>(~(ones / 2)), ones / 2};
}

std::string a_type(HostType type) {
  return concatenate(type.scalar == Scalar::i32 ? "an " : "a ",
                     type.boolean ? "bool" : to_string(type.scalar));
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
