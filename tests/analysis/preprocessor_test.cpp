#include "analysis/preprocessor.hpp"

#include <filesystem>
#include <fstream>
#include <random>

#include "analysis/support.hpp"

namespace tandem::analysis {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The tokens and directives that come out, separated by spaces.
std::string tokens_of(std::string_view source, std::string_view options = "",
                      const Predefined& predefined = {}) {
  const BuildOptions parsed = parse_build_options(options);
  Guesses guesses(predefined, parsed);
  const Text text = preprocess(source, parsed, guesses);
  std::string result;
  auto directive = text.directives.begin();
  for (std::size_t at = 0; at < text.tokens.size(); ++at) {
    for (; directive != text.directives.end() && directive->position == at; ++directive) {
      result.append("<").append(text.words[directive->line]).append("> ");
    }
    result.append(text.words[text.tokens[at].word]) += ' ';
  }
  return result.substr(0, result.find_last_not_of(' ') + 1);
}

bool holds(const std::string& condition) {
  return tokens_of("#if " + condition + "\nyes\n#endif") == "yes";
}

std::string failure_of(const std::string& source, const std::string& options = "") {
  return analyse(source, options, {}).failure;
}

TEST(Lexer, DropsCommentsButNotWhatLooksLikeThemInStrings) {
  EXPECT_EQ(tokens_of("a/* x\n */b // c\n\"/* \\\" */\" '\"' d"), "a b \"/* \\\" */\" '\"' d");
}

TEST(Lexer, ReadsABomAndEveryKindOfLineEnd) {
  EXPECT_EQ(tokens_of("\xEF\xBB\xBF#define A 1\r\nA __LINE__\r__LINE__\n__LINE__"), "1 2 3 4");
}

TEST(Lexer, JoinsLinesEvenWithinNamesAndComments) {
  EXPECT_EQ(tokens_of("ato\\\nmic // x \\ \r\n hidden\n__LINE__"), "atomic 4");
}

TEST(Lexer, KnowsDigraphsAndTrigraphs) {
  EXPECT_EQ(tokens_of("%:define A <: :> <% %>\nA ?\?( ?\?) a?\?/\nb"), "[ ] { } [ ] ab");
}

TEST(Lexer, TakesTheLongestToken) {
  EXPECT_EQ(tokens_of("a+++b<<=1.e+3f-0x1p-2...c->d..e"),
            "a ++ + b <<= 1.e+3f - 0x1p-2...c -> d . . e");
}

TEST(Lexer, IgnoresTheNulThatEndsACString) { EXPECT_EQ(tokens_of({"a b\0", 4}), "a b"); }

TEST(Macros, AreNeverReplacedWithinThemselves) {
  EXPECT_EQ(tokens_of("#define a b a\n#define b a b\n#define id(x) x\nid(a) id(id)(1)"),
            "a b a id ( 1 )");
}

TEST(Macros, MayTakeTheirArgumentsFromAfterAnotherMacro) {
  EXPECT_EQ(tokens_of("#define twice(x) x x\n#define pick twice\npick\n(1) pick;"), "1 1 twice ;");
}

TEST(Macros, PasteUnexpandedArgumentsAndRescanTheResult) {
  const std::string macros =
      "#define cat(a, b) a##b\n#define xcat(a, b) cat(a, b)\n#define N 4\n#define ab 7\n";
  EXPECT_EQ(tokens_of(macros + "cat(float, N) xcat(float, N) cat(a, b) cat(<, <=)"),
            "floatN float4 7 <<=");
}

TEST(Macros, PasteAroundEmptyArguments) {
  EXPECT_EQ(tokens_of("#define j(a, b, c) [a##b##c]\nj(,,) j(x,,z) j(,y,z) j(,,z) j(p q,r s,t)"),
            "[ ] [ xz ] [ yz ] [ z ] [ p qr st ]");
}

TEST(Macros, StringifyWithTheArgumentsOwnSpacing) {
  EXPECT_EQ(tokens_of("#define s(x) #x\ns(  a+ b/**/c \"\\n\" )"), R"("a+ b c \"\\n\"")");
}

TEST(Macros, TakeAnyNumberOfArguments) {
  EXPECT_EQ(tokens_of("#define f(a, ...) g(a, ## __VA_ARGS__) #__VA_ARGS__\nf(1) f(1, (2, 3), 4)"),
            "g ( 1 ) \"\" g ( 1 , ( 2 , 3 ) , 4 ) \"(2, 3), 4\"");
  EXPECT_EQ(tokens_of("#define f(rest...) [rest]\nf(1, 2) f()"), "[ 1 , 2 ] [ ]");
}

TEST(Macros, AllowConditionsAmongTheirArguments) {
  EXPECT_EQ(tokens_of("#define f(x) [x]\n#define ON 1\nf(\n#if ON\na\n#else\nb\n#endif\n)"),
            "[ a ]");
}

TEST(Conditions, FollowTheArithmeticOfC) {
  for (const char* truth :
       {"1 + 2 * 3 == 7", "-1 < 0", "-1 > 0u", "0x80000000 > -1", "1 << 40", "-8 >> 1 == -4",
        "-7 / 2 == -3 && -7 % 2 == -1", "'a' == 97 && '\\n' == 012 && '\\x41' == 65", "1 || 1 / 0",
        "!(0 && 1 / 0)", "0 ? 1 / 0 : 2", "(1 ? -1 : 0u) > 0", "(~5 & 7 | 8 ^ 1) == 11",
        "UNKNOWN == 0", "2 >= 2 && 2 <= 2 && 1 != 2", "(-9223372036854775807 - 1) / -1"}) {
    EXPECT_TRUE(holds(truth)) << truth;
    EXPECT_FALSE(holds(std::string("!(") + truth + ")")) << truth;
  }
}

TEST(Conditions, SeeDefinedEvenFromAMacro) {
  EXPECT_EQ(
      tokens_of(
          "#define A 0\n#define HAS defined(A)\n#if HAS && defined A && !defined B\nyes\n#endif"),
      "yes");
}

TEST(Conditions, TakeOneBranchAndIgnoreWhatIsInTheOthers) {
  EXPECT_EQ(
      tokens_of(
          "#if 0\nit's\n#if /\n#bad\n#else\nx\n#endif\n#elif 1\na\n#elif /\nb\n#else\nc\n#endif"),
      "a");
}

TEST(Conditions, UseTheDevicesMacrosButLeaveThemInTheText) {
  EXPECT_EQ(tokens_of("#if __OPENCL_VERSION__ == 200 && defined cl_khr_fp64 && "
                      "__IMAGE_SUPPORT__\nCL_VERSION_2_0\n#endif",
                      "", predefined_macros(200, {"cl_khr_fp64"}, true)),
            "CL_VERSION_2_0");
}

TEST(Directives, ThatTheCompilerNeedsAreKeptInPlace) {
  EXPECT_EQ(
      tokens_of(
          "#define N 4\n#define enable no\n#pragma OPENCL EXTENSION x:enable\na\n#pragma unroll N\n"
          "b _Pragma(\"unroll N\") c\n#undef M_PI\n#undef N\n"),
      "<#pragma OPENCL EXTENSION x : enable> a <#pragma unroll 4> b <#pragma unroll 4> c <#undef "
      "M_PI>");
}

TEST(Directives, CanSaveAndRestoreAMacro) {
  EXPECT_THAT(tokens_of("#define A 1\n#pragma push_macro(\"A\")\n#define A 2\nA\n"
                        "#pragma pop_macro(\"A\")\nA"),
              testing::MatchesRegex("<.*> 2 <.*> 1"));
}

TEST(Macros, GiveTheLineOnWhichTheirCallEnds) {
  EXPECT_EQ(tokens_of("#define L(x) x __LINE__\nL(\n__LINE__\n)"), "3 4");
}

TEST(Directives, CanRenumberLines) {
  EXPECT_EQ(tokens_of("#line 70 \"x.cl\"\n\n__LINE__\n# 5\n__LINE__"), "71 5");
}

TEST(Directives, ThatAreMalformedSayWhatIsWrong) {
  EXPECT_THAT(failure_of("#if 1\n"), HasSubstr("no #endif"));
  EXPECT_THAT(failure_of("#if 1\n#else\n#else\n#endif"), HasSubstr("#else has no #if"));
  EXPECT_THAT(failure_of("#define f(a) #b"), HasSubstr("malformed"));
  EXPECT_THAT(failure_of("#define f(a) a\nf(1, 2)"), HasSubstr("takes 1 arguments, not 2"));
  EXPECT_THAT(failure_of("#define f(a) a##+\nf(1)"), HasSubstr("not one token"));
  EXPECT_THAT(failure_of("#error no good"), HasSubstr("#error no good"));
  EXPECT_THAT(failure_of("/* open"), HasSubstr("never closed"));
}

TEST(Options, DefineAndUndefineInOrder) {
  EXPECT_EQ(tokens_of("A B C D(1) E F", R"(-DA -D B=2 -DC=3 -UC -DD(x)=x+x -D E="a b" -DF=\"s\")"),
            "1 2 C 1 + 1 a b \"s\"");
}

TEST(Options, ThatAreNotThePreprocessorsGoToTheCompilerUnchanged) {
  EXPECT_EQ(analyse("", "-cl-mad-enable -D A=1\t-I \"a b\" -cl-std=CL2.0 -w", {}).options,
            "-cl-mad-enable -cl-std=CL2.0 -w");
}

TEST(Options, ImplyMacros) {
  const char* const source =
      "#if __OPENCL_C_VERSION__ == 200 && __FAST_RELAXED_MATH__\nyes\n#endif";
  EXPECT_EQ(tokens_of(source, "-cl-std=CL2.0 -cl-fast-relaxed-math"), "yes");
  EXPECT_EQ(tokens_of(source, "-cl-std=CL2.0"), "");
}

TEST(Options, ThatChangeTheTextUnseenStopTheAnalysis) {
  EXPECT_THAT(failure_of("", "-imacros x.h"), HasSubstr("-imacros"));
  EXPECT_THAT(failure_of("", "-cl-std=CLC++"), HasSubstr("CLC++"));
}

TEST(Limits, LeaveOutTheFieldsOfAHugeStruct) {
  const KernelFacts facts = last_kernel(
      "struct A { char a, b; }; struct B { struct A all[9999][9999]; }; kernel void k(global "
      "struct B* p) {}");
  EXPECT_EQ(facts.parameters.at(0).type.size, 2U * 9999 * 9999);
  EXPECT_THAT(facts.parameters.at(0).type.fields, IsEmpty());
}

TEST(Limits, AllowLongChainsOfElseIf) {
  EXPECT_THAT(
      last_kernel("kernel void k(int x) {" + repeated("if (x) x++; else ", 2000) + ";}").obstacle,
      IsEmpty());
}

class Includes : public testing::Test {
 protected:
  ~Includes() override { std::filesystem::remove_all(folder_); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::binary) << text;
  }

