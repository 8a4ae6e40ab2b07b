#include "analysis/printer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tandem::analysis {

void print(const Text& text, std::vector<Edit> edits, std::string& out) {
  std::stable_sort(edits.begin(), edits.end(),
                   [](const Edit& a, const Edit& b) { return a.position < b.position; });
  out.reserve(out.size() + 5 * text.tokens.size());
  auto edit = edits.begin();
  auto directive = text.directives.begin();
  std::size_t removed_until = 0;
  std::uint32_t line = 0;
  std::size_t file = SIZE_MAX;
  for (std::size_t at = 0; at < text.tokens.size(); ++at) {
    // Edits go first: a `#pragma unroll` must stay next to its loop.
    for (; edit != edits.end() && edit->position == at; ++edit) {
      out.append(edit->text) += ' ';
      removed_until = std::max(removed_until, at + edit->removed);
    }
    for (; directive != text.directives.end() && directive->position == at; ++directive) {
      out.append("\n").append(text.words[directive->line]);
      file = SIZE_MAX;
    }
    const Token& token = text.tokens[at];
    if (at < removed_until || token.kind == Token::Kind::end) continue;
    if (token.file != file || token.line < line || token.line > line + 8) {
      out += fmt::format("\n#line {} {}\n", token.line, text.files[token.file]);
    } else if (token.line != line) {
      out.append(token.line - line, '\n');
    }
    file = token.file;
    line = token.line;
    out.append(text.words[token.word]) += ' ';
    if (out.size() > (64U << 20)) throw Unreadable("the source expands to more than 64 MiB");
  }
  out += '\n';
}

}  // namespace tandem::analysis
