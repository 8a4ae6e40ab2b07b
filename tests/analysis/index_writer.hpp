#pragma once
#include <random>
#include <string>

namespace tandem::analysis {

/// What the bodies call. A function that touches the array `p` takes `STATE`, and passes `PASSED`.
extern const char* const index_helpers;

/// Random statements that `TOUCH(lvalue)` elements of `global int* p`, most often near the item's
/// own. They read the scalars `w` and `h` and the 64 small numbers of `data`, and always end.
[[nodiscard]] std::string random_index_body(std::mt19937& random);

}  // namespace tandem::analysis
