#pragma once
#include <cstdint>
#include <string_view>
#include <vector>

namespace tandem::npy {

/// A value in the part of Python's syntax that .npy headers use. It points into the parsed text.
struct Literal {
  enum class Kind { string, number, boolean, tuple, list, dictionary };

  Kind kind = Kind::string;
  std::string_view source;     ///< All of it, as written.
  std::string_view text;       ///< A string's content, with its escapes as written.
  std::uint64_t number = 0;    ///< 0 or 1 for a boolean.
  std::vector<Literal> items;  ///< A dictionary's keys and values alternate.

  /// Refuses the file as damaged unless this is of the `expected` kind.
  [[nodiscard]] const Literal& as(Kind expected) const;
};

[[nodiscard]] Literal parse_literal(std::string_view text);

/// Refuses the file because of this part of its header.
[[noreturn]] void refuse_header(std::string_view near);

}  // namespace tandem::npy
