// The preprocessor against Clang's, on generated sources.
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "analysis/lexer.hpp"
#include "analysis/preprocessor.hpp"
#include "analysis/support.hpp"

namespace tandem::analysis {
namespace {

class SourceGenerator {
 public:
  explicit SourceGenerator(unsigned seed) : random_(seed) {}

  /// Defines some macros, uses them, and forgets them.
  std::string macros() {
    std::string source = "#define S(...) #__VA_ARGS__\n#define X(...) S(__VA_ARGS__)\n";
    source += "#define a " + body({}) + "\n#define b " + body({}) + "\n";
    source += "#define f(p) " + body({"p"}) + "\n#define g(p, q) " + body({"p", "q"}) + "\n";
    source += "#define h(p, ...) " + body({"p", "__VA_ARGS__"}) + "\n";
    source += "#define v(...) " + body({"__VA_ARGS__"}) + "\n";
    source += text(3, {}, true) + pick({"\n", "\n#if 1\n#endif\n", "\n#line 070\n"}) + "(z) ";
    source += "X(" + text(3, {}, true) + ")\n";
    for (const char name : std::string_view("abfghv")) source += fmt::format("#undef {}\n", name);
    return source;
  }

  std::string condition(int depth) {
    if (depth == 0) {
      return pick({"0",
                   "1",
                   "2",
                   "7u",
                   "31",
                   "010",
                   "'a'",
                   "'\\377'",
                   "0x7fffffff",
                   "0x80000000",
                   "0xffffffffU",
                   "4294967296",
                   "0x7fffffffffffffff",
                   "0xffffffffffffffff",
                   "18446744073709551615UL",
                   "ULONG_MAX",
                   "LONG_MIN",
                   "INT_MIN",
                   "UCHAR_MAX",
                   "__SIZE_MAX__",
                   "UNKNOWN",
                   "true",
                   "defined CHAR_BIT",
                   "defined(UNKNOWN)",
                   "defined MINE",
                   "MINE",
                   "__LINE__",
                   "__has_builtin(nothing)",
                   "3",
                   "1u",
                   "5L"});
    }
    const std::string left = condition(depth - 1);
    const std::string right = condition(below(depth));
    switch (below(8)) {
      case 0:
        return pick({"- ", "~", "!", "+ "}) + left;
      case 1:
        return "(" + left + " ? " + right + " : " + condition(0) + ")";
      case 2:
        return "(" + left + pick({" / ", " % "}) + "((" + right + ") | 1))";
      case 3:
        return "((" + left + ")" + pick({" << ", " >> "}) + pick({"1", "5u", "30", "32", "63"}) +
               ")";
      default:
        const std::string both = left +
                                 pick({" + ", " - ", " * ", " < ", " >= ", " == ", " & ", " ^ ",
                                       " | ", " && ", " || ", " > "}) +
                                 right;
        return below(2) == 0 ? both : "(" + both + ")";
    }
  }

 private:
  using Names = std::vector<std::string>;

  int below(std::size_t count) { return static_cast<int>(random_() % count); }
  std::string pick(const Names& choices) { return choices[below(choices.size())]; }

