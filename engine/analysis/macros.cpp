#include "analysis/macros.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/lexer.hpp"

namespace tandem::analysis {
namespace {

constexpr int max_nested_calls = 256;
/// Making a token by `#`, `##` or `__COUNTER__` takes about as long as copying this many.
constexpr std::size_t new_token_cost = 16;

}  // namespace

Macros::Entry& Macros::entry(Word name) {
  if (name >= entries_.size()) entries_.resize(words_.size());
  return entries_[name];
}

bool Macros::is_defined(Word name) const {
  return name == "__LINE__"_w || name == "__COUNTER__"_w ||
         (name < entries_.size() && entries_[name].macro != nullptr);
}

bool Macros::is_decided(Word name) const {
  return is_defined(name) || (name < entries_.size() && entries_[name].decided);
}

void Macros::define(std::span<const Token> line) {
  const auto require = [&](bool holds) {
    if (!holds) throw Unreadable(fmt::format("'#define {}' is malformed", spell(line, words_)));
  };
  const auto word_at = [&](std::size_t i) { return i < line.size() ? line[i].word : 0; };
  require(!line.empty() && line[0].kind == Token::Kind::name && line[0].word != "defined"_w);

  Macro macro{.is_function = word_at(1) == "("_w && !line[1].spaced};
  std::vector<Word> parameters;
  std::size_t at = 1;
  if (macro.is_function) {
    for (++at; word_at(at) != ")"_w;) {
      if (parameters.size() == 1024) throw OverLimit("a macro has more than 1,024 parameters");
      require(!macro.is_variadic);
      if (!parameters.empty()) require(word_at(at++) == ","_w);
      const bool named = at < line.size() && line[at].kind == Token::Kind::name;
      parameters.push_back(named ? line[at++].word : "__VA_ARGS__"_w);
      macro.is_variadic = word_at(at) == "..."_w;
      require(named || macro.is_variadic);
      if (macro.is_variadic) ++at;
    }
    ++at;
  }
  macro.parameters = parameters.size();
  macro.body.assign(line.begin() + static_cast<std::ptrdiff_t>(at), line.end());
  require(macro.body.empty() || (word_at(at) != "##"_w && line.back().word != "##"_w));
  tokens_.spend(line.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    entry(parameters[i]).parameter = static_cast<std::uint16_t>(i + 1);
  }
  bool needs_parameter = false;
  bool lacks_parameter = false;
  for (Token& token : macro.body) {
    const Word position = entry(token.word).parameter;
    lacks_parameter |= needs_parameter && position == 0;
    needs_parameter = macro.is_function && token.word == "#"_w;
    if (position == 0) continue;
    token.kind = Token::Kind::parameter;
    token.word = position - 1;
  }
  for (const Word parameter : parameters) entry(parameter).parameter = 0;
  require(!needs_parameter && !lacks_parameter);
  entry(line[0].word).macro = &macros_.emplace_back(std::move(macro));
}

void Macros::undefine(Word name) {
  entry(name).macro = nullptr;
  entry(name).decided = true;
}

void Macros::save(Word name) { saved_[name].push_back(entry(name)); }

void Macros::restore(Word name) {
  std::vector<Entry>& saved = saved_[name];
  if (saved.empty()) return;
  entry(name).macro = saved.back().macro;
  entry(name).decided = saved.back().decided;
  saved.pop_back();
}

void Macros::push(std::span<const Token> tokens) {
  tokens_.spend(tokens.size() + 1);
  pending_.insert(pending_.end(), tokens.rbegin(), tokens.rend());
}

Token Macros::next_unreplaced() {
  while (!pending_.empty()) {
    Token token = pending_.back();
    if (token.kind == Token::Kind::end) return token;  // Stays until `expand` removes it.
    pending_.pop_back();
    if (token.kind == Token::Kind::macro_end) {
      entry(token.word).replacing = false;
      owes_space_ |= token.spaced;
      continue;
    }
    if (token.kind == Token::Kind::name && entry(token.word).replacing) token.painted = true;
    token.spaced |= std::exchange(owes_space_, false);
    return token;
  }
  const bool space = std::exchange(owes_space_, false);
  Token token = callbacks_.source();
  token.spaced |= space;
  return token;
}

Token Macros::next() {
  for (;;) {
    Token token = next_unreplaced();
    if (token.kind != Token::Kind::name || token.painted) return token;
    if (const Macro* macro = entry(token.word).macro) {
      if (replace(token, *macro)) continue;
    } else if (token.word == "__LINE__"_w || token.word == "__COUNTER__"_w) {
      const unsigned value = token.word == "__LINE__"_w ? token.line : counter_++;
      tokens_.spend(new_token_cost);
      token.word = words_.intern_copy(std::to_string(value));
      token.kind = Token::Kind::number;
    }
    return token;
  }
}

Tokens Macros::expand(std::span<const Token> tokens) {
  const Nesting nesting(depth_, max_nested_calls);
  pending_.emplace_back();
  push(tokens);
  Tokens result;
  result.reserve(tokens.size());
  for (Token token = next(); token.kind != Token::Kind::end; token = next())
    result.push_back(token);
  pending_.pop_back();
  owes_space_ = false;
  return result;
}

Tokens Macros::expand_condition(std::span<const Token> tokens) {
  pending_.emplace_back();
  push(tokens);
  Tokens result;
  for (bool is_operand = false;;) {
    const Token token = is_operand ? next_unreplaced() : next();
    if (token.kind == Token::Kind::end) break;
    is_operand = token.word == "defined"_w || (is_operand && token.word == "("_w);
    result.push_back(token);
  }
  pending_.pop_back();
  return result;
}

/// Returns false for the name of a function-like macro with no proper arguments after it.
bool Macros::replace(const Token& name, const Macro& macro) {
  std::vector<Tokens> arguments;
  Token last = name;
  if (macro.is_function) {
    if (const Token after = next_unreplaced(); after.word != "("_w) {
      if (after.kind != Token::Kind::end) pending_.push_back(after);
      return false;
    }
    const std::optional<Token> bracket = read_arguments(name, macro, arguments);
    if (!bracket) return false;
    last = *bracket;
  }
  bool space = name.spaced;
  Tokens replacement = substitute(macro, arguments, space);
  // As in Clang, a `__LINE__` in the replacement gives the line on which the call ends.
  for (Token& token : replacement) {
    token.line = last.line;
    token.file = last.file;
  }
  entry(name.word).replacing = true;
  pending_.push_back({.word = name.word, .kind = Token::Kind::macro_end, .spaced = space});
  push(replacement);
  return true;
}

/// Returns the closing bracket, or nothing after a fault.
std::optional<Token> Macros::read_arguments(const Token& name, const Macro& macro,
                                            std::vector<Tokens>& arguments) {
  const Nesting nesting(depth_, max_nested_calls);
  arguments.reserve(macro.parameters);
  arguments.emplace_back();
  std::size_t count = 1;
  Token token;
  for (std::size_t open = 1;;) {
    token = next_unreplaced();
    tokens_.spend(1);
    if (token.kind == Token::Kind::end) {
      callbacks_.fault(fmt::format("a call of the macro {} is never closed", words_[name.word]));
      return {};
    }
    if (token.word == "("_w) ++open;
    if (token.word == ")"_w && --open == 0) break;
    const bool in_tail = macro.is_variadic && count == macro.parameters;
    if (token.word == ","_w && open == 1 && !in_tail) {
      if (++count <= macro.parameters) arguments.emplace_back();
    } else if (token.word != 0) {
      arguments.back().reserve(4);
      arguments.back().push_back(token);
    }
  }
  if (macro.parameters == 0 && count == 1 && arguments[0].empty()) count = 0;
  if (count == macro.parameters || (macro.is_variadic && count + 1 == macro.parameters))
    return token;
  callbacks_.fault(fmt::format("the macro {} takes {} arguments, not {}", words_[name.word],
                               macro.parameters, count));
  return {};
}

/// `space` says whether white space is owed to the next token, before and after the replacement.
Tokens Macros::substitute(const Macro& macro, std::vector<Tokens>& arguments, bool& space) {
  const Tokens& body = macro.body;
  const auto is = [&](std::size_t i, Word word) {
    return i < body.size() && body[i].kind == Token::Kind::punctuator && body[i].word == word;
  };
  const bool omits_tail = arguments.size() < macro.parameters;
  arguments.resize(macro.parameters);
  std::vector<std::optional<Tokens>> expanded(arguments.size());
  Tokens result;
  result.reserve(2 * body.size());
  bool has_left = false;  // Whether a `##` would have a token on its left.
  for (std::size_t i = 0; i < body.size(); ++i) {
    const bool pasted = is(i, "##"_w);
    if (pasted) ++i;
    Token token = body[i];
    space |= i != 0 && !pasted && token.spaced;
    std::span<const Token> part(&token, 1);
    if (macro.is_function && is(i, "#"_w)) {
      token = stringify(arguments[body[++i].word]);
    } else if (token.kind == Token::Kind::parameter && (pasted || is(i + 1, "##"_w))) {
      part = arguments[token.word];
    } else if (token.kind == Token::Kind::parameter) {
      if (!expanded[token.word]) expanded[token.word] = expand(arguments[token.word]);
      part = *expanded[token.word];
      for (const Token& left : part) {
        if (left.kind == Token::Kind::name) entry(left.word).survived_expansion = true;
      }
    }
    tokens_.spend(part.size() + 1);

    const bool is_tail = macro.is_variadic && token.kind == Token::Kind::parameter &&
                         token.word + 1 == macro.parameters;
    const bool joins = pasted && has_left;
    has_left = joins || !part.empty();
    if (joins && is_tail && result.back().word == ","_w) {
      // GNU's `, ## __VA_ARGS__`. As in Clang, the comma stays for an argument that is only empty.
      if (omits_tail) {
        result.pop_back();
        has_left = false;
      }
      result.insert(result.end(), part.begin(), part.end());
    } else if (joins && !part.empty()) {
      paste(result, part.front());
      result.insert(result.end(), part.begin() + 1, part.end());
    } else if (!part.empty()) {
      result.insert(result.end(), part.begin(), part.end())->spaced = std::exchange(space, false);
    }
  }
  return result;
}

void Macros::note_quoted(const Token& token) {
  if (token.kind == Token::Kind::name && entry(token.word).survived_expansion &&
      !is_decided(token.word)) {
    callbacks_.quoting(token.word);
  }
}

Token Macros::stringify(const Tokens& argument) {
  std::string text = "\"";
  for (const Token& token : argument) {
    note_quoted(token);
    const std::string_view written = spelling(token, words_);
    tokens_.spend(written.size());
    if (token.spaced && &token != argument.data()) text += ' ';
    if (token.kind == Token::Kind::string || token.kind == Token::Kind::character) {
      const std::string literal = string_literal(written);
      text.append(literal, 1, literal.size() - 2);
    } else {
      text += written;
    }
  }
  tokens_.spend(new_token_cost);
  return {.word = words_.intern_copy(text + '"'), .kind = Token::Kind::string};
}

/// Joins `right` to the last token of `result`.
void Macros::paste(Tokens& result, const Token& right) {
  const Token left = result.back();
  note_quoted(left);
  note_quoted(right);
  tokens_.spend(new_token_cost);
  const std::string text = fmt::format("{}{}", spelling(left, words_), spelling(right, words_));
  Lexer lexer(text, 0, words_);
  Token token = lexer.next();
  if (token.kind == Token::Kind::end || lexer.next().kind != Token::Kind::end) {
    callbacks_.fault(fmt::format("## makes '{:.80}', which is not one token", text));
    return result.push_back(right);
  }
  token.spaced = left.spaced;
  result.back() = token;
}

}  // namespace tandem::analysis
