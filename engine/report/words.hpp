#pragma once
// The phrases that a report's table, picture and trace have in common.
#include <cstdint>
#include <string>

#include "tandem/report.hpp"

namespace tandem::reporting {

[[nodiscard]] std::string in_bytes(std::uint64_t bytes);
[[nodiscard]] std::string in_time(double seconds);
/// The device's part of all items, in percent.
[[nodiscard]] std::string share_of(const DeviceReport& device, const Report& report);
/// What limited the run, and what would help.
[[nodiscard]] std::string verdict(const Report& report);
[[nodiscard]] std::string describe(const Decision& decision);

}  // namespace tandem::reporting
