// Damaged sources must end in an answer or a failure, never in a crash, a hang or an exception.
#include <random>

#include "analysis/support.hpp"
#include "analysis/token.hpp"

namespace tandem::analysis {
namespace {

constexpr std::string_view healthy_source = R"(#define CAT(a, ...) a ## __VA_ARGS__
#define TEXT(x) #x
#if defined(cl_khr_fp64) && __OPENCL_VERSION__ >= 120 || 'a' / (1 ? 2 : 0x3u)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#elif N
#line 5 "other.cl"
#endif
#pragma pack(push, 4)
enum E { A = 1 << 2, B };
typedef struct __attribute__((aligned(8))) S { union { int i; float f; }; char c[B][2]; } S;
constant int table[] = {1, [2] = 3};
global int* at(global int (*rows)[4], int i);
global int* at(global int (*rows)[4], int i) { return &rows[i][get_group_id(0)]; }
kernel __attribute__((reqd_work_group_size(A, 1, 1))) void k(global S* const s, global int p[], S v) {
  local int n; struct { global int* q; } h = {.q = p};
  _Pragma("unroll") for (int i = 0; i < sizeof(S); ++i) s[i].c[0][1] += i ? *h.q : (char)v.f;
  switch (n) { case A: CAT(atomic, _inc)(at((global void*)p, 1)); default: printf(TEXT(a "b")); }
  do { float4 f = (float4)(1.e-3f); f.xy = ({ vload2(get_global_id(0), &s->f); }); } while (!p);
}
int2 wrap(int2 at, int n, int* sum) { *sum += at.x; if (n < 2) goto out; at = (at + n) % n; out: return at; }
kernel void gather(global uint* count, global S* list, global atomic_float* sum, int n) {
  union { int i; float f; } old; uint slot = atom_add(count, n), k = 0;
  while (k < n && slot + k < 99) { list[slot + k].f = -n; vstore2(n, slot + k++, (global int*)list); }
  do old.f = atomic_load(sum); while (atom_cmpxchg((global int*)sum, old.i, as_int(old.f + n)) != old.i);
  for (float was = 0; !atomic_compare_exchange_weak(sum, &was, fma(n, 2.f, was));) continue;
}
kernel void walk(global int* p, int w, int h, read_only image2d_t image) {
  int x = get_global_id(0), sum = 0, near[] = {-1, w >> 1, ~h}; uint y = get_global_id(1) & 0xF0u;
  for (int k = 0, s = 1; k < 3 && s != w; ++k, s *= 2) p[mad24(wrap((int2)(x, y), h, &sum).y, w, near[k] ^ s)] = sum;
  for (global int* q = p + min(x / 3, w); q < p + 99; q += h) { if (*q) continue; vstore2(x, y, q); }
  switch (x % 4) { case 0 ... 1: x -= 2; default: p[(int)(x * 1.5f)] = read_imagei(image, CLK_FILTER_LINEAR, (float2)(x, y)).x; }
})";

std::string damaged(std::mt19937& random) {
  std::string source(healthy_source);
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    const std::size_t at = random() % source.size();
    const std::size_t length = 1 + random() % 12;
    switch (random() % 4) {
      case 0:
        source.erase(at, length);
        break;
      case 1:
        source[at] = static_cast<char>(random());
        break;
      case 2:
        source.insert(at, source.substr(random() % source.size(), length));
        break;
      default:
        source.insert(at, " " + std::string(fixed_words[random() % std::size(fixed_words)]) + " ");
    }
  }
  return source;
}

TEST(Fuzz, TheSourceThatGetsDamagedIsItselfUnderstood) {
  EXPECT_EQ(last_kernel(std::string(healthy_source)).obstacle, "");
}

// Pass `--gtest_random_seed=N` for other sources.
TEST(Fuzz, ADamagedSourceGivesEitherAFailureOrAConsistentAnswer) {
  std::mt19937 random(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)) + 3);
  int understood = 0;
  for (int round = 0; round < 3000; ++round) {
    const std::string source = damaged(random);
    const Analysis analysis = analyse(source, "-DN=1", {});
    ASSERT_TRUE(analysis.failure.empty() ? !analysis.rewritten.empty() : analysis.kernels.empty())
        << source;
    for (const KernelFacts& kernel : analysis.kernels) {
      ASSERT_EQ(kernel.parameters.size(), kernel.usage.size()) << source;
      ++understood;
      if (kernel.parameters.empty() || kernel.parameters[0].type.size == 0) continue;
      const FirstBuffer first(kernel, 1000, {2, {64, 32, 1}, {}, {8, 2, 1}}, {5, -7});
      if (!first.inference.footprint) continue;
      for (const Interval bytes : touched_by(*first.inference.footprint, 1, {2, 5}))
        ASSERT_TRUE((Interval{0, first.inference.footprint->array_bytes - 1}.covers(bytes)))
            << source;
    }
  }
  EXPECT_GT(understood, 300) << "too few sources get as far as the rewrite";
}

}  // namespace
}  // namespace tandem::analysis
