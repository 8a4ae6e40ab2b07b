#pragma once
#include <string>

#include "launch/launch.hpp"
#include "tandem/report.hpp"

namespace tandem::runtime {

/// What would make the launch faster, or nothing. It first waited `queued_seconds` behind others.
[[nodiscard]] std::string advise(const Launch& launch, const Report& report, double queued_seconds);

/// Names the declaration that was ignored, if there is one.
[[nodiscard]] std::string advise_on_declarations(const Launch& launch);

}  // namespace tandem::runtime
