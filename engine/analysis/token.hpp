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

/// The source is wrong, too large, or uses something that the analysis does not know.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Counts one level of recursion while it lives, so that no source can exhaust the stack.
class Nesting {
 public:
  static constexpr int limit = 256;

  explicit Nesting(int& depth) : depth_(depth) {
    if (depth_ == limit) throw Unreadable("the source nests more than 256 levels deep");
    ++depth_;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

/// Bounds one kind of work, so that a small source cannot ask for endless time or memory.
class Budget {
 public:
  Budget(std::size_t total, const char* complaint) : left_(total), complaint_(complaint) {}

  void spend(std::size_t amount) {
    if (amount > left_) throw Unreadable(complaint_);
    left_ -= amount;
  }

 private:
  std::size_t left_;
  const char* complaint_;
};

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
    "pragma", "once", "defined", "_Pragma", "__VA_ARGS__", "__LINE__", "__COUNTER__"};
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
  Word intern_copy(std::string text) { return intern(keep(std::move(text))); }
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
  Budget kept_bytes_{64U << 20, "the source comes to more than 64 MiB"};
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
    directive,  ///< A whole line that the device's compiler must see, such as a `#pragma`.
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
};

using Tokens = std::vector<Token>;

/// The tokens as one line of text, with a space where the source had any.
[[nodiscard]] std::string spell(std::span<const Token> tokens, const Words& words);

/// `text` as a C string literal.
[[nodiscard]] std::string string_literal(std::string_view text);

}  // namespace tandem::analysis
