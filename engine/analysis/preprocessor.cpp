#include "analysis/preprocessor.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>
#include <system_error>

#include "analysis/condition.hpp"
#include "analysis/included_files.hpp"
#include "analysis/lexer.hpp"
#include "analysis/macros.hpp"
#include "platform/text.hpp"

namespace tandem::analysis {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_tokens = 4'000'000;
/// Stands for a directive that the compiler need not see.
constexpr Token nothing{.kind = Token::Kind::directive};

class Preprocessor {
 public:
  Preprocessor(Text& text, const BuildOptions& options, Guesses& guesses, IncludedFiles& included)
      : text_(text),
        words_(text.words),
        options_(options),
        guesses_(guesses),
        included_(included),
        macros_(words_, {.source = [this] { return next_in_files(); },
                         .quoting = [this](Word name) { check_quoted(words_[name]); },
                         .fault = [this](std::string what) { fault(std::move(what)); }}) {}

  void run(std::string_view source) {
    if (std::max(source.size(), options_.directives.size()) > IncludedFiles::max_file_bytes)
      throw OverLimit("it is larger than 16 MiB");
    text_.tokens.reserve(std::min(source.size() / 2, max_tokens));
    open(source, "<source>", {});
    text_.original.clear();
    open(options_.directives, "<options>", {});
    Limit tokens(max_tokens, "it has more than 4 million tokens");
    Limit bytes(64U << 20, "it expands to more than 64 MiB");
    for (;;) {
      Token token = macros_.next();
      if (token.kind == Token::Kind::end) break;
      if (token.word == "_Pragma"_w) token = pragma_operator();
      if (token.word == 0) continue;
      tokens.spend(1);
      bytes.spend(words_[token.word].size());
      if (token.kind == Token::Kind::directive) {
        text_.directives.push_back({text_.tokens.size(), token.word});
      } else {
        text_.tokens.push_back(token);
      }
    }
    text_.tokens.emplace_back();
    for (const char* const name : {"__VA_OPT__", "__INCLUDE_LEVEL__"}) {
      if (words_.find(name) != 0) fault(fmt::format("it uses {}", name));
    }
  }

 private:
  struct Location {
    fs::path path;
    std::size_t next_folder = 0;  ///< Where an `#include_next` starts to look.
  };

  struct File {
    Lexer lexer;
    Location location;
    std::size_t outer_conditionals = 0;
    std::size_t copied = 0;  ///< How much of it `Text::original` has.
    std::string
        resumption;  ///< The `#line` that `Text::original` needs after the file it includes.
  };

  struct Conditional {
    bool active = false;
    bool decided = false;  ///< No later branch can be taken.
    bool saw_else = false;
  };

  struct Header {
    std::string name;
    bool quoted = false;
    bool is_next = false;
  };

