#pragma once
#include <cstddef>
#include <tandem/engine.hpp>

#include "cli/json.hpp"

namespace tandem::cli {

/// Tests splitting, in-place memory and the algorithms on each of the engine's devices and on each
/// pair, over about `items` elements, which must be below 2^24. A test that fails has an `error`,
/// and the others still run.
[[nodiscard]] Tree run_self_tests(Engine& engine, std::size_t items);

}  // namespace tandem::cli
