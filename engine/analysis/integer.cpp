#include "analysis/integer.hpp"

#include <charconv>

namespace tandem::analysis {
namespace {

Integer truth(bool value) { return {value ? 1U : 0U}; }

Integer as_type_of(std::uint64_t bits, Integer type) {
  return narrowed({bits}, type.is_long ? 8 : 4, type.is_unsigned);
}

/// C's usual arithmetic conversions.
Integer common_type(Integer a, Integer b) {
  if (a.is_long != b.is_long) return a.is_long ? a : b;
  return {0, a.is_unsigned || b.is_unsigned, a.is_long};
}

/// Removes the leading digits from `text` and returns their value.
std::optional<std::uint64_t> take_digits(std::string_view& text, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{}) return {};
  text.remove_prefix(end - text.data());
  return value;
}

Constant character_value(std::string_view text) {
  if (text.size() == 1) return narrowed({static_cast<unsigned char>(text[0])}, 1, false);
  if (!text.starts_with('\\')) return {};
  const auto escape = std::string_view("abfnrtv\\'\"?").find(text[1]);
  if (escape != std::string_view::npos && text.size() == 2) {
    return Integer{static_cast<std::uint64_t>("\a\b\f\n\r\t\v\\'\"?"[escape])};
  }
  const bool hexadecimal = text[1] == 'x';
  text.remove_prefix(hexadecimal ? 2 : 1);
  const auto code = take_digits(text, hexadecimal ? 16 : 8);
  if (!code || !text.empty()) return {};
  return narrowed({*code}, 1, false);
}

Constant divide(Word operation, std::uint64_t a, std::uint64_t b, Integer type) {
  if (b == 0) return {};
  const bool quotient = operation == "/"_w;
  if (type.is_unsigned) return as_type_of(quotient ? a / b : a % b, type);
  const auto x = static_cast<std::int64_t>(a);
  const auto y = static_cast<std::int64_t>(b);
  if (y == -1) return as_type_of(quotient ? 0 - a : 0, type);  // The lowest value would trap.
  return as_type_of(static_cast<std::uint64_t>(quotient ? x / y : x % y), type);
}

Constant shift(Word operation, Integer value, std::uint64_t count) {
  if (count >= (value.is_long ? 64U : 32U)) return {};
  if (operation == "<<"_w) return as_type_of(value.bits << count, value);
  if (value.is_unsigned) return as_type_of(value.bits >> count, value);
  return as_type_of(static_cast<std::uint64_t>(static_cast<std::int64_t>(value.bits) >> count),
                    value);
}

}  // namespace

Constant literal_value(std::string_view text) {
  if (text.size() > 2 && text.starts_with('\''))
    return character_value(text.substr(1, text.size() - 2));
  int base = text.starts_with('0') ? 8 : 10;
  if (base == 8 && text.size() > 2 && ((text[1] | 0x20) == 'x' || (text[1] | 0x20) == 'b')) {
    base = (text[1] | 0x20) == 'x' ? 16 : 2;
    text.remove_prefix(2);
  }
  const auto bits = take_digits(text, base);
  if (!bits) return {};
  Integer value{*bits};
  for (const char suffix : text) {
    if ((suffix | 0x20) != 'u' && (suffix | 0x20) != 'l') return {};
    ((suffix | 0x20) == 'u' ? value.is_unsigned : value.is_long) = true;
  }
  value.is_long |= *bits > (value.is_unsigned || base != 10 ? UINT32_MAX : INT32_MAX);
  value.is_unsigned |= *bits > static_cast<std::uint64_t>(value.is_long ? INT64_MAX : INT32_MAX);
  return value;
}

Integer narrowed(Integer value, std::size_t bytes, bool is_unsigned) {
  const std::size_t spare = 64 - 8 * bytes;
  const std::uint64_t top = value.bits << spare;
  const auto extended = static_cast<std::uint64_t>(static_cast<std::int64_t>(top) >> spare);
  return {is_unsigned ? top >> spare : extended, is_unsigned && bytes >= 4, bytes == 8};
}

Constant fold_unary(Word operation, Constant operand) {
  if (!operand) return {};
  switch (operation) {
    case "-"_w:
      return as_type_of(0 - operand->bits, *operand);
    case "~"_w:
      return as_type_of(~operand->bits, *operand);
    case "!"_w:
      return truth(operand->bits == 0);
    default:
      return operand;
  }
}

Constant fold_binary(Word operation, Constant left, Constant right) {
  if (!left) return {};
  if (operation == "&&"_w && left->bits == 0) return truth(false);
  if (operation == "||"_w && left->bits != 0) return truth(true);
  if (!right) return {};
  const Integer type = common_type(*left, *right);
  const std::uint64_t a = as_type_of(left->bits, type).bits;
  const std::uint64_t b = as_type_of(right->bits, type).bits;
  const bool less =
      type.is_unsigned ? a < b : static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b);
  switch (operation) {
    case "*"_w:
      return as_type_of(a * b, type);
    case "/"_w:
    case "%"_w:
      return divide(operation, a, b, type);
    case "+"_w:
      return as_type_of(a + b, type);
    case "-"_w:
      return as_type_of(a - b, type);
    case "<<"_w:
    case ">>"_w:
      return shift(operation, *left, right->bits);
    case "<"_w:
      return truth(less);
    case ">"_w:
      return truth(!less && a != b);
    case "<="_w:
      return truth(less || a == b);
    case ">="_w:
      return truth(!less);
    case "=="_w:
      return truth(a == b);
    case "!="_w:
      return truth(a != b);
    case "&"_w:
      return as_type_of(a & b, type);
    case "^"_w:
      return as_type_of(a ^ b, type);
    case "|"_w:
      return as_type_of(a | b, type);
    default:
      return truth(b != 0);  // `&&` and `||`, which the left side did not decide.
  }
}

Constant fold_choice(Constant condition, Constant if_true, Constant if_false) {
  if (!condition) return {};
  const Constant chosen = condition->bits != 0 ? if_true : if_false;
  if (!if_true || !if_false) return chosen;
  return as_type_of(chosen->bits, common_type(*if_true, *if_false));
}

}  // namespace tandem::analysis
