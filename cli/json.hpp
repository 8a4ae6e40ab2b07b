#pragma once
// What the program writes as JSON. Bytes that are not UTF-8 become U+FFFD.
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "tandem/device.hpp"
#include "tandem/report.hpp"

namespace tandem::cli {

using Tree = nlohmann::ordered_json;

[[nodiscard]] Tree tree_of(const Device& device);
/// Indented, and ended by a line feed.
[[nodiscard]] std::string json_text(const Tree& tree);

[[nodiscard]] std::string to_json(std::span<const Device> devices);
[[nodiscard]] std::string to_json(std::span<const Report> reports);

}  // namespace tandem::cli
