// The sources that must never reach a compiler.
#include "analysis/support.hpp"

namespace tandem::analysis {
namespace {

using testing::HasSubstr;

/// Why the source is refused, or nothing if it is not.
std::string refusal_of(const std::string& source, const std::string& options = "") {
  const Analysis analysis = analyse(source, options, {});
  return analysis.refused ? analysis.failure : "";
}

std::string nested(const std::string& open, const std::string& close, std::size_t depth) {
  return repeated(open + " ", depth) + "1" + repeated(close, depth);
}

TEST(Recursion, IsRefusedWithItsCycle) {
  EXPECT_THAT(refusal_of("int f(int x) { return x ? f(x - 1) : 0; } kernel void k() { f(3); }"),
              HasSubstr(": f -> f."));
  EXPECT_THAT(
      refusal_of("void b(void); void a(void) { if (1) {} else b(); } void b(void) { (a)(); }"
                 "void c() { a(); } kernel void k() { c(); }"),
      HasSubstr(": a -> b -> a."));
  EXPECT_THAT(refusal_of("kernel __attribute__((vec_type_hint(int))) void k(int x) { k(x); }"),
              HasSubstr(": k -> k."));
  EXPECT_THAT(refusal_of("__attribute__((overloadable)) int (fib)(int x) { return fib(x); }"
                         "int fast_f(int x) { return fib(x); } kernel void k() { fast_f(1); }"),
              HasSubstr(": fib -> fib."));
}

TEST(Recursion, IsFoundAmongOverloadsWhereTheArgumentsKeepTheirTypes) {
  const auto refusal = [](const std::string& function) {
    return refusal_of(
        "#define O __attribute__((overloadable))\nO int f(float x, int n) { return 1; }"
        "O int f(int x, float n) { return 2; } O " +
        function + "kernel void k() { f(1, 2); }");
  };
  EXPECT_THAT(refusal("int f(int x, int n) { return n ? f(x, n - 1) : x; }"), HasSubstr("f -> f"));
  for (const char* const function : {"int f(int x, int n) { return f(x, n * 0.5f); }",
                                     "int f(short x, float n) { return f(x + 1, n); }",
                                     "int f(int x, int n) { { float x = 1; return f(x, n); } }"})
    EXPECT_EQ(refusal(function), "") << function;
}

TEST(Recursion, IsFoundInASourceThatCannotBeParsed) {
  EXPECT_THAT(refusal_of("Mystery f(Mystery x) { return f(x); } kernel void k() { f(1); }"),
              HasSubstr("f -> f"));
}

TEST(Recursion, IsNotSeenWhereNoFunctionCallsItself) {
  for (const char* const functions :
       {("__attribute__((overloadable)) int f(float x) { return 1; }"
         "__attribute__((overloadable)) int f(int x) { return f(1.0f); }"),
        "int f(int x) { return sizeof(f(x)); }", "int f(int x) { int f(int); return x; }",
        "int g(int x) { return x; } int f(int x) { return g(x) + g(g(x)); }",
        "int unused(int x) { return unused(x); } int f(int x) { return x; }",
        "float length(struct S s) { return length(s.v); } int f(int x) { return length(s); }"}) {
    EXPECT_EQ(refusal_of(functions + std::string(" kernel void k() { f(1); }")), "") << functions;
  }
}

TEST(Limits, StopMacrosThatMultiplyWhateverComesBeforeThem) {
  const std::string macros = "#define m0 " + repeated("x ", 1000) + "\n#define many(x) " +
                             repeated("x ", 20'000) + "\n#define two(a, b) a##b\n";
  for (const char* const before :
       {"", "#error no", "#include <missing.h>", "#unknown", "#if\n#endif", "#endif", "two(1)",
        "two(/, *)", "#define 3", "_Pragma(1)", "#pragma push_macro(\"m0\")", "Mystery m;"}) {
    EXPECT_THAT(refusal_of(macros + before + "\nmany(m0)"), HasSubstr("16 million")) << before;
  }
  EXPECT_THAT(refusal_of(macros + "#if many(m0)\n#endif"), HasSubstr("16 million"));
  EXPECT_THAT(refusal_of(macros + "A", "-cl-std=CLC++ -D A=many(m0)"), HasSubstr("16 million"));
}

TEST(Limits, StopDeepNestingBeforeAStackRunsOut) {
  EXPECT_THAT(refusal_of("#define f(x) x\n" + nested("f(", ")", 300)), HasSubstr("256 levels"));
  EXPECT_THAT(refusal_of("#if " + nested("(", ")", 2000) + "\n#endif"), HasSubstr("1024 levels"));
  EXPECT_THAT(refusal_of("Mystery m = " + nested("(", ")", 300)), HasSubstr("256 deep"));
  EXPECT_THAT(refusal_of("Mystery m = " + nested("!", "", 2000)), HasSubstr("1024 levels"));
  EXPECT_THAT(refusal_of("Mystery m = " + nested("a +", "", 20'001)), HasSubstr("20,000"));
  for (const char* const open : {"1?1:", "(int)", "if (1)"}) {
    EXPECT_THAT(refusal_of("kernel void k() {" + nested(open, "", 2000) + ";}"),
                HasSubstr("1024 levels"))
        << open;
  }
}

TEST(Limits, LeaveRoomForWhatGeneratorsWrite) {
  for (const std::string& body : {nested("(x +", ")", 250), nested("if (x) {", ";}", 250),
                                  nested("x ? 1 :", "", 400), nested("x * x * x +", "", 5000)}) {
    EXPECT_EQ(last_kernel("kernel void k(int x) {" + body + ";}").obstacle, "");
  }
}

}  // namespace
}  // namespace tandem::analysis
