#include "analysis/lexer.hpp"

#include <algorithm>
#include <array>

namespace tandem::analysis {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

using CharacterSet = std::array<bool, 256>;

constexpr auto blank_characters = [] {
  CharacterSet table{};
  table[' '] = table['\t'] = table['\f'] = table['\v'] = true;
  return table;
}();

constexpr auto name_characters = [] {
  CharacterSet table{};
  for (int c = 0; c < 256; ++c) {
    table[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
               c == '_' || c == '$' || c >= 0x80;
  }
  return table;
}();

constexpr auto single_punctuators = [] {
  std::array<std::uint8_t, 256> table{};
  for (std::uint8_t word = 1; is_punctuator(word); ++word) {
    if (fixed_words[word].size() == 1) table[fixed_words[word][0]] = word;
  }
  return table;
}();

/// The characters that come after the first in some punctuator.
constexpr auto later_characters = [] {
  CharacterSet table{};
  for (Word word = 1; is_punctuator(word); ++word) {
    for (const char c : fixed_words[word].substr(1)) table[c] = true;
  }
  return table;
}();

bool in_name(char c) { return name_characters[static_cast<unsigned char>(c)]; }

const char* skip(const char* at, const CharacterSet& set) {
  while (set[static_cast<unsigned char>(*at)]) ++at;
  return at;
}

Word without_digraph(Word word) {
  constexpr Word meanings[] = {"["_w, "]"_w, "{"_w, "}"_w, "#"_w, "##"_w};
  return word >= "<:"_w ? meanings[word - "<:"_w] : word;
}

/// Drops a BOM and trailing NULs, replaces trigraphs, and ends every line with a line feed.
std::string plain_characters(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  while (text.ends_with('\0')) text.remove_suffix(1);
  constexpr auto npos = std::string_view::npos;
  if (text.find('\r') == npos && text.find("??") == npos) return std::string(text);
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '\r') {
      c = '\n';
      if (text.substr(i + 1).starts_with('\n')) ++i;
    } else if (c == '?' && i + 2 < text.size() && text[i + 1] == '?') {
      if (const auto which = std::string_view("=/'()!<>-").find(text[i + 2]); which != npos) {
        c = "#\\^[]|{}~"[which];
        i += 2;
      }
    }
    plain += c;
  }
  return plain;
}

/// Joins lines that end in a backslash. Like Clang, it allows blanks after the backslash.
std::string join_lines(std::string text, std::vector<std::size_t>& splices) {
  std::string joined;
  std::size_t copied = 0;
  for (auto at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 1)) {
    const std::size_t after = skip(&text[at + 1], blank_characters) - text.data();
    if (text[after] != '\n') continue;
    joined.append(text, copied, at - copied);
    splices.push_back(joined.size());
    copied = after + 1;
  }
  if (copied == 0) return text;
  joined.append(text, copied);
  return joined;
}

}  // namespace

Lexer::Lexer(std::string_view text, std::uint16_t file, Words& words)
    : words_(&words), file_(file) {
  const std::string_view kept = words.keep(join_lines(plain_characters(text), splices_));
  begin_ = at_ = kept.data();
  end_ = begin_ + kept.size();
}

bool Lexer::skip_comment() {
  if (at_[1] == '/') {
    at_ = std::find(at_, end_, '\n');
    return true;
  }
  if (at_[1] != '*') return false;
  const auto length = std::string_view(at_, end_).find("*/", 2);
  if (length == std::string_view::npos) {
    ended_in_comment_ = true;
    at_ = end_;
    return true;
  }
  line_ += static_cast<std::uint32_t>(std::count(at_, at_ + length, '\n'));
  at_ += length + 2;
  return true;
}

inline void Lexer::skip_blanks() {
  do {
    at_ = skip(at_, blank_characters);
  } while (*at_ == '/' && skip_comment());
}

void Lexer::count_splices() {
  for (; counted_splices_ < splices_.size() && splices_[counted_splices_] <= offset(); ++line_) {
    ++counted_splices_;
  }
}

Token::Kind Lexer::scan_quoted() {
  const char quote = *at_++;
  while (at_ != end_ && *at_ != '\n') {
    const char c = *at_++;
    if (c == quote) return quote == '"' ? Token::Kind::string : Token::Kind::character;
    if (c == '\\' && at_ != end_ && *at_ != '\n') ++at_;
  }
  return Token::Kind::stray;
}

void Lexer::scan_number() {
  for (++at_;; ++at_) {
    const char before = static_cast<char>(at_[-1] | 0x20);
    const bool exponent_sign = (*at_ == '+' || *at_ == '-') && (before == 'e' || before == 'p');
    if (!in_name(*at_) && *at_ != '.' && !exponent_sign) return;
  }
}

Word Lexer::scan_punctuator() {
  std::size_t length = 1;
  while (length < 4 && later_characters[static_cast<unsigned char>(at_[length])]) ++length;
  for (; length > 1; --length) {
    if (const Word word = words_->find({at_, length}); is_punctuator(word)) {
      at_ += length;
      return word;
    }
  }
  return single_punctuators[static_cast<unsigned char>(*at_++)];
}

Token Lexer::next() {
  const char* const previous_end = at_;
  for (skip_blanks(); *at_ == '\n'; skip_blanks()) {
    ++at_;
    ++line_;
    starts_line_ = true;
  }
  count_splices();
  Token token{
      .line = line_, .file = file_, .starts_line = starts_line_, .spaced = at_ != previous_end};
  if (at_ == end_) return token;
  starts_line_ = false;

  const char* const start = at_;
  if (is_digit(*at_) || (*at_ == '.' && is_digit(at_[1]))) {
    token.kind = Token::Kind::number;
    scan_number();
  } else if (*at_ == 'L' && (at_[1] == '"' || at_[1] == '\'')) {
    ++at_;
    token.kind = scan_quoted();
  } else if (in_name(*at_)) {
    token.kind = Token::Kind::name;
    at_ = skip(at_, name_characters);
    if (at_ - start > 1024) throw OverLimit("a name is longer than 1,024 characters");
  } else if (*at_ == '"' || *at_ == '\'') {
    token.kind = scan_quoted();
  } else {
    const Word written = scan_punctuator();
    token.word = without_digraph(written);
    token.digraph = token.word != written;
    token.kind = token.word != 0 ? Token::Kind::punctuator : Token::Kind::stray;
  }
  if (token.word == 0) token.word = words_->intern({start, at_});
  return token;
}

Tokens Lexer::rest_of_line() {
  Tokens tokens;
  tokens.reserve(16);
  for (;;) {
    const char* const previous_end = at_;
    skip_blanks();
    if (at_ == end_ || *at_ == '\n') return tokens;
    if (tokens.size() == 1U << 20) throw OverLimit("a directive has more than a million tokens");
    const bool spaced = at_ != previous_end;
    tokens.push_back(next());
    tokens.back().spaced = spaced;
  }
}

void Lexer::renumber(std::uint32_t next_line, std::uint16_t file) {
  count_splices();
  line_ = next_line - 1;
  file_ = file;
}

void Lexer::copy(std::size_t from, std::size_t to, std::string& out) const {
  for (auto splice = std::ranges::lower_bound(splices_, from);
       splice != splices_.end() && *splice < to; from = *splice++) {
    out.append(begin_ + from, begin_ + *splice).append("\\\n");
  }
  out.append(begin_ + from, begin_ + to);
}

std::string Lexer::next_line_marker(std::span<const std::string> files) {
  count_splices();
  return "#line " + std::to_string(line_ + 1) + " " + files[file_];
}

}  // namespace tandem::analysis
