#pragma once
#include <cstdint>
#include <deque>
#include <iterator>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tandem::analysis {

/// The source is wrong, or uses something that the analysis does not know. The device's compiler
/// has the last word on it.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The source could hang or crash a compiler, and must not be given to one.
class Refused : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The source is past one of the limits that the manual states.
class OverLimit : public Refused {
 public:
  explicit OverLimit(const std::string& what)
      : Refused("the source is past a limit: " + what + ". Simplify it, or split it up.") {}
};

/// Counts one level of recursion while it lives, so that no source can exhaust the stack.
class Nesting {
 public:
  static constexpr int limit = 1024;

  explicit Nesting(int& depth, int most = limit) : depth_(depth) {
    if (depth_ == most) throw OverLimit("it nests more than " + std::to_string(most) + " levels");
    ++depth_;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

/// Bounds one kind of work, so that a small source cannot ask for endless time or memory.
template <class Error>
class Allowance {
 public:
  Allowance(std::size_t total, const char* complaint) : left_(total), complaint_(complaint) {}

  void spend(std::size_t amount) {
    if (amount > left_) throw Error(complaint_);
    left_ -= amount;
  }
  [[nodiscard]] std::size_t left() const { return left_; }

 private:
  std::size_t left_;
  const char* complaint_;
};

/// For work that only the analysis does. Past it, the source is built unchanged.
using Budget = Allowance<Unreadable>;
/// For work that a compiler would have to do as well. Past it, the source is refused.
using Limit = Allowance<OverLimit>;

/// A spelling, numbered by `Words`, so that tokens compare as integers and index tables.
using Word = std::uint32_t;

// clang-format off
/// The spellings whose numbers are known at compile time. Punctuators come first.
inline constexpr std::string_view fixed_words[] = {
    "", "(", ")", "[", "]", "{", "}", ",", ";", ":", "?", ".", "->", "...", "++", "--", "~", "!",
    "*", "/", "%", "+", "-", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "^", "|", "&&", "||",
    "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=", "#", "##",
    "<:", ":>", "<%", "%>", "%:", "%:%:",
    // Words that can begin a declaration.
    "typedef", "static", "extern", "inline", "__inline", "__inline__", "register", "auto",
    "kernel", "__kernel", "const", "__const", "volatile", "__volatile__", "restrict", "__restrict",
    "__restrict__", "global", "__global", "constant", "__constant", "local", "__local", "private",
    "__private", "__generic", "read_only", "__read_only", "write_only", "__write_only",
    "read_write", "__read_write", "signed", "unsigned", "char", "short", "int", "long", "struct",
    "union", "enum", "__typeof__", "__typeof", "__attribute", "__attribute__",
    // Other keywords.
    "if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "goto",
    "return", "sizeof", "vec_step", "__alignof__", "_Alignof", "_Static_assert", "asm", "__asm",
    "__asm__", "pipe", "generic", "void",
    // The preprocessor's.
    "define", "undef", "include", "ifdef", "ifndef", "elif", "endif", "line", "error", "warning",
    "pragma", "once", "defined", "_Pragma", "__VA_ARGS__", "__LINE__", "__COUNTER__",
    "include_next", "elifdef", "elifndef", "0", "1"};
// clang-format on

/// `"while"_w` is that word's number. A spelling that is not in `fixed_words` does not compile.
consteval Word operator""_w(const char* text, std::size_t size) {
  Word word = 0;
  while (fixed_words[word] != std::string_view(text, size)) ++word;
  return word;
}

[[nodiscard]] constexpr bool is_punctuator(Word word) { return word >= "("_w && word <= "%:%:"_w; }

/// Gives each distinct spelling a small number.
class Words {
 public:
  Words();

  /// `text` must outlive this table: a literal, or part of what `keep` returned.
  Word intern(std::string_view text);
  Word intern_copy(std::string text);
  /// Zero if the spelling has no number.
  [[nodiscard]] Word find(std::string_view text) const { return slots_[slot_of(text)]; }
  std::string_view keep(std::string text);

  [[nodiscard]] std::string_view operator[](Word word) const { return texts_[word]; }
  [[nodiscard]] std::size_t size() const { return texts_.size(); }

 private:
  [[nodiscard]] std::size_t slot_of(std::string_view text) const;

  std::vector<std::string_view> texts_;
  std::vector<Word> slots_;  ///< An open hash table, at most half full.
  std::deque<std::string> kept_;
  Limit kept_bytes_{64U << 20, "its text comes to more than 64 MiB"};
};

/// Sixteen bytes, so that it is returned and copied as two whole registers.
struct alignas(8) Token {
  enum class Kind : std::uint8_t {
    end,
    name,
    number,
    character,
    string,
    punctuator,
    stray,      ///< An unclosed quote, or a character that C has no use for.
    directive,  ///< Where one was. `word` is zero, or a line for the compiler, such as a `#pragma`.
    parameter,  ///< In a macro's body; `word` is the parameter's position.
    macro_end,  ///< Ends the replacement of the macro `word`.
  };

  Word word = 0;
  std::uint32_t line = 0;
  std::uint16_t file = 0;
  Kind kind = Kind::end;
  bool starts_line = false;
  bool spaced = false;   ///< White space came before it.
  bool painted = false;  ///< Names a macro, but must never be replaced.
  bool digraph = false;  ///< Written as `<:` for `[`, and so on.
};

using Tokens = std::vector<Token>;

/// The token as it was written.
[[nodiscard]] std::string_view spelling(const Token& token, const Words& words);

/// The tokens as one line of text, with a space where the source had any.
[[nodiscard]] std::string spell(std::span<const Token> tokens, const Words& words);

/// `text` as a C string literal.
[[nodiscard]] std::string string_literal(std::string_view text);

}  // namespace tandem::analysis
