// Which constants a variant of a kernel is given, and where.
#include "analysis/variant.hpp"

#include "analysis/support.hpp"

namespace tandem::analysis {
namespace {

/// How often the variant has `n` as a constant, with an "r" if it has `restrict`; or "none".
std::string variant_of(const std::string& body, std::uint64_t n = 640, bool apart = true) {
  const Analysis analysis = analyse(
      "float halved(float x) { return x / 2; }\n"
      "int pow(int x, int n) { return x << n; }\n"
      "kernel void other(global int* p, int n) { p[0] = n; }\n"
      "kernel void k(global const float* a, global float* b, global int* c, int n) {"
      "  const int x = get_global_id(0), y = get_global_id(1);" +
          body + "}",
      "", {});
  const auto variant = write_variant(*analysis.text, analysis.kernels.at(1), {{{3, n}}, apart});
  if (!variant) return "none";
  EXPECT_EQ(analyse(variant->source, "", {}).kernels.size(), 1U) << variant->source;
  const std::string constant = "((int)" + std::to_string(n) + "U)";
  int count = 0;
  for (std::size_t at = 0; (at = variant->source.find(constant, at)) != std::string::npos; ++at)
    ++count;
  EXPECT_EQ(variant->assumptions.integers.size(), count > 0 ? 1U : 0U);
  return std::to_string(count) + (variant->source.find("restrict") != std::string::npos ? "r" : "");
}

TEST(Variant, OfAKernelThatCannotRoundOtherwiseHasItsConstantsEverywhere) {
  EXPECT_EQ(variant_of("for (int k = 0; k < n; ++k) c[x] += k * n;"), "2r");
  EXPECT_EQ(variant_of("float s = 0; for (int k = 0; k < n; ++k) s += a[k]; b[x] = s - n;"), "2r");
  EXPECT_EQ(variant_of("c[x] = x / n;", 640, /*apart=*/false), "1");
}

TEST(Variant, OfAKernelThatScalesFloatsHasThemOnlyInIndices) {
  EXPECT_EQ(variant_of("b[y * n + x] = a[min(x + n, 9)] / n;"), "2r");
  EXPECT_EQ(variant_of("const int i = y * n + x, j = i + 1; if (x < n) b[i] = halved(a[j]);"),
            "1r");
  EXPECT_EQ(variant_of("const int i = y * n + x; b[i] = a[i] * i;"), "none");
  EXPECT_EQ(variant_of("b[x] = pow(a[x], (float)n);"), "none");
  EXPECT_EQ(variant_of("b[x] = sqrt(a[(int)(a[x] * n)]);"), "none");
  EXPECT_EQ(variant_of("const float w[] = {1, 3}; b[x] = a[x] * w[n % 2];"), "none");
}

TEST(Variant, IsNotWrittenWhereAProductCouldMeetAnotherSum) {
  EXPECT_EQ(variant_of("float p = 1; for (int k = 0; k < 3; ++k) p *= a[k * n]; b[x] = p + 1;"),
            "none");
  EXPECT_EQ(variant_of("b[x] = a[x] * 3; b[x + n] = 0; b[x] += 1;"), "none");
  EXPECT_EQ(variant_of("b[x] = a[x * n] * 3 - a[x] * 3;", 1), "none");
  EXPECT_EQ(variant_of("b[x] = a[x] * a[n]; c[x] = a[x] * a[n] + 1;"), "none");
}

TEST(Variant, KeepsAParameterThatChangesOrIsZero) {
  EXPECT_EQ(variant_of("n += x; c[x] = n;"), "none");
  EXPECT_EQ(variant_of("int* p = &n; *p = 1; c[x] = n;", 640, /*apart=*/false), "none");
  EXPECT_EQ(variant_of("c[x] = x / n;", 0), "none");
}

TEST(Variant, HasNoRestrictWhereItemsCommunicate) {
  EXPECT_EQ(variant_of("c[x] = n; barrier(CLK_GLOBAL_MEM_FENCE); b[x] = c[x ^ 1];"), "1");
  EXPECT_EQ(variant_of("b[x] = atomic_add(c, n);"), "1");
}

}  // namespace
}  // namespace tandem::analysis