  [[nodiscard]] std::string option() const { return "-I \"" + folder_.string() + "\""; }

 private:
  std::filesystem::path folder_ = std::filesystem::temp_directory_path() /
                                  ("tandem includes " + std::to_string(std::random_device{}()));
};

TEST_F(Includes, LookBesideTheIncludingFileFirstWhenQuoted) {
  write("lib/a.h", "#include \"b.h\"\n#include <b.h>");
  write("lib/b.h", "\xEF\xBB\xBFnear\r\n");
  write("b.h", "far");
  EXPECT_EQ(tokens_of("#define FILE <lib/a.h>\n#include FILE\n__LINE__", option()), "near far 3");
}

TEST_F(Includes, HonourPragmaOnceUnderAnySpelling) {
  write("lib/a.h", "#pragma once\na");
  EXPECT_EQ(tokens_of("#include \"lib/a.h\"\n#include \"lib/../lib/a.h\"", option()), "a");
}

TEST_F(Includes, CanBeAskedAboutFirst) {
  write("a.h", "");
  EXPECT_EQ(tokens_of("#if __has_include(<a.h>) && !__has_include(\"b.h\")\nyes\n#endif", option()),
            "yes");
}

TEST_F(Includes, EndUpInTheRewrittenSource) {
  write("a.h", "void bump(global int* p) { atomic_inc(p); }");
  const Analysis analysis =
      analyse("#include \"a.h\"\nkernel void k(global int* p) { bump(p); }", option(), {});
  EXPECT_TRUE(analysis.kernels.at(0).usage.at(0).synchronises);
  EXPECT_THAT(analysis.rewritten, HasSubstr("#line 1 \"a.h\"\nvoid bump"));
  EXPECT_THAT(analysis.rewritten, Not(HasSubstr("#include")));
}

