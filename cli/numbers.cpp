#include "cli/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <type_traits>

#include "cli/input.hpp"
#include "tandem/argument.hpp"

namespace tandem::cli {
namespace {

/// Removes one leading sign, which from_chars takes only in part. True for a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

template <class T>
T whole_number(std::string_view text) {
  std::string_view digits = text;
  const bool negative = take_sign(digits);
  const auto hexadecimal = after("0x", digits);
  digits = hexadecimal.value_or(digits);

  std::uint64_t magnitude = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, magnitude, hexadecimal ? 16 : 10);
  if (error == std::errc::invalid_argument || end != last) {
    refuse("'{}' is not a whole number. Write only digits, as in 1000000.", text);
  }
  using Limits = std::numeric_limits<T>;
  const std::uint64_t most =
      negative ? 0 - static_cast<std::uint64_t>(Limits::min()) : Limits::max();
  if (error != std::errc{} || magnitude > most) {
    refuse("{} does not fit in {}. Give a number from {} to {}.", text,
           to_string(host_type<T>.scalar), +Limits::min(), +Limits::max());
  }
  return static_cast<T>(negative ? 0 - magnitude : magnitude);
}

/// A fraction stands for its nearest value, as in C. A whole number is kept exactly, or refused.
void require_exact(std::string_view text, double magnitude, Scalar scalar) {
  std::string_view digits = text;
  take_sign(digits);
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) return;
  if (const std::string nearest = fmt::format("{:.0f}", magnitude); nearest != digits) {
    refuse("{} does not fit in {}, which would make it {}{}. Write {}.0 to have it rounded.", text,
           to_string(scalar), text.starts_with('-') ? "-" : "", nearest, text);
  }
}

template <class T>
T real_number(std::string_view text) {
  std::string_view digits = text;
  const bool negative = take_sign(digits);
  T magnitude = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, magnitude);
  const std::string_view suffix(end, last);
  if (error == std::errc::invalid_argument || digits.starts_with('-') ||
      !(suffix.empty() || suffix == "f" || suffix == "F")) {
    refuse("'{}' is not a number. Write it as in 2, -0.5 or 1e-3.", text);
  }
  if (error != std::errc{}) {
    refuse("{} does not fit in {}. Give 0, or a magnitude from {} to {}.", text,
           to_string(host_type<T>.scalar), std::numeric_limits<T>::denorm_min(),
           std::numeric_limits<T>::max());
  }
  require_exact(text, magnitude, host_type<T>.scalar);
  return negative ? -magnitude : magnitude;
}

std::uint16_t half_number(std::string_view text) {
  constexpr int infinity = 0x7C00;
  const auto value = real_number<double>(text);
  int bits = std::isnan(value) ? 0x7E00 : std::isinf(value) * infinity;
  if (std::isfinite(value) && value != 0) {
    // The leading 1 of the 11 rounded bits, and any carry out of them, add to the exponent.
    const int exponent = std::max(std::ilogb(value), -14);
    const double significand = std::nearbyint(std::ldexp(std::abs(value), 10 - exponent));
    bits = (exponent + 14) * 1024 + static_cast<int>(significand);
    if (bits == 0 || bits >= infinity) {
      refuse("{} does not fit in half. Give 0, or a magnitude from 6e-08 to 65504.", text);
    }
    require_exact(text, std::ldexp(significand, exponent - 10), Scalar::f16);
  }
  return static_cast<std::uint16_t>(std::signbit(value) ? bits | 0x8000 : bits);
}

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

std::string parse_number(std::string_view text, Scalar scalar) {
  switch (scalar) {
    case Scalar::i8:
      return bytes_of(whole_number<std::int8_t>(text));
    case Scalar::u8:
      return bytes_of(whole_number<std::uint8_t>(text));
    case Scalar::i16:
      return bytes_of(whole_number<std::int16_t>(text));
    case Scalar::u16:
      return bytes_of(whole_number<std::uint16_t>(text));
    case Scalar::i32:
      return bytes_of(whole_number<std::int32_t>(text));
    case Scalar::u32:
      return bytes_of(whole_number<std::uint32_t>(text));
    case Scalar::i64:
      return bytes_of(whole_number<std::int64_t>(text));
    case Scalar::u64:
      return bytes_of(whole_number<std::uint64_t>(text));
    case Scalar::f16:
      return bytes_of(half_number(text));
    case Scalar::f32:
      return bytes_of(real_number<float>(text));
    default:
      return bytes_of(real_number<double>(text));
  }
}

std::uint64_t parse_count(std::string_view text) { return whole_number<std::uint64_t>(text); }

double parse_real(std::string_view text) { return real_number<double>(text); }

std::vector<double> parse_split(const std::optional<std::string>& text) {
  std::vector<double> weights;
  if (!text) return weights;
  for (const std::string_view weight : parts(*text, ',')) {
    weights.push_back(about("--split " + *text, [&] { return parse_real(weight); }));
  }
  return weights;
}

}  // namespace tandem::cli
