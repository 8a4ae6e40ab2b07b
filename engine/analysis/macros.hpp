#pragma once
#include <functional>

#include "analysis/token.hpp"

namespace tandem::analysis {

/// The user's macros, and their replacement (C99 6.10.3).
class Macros {
 public:
  /// `source` yields the text's tokens, with directives already obeyed. It may call back.
  /// `quoting` is told of each name that `#` or `##` takes as it is, where the compiler would first
  /// have replaced it, were it one of its own macros.
  Macros(Words& words, std::function<Token()> source, std::function<void(Word)> quoting);

  /// `line` is what follows `#define`.
  void define(std::span<const Token> line);
  void undefine(Word name);
  [[nodiscard]] bool is_defined(Word name) const;
  /// Whether the user has defined or undefined it, so that the device's own macro is irrelevant.
  [[nodiscard]] bool is_settled(Word name) const;

  /// The source's next token, fully replaced.
  Token next();
  /// Replaces the macros in `tokens`, without reading the source.
  Tokens expand(std::span<const Token> tokens);
  /// The same, but leaves the operands of `defined` alone.
  Tokens expand_condition(std::span<const Token> tokens);

 private:
  struct Macro {
    Tokens body;
    std::size_t parameters = 0;
    bool is_function = false;
    bool is_variadic = false;
  };

  struct Entry {
    const Macro* macro = nullptr;
    bool settled = false;
    bool replacing = false;
    bool survived_expansion = false;  ///< In an argument.
  };

  Entry& entry(Word name);
  Token next_unreplaced();
  void push(std::span<const Token> tokens);
  bool replace(const Token& name, const Macro& macro);
  std::vector<Tokens> read_arguments(const Token& name, const Macro& macro);
  Tokens substitute(const Macro& macro, const std::vector<Tokens>& arguments);
  void note_quoted(const Token& token);
  Token stringify(const Tokens& argument);
  Token paste(const Token& left, const Token& right);

  Words& words_;
  std::function<Token()> source_;
  std::function<void(Word)> quoting_;
  std::deque<Macro> macros_;    ///< Never freed: a directive among a call's arguments may `#undef`.
  std::vector<Entry> entries_;  ///< By word.
  Tokens pending_;              ///< To be read before the source, last first.
  Budget tokens_{16'000'000, "its macros expand to more than 16 million tokens"};
  unsigned counter_ = 0;
  int depth_ = 0;
};

}  // namespace tandem::analysis
