#pragma once
// Joins the parts of a program's text, whose braces would need escaping in a format string.
#include <fmt/format.h>

#include <concepts>
#include <string>
#include <string_view>

namespace tandem::algorithms {

namespace concatenation {

inline std::string_view text_of(std::string_view text) { return text; }
inline fmt::format_int text_of(std::integral auto number) { return fmt::format_int(number); }

inline void append_text(std::string& text, const auto& part) {
  text.append(part.data(), part.size());
}

}  // namespace concatenation

/// Each part is an integer, or text that does not lie in `text`.
void append(std::string& text, const auto&... parts) {
  (concatenation::append_text(text, concatenation::text_of(parts)), ...);
}

[[nodiscard]] std::string concatenate(const auto&... parts) {
  std::string text;
  append(text, parts...);
  return text;
}

}  // namespace tandem::algorithms
