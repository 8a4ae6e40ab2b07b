#pragma once
#include <functional>
#include <map>
#include <optional>

#include "analysis/token.hpp"

namespace tandem::analysis {

/// The user's macros, and their replacement (C99 6.10.3).
class Macros {
 public:
  struct Callbacks {
    /// Yields the text's tokens, with directives already obeyed. It may call back.
    std::function<Token()> source;
    /// Is told of each name that `#` or `##` takes as it is, where the compiler would first have
    /// replaced it, were it one of its own macros.
    std::function<void(Word)> quoting;
    /// Is told of a faulty call or paste, after which replacement goes on as Clang's does.
    std::function<void(std::string)> fault;
  };

  Macros(Words& words, Callbacks callbacks) : words_(words), callbacks_(std::move(callbacks)) {}

  /// `line` is what follows `#define`. Throws Unreadable if it is malformed.
  void define(std::span<const Token> line);
  void undefine(Word name);
  /// Obey `#pragma push_macro` and `#pragma pop_macro`.
  void save(Word name);
  void restore(Word name);
  [[nodiscard]] bool is_defined(Word name) const;
  /// Whether the user has defined or undefined it, so that the device's own macro is irrelevant.
  [[nodiscard]] bool is_decided(Word name) const;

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
    bool decided = false;
    bool replacing = false;
    bool survived_expansion = false;  ///< In an argument.
    std::uint16_t parameter = 0;      ///< From 1, while a macro with this parameter is defined.
  };

  Entry& entry(Word name);
  Token next_unreplaced();
  void push(std::span<const Token> tokens);
  bool replace(const Token& name, const Macro& macro);
  std::optional<Token> read_arguments(const Token& name, const Macro& macro,
                                      std::vector<Tokens>& arguments);
  Tokens substitute(const Macro& macro, std::vector<Tokens>& arguments, bool& space);
  void note_quoted(const Token& token);
  Token stringify(const Tokens& argument);
  void paste(Tokens& result, const Token& right);

  Words& words_;
  Callbacks callbacks_;
  std::deque<Macro> macros_;    ///< Never freed: a directive among a call's arguments may `#undef`.
  std::vector<Entry> entries_;  ///< By word.
  Tokens pending_;              ///< To be read before the source, last first.
  std::map<Word, std::vector<Entry>> saved_;
  Limit tokens_{16'000'000, "its macros expand to more than 16 million tokens"};
  bool owes_space_ = false;  ///< White space came before something that was replaced by nothing.
  unsigned counter_ = 0;
  int depth_ = 0;
};

}  // namespace tandem::analysis
