#pragma once
#include <string>

#include "execute/launch.hpp"
#include "tandem/report.hpp"

namespace tandem::execute {

/// A device that was busy for less of the busiest one's time was partly idle.
inline constexpr double nearly_throughout = 0.75;

/// What would ease the report's limit, or nothing. The launch first queued this long behind others.
[[nodiscard]] std::string advise(const Launch& launch, const Report& report, double queued_seconds);

}  // namespace tandem::execute