  std::string text(int depth, const Names& parameters, bool may_break) {
    std::string result;
    for (int count = below(4); count > 0; --count) {
      result += may_break ? pick({"", " ", "\n", "/*\n*/", " \\\n"}) : pick({"", " "});
      const auto inner = [&] { return text(depth - 1, parameters, may_break); };
      const int kind = below(depth == 0 ? 3 : 5);
      if (kind == 0 && !parameters.empty()) {
        result += " " + pick(parameters) + " ";
      } else if (kind < 3) {
        result += pick({" a ", " b ", " f ", " y ", " 1 ", "+ ", ";", "<:", " __LINE__ ",
                        R"("s\n")", R"('"')", "[", "!"});
      } else if (kind == 3) {
        result += pick({" f(", " v(", " h(", " S(", "(", " f ("});
        result += inner() + ")";
      } else {
        result += pick({" g(", " h(", " v("});
        result += inner() + ",";
        result += inner() + ")";
      }
    }
    return result;
  }

  std::string body(const Names& parameters) {
    std::string result = text(1, parameters, false);
    const auto operand = [&] {
      return parameters.empty() || below(3) == 0 ? pick({"a", "y", "f", "2"}) : pick(parameters);
    };
    const int kind = below(6);
    if (kind == 0 && !parameters.empty()) result += " #" + pick(parameters);
    if (kind == 1 || kind == 2) result += " " + operand();
    for (int pastes = kind; pastes > 0 && kind < 3; --pastes) {
      result += pick({"##", " ## "});
      result += operand();
    }
    if (kind == 3 && !parameters.empty() && parameters.back() == "__VA_ARGS__")
      result += " (y , ## __VA_ARGS__)";
    return result + " " + text(1, parameters, false);
  }

  std::mt19937 random_;
};

std::vector<std::string> spellings_of(const Tokens& tokens, const Words& words) {
  std::vector<std::string> result;
  for (const Token& token : tokens) {
    if (token.kind != Token::Kind::end) result.emplace_back(words[token.word]);
  }
  return result;
}

std::vector<std::string> by_clang(const std::string& source) {
  const auto file = std::filesystem::temp_directory_path() /
                    fmt::format("tandem-clang-test-{}", std::random_device{}());
  std::ofstream(file) << source;
  const std::string output = file.string() + ".out";
  const char* const clang = std::getenv("TANDEM_CLANG");
  const std::string command = fmt::format("'{}' -x cl -cl-std=CL1.2 -E -P -w '{}' -o '{}'",
                                          clang ? clang : "clang", file.string(), output);
  // NOLINTNEXTLINE(bugprone-command-processor): the test wrote the command itself.
  EXPECT_EQ(std::system(command.c_str()), 0) << "is Clang installed? " << command;
  std::stringstream text;
  text << std::ifstream(output).rdbuf();
  std::filesystem::remove(file);
  std::filesystem::remove(output);

  Words words;
  Lexer lexer(text.str(), 0, words);
  Tokens tokens;
  while (tokens.emplace_back(lexer.next()).kind != Token::Kind::end) continue;
  return spellings_of(tokens, words);
}

/// With Clang as the compiler that checks the guesses.
std::vector<std::string> by_tandem(const std::string& source) {
  for (Predefined predefined;;) {
    Guesses guesses(predefined, {});
    const Text text = preprocess(source, {}, guesses);
    // Every generated condition has a value, so all can be checked at once.
    std::string checks = guesses.checked("");
    for (std::size_t at = 0; (at = checks.find("#ifndef", at)) != std::string::npos;)
      checks.replace(at, checks.find('\n', at) - at, "#if 1");
    if (!correct_guesses(guesses.made(), by_clang(checks), predefined))
      return spellings_of(text.tokens, text.words);
  }
}

/// Preprocesses all the sources in one go, and names the first few that come out differently.
void expect_same_as_clang(const std::vector<std::string>& sources) {
  std::string all = "start_of_sources\n";  // Clang puts its own declarations first.
  for (const std::string& source : sources) all += "#line 1\n" + source + " end_of_source\n";
  const auto cut = [](const std::vector<std::string>& tokens) {
    std::vector<std::string> results(1);
    for (const std::string& token : tokens) {
      if (token == "start_of_sources") {
        results = {""};
      } else if (token == "end_of_source") {
        results.emplace_back();
      } else {
        results.back() += token + " ";
      }
    }
    return results;
  };
  const auto ours = cut(by_tandem(all));
  const auto theirs = cut(by_clang(all));
  ASSERT_EQ(ours.size(), sources.size() + 1);
  ASSERT_EQ(theirs.size(), sources.size() + 1);
  for (std::size_t i = 0, differences = 0; i < sources.size() && differences < 3; ++i) {
    EXPECT_EQ(ours[i], theirs[i]) << sources[i];
    differences += ours[i] != theirs[i];
  }
}

/// Random macros may be called wrongly, or multiply.
bool is_valid_and_modest(const std::string& source) {
  try {
    Guesses guesses({}, {});
    const Text text = preprocess(source, {}, guesses);
    return text.fault.empty() && spell(text.tokens, text.words).size() < 4000;
  } catch (const OverLimit&) {
    return false;
  }
}

TEST(AgainstClang, MacrosAreReplacedPastedAndQuotedAlike) {
  SourceGenerator generator(1);
  std::vector<std::string> sources;
  while (sources.size() < 2000) {
    const std::string source = generator.macros();
    if (is_valid_and_modest(source)) sources.push_back(source);
  }
  expect_same_as_clang(sources);
}

TEST(AgainstClang, ConditionsTakeTheSameBranch) {
  SourceGenerator generator(2);
  std::vector<std::string> sources{"#define MINE -1 + 2u\n"};
  for (int i = 0; i < 4000; ++i)
    sources.push_back("#if " + generator.condition(1 + i % 3) + "\nyes\n#else\nno\n#endif\n");
  expect_same_as_clang(sources);
}

}  // namespace
}  // namespace tandem::analysis
