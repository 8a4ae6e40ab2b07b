#pragma once
// What the program writes as JSON. Bytes that are not UTF-8 become U+FFFD.
#include <span>
#include <string>

#include "tandem/device.hpp"
#include "tandem/report.hpp"

namespace tandem::cli {

[[nodiscard]] std::string to_json(std::span<const Device> devices);
[[nodiscard]] std::string to_json(std::span<const Report> reports);

}  // namespace tandem::cli
