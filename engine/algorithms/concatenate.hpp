#pragma once
// A program's text is put together at every call, where parsing format strings was a third of the
// host's time.
#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace tandem::algorithms {

/// Each part is text or an integer.
template <class... Parts>
void append(std::string& text, const Parts&... parts) {
  const auto add = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      const fmt::format_int digits(part);
      text.append(digits.data(), digits.size());
    } else {
      text.append(std::string_view(part));
    }
  };
  (add(parts), ...);
}

[[nodiscard]] std::string concatenate(const auto&... parts) {
  std::string text;
  append(text, parts...);
  return text;
}

}  // namespace tandem::algorithms
