#include "cli/input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "platform/text.hpp"

namespace tandem::cli {

std::vector<std::string_view> parts(std::string_view text, char separator) {
  std::vector<std::string_view> result;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    result.push_back(platform::trimmed(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return result;
}

std::optional<std::string_view> after(std::string_view prefix, std::string_view text) {
  if (platform::lower_case(text.substr(0, prefix.size())) != prefix) return std::nullopt;
  return text.substr(prefix.size());
}

std::pair<std::string, std::string> assignment(std::string_view text, std::string_view form) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos || equals + 1 == text.size()) {
    refuse("'{}' is not of the form {}. Put no spaces around the '='.", text, form);
  }
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

std::string joined(const std::vector<std::string>& words) {
  return fmt::format("{}", fmt::join(words, ", "));
}

}  // namespace tandem::cli
