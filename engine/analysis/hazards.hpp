#pragma once
#include "analysis/preprocessor.hpp"

// What would crash a compiler, or the code that it makes. These checks work on bare tokens, so
// they also cover a source that cannot be parsed.
namespace tandem::analysis {

/// Throws OverLimit if brackets or operators nest so deeply that a compiler could run out of stack.
void check_nesting(const Text& text);

/// Throws Refused, naming the cycle, if a kernel reaches a function that calls itself.
void check_recursion(const Text& text);

}  // namespace tandem::analysis
