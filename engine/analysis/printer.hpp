#pragma once
#include "analysis/preprocessor.hpp"

namespace tandem::analysis {

/// Puts `text` in place of the `removed` tokens that start at `position`.
struct Edit {
  std::size_t position = 0;
  std::size_t removed = 0;
  std::string text;  ///< One line.
};

/// Whether a directive, such as `#pragma unroll`, belongs to the loop that follows it.
[[nodiscard]] bool is_loop_hint(std::string_view directive);

/// Appends the text to `source`, each token on the line that it came from. Edits at one
/// position apply in their given order.
void print(const Text& text, std::vector<Edit> edits, std::string& source);

}  // namespace tandem::analysis
