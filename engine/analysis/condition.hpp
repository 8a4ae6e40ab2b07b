#pragma once
#include <functional>

#include "analysis/integer.hpp"

namespace tandem::analysis {

/// What the names that are left in a condition, after macro replacement, stand for.
struct ConditionNames {
  std::function<bool(Word)> is_defined;
  std::function<Integer(Word)> value;
  /// Answers a question such as `__has_builtin(x)` or `__has_include("x")`.
  std::function<Integer(Word, std::span<const Token>)> ask;
};

/// Evaluates the expression of an `#if`. Throws Unreadable if it has no value.
[[nodiscard]] Integer evaluate_condition(std::span<const Token> tokens, const Words& words,
                                         const ConditionNames& names);

}  // namespace tandem::analysis
