#pragma once
// A program's text is put together at every call, where parsing format strings was a third of the
// host's time.
#include <fmt/format.h>

#include <algorithm>
#include <concepts>
#include <string>
#include <string_view>

namespace tandem::algorithms {

namespace concatenation {

inline std::string_view text_of(std::string_view text) { return text; }
inline fmt::format_int text_of(std::integral auto number) { return fmt::format_int(number); }

/// The string grows once, so that copying a literal takes a few instructions and no call.
inline void append_texts(std::string& text, const auto&... parts) {
  const std::size_t size = text.size();
  text.resize((size + ... + parts.size()));
  char* end = text.data() + size;
  ((end = std::copy_n(parts.data(), parts.size(), end)), ...);
}

}  // namespace concatenation

/// Each part is an integer, or text that does not lie in `text`.
void append(std::string& text, const auto&... parts) {
  concatenation::append_texts(text, concatenation::text_of(parts)...);
}

[[nodiscard]] std::string concatenate(const auto&... parts) {
  std::string text;
  append(text, parts...);
  return text;
}

}  // namespace tandem::algorithms
