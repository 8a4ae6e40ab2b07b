#include "analysis/preprocessor.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "analysis/condition.hpp"
#include "analysis/lexer.hpp"
#include "analysis/macros.hpp"
#include "platform/text.hpp"

namespace tandem::analysis {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_file_bytes = 16U << 20;
constexpr std::size_t max_tokens = 4'000'000;

class Preprocessor {
 public:
  Preprocessor(Text& text, const BuildOptions& options, Guesses& guesses)
      : text_(text),
        words_(text.words),
        options_(options),
        guesses_(guesses),
        macros_(
            words_, [this] { return next_in_files(); },
            [this](Word name) { check_quoted(words_[name]); }) {}

  void run(std::string_view source) {
    if (source.size() > max_file_bytes) throw Unreadable("the source is larger than 16 MiB");
    text_.tokens.reserve(source.size() / 2);
    open(source, "<source>", {});
    open(options_.directives, "<options>", {});
    for (;;) {
      Token token = macros_.next();
      if (token.kind == Token::Kind::end) break;
      if (token.word == "_Pragma"_w) token = pragma_operator();
      if (token.kind == Token::Kind::directive) {
        text_.directives.push_back({text_.tokens.size(), token.word});
      } else if (token.kind != Token::Kind::end) {
        text_.tokens.push_back(token);
      }
      if (text_.tokens.size() > max_tokens) throw Unreadable("it has more than 4 million tokens");
    }
    text_.tokens.emplace_back();
  }

 private:
  struct File {
    Lexer lexer;
    fs::path path;
    std::size_t outer_conditionals = 0;
  };

  struct Conditional {
    bool active = false;
    bool decided = false;  ///< No later branch can be taken.
    bool saw_else = false;
  };

  struct Header {
    std::string name;
    bool quoted = false;
  };

  std::uint16_t file_number(std::string literal) {
    const auto [entry, is_new] =
        file_numbers_.try_emplace(literal, static_cast<std::uint16_t>(text_.files.size()));
    if (entry->second == 4096) throw Unreadable("the source names more than 4096 files");
    if (is_new) text_.files.push_back(std::move(literal));
    return entry->second;
  }

  void open(std::string_view content, std::string_view name, fs::path path) {
    files_.push_back({Lexer(content, file_number(string_literal(name)), words_), std::move(path),
                      conditionals_.size()});
  }

  [[nodiscard]] bool skipping() const {
    return !conditionals_.empty() && !conditionals_.back().active;
  }

  Token next_in_files() {
    for (;;) {
      const Token token = files_.back().lexer.next();
      if (token.kind == Token::Kind::end) {
        if (conditionals_.size() != files_.back().outer_conditionals) {
          throw Unreadable("an #if has no #endif");
        }
        if (files_.size() == 1) return token;
        files_.pop_back();
      } else if (token.word == "#"_w && token.starts_line) {
        const Token kept = obey(files_.back().lexer.rest_of_line());
        if (kept.kind == Token::Kind::directive) return kept;
      } else if (!skipping()) {
        return token;
      }
    }
  }

  Token for_compiler(std::string line) {
    return {.word = words_.intern_copy(std::move(line)), .kind = Token::Kind::directive};
  }

  /// Returns a token of kind `directive` if the device's compiler must see this one too.
  Token obey(std::span<const Token> line) {
    if (line.empty()) return {};
    const Word name = line[0].word;
    const std::span<const Token> rest = line.subspan(1);
    if (obey_conditional(name, rest) || skipping()) return {};
    switch (name) {
      case "define"_w:
        macros_.define(rest);
        return {};
      case "undef"_w: {
        // The name may be one of the compiler's own macros.
        const Word macro = macro_name(rest);
        const bool first = !macros_.is_settled(macro);
        macros_.undefine(macro);
        return first ? for_compiler(fmt::format("#undef {}", words_[macro])) : Token{};
      }
      case "include"_w:
        include(header(rest));
        return {};
      case "line"_w:
        renumber(macros_.expand(rest));
        return {};
      case "pragma"_w:
        return pragma(rest);
      case "warning"_w:
        return for_compiler("#warning " + string_literal(spell(rest, words_)));
      case "error"_w:
        throw ErrorDirective("it reaches #" + spell(line, words_));
      default:
        if (line[0].kind != Token::Kind::number) {
          throw Unreadable(fmt::format("#{} is not a known directive", words_[name]));
        }
        renumber(line);  // A line marker, as other preprocessors write them.
        return {};
    }
  }

