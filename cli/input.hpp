#pragma once
// Small tools for reading what the user typed.
#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tandem/error.hpp"

namespace tandem::cli {

/// Ends the program with status 2. The message names the cause and the remedy.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw ArgumentError(fmt::format(message, std::forward<Args>(args)...));
}

/// Calls `work`, and puts `subject` in front of any refusal.
template <class Work>
auto about(std::string_view subject, const Work& work) {
  try {
    return work();
  } catch (const ArgumentError& error) {
    refuse("{}: {}", subject, error.what());
  }
}

/// The trimmed parts between separators, empty ones included, so that "1,,2" is not read as "1,2".
[[nodiscard]] std::vector<std::string_view> parts(std::string_view text, char separator);

/// What follows `prefix`, if `text` starts with it in any letter case.
[[nodiscard]] std::optional<std::string_view> after(std::string_view prefix, std::string_view text);

/// Splits NAME=VALUE at its first '='. Refuses anything else, showing `form` as the remedy.
[[nodiscard]] std::pair<std::string, std::string> assignment(std::string_view text,
                                                             std::string_view form);

[[nodiscard]] std::string joined(const std::vector<std::string>& words);

/// `a * b`, or the largest number if that overflows.
[[nodiscard]] constexpr std::uint64_t saturated_product(std::uint64_t a, std::uint64_t b) {
  return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

}  // namespace tandem::cli
