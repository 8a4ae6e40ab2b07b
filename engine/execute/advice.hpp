#pragma once
#include <string>

#include "launch/launch.hpp"
#include "tandem/report.hpp"

namespace tandem::runtime {

/// What would ease the report's limit, or nothing. The launch first queued this long behind others.
[[nodiscard]] std::string advise(const Launch& launch, const Report& report, double queued_seconds);

/// Names the declaration that was ignored, if there is one.
[[nodiscard]] std::string advise_on_declarations(const Launch& launch);

}  // namespace tandem::runtime
