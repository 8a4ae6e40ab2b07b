#pragma once
#include "analysis/token.hpp"

namespace tandem::analysis {

/// Cuts one file into preprocessing tokens: C99's translation phases 1 to 3.
class Lexer {
 public:
  Lexer(std::string_view text, std::uint16_t file, Words& words);

  Token next();
  /// The tokens up to the end of the current line.
  Tokens rest_of_line();
  /// Obeys `#line`. Call at the end of the directive.
  void renumber(std::uint32_t next_line, std::uint16_t file);

  /// Where reading has got to, for `copy`.
  [[nodiscard]] std::size_t offset() const { return at_ - begin_; }
  /// Appends a stretch of the file to `out`, with as many lines as it had.
  void copy(std::size_t from, std::size_t to, std::string& out) const;
  /// A directive that gives the line after the current one its number and file.
  [[nodiscard]] std::string next_line_marker(std::span<const std::string> files);
  [[nodiscard]] bool ended_in_comment() const { return ended_in_comment_; }

 private:
  /// Skips white space and comments, but not the end of a line.
  void skip_blanks();
  bool skip_comment();
  void count_splices();
  Token::Kind scan_quoted();
  void scan_number();
  Word scan_punctuator();

  Words* words_;
  const char* begin_;
  const char* at_;
  const char* end_;                   ///< Points at a NUL, so looking one ahead is always safe.
  std::vector<std::size_t> splices_;  ///< Where lines were joined.
  std::size_t counted_splices_ = 0;
  std::uint32_t line_ = 1;
  std::uint16_t file_;
  bool starts_line_ = true;
  bool ended_in_comment_ = false;
};

}  // namespace tandem::analysis