  void fault(std::string what) {
    if (text_.fault.empty()) text_.fault = std::move(what);
    if (++faults_ > 10'000)
      throw OverLimit("it has more than 10,000 errors. First, " + text_.fault);
  }

  std::uint16_t file_number(std::string literal) {
    const auto [entry, is_new] =
        file_numbers_.try_emplace(literal, static_cast<std::uint16_t>(text_.files.size()));
    if (entry->second == 4096) throw OverLimit("it names more than 4,096 files");
    if (is_new) text_.files.push_back(std::move(literal));
    return entry->second;
  }

  void open(std::string_view content, std::string_view name, Location location) {
    const std::uint16_t file = file_number(string_literal(name));
    if (!files_.empty()) {
      Lexer& outer = files_.back().lexer;
      files_.back().resumption =
          outer.offset() == 0 ? "#line 1 \"<source>\"\n" : outer.next_line_marker(text_.files);
    }
    text_.original += fmt::format("#line 1 {}\n", text_.files[file]);
    files_.push_back({Lexer(content, file, words_), std::move(location), conditionals_.size()});
  }

  /// Returns false if the file that has ended is the source itself.
  bool close() {
    File& file = files_.back();
    if (file.lexer.ended_in_comment()) fault("a comment is never closed");
    if (conditionals_.size() != file.outer_conditionals) fault("an #if has no #endif");
    conditionals_.resize(file.outer_conditionals);
    file.lexer.copy(file.copied, file.lexer.offset(), text_.original);
    file.copied = file.lexer.offset();
    if (files_.size() == 1) return false;
    files_.pop_back();
    text_.original += "\n\n" + files_.back().resumption;  // The file may end in a backslash.
    return true;
  }

  /// Leaves the directive that has just been read out of `Text::original`.
  void omit_directive() {
    File& file = files_.back();
    file.lexer.copy(file.copied, directive_begin_, text_.original);
    file.copied = file.lexer.offset();
  }

  /// Gives `Text::original` other text for it.
  void replace_directive(std::string_view line) {
    omit_directive();
    text_.original +=
        fmt::format("{}\n{}", line, files_.back().lexer.next_line_marker(text_.files));
  }

  [[nodiscard]] bool skipping() const {
    return !conditionals_.empty() && !conditionals_.back().active;
  }

  /// A directive or the end of a file yields a token too, since it parts a macro's name from any
  /// brackets that follow.
  Token next_in_files() {
    for (;;) {
      Lexer& lexer = files_.back().lexer;
      Token token = lexer.next();
      if (token.kind == Token::Kind::end) return close() ? nothing : token;
      if (token.word == "#"_w && token.starts_line) {
        directive_begin_ = lexer.offset() - spelling(token, words_).size();
        try {
          return obey(lexer.rest_of_line());
        } catch (const Unreadable& error) {
          fault(error.what());
        } catch (const std::system_error& error) {  // Windows refuses a name that is not UTF-8.
          fault(error.what());
        }
      } else if (!skipping()) {
        return token;
      }
    }
  }

  Token for_compiler(std::string line) {
    return {.word = words_.intern_copy(std::move(line)), .kind = Token::Kind::directive};
  }

  Token obey(std::span<const Token> line) {
    if (line.empty()) return nothing;
    const Word name = line[0].word;
    const std::span<const Token> rest = line.subspan(1);
    if (obey_conditional(name, rest) || skipping()) return nothing;
    switch (name) {
      case "define"_w:
        macros_.define(rest);
        return nothing;
      case "undef"_w: {
        // The name may be one of the compiler's own macros.
        const Word macro = macro_name(rest);
        const bool first = !macros_.is_decided(macro);
        macros_.undefine(macro);
        return first ? for_compiler(fmt::format("#undef {}", words_[macro])) : nothing;
      }
      case "include"_w:
      case "include_next"_w: {
        Header wanted = header(rest);
        wanted.is_next = name == "include_next"_w;
        include(wanted);
        return nothing;
      }
      case "line"_w:
        renumber(macros_.expand(rest));
        return nothing;
      case "pragma"_w:
        if (!rest.empty() && rest[0].word == "once"_w) replace_directive("");
        return pragma(rest);
      case "warning"_w:
        return nothing;
      case "error"_w:
        throw Unreadable("it reaches #" + spell(line, words_));
      default:
        if (line[0].kind != Token::Kind::number) {
          throw Unreadable(fmt::format("#{} is not a known directive", words_[name]));
        }
        renumber(line);  // A line marker, as other preprocessors write them.
        return nothing;
    }
  }

  [[nodiscard]] static Word macro_name(std::span<const Token> rest) {
    if (rest.empty() || rest[0].kind != Token::Kind::name) {
      throw Unreadable("a directive lacks its macro's name");
    }
    return rest[0].word;
  }

  static Token digit(bool value) {
    return {.word = value ? "1"_w : "0"_w, .kind = Token::Kind::number};
  }

  /// Puts numbers in place of all that the compiler would not know from the condition alone: the
  /// user's macros and files.
  Tokens resolve(std::span<const Token> rest, bool& asks_for_files) {
    Tokens result;
    while (!rest.empty()) {
      const Token& token = rest[0];
      std::size_t length = token.kind == Token::Kind::name ? bracketed_length(rest.subspan(1)) : 0;
      const auto operand = rest.subspan(std::min<std::size_t>(length != 0 ? 2 : 1, rest.size()));
      if (token.word == "defined"_w && length == 0 && !operand.empty()) length = 1;
      if (token.word == "defined"_w && (length == 1 || length == 3) &&
          macros_.is_decided(operand[0].word)) {
        result.push_back(digit(macros_.is_defined(operand[0].word)));
      } else if (length > 2 && words_[token.word].starts_with("__has_include")) {
        Header wanted = header(operand.first(length - 2));
        wanted.is_next = words_[token.word].ends_with("_next");
        result.push_back(digit(!locate(wanted).path.empty()));
        asks_for_files = true;
      } else if (length == 0 && token.kind == Token::Kind::name && macros_.is_decided(token.word)) {
        result.push_back(digit(false));
      } else {
        result.insert(result.end(), rest.begin(),
                      rest.begin() + std::ssize(rest.first(length + 1)));
      }
      rest = rest.subspan(length + 1);
    }
    return result;
  }

  bool evaluate(Word directive, std::span<const Token> rest) {
    if (directive != "if"_w && directive != "elif"_w) {
      const Word name = macro_name(rest);
      const bool defined =
          macros_.is_decided(name) ? macros_.is_defined(name) : guesses_.is_defined(words_[name]);
      return defined == (directive == "ifdef"_w || directive == "elifdef"_w);
    }
    bool asks_for_files = false;
    const bool result =
        guesses_.holds(resolve(macros_.expand_condition(rest), asks_for_files), words_);
    if (asks_for_files) replace_directive(fmt::format("#{} {:d}", words_[directive], result));
    return result;
  }

  /// A faulty condition is false, as in Clang.
  bool holds(Word directive, std::span<const Token> rest) {
    try {
      return evaluate(directive, rest);
    } catch (const Unreadable& error) {
      fault(error.what());
      return false;
    }
  }

  /// Returns false for any other kind of directive.
  bool obey_conditional(Word name, std::span<const Token> rest) {
    if (name == "if"_w || name == "ifdef"_w || name == "ifndef"_w) {
      if (conditionals_.size() == 1024) throw OverLimit("its #ifs nest more than 1,024 deep");
      const bool active = !skipping() && holds(name, rest);
      conditionals_.push_back({.active = active, .decided = active || skipping()});
      return true;
    }
    if (name == "elifdef"_w || name == "elifndef"_w) {
      fault(fmt::format("it uses #{}, which only some compilers know", words_[name]));
    } else if (name != "elif"_w && name != "else"_w && name != "endif"_w) {
      return false;
    }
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
    if (constant && text_.fault.empty() && guesses_.is_defined(name)) {
      fault(fmt::format("# or ## is applied to the compiler's macro {}", name));
    }
  }

  /// The path is empty if there is no such file. The current folder is searched last.
  Location locate(const Header& header) {
    const Location& includer = files_.back().location;
    const auto holds_it = [&](const fs::path& folder) {
      searches_.spend(1);
      return !included_.find(folder / platform::from_utf8(header.name)).empty();
    };
    if (header.quoted && !header.is_next && !includer.path.empty() &&
        holds_it(includer.path.parent_path())) {
      return {includer.path.parent_path() / platform::from_utf8(header.name), includer.next_folder};
    }
    const std::vector<std::string>& folders = options_.include_folders;
    for (std::size_t i = header.is_next ? includer.next_folder : 0; i <= folders.size(); ++i) {
      const fs::path folder = i < folders.size() ? platform::from_utf8(folders[i]) : fs::path();
      if (holds_it(folder)) return {folder / platform::from_utf8(header.name), i + 1};
    }
    return {};
  }

  void include(const Header& header) {
    includes_.spend(1);
    if (files_.size() > 200) throw OverLimit("its includes nest more than 200 deep");
    const std::string& name = header.name;
    Location found = locate(header);
    const fs::path& path = found.path;
    if (path.empty()) {
      // A compiler would read such a file for ever.
      if (std::error_code error; fs::is_other(platform::from_utf8(name), error))
        throw Refused(fmt::format("the source includes '{}', which is a pipe or a device", name));
      throw Unreadable(fmt::format("the included file '{}' was not found", name));
    }
    const fs::path& file = included_.find(path);
    if (once_.contains(file)) return replace_directive("");
    const std::string& content = included_.read(file, name);
    omit_directive();
    open(content, name, std::move(found));
  }

  void renumber(std::span<const Token> rest) {
    const bool numbered = !rest.empty() && rest[0].kind == Token::Kind::number;
    std::string_view digits = numbered ? words_[rest[0].word] : "";
    while (digits.size() > 1 && digits[0] == '0') digits.remove_prefix(1);  // It is never octal.
    const Constant line = literal_value(digits);
    if (!line || line->bits > INT32_MAX) throw Unreadable("a #line is malformed");
    const bool named = rest.size() > 1 && rest[1].kind == Token::Kind::string;
    files_.back().lexer.renumber(
        static_cast<std::uint32_t>(line->bits),
        named ? file_number(std::string(words_[rest[1].word])) : rest[0].file);
  }

  Token pragma(std::span<const Token> rest) {
    if (rest.empty()) return nothing;
    const std::string_view name = words_[rest[0].word];
    if (name == "once") {
      once_.insert(included_.find(files_.back().location.path));
      return nothing;
    }
    if ((name == "push_macro" || name == "pop_macro") && rest.size() == 4 &&
        rest[2].kind == Token::Kind::string) {
      const std::string_view literal = words_[rest[2].word];
      const Word macro = words_.intern(literal.substr(1, literal.size() - 2));
      name == "push_macro" ? macros_.save(macro) : macros_.restore(macro);
      return for_compiler("#pragma " + spell(rest, words_));  // The macro may be the compiler's.
    }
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
      fault("a _Pragma is malformed");
      return nothing;
    }
    pragmas_.spend(1);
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
  IncludedFiles& included_;
  Macros macros_;
  std::vector<File> files_;
  std::vector<Conditional> conditionals_;
  std::map<std::string, std::uint16_t> file_numbers_;
  std::set<fs::path> once_;
  std::size_t directive_begin_ = 0;
  std::size_t faults_ = 0;
  Limit includes_{20'000, "it includes files more than 20,000 times"};
  Limit searches_{200'000, "it looks for a file in a folder more than 200,000 times"};
  Limit pragmas_{200'000, "it uses _Pragma more than 200,000 times"};
};

}  // namespace

Text preprocess(std::string_view source, const BuildOptions& options, Guesses& guesses,
                IncludedFiles* included) {
  Text text;
  IncludedFiles fresh;
  Preprocessor(text, options, guesses, included ? *included : fresh).run(source);
  return text;
}

}  // namespace tandem::analysis
