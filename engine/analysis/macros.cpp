#include "analysis/macros.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "analysis/lexer.hpp"

namespace tandem::analysis {

Macros::Macros(Words& words, std::function<Token()> source, std::function<void(Word)> quoting)
    : words_(words), source_(std::move(source)), quoting_(std::move(quoting)) {}

Macros::Entry& Macros::entry(Word name) {
  if (name >= entries_.size()) entries_.resize(words_.size());
  return entries_[name];
}

bool Macros::is_defined(Word name) const {
  return name == "__LINE__"_w || name == "__COUNTER__"_w ||
         (name < entries_.size() && entries_[name].macro != nullptr);
}

bool Macros::is_settled(Word name) const {
  return is_defined(name) || (name < entries_.size() && entries_[name].settled);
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
      require(!macro.is_variadic && parameters.size() < 1024);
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
  bool needs_parameter = false;
  for (Token& token : macro.body) {
    const auto found = std::find(parameters.begin(), parameters.end(), token.word);
    require(found != parameters.end() || !needs_parameter);
    needs_parameter = macro.is_function && token.word == "#"_w;
    if (found == parameters.end()) continue;
    token.kind = Token::Kind::parameter;
    token.word = static_cast<Word>(found - parameters.begin());
  }
  require(!needs_parameter);
  entry(line[0].word).macro = &macros_.emplace_back(std::move(macro));
}

void Macros::undefine(Word name) {
  entry(name).macro = nullptr;
  entry(name).settled = true;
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
      continue;
    }
    if (token.kind == Token::Kind::name && entry(token.word).replacing) token.painted = true;
    return token;
  }
  return source_();
}

Token Macros::next() {
  for (;;) {
    Token token = next_unreplaced();
    if (token.kind != Token::Kind::name || token.painted) return token;
    if (const Macro* macro = entry(token.word).macro) {
      if (replace(token, *macro)) continue;
    } else if (token.word == "__LINE__"_w || token.word == "__COUNTER__"_w) {
      const unsigned value = token.word == "__LINE__"_w ? token.line : counter_++;
      token.word = words_.intern_copy(std::to_string(value));
      token.kind = Token::Kind::number;
    }
    return token;
  }
}

Tokens Macros::expand(std::span<const Token> tokens) {
  const Nesting nesting(depth_);
  pending_.emplace_back();
  push(tokens);
  Tokens result;
  result.reserve(tokens.size());
  for (Token token = next(); token.kind != Token::Kind::end; token = next())
    result.push_back(token);
  pending_.pop_back();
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

/// Returns false for the name of a function-like macro with no arguments after it.
bool Macros::replace(const Token& name, const Macro& macro) {
  std::vector<Tokens> arguments;
  if (macro.is_function) {
    if (const Token after = next_unreplaced(); after.word != "("_w) {
      if (after.kind != Token::Kind::end) pending_.push_back(after);
      return false;
    }
    arguments = read_arguments(name, macro);
  }
  Tokens replacement = substitute(macro, arguments);
  for (Token& token : replacement) {
    token.line = name.line;
    token.file = name.file;
  }
  if (!replacement.empty()) replacement.front().spaced = name.spaced;
  entry(name.word).replacing = true;
  pending_.push_back({.word = name.word, .kind = Token::Kind::macro_end});
  push(replacement);
  return true;
}

std::vector<Tokens> Macros::read_arguments(const Token& name, const Macro& macro) {
  const Nesting nesting(depth_);
  std::vector<Tokens> arguments;
  arguments.reserve(macro.parameters);
  arguments.emplace_back();
  for (std::size_t open = 1;;) {
    const Token token = next_unreplaced();
    if (token.kind == Token::Kind::end) {
      throw Unreadable(fmt::format("a call of the macro {} is never closed", words_[name.word]));
    }
    if (token.word == "("_w) ++open;
    if (token.word == ")"_w && --open == 0) break;
    const bool in_tail = macro.is_variadic && arguments.size() == macro.parameters;
    if (token.word == ","_w && open == 1 && !in_tail) {
      arguments.emplace_back();
    } else {
      arguments.back().reserve(4);
      arguments.back().push_back(token);
    }
  }
  if (macro.parameters == 0 && arguments.size() == 1 && arguments[0].empty()) arguments.clear();
  if (macro.is_variadic && arguments.size() + 1 == macro.parameters) arguments.emplace_back();
  if (arguments.size() != macro.parameters) {
    throw Unreadable(fmt::format("the macro {} takes {} arguments, not {}", words_[name.word],
                                 macro.parameters, arguments.size()));
  }
  return arguments;
}

Tokens Macros::substitute(const Macro& macro, const std::vector<Tokens>& arguments) {
  const Tokens& body = macro.body;
  const auto is = [&](std::size_t i, Word word) {
    return i < body.size() && body[i].kind == Token::Kind::punctuator && body[i].word == word;
  };
  std::vector<std::optional<Tokens>> expanded(arguments.size());
  Tokens result;
  result.reserve(2 * body.size());
  bool has_left = false;  // Whether a `##` would have a token on its left.
  for (std::size_t i = 0; i < body.size(); ++i) {
    const bool pasted = is(i, "##"_w);
    if (pasted) ++i;
    Token token = body[i];
    std::span<const Token> part(&token, 1);
    if (macro.is_function && is(i, "#"_w)) {
      token = stringify(arguments[body[i + 1].word]);
      token.spaced = body[i++].spaced;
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
    if (joins && is_tail && is(i - 2, ","_w)) {  // GNU's `, ## __VA_ARGS__`, which Clang has too.
      if (part.empty()) result.pop_back();
      has_left = !part.empty();
    } else if (joins && !part.empty()) {
      result.back() = paste(result.back(), part.front());
      result.insert(result.end(), part.begin() + 1, part.end());
      continue;
    }
    result.insert(result.end(), part.begin(), part.end());
    if (!part.empty()) result[result.size() - part.size()].spaced = token.spaced;
  }
  return result;
}

void Macros::note_quoted(const Token& token) {
  if (token.kind == Token::Kind::name && entry(token.word).survived_expansion &&
      !is_settled(token.word)) {
    quoting_(token.word);
  }
}

Token Macros::stringify(const Tokens& argument) {
  for (const Token& token : argument) note_quoted(token);
  tokens_.spend(argument.size());
  return {.word = words_.intern_copy(string_literal(spell(argument, words_))),
          .kind = Token::Kind::string};
}

Token Macros::paste(const Token& left, const Token& right) {
  note_quoted(left);
  note_quoted(right);
  const std::string text = fmt::format("{}{}", words_[left.word], words_[right.word]);
  Lexer lexer(text, 0, words_);
  Token token = lexer.next();
  if (token.kind == Token::Kind::end || lexer.next().kind != Token::Kind::end) {
    throw Unreadable(fmt::format("## makes '{}', which is not one token", text));
  }
  token.spaced = left.spaced;
  return token;
}

}  // namespace tandem::analysis
