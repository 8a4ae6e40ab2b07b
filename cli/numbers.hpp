#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/parameter.hpp"

namespace tandem::cli {

/// The bytes of a number of this type. Integers are decimal or, after "0x", hexadecimal; others
/// are rounded to the nearest. Refuses one that does not fit. Requires `scalar != Scalar::none`.
[[nodiscard]] std::string parse_number(std::string_view text, Scalar scalar);

[[nodiscard]] std::uint64_t parse_count(std::string_view text);
[[nodiscard]] double parse_real(std::string_view text);

/// The weights of `--split`; none without it.
[[nodiscard]] std::vector<double> parse_split(const std::optional<std::string>& text);

}  // namespace tandem::cli
