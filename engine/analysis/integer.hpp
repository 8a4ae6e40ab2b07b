#pragma once
#include <optional>

#include "analysis/token.hpp"

namespace tandem::analysis {

/// The value of an integer constant expression: an `int`, `uint`, `long` or `ulong`.
struct Integer {
  std::uint64_t bits = 0;  ///< Extended to 64 bits as its type would be.
  bool is_unsigned = false;
  bool is_long = false;
};

/// Empty where an expression is not an integer constant, or has no defined value.
using Constant = std::optional<Integer>;

/// The value of a number or character token.
[[nodiscard]] Constant literal_value(std::string_view text);

/// `value` as an integer type of `bytes` bytes, then promoted.
[[nodiscard]] Integer narrowed(Integer value, std::size_t bytes, bool is_unsigned);

/// How tightly a binary operator binds, from 1 for `||`; zero for any other word.
[[nodiscard]] constexpr int precedence(Word word) {
  constexpr int levels[] = {10, 10, 10, 9, 9, 8, 8, 7, 7, 7, 7, 6, 6, 5, 4, 3, 2, 1};
  static_assert(std::size(levels) == "||"_w - "*"_w + 1);
  return word >= "*"_w && word <= "||"_w ? levels[word - "*"_w] : 0;
}

[[nodiscard]] Constant fold_unary(Word operation, Constant operand);
/// An operand that `&&` or `||` would not evaluate may be empty.
[[nodiscard]] Constant fold_binary(Word operation, Constant left, Constant right);
[[nodiscard]] Constant fold_choice(Constant condition, Constant if_true, Constant if_false);

}  // namespace tandem::analysis
