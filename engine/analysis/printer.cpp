#include "analysis/printer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tandem::analysis {

bool is_loop_hint(std::string_view directive) {
  return directive.find("unroll") != std::string_view::npos ||
         directive.find("loop") != std::string_view::npos;
}

void print(const Text& text, std::vector<Edit> edits, std::string& source) {
  std::stable_sort(edits.begin(), edits.end(),
                   [](const Edit& a, const Edit& b) { return a.position < b.position; });
  fmt::memory_buffer out;  // Appends a few bytes at a time far faster than std::string.
  out.reserve(5 * text.tokens.size());
  const auto write = [&out](std::string_view piece, char after) {
    const std::size_t size = out.size();
    if (size > (64U << 20)) throw OverLimit("it expands to more than 64 MiB");
    out.resize(size + piece.size() + 1);
    char* to = out.data() + size;
    for (const char c : piece) *to++ = c;
    *to = after;
  };
  auto edit = edits.begin();
  auto directive = text.directives.begin();
  std::size_t removed_until = 0;
  std::uint32_t line = 0;
  std::size_t file = SIZE_MAX;
  std::size_t at = 0;
  const auto has_directive = [&] {
    return directive != text.directives.end() && directive->position == at;
  };
  const auto write_directive = [&] {
    out.push_back('\n');
    write(text.words[directive++->line], '\n');
    file = SIZE_MAX;
  };
  for (const Token& token : text.tokens) {
    // New statements go after `#pragma OPENCL FP_CONTRACT`, which must open its block, but before
    // `#pragma unroll`, which must stay next to its loop.
    while (has_directive() && !is_loop_hint(text.words[directive->line])) write_directive();
    for (; edit != edits.end() && edit->position == at; ++edit) {
      write(edit->text, ' ');
      removed_until = std::max(removed_until, at + edit->removed);
    }
    while (has_directive()) write_directive();
    if (at++ < removed_until || token.kind == Token::Kind::end) continue;
    if (token.file != file || token.line < line || token.line > line + 8) {
      write(fmt::format("\n#line {} {}", token.line, text.files[token.file]), '\n');
      file = token.file;
      line = token.line;
    }
    for (; line != token.line; ++line) out.push_back('\n');
    write(text.words[token.word], ' ');
  }
  out.push_back('\n');
  source.append(out.data(), out.size());
}

}  // namespace tandem::analysis