TEST_F(Includes, CanComeFromAnOptionOrFromTheNextFolder) {
  write("lib/a.h", "first N\n#include_next <a.h>");
  write("a.h", "second");
  EXPECT_EQ(tokens_of("x", "-include a.h -DN=1 " + option() + "/lib " + option()),
            "first 1 second x");
}

TEST_F(Includes, AreWrittenIntoAnOriginalThatNeedsNoOptionsAndKeepsItsLines) {
  write("a.h", "#pragma once\n#define A \\\n __LINE__\nA N");
  const std::string source =
      "/*\n*/ #include \\\n\"a.h\"\nA\n#include <a.h>\n#if __has_include(<a.h>)\nA\n#endif\nA";
  const std::string options = "-D \"N=1 + 2\" " + option();
  const Analysis analysis = analyse(source, options, {});

  EXPECT_EQ(tokens_of(source, options), "4 1 + 2 4 7 9");
  EXPECT_EQ(tokens_of(analysis.original), "4 1 + 2 4 7 9");
  EXPECT_EQ(analysis.original_options, "");
}

TEST_F(Includes, ThatMultiplyAreRefused) {
  write("a.h", "#ifndef DEEP\n#define DEEP\n" + repeated("#include \"b.h\"\n", 200) + "#endif");
  write("b.h", repeated("#include \"a.h\"\n", 200));
  EXPECT_THAT(failure_of("#include <a.h>", option()), HasSubstr("20,000 times"));
}

TEST_F(Includes, MustBeRegularFilesThatEnd) {
  write("lib/loop.h", "#include \"loop.h\"");
  EXPECT_THAT(failure_of("#include \"lib/loop.h\"", option()), HasSubstr("200 deep"));
  EXPECT_THAT(failure_of("#include \"lib\"", option()), HasSubstr("'lib' was not found"));
}

}  // namespace
}  // namespace tandem::analysis
