#pragma once
#include <functional>

#include "analysis/integer.hpp"

namespace tandem::analysis {

/// What the names that are left in a condition, after macro replacement, are taken to stand for.
struct ConditionNames {
  std::function<bool(Word)> is_defined;
  std::function<Constant(Word)> value;
};

struct ConditionValue {
  Constant value;  ///< In 64 bits. Empty if the condition is malformed or has no defined value.
  /// Every compiler agrees. That is not so if the condition has names in it, or large numbers:
  /// Clang computes the conditions of OpenCL C in 128 bits, and other compilers in 64.
  bool certain = true;
  /// Other values for its names might make it an error.
  bool may_fail = false;
};

/// Evaluates the expression of an `#if`. A call, such as `__has_builtin(x)`, is taken to give 1.
[[nodiscard]] ConditionValue evaluate_condition(std::span<const Token> tokens, const Words& words,
                                                const ConditionNames& names);

/// How many tokens the brackets at the start of `tokens` span, or zero if there are none.
[[nodiscard]] std::size_t bracketed_length(std::span<const Token> tokens);

}  // namespace tandem::analysis
