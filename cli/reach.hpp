#pragma once
#include <span>
#include <string_view>

#include "tandem/parameter.hpp"
#include "tandem/reach.hpp"

namespace tandem::cli {

/// Reads what follows `--reach NAME=`. An appended list's counter is one of `parameters`.
[[nodiscard]] Reach parse_reach(std::string_view text, std::span<const Parameter> parameters);

}  // namespace tandem::cli
