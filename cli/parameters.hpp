#pragma once
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/parameter.hpp"

namespace tandem::cli {

/// "The kernel takes: __global float* a, int n."
[[nodiscard]] std::string list_of(std::span<const Parameter> parameters);

/// Refuses a name that no parameter has.
[[nodiscard]] std::size_t position_of(std::string_view name, std::span<const Parameter> parameters);

/// For each parameter, the text that `assignments` give it, if any. Refuses one that is not of
/// this `form`, and an unknown or repeated name.
[[nodiscard]] std::vector<std::optional<std::string>> by_position(
    const std::vector<std::string>& assignments, std::span<const Parameter> parameters,
    std::string_view form);

}  // namespace tandem::cli
