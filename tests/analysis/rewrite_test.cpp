// The rewritten text itself. That it computes the right answers is tested on real devices.
#include "analysis/preprocessor.hpp"
#include "analysis/support.hpp"

namespace tandem::analysis {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string rewritten(const std::string& source) { return analyse(source, "", {}).rewritten; }

/// The names in what a compiler that has these macros makes of the source.
std::vector<std::string> names_in(const std::string& source, const Predefined& truth) {
  Guesses macros(truth, {});
  const Text text = preprocess(source, {}, macros);
  std::vector<std::string> names;
  for (const Token& token : text.tokens) names.emplace_back(text.words[token.word]);
  return names;
}

/// Builds and corrects until that compiler is content.
Analysis settle(const std::string& source, Predefined guesses,
                const decltype(Predefined::macros)& truth) {
  for (;;) {
    Analysis analysis = analyse(source, "", guesses);
    if (!correct_guesses(analysis.guesses, names_in(analysis.rewritten, {truth}), guesses))
      return analysis;
  }
}

/// The parameters of the kernel `k` in the rewritten text.
std::string parameters_of_k(const std::string& source, Target target) {
  target.is_cpu = true;
  std::string list;
  for (const Parameter& each : last_kernel(analyse(source, "", {}, target).rewritten).parameters)
    list += each.type.name + " " + each.name + ", ";
  return list;
}

TEST(Rewrite, AppendsTheIdsThatAKernelUsesAndAShiftForEachBuffer) {
  EXPECT_EQ(parameters_of_k("kernel void k(global int* a, int b, local int* c, constant int* d) {"
                            "  a[get_global_id(1)] = get_num_groups(0); }",
                            {}),
            "int a, int b, int c, int d, long tandem_id_base_1, ulong tandem_group_count_0, "
            "long tandem_shift_0, long tandem_shift_3, ");
}

TEST(Rewrite, UsesNo64BitIntegerOnA32BitDevice) {
  const std::string source = "kernel void k(global int* a) { a[get_global_id(0)] = 1; }";

  EXPECT_EQ(parameters_of_k(source, {.address_bits = 32}),
            "int a, int tandem_id_base_0, int tandem_shift_0, uint tandem_last_item_0, ");
  EXPECT_THAT(analyse(source, "", {}, {.address_bits = 32}).rewritten, Not(HasSubstr("long")));
}

TEST(Rewrite, GivesAHelperOnlyTheIdsThatItUses) {
  const std::string text = rewritten(
      "int a(void) { return get_global_size(1); } int b(int x) { return x; }"
      "int c(int d) { return get_global_id(d); }");
  EXPECT_THAT(text, HasSubstr("int a ( size_t tandem_global_size_1 )"));
  EXPECT_THAT(text, HasSubstr("int b ( int x )"));
  EXPECT_THAT(text, HasSubstr("int c ( int d , size_t tandem_id_base_0, size_t tandem_id_base_1, "
                              "size_t tandem_id_base_2 )"));
}

TEST(Rewrite, LeavesAnIdFunctionThatTheUserDefined) {
  EXPECT_THAT(rewritten("size_t get_global_linear_id() { return 1; } kernel void k() { "
                        "get_global_linear_id(); }"),
              Not(HasSubstr("tandem_get")));
}

TEST(Rewrite, NeverReturnsEarlyAheadOfABarrier) {
  EXPECT_THAT(rewritten("kernel void k() {}"), HasSubstr("return;"));
  EXPECT_THAT(rewritten("kernel void k() { barrier(0); }"), Not(HasSubstr("return;")));
}

TEST(Rewrite, KeepsTheUsersLineNumbers) {
  const std::string text =
      rewritten("#define M \\\n 1\n/*\n*/kernel void k(\n) {\n#pragma unroll\nfor (;;) M;\n" +
                repeated("\n", 50) + "marker; }");
  Guesses guesses({}, {});
  const Text read = preprocess(text, {}, guesses);
  const auto line_of = [&](std::string_view word) {
    for (const Token& token : read.tokens) {
      if (read.words[token.word] == word) return token.line;
    }
    return 0U;
  };
  EXPECT_EQ(line_of("kernel"), 4U);
  EXPECT_EQ(line_of("for"), 7U);
  EXPECT_EQ(line_of("marker"), 58U);
}

TEST(Guesses, ThatAreRightNeedNoSecondBuild) {
  Predefined device = predefined_macros(300, {"cl_khr_fp64"}, false);
  const Analysis analysis = analyse(
      "#if __OPENCL_VERSION__ > 1 && defined cl_khr_fp64 && !GUARD\nkernel void k() {}\n#endif", "",
      device);
  EXPECT_EQ(analysis.kernels.size(), 1U);
  EXPECT_FALSE(correct_guesses(analysis.guesses, names_in(analysis.rewritten, device), device));
}

TEST(Guesses, ConvergeOnTheCompilersMacrosAndValues) {
  const std::string source =
      "#if ARCH == 860 && BIAS == -2 && !defined cl_khr_fp16\nkernel void k() {}\n#endif";
  const decltype(Predefined::macros) truth{{"ARCH", "(800 + 60)"}, {"BIAS", "-2"}};
  const Analysis analysis = settle(source, predefined_macros(120, {"cl_khr_fp16"}, false), truth);
  EXPECT_EQ(analysis.kernels.size(), 1U);
}

TEST(Guesses, GiveUpOnASourceThatPastesOrQuotesTheCompilersOwnMacros) {
  const std::string paste =
      "#define CAT_(a, b) a##b\n#define CAT(a, b) CAT_(a, b)\nkernel void CAT(k, ARCH)() {}";
  const std::string quote = "#define S_(a) #a\n#define S(a) S_(a)\nconstant char s[] = S(ARCH);";

  EXPECT_EQ(settle(paste, {}, {}).kernels.at(0).name, "kARCH");
  EXPECT_THAT(settle(paste, {}, {{"ARCH", "86"}}).failure, HasSubstr("ARCH"));
  EXPECT_THAT(settle(quote, {}, {{"ARCH", "86"}}).failure, HasSubstr("ARCH"));
}

TEST(Guesses, AreCheckedBeforeAnErrorDirectiveIsBelieved) {
  const std::string source = "#ifndef VENDOR\n#error unsupported\n#endif\nkernel void k() {}";
  EXPECT_EQ(settle(source, {}, {{"VENDOR", ""}}).kernels.size(), 1U);
  EXPECT_THAT(settle(source, {}, {}).failure, HasSubstr("#error unsupported"));
}

TEST(Guesses, AreCheckedBeforeASourceIsRefusedOrBuiltUnchanged) {
  const std::string source =
      "Mystery m;\n#ifndef __VENDOR__\nvoid f() { f(); }\n#endif\nkernel void k() { f(); }";
  EXPECT_TRUE(settle(source, {}, {}).refused);
  EXPECT_FALSE(settle(source, {}, {{"__VENDOR__", "1"}}).refused);
}

}  // namespace
}  // namespace tandem::analysis