  [[nodiscard]] static Word macro_name(std::span<const Token> rest) {
    if (rest.empty() || rest[0].kind != Token::Kind::name) {
      throw Unreadable("a directive lacks its macro's name");
    }
    return rest[0].word;
  }

  bool is_defined(Word name) {
    return macros_.is_settled(name) ? macros_.is_defined(name) : guesses_.is_defined(words_[name]);
  }

  Integer ask(Word question, std::span<const Token> operand) {
    if (words_[question] == "__has_include") return {locate(header(operand)).empty() ? 0U : 1U};
    return guesses_.ask(words_[question], words_[macro_name(operand)]);
  }

  bool holds(Word directive, std::span<const Token> rest) {
    if (directive == "ifdef"_w) return is_defined(macro_name(rest));
    if (directive == "ifndef"_w) return !is_defined(macro_name(rest));
    const auto value = [this](Word name) {
      return macros_.is_settled(name) ? Integer{} : guesses_.value(words_[name]);
    };
    const ConditionNames names{
        [this](Word name) { return is_defined(name); }, value,
        [this](Word question, auto operand) { return ask(question, operand); }};
    return evaluate_condition(macros_.expand_condition(rest), words_, names).bits != 0;
  }

  /// Returns false for any other kind of directive.
  bool obey_conditional(Word name, std::span<const Token> rest) {
    if (name == "if"_w || name == "ifdef"_w || name == "ifndef"_w) {
      const bool active = !skipping() && holds(name, rest);
      conditionals_.push_back({.active = active, .decided = active || skipping()});
      return true;
    }
    if (name != "elif"_w && name != "else"_w && name != "endif"_w) return false;
    if (conditionals_.size() == files_.back().outer_conditionals ||
        (name != "endif"_w && conditionals_.back().saw_else)) {
      throw Unreadable(fmt::format("an #{} has no #if", words_[name]));
    }
    if (name == "endif"_w) {
      conditionals_.pop_back();
      return true;
    }
    Conditional& open = conditionals_.back();
    open.saw_else = name == "else"_w;
    open.active = !open.decided && (open.saw_else || holds(name, rest));
    open.decided |= open.active;
    return true;
  }

  Header header(std::span<const Token> rest) {
    const bool literal = !rest.empty() && rest[0].word == "<"_w;
    const std::string written = literal ? spell(rest, words_) : spell(macros_.expand(rest), words_);
    const bool quoted = written.starts_with('"');
    const auto end = written.find(quoted ? '"' : '>', 1);
    if ((!quoted && !written.starts_with('<')) || end == std::string::npos) {
      throw Unreadable(fmt::format("'#include {}' is malformed", written));
    }
    return {written.substr(1, end - 1), quoted};
  }

  /// The compiler's own macros cannot be spelled out here. Lower-case ones are built-in functions,
  /// which some drivers define as macros and no portable kernel expects to be replaced.
  void check_quoted(std::string_view name) {
    const bool constant =
        (name[0] >= 'A' && name[0] <= 'Z') || name.starts_with("__") || name.starts_with("cl_");
    if (constant && guesses_.is_defined(name)) {
      throw Unreadable(fmt::format("# or ## is applied to the compiler's macro {}", name));
    }
  }

  /// Empty if there is no such file. The current folder is searched last.
  fs::path locate(const Header& header) {
    includes_.spend(1);
    std::vector<fs::path> folders;
    if (header.quoted && !files_.back().path.empty())
      folders.push_back(files_.back().path.parent_path());
    for (const std::string& folder : options_.include_folders) {
      folders.push_back(platform::from_utf8(folder));
    }
    folders.emplace_back();
    for (const fs::path& folder : folders) {
      fs::path path = folder / platform::from_utf8(header.name);
      std::error_code error;
      if (fs::is_regular_file(path, error)) return path;
    }
    return {};
  }

  void include(const Header& header) {
    if (files_.size() > 200) throw Unreadable("its includes nest more than 200 deep");
    const std::string& name = header.name;
    fs::path path = locate(header);
    if (path.empty()) throw Unreadable(fmt::format("the included file '{}' was not found", name));
    std::error_code error;
    if (!once_.empty() && once_.contains(fs::canonical(path, error))) return;
    const std::uintmax_t size = fs::file_size(path, error);
    if (size > max_file_bytes) throw Unreadable(fmt::format("'{}' is larger than 16 MiB", name));
    std::string content(size, '\0');
    if (!std::ifstream(path, std::ios::binary)
             .read(content.data(), static_cast<std::streamsize>(size))) {
      throw Unreadable(fmt::format("the included file '{}' cannot be read", name));
    }
    open(content, name, std::move(path));
  }

  void renumber(std::span<const Token> rest) {
    const bool numbered = !rest.empty() && rest[0].kind == Token::Kind::number;
    const Constant line = numbered ? literal_value(words_[rest[0].word]) : Constant{};
    if (!line || line->bits > INT32_MAX) throw Unreadable("a #line is malformed");
    const bool named = rest.size() > 1 && rest[1].kind == Token::Kind::string;
    files_.back().lexer.renumber(
        static_cast<std::uint32_t>(line->bits),
        named ? file_number(std::string(words_[rest[1].word])) : rest[0].file);
  }

  Token pragma(std::span<const Token> rest) {
    if (rest.empty()) return {};
    const std::string_view name = words_[rest[0].word];
    if (name == "once") {
      std::error_code error;
      once_.insert(fs::canonical(files_.back().path, error));
      return {};
    }
    if (name == "push_macro") throw Unreadable("it uses #pragma push_macro");
    // The compiler will not have the user's macros, which `#pragma unroll N` needs.
    Tokens operands(rest.begin() + 1, rest.end());
    if (name != "OPENCL" && name != "STDC") operands = macros_.expand(operands);
    for (Token& operand : operands) operand.spaced = true;
    return for_compiler(fmt::format("#pragma {} {}", name, spell(operands, words_)));
  }

  Token pragma_operator() {
    const Token open = macros_.next();
    const Token operand = macros_.next();
    if (open.word != "("_w || operand.kind != Token::Kind::string || macros_.next().word != ")"_w) {
      throw Unreadable("a _Pragma is malformed");
    }
    const std::string_view literal = words_[operand.word];
    std::string line;
    for (std::size_t i = 1; i + 1 < literal.size(); ++i) {
      if (literal[i] == '\\' && (literal[i + 1] == '\\' || literal[i + 1] == '"')) ++i;
      line += literal[i];
    }
    return pragma(Lexer(line, 0, words_).rest_of_line());
  }

  Text& text_;
  Words& words_;
  const BuildOptions& options_;
  Guesses& guesses_;
  Macros macros_;
  std::vector<File> files_;
  std::vector<Conditional> conditionals_;
  std::map<std::string, std::uint16_t> file_numbers_;
  std::set<fs::path> once_;
  Budget includes_{20'000, "it includes files more than 20,000 times"};
};

}  // namespace

Text preprocess(std::string_view source, const BuildOptions& options, Guesses& guesses) {
  Text text;
  Preprocessor(text, options, guesses).run(source);
  return text;
}

}  // namespace tandem::analysis
