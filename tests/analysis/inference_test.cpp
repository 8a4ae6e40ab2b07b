#include <fmt/format.h>

#include "analysis/support.hpp"

namespace tandem::analysis {
namespace {

/// Both are rounded up from `w` by `h`, as launches with a local size are.
constexpr Geometry line{.size = {1024, 1, 1}, .group = {64, 1, 1}};
constexpr Geometry plane{.dimensions = 2, .size = {1024, 512, 1}, .group = {64, 4, 1}};

Inference inferred(const std::string& body, const Geometry& grid, std::uint64_t elements) {
  const KernelFacts facts = last_kernel(R"(
    int opaque(int i) { return popcount(i); }
    int at(int x, int y, int w) { return y * w + x; }
    int sign_of(int i) { if (i < 0) return -1; return 1; }
    void put(global int* to) { *to = 1; }
    void put_below(global int* to, int i, int n) { if (i >= n) return; put(to + i); }
    void put_next(global int* to) { while (*to) *++to = 1; }
    void put_any(global int* to, int i) { switch (i) { case 0: to[0] = 1; } }
    global int* own(global int* all) { return all + get_global_id(0); }
    typedef struct { global const int* all; } View;
    int peek_by_case(View view, int i) {
      global const int* all = view.all;
      switch (i) { default: return all[7]; }
    }
    __attribute__((overloadable)) int peek_overloaded(View view) {
      global const int* all = view.all;
      return all[7];
    }
    kernel void other(global int* p) { p[0] = 1; }
    constant uchar FOUR = 260;
    enum { BEYOND_INT = 0x80000000u };
    kernel void k(global int* p, int w, int h, global int* q) {
      const int x = get_global_id(0), y = get_global_id(1);
      int v;)" + body + "}");
  EXPECT_EQ(facts.obstacle, "") << body;
  return infer_first(facts, elements, grid, {1000, 510});
}

/// As `tandem run --reach` spells it.
void expect_reach(const std::string& expected, const Geometry& grid,
                  std::initializer_list<const char*> bodies, std::uint64_t elements = 1 << 30) {
  constexpr const char* kinds[] = {"none", "item", "row", "group", "shifted"};
  for (const char* body : bodies) {
    const Reach reach = inferred(body, grid, elements).reach;
    std::string actual = kinds[static_cast<int>(reach.kind)];
    if (reach.touches)
      actual += fmt::format(" {}", reach.touches({{9, 9, 9}, {10, 10, 10}})[0].begin - 9);
    if (reach.step != 1) actual += fmt::format(":{}", reach.step);
    if (reach.halo != 0) actual += fmt::format("+{}", reach.halo);
    EXPECT_EQ(actual, expected) << body;
  }
}

void expect_needed(std::uint64_t expected, const Geometry& grid,
                   std::initializer_list<const char*> bodies) {
  for (const char* body : bodies)
    EXPECT_EQ(inferred(body, grid, 1).elements_needed, expected) << body;
}

TEST(Inference, FindsAnItemsOwnElementHoweverItIsSpelt) {
  expect_reach("item", line,
               {"p[x] = 1;", "p[get_global_id(0)] += 1;", "*(x + p) = 1;", "x[p]++;",
                "global int* own = &p[x]; *own = own[0];", "uint i; i = x; p[i] = 1;",
                "p[get_group_id(0) * get_local_size(0) + get_local_id(0)] = 1;",
                "p[(get_group_id(0) << 6) + get_local_id(0)] = 1;", "if (opaque(x)) p[x] = 1;",
                "((global float*)p)[x] = 1;", "p[-(-x)] = 1;", "p[x * (w / 1000)] = 1;",
                "if (w < 0) p[0] = 1; p[x] = 1;", "if (x == 0) p[0] = 1; else p[x] = 2;"});
  expect_reach("item", plane, {"p[y * get_global_size(0) + x] = 1;", "p[x + 1024 * y] = 1;"});
}

TEST(Inference, FindsSeveralElementsForEachItemOrGroup) {
  expect_reach("item:4", line,
               {"p[4 * x] = p[4 * x + 3];", "for (int k = 0; k < 4; ++k) p[x * 4 + k] = 1;",
                "for (uint k = 4 * x; k <= 4 * x + 3; k += 3) p[k] = 1;"});
  expect_reach("item:1000", line, {"for (int k = 0; k < w; k++) v += p[x * w + k];"});
  expect_reach("group", line, {"if (get_local_id(0) == 0) p[get_group_id(0)] = 1;"});
  expect_reach("group:128", line,
               {"size_t i = get_group_id(0) * 128 + get_local_id(0); p[i] = p[i + 64];"});
}

TEST(Inference, CountsVectorsAndCastsInTheParametersOwnElements) {
  expect_reach("item:3", line,
               {"vstore3(vload3(x, p), x, p);", "vstore2((int2)(1), 0, p + 3 * x + 1);"});
  expect_reach("item:4", line,
               {"((global int4*)p)[x].w = 1;", "((global float3*)p)[x] = 1;",
                "*(global long*)((global char*)p + 16 * x + 8) = 1;"});
  expect_reach("item+3", line, {"int4 four = vload4(0, p + x);"});
  expect_reach("none", line, {"vstore2((int2)(1), 0, p + x);", "((global short*)p)[x] = 1;"});
}

TEST(Inference, FindsRowsAtADistanceFromTheItemsOwn) {
  expect_reach("shifted 1000", line, {"p[x + w] = 1;"});
  expect_reach("shifted 1001+1", line, {"v = p[x + w] + p[x + w + 1];"});
  expect_reach("shifted 1:1000", plane, {"if (x < w - 2) p[(y + 1) * w + x + 1] = 1;"});
}

TEST(Inference, SlicesNoArrayThatAWholeGroupMayReadBeyond) {
  expect_reach("item", line, {"v = p[x];", "if (opaque(x)) v = p[x];"}, 961);
  expect_reach("none", line, {"v = p[x];", "if (opaque(x)) v = p[x];"}, 960);
  expect_reach("item", line, {"if (x < 960) v = p[x];", "if (opaque(x)) p[x] = 1;"}, 960);
  expect_reach("none", line, {"v = p[x + w];"}, 1024);
}

TEST(Inference, FollowsHelpers) {
  expect_reach("item", line,
               {"put(p + x);", "put(&p[x]); put(own(p));", "*own(p) = 1;",
                "local int* l = 0; p[at(x, 0, w)] = l[opaque(x)];"});
  expect_reach("row:1000", plane,
               {"if (x < w) p[at(x, y, w)] = 1;", "put_below(p + y * w, x, w);"});
  expect_needed(1000, line, {"put_below(p, x, w);", "if (x < w) put(own(p));"});
  expect_needed(1024, line, {"put_below(p, x, w); p[x] = 1;"});
}

TEST(Inference, FindsHalosThroughClampsAndChoices) {
  expect_reach("item+1", line,
               {"v = p[x] + p[x + 1];", "v = p[max(x - 1, 0)];", "v = p[x ? x - 1 : 0];",
                "uint i = x; v = p[i > 0 ? i - 1 : i];", "v = p[get_global_id(0) - 1];",
                "uint left = x - 1; if (x > 0) v = p[left];"});
  // One row more than it reads: the clamp on `x` is seen only as a halo along the row.
  expect_reach("row:1000+3", plane,
               {"if (x >= w || y >= h) return; for (int dy = -2; dy <= 2; ++dy) "
                "for (int dx = -2; dx <= 2; ++dx) "
                "v += p[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];"});
}

TEST(Inference, NeedsAGuardToKeepTheRowsOfARoundedGridApart) {
  expect_reach(
      "row:1000", plane,
      {"if (x < w && y < h) p[y * w + x] = 1;", "if (!(x < w)) { return; } p[y * w + x] = 1;",
       "if (y >= h) return; else if (w <= x) return; p[y * w + x] = 1;",
       "if ((x < w) & (y < h)) p[y * w + x] = 1;"});
  expect_reach(
      "none", plane,
      {"p[y * w + x] = 1;", "if (x <= w) p[y * w + x] = 1;", "x < w && (int4)(p[y * w + x] = 1);",
       "if (x < w || y < h) p[y * w + x] = 1;", "if (x < w) v = 1; p[y * w + x] = 1;",
       "if (opaque(x)) if (x >= w) return; p[y * w + x] = 1;",
       "while (opaque(x)) { if (x >= w) return; } p[y * w + x] = 1;",
       "do { if (opaque(x)) break; if (x >= w) return; } while (0); p[y * w + x] = 1;",
       "if (x >= w) { if (opaque(x)) return; } p[y * w + x] = 1;",
       "goto in; if (x < w) { in: p[y * w + x] = 1; }",
       "switch (h) { case 0: if (x >= w) return; default: p[y * w + x] = 1; }"});
}

TEST(Inference, TrustsNoVariableThatCanChange) {
  expect_reach("none", line,
               {"int i = x; if (opaque(x)) i += w; p[i] = 1;",
                "int i = x; while (w--) { p[i] = 1; ++i; }",
                "int i = x; int* alias = &i; *alias = 0; p[i] = 1;",
                "int i = {0}; if (opaque(x)) i = x; p[i] = 1;",
                "local int i; i = x; p[i] = 1;",
                "if (opaque(x)) p = q; p[x] = 1; q[0] = *p;",
                "while (opaque(x)) w = x; p[x + w - 1000] = 1;",
                "int a, b; for (;;) { a = opaque(x) ? x : b; b = a + 1; p[a] = 1; }",
                "for (int i = x; i < w; i += get_global_size(0)) p[i] = 1;",
                "for (int k = 0; k < 4; ++k) { k *= 2; p[4 * x + k] = 1; }",
                "int k; for (k = 0; k < 4; ++k) {} p[4 * x + k] = 1;",
                "for (int k = 0; k < (p[4 * x + k] ? 4 : 4); ++k) p[4 * x] = 1;",
                "for (int k = 4 * x + w, u = p[k]; k < 4 * x + 4; ++k) p[4 * x] = 1;",
                "for (uint k = 0; k <= -1; ++k) p[x + k] = 1;",
                "int i; int* alias = &i; i = 0; i = x; *alias = 0; p[i] = 1;",
                "int i = x - 1; while (i++ < w) p[i] = 1;",
                "int i = x - 1; for (; i++ < w;) p[i] = 1;",
                "int i = 0; if (q[x]) { if (q[0]) i = x; p[i] = 1; }",
                "int k = 0; while (k < 4) { k += 9; p[4 * x + k] = 1; k++; }",
                "int k = 0, s = 1; while (k < 4) { int s = -1; p[4 * x + k] = 1; k += s; }",
                "int k = 0; while (k < 4) { k++; } p[4 * x + k] = 1;"});
}

TEST(Inference, FollowsVariablesFromOneAssignmentToTheNext) {
  expect_reach("item", line,
               {"int i = 0; i += x; p[i] = 1;", "p += x; *p = 1;",
                "int i = x; p[i++] = 1; p[--i] = 2;", "if (x >= w) return; p += x; *p = 1;",
                "int i = x; p[i] = 1; i = 0;", "p[mad24(y, w, x)] = 1;"});
  expect_reach(
      "item:2", line,
      {"p += 2 * x; *p++ = 1; *p = 2;", "int k = 0; while (k < 2) { p[2 * x + k] = 1; ++k; }"});
  expect_reach("item+1", line, {"int i = x + 1; if (i >= 1024) i = 1023; v = p[i];"});
  expect_reach("none", line, {"p[mul24(x + 0x800000, 1) - 0x800000] = 1;"});
  expect_needed(
      4096, line,
      {"int k = 0; while (k < 4) { p[4 * x + k] = 1; k++; }", "int i = x; i *= 4; p[i + 3] = 1;",
       "p += 4 * x; p[3] = 1;", "p[mul24(x, FOUR + 0) + 3] = 1;", "p[abs(-4 * x - 3)] = 1;"});
  expect_needed(1000, line,
                {"int i = x; if (i >= w) i = w - 1; p[i] = 1;",
                 "int i = x; while (i < w) { p[i] = 1; i += get_global_size(0); }"});
}

TEST(Inference, TrustsNoValueThatCanWrapOrRound) {
  expect_reach(
      "none", line,
      {"p[(uchar)x] = 1;", "short i = x; p[i] = 1;", "bool i = x; p[i] = 1;",
       "p[(int)(float)x] = 1;", "p[x] = 1; if (BEYOND_INT > 0) p[0] = 1;",
       "__typeof__(w ? x : 0u) i = x - 1; v = p[max(i, (__typeof__(i))0)];", "p[x * 0x400000] = 1;",
       "v = p[x - 1u];", "v = p[min(get_global_id(0) - 1, 2000ul)];"});
}

TEST(Inference, GivesUpOnABufferWithAnyAccessThatItCannotPlace) {
  expect_reach("none", line,
               {"p[x] = 1; put(p);", "p[x] = 1; other(p);", "put_next(p + x);",
                "p[x] = 1; put_any(p, w);", "p[x + sign_of(w)] = 1;", "p[x] = p[opaque(x)];",
                "p[p[x]] = 1;", "vstore_half(1.0f, x, (global half*)p);",
                "typedef struct { int a; } S; ((global S*)p)[x].a = 1;",
                "(&((global int2*)p)[x])->x = p[0];", "p[x / 2] = 1;",
                "global int* q = w ? p : p + 1; q[x] = 1;", "if (p) p[0] = 1; p[x] = 1;",
                "global int* both[] = {p}; both[0][1] = p[x];"});
}

TEST(Inference, GivesUpOnABufferThatAnUnfollowedHelperTakesFromAStruct) {
  expect_reach("none", line,
               {"View view = {p}; p[x] = peek_by_case(view, w);",
                "View view = {p}; p[x] = peek_overloaded(view);"});
}

TEST(Inference, GuessesNoSizeOfALaneAndNoAlignmentOfAnObject) {
  expect_reach("none", line,
               {"int4 four; p[x * sizeof(four[0])] = 1;", "int4 four; p[x * sizeof(four.x)] = 1;",
                "char c __attribute__((aligned(16))); p[x * __alignof__(c)] = 1;"});
  expect_reach("item:16", line,
               {"int4 four; p[x * sizeof(four)] = 1;", "p[x * __alignof__(int4)] = 1;"});
}

TEST(Inference, OffersNoReachThatOverlapsInWritesOrWouldNotHelp) {
  expect_reach("none", line,
               {"p[x] = p[x + 1];", "p[0] = 1;", "v = p[x] + p[x + w];", "v = p[1023 - x];"});
  expect_reach("none", plane, {"p[x * h + y] = 1;", "v = p[x];"});
}

TEST(Inference, KnowsHowLongAnArrayMustBeWhereAnAccessIsCertain) {
  expect_needed(1024, line, {"p[x] = 1;", "p[1023 - x] = 1;", "if (w > 0) p[x] = 1;"});
  expect_needed(1000, line, {"if (x < w) p[x] = 1;", "if (x >= w) return; p[x] = 1;"});
  expect_needed(510'000, plane, {"if (x < w && y < h) p[y * w + x] = 1;"});
  expect_needed(0, line,
                {"if (opaque(x)) p[x] = 1;", "if (p) p[x] = 1;", "if (opaque(x)) return; p[x] = 1;",
                 "for (int k = 0; k < opaque(0); ++k) p[x] = 1;", "v = sizeof(p[x] + 1);",
                 "if (w < 0) p[x] = 1;", "if (x != 1023 && x != 7) v = opaque(x) ? p[x] : 0;",
                 "({ if (x) return; }); p[x] = 1;"});
}

TEST(Inference, KnowsTheLengthThatLoopsGroupsAndAtomicsNeed) {
  expect_needed(4096, line,
                {"for (int k = 0; k < 4; ++k) p[4 * x + k] = 1;",
                 "for (int k = 3; k >= 0; --k) p[4 * x + k] = 1;",
                 "int k; for (k = 0; k < 4; k++) p[4 * x + k] = 1;",
                 "for (int k = 0; k < 5; k += 3) put(p + 4 * x + k);",
                 "for (int k = 0; k < 9; ++k) if (k == 0) p[4 * x + k + 3] = 1;"});
  expect_needed(3000, line, {"for (int i = x; i < 3 * w; i += get_global_size(0)) p[i] = 1;"});
  expect_needed(16, line, {"p[get_group_id(0)] = 1;", "atomic_inc(&p[x / 64]);", "p[x & 15] = 1;"});
  expect_needed(961, line, {"if (get_local_id(0) == 0) p[x] = 1;"});
  expect_needed(1024, line,
                {"p[opaque(v)] = 1; p[x] = 1;", "switch (w) { case 1: v = 1; break; } p[x] = 1;",
                 "for (int k = 0; k < w; ++k) { p[x + k] = 1; if (q[k]) break; }"});
  expect_needed(0, line,
                {"for (int k = 0; k < -w; ++k) p[x] = 1;",
                 "for (int k = 0; k < 4; ++k) { if (q[k]) continue; p[x] = 1; }",
                 "for (int k = 0; k < 4; ++k) v = 9 - 3 * k; p[v] = 1;",
                 "int k; int* at = &k; for (k = 0; k < 4; ++k) { *at = 0; p[k] = 1; }"});
}

TEST(Inference, KnowsOfAnAccessBeforeTheStart) {
  for (const char* body : {"p[x - 1] = 1;", "q[x] = p[x - 1];", "p[get_global_id(0) - 1] = 1;"})
    EXPECT_EQ(inferred(body, line, 1024).element_before, -1) << body;
  for (const char* body : {"if (x) p[x - 1] = 1;", "v = p[x - 1]; if (x > 0) q[x] = v;"})
    EXPECT_EQ(inferred(body, line, 1024).element_before, 0) << body;
}

TEST(Inference, KnowsWhichBytesAreSureToBeStored) {
  const auto expect_stored = [](double elements, const Geometry& grid,
                                std::initializer_list<const char*> bodies) {
    for (const char* body : bodies) {
      const Interval stored = inferred(body, grid, 1 << 30).stored;
      EXPECT_EQ(stored.high + 1 - stored.low, 4 * elements) << body;
    }
  };

  expect_stored(1024, line, {"p[x] = 1;", "if (x < w) p[x] = 1; else p[x] = 0;"});
  expect_stored(2048, line, {"p[2 * x + 1] = 1; p[2 * x] = 1;", "vstore2((int2)(1), x, p);"});
  expect_stored(16, line, {"if (get_local_id(0) == 0) p[get_group_id(0)] = 1;"});
  expect_stored(510'000, plane, {"if (x < w && y < h) p[y * w + x] = 1;"});
  expect_stored(0, line,
                {"p[2 * x] = 1;", "if (q[x]) p[x] = 1;", "p[x] += 1;",
                 "((global int2*)p)[x].x = 1;", "if (get_local_id(0) < 63) p[x] = 1;",
                 "if (x < 9 && get_local_id(0) == 9) p[get_group_id(0)] = 1;"});
}

TEST(Inference, KnowsWhichScalarsShapeAnAccess) {
  const KernelFacts facts = last_kernel(R"(
    kernel void k(global int* p, int pitch, int limit, int value, float scale) {
      if (get_global_id(0) < limit) p[get_global_id(0) * pitch] = value * scale;
    })");

  EXPECT_TRUE(facts.usage[1].shapes_access && facts.usage[2].shapes_access);
  EXPECT_FALSE(facts.usage[3].shapes_access || facts.usage[4].shapes_access);
}

TEST(Inference, NeedsRoomForAllOfAStoredVectorButNotForItsOtherLanes) {
  EXPECT_EQ(inferred("vstore4((int4)(1), x, p);", line, 4093).elements_needed, 4096);
  EXPECT_EQ(inferred("((global int4*)p)[x] = 1;", line, 4095).elements_needed, 4096);
  EXPECT_EQ(inferred("vstore3((int3)(1), x, p);", line, 3072).elements_needed, 0);
  EXPECT_EQ(inferred("((global int4*)p)[x].x = 1;", line, 4093).elements_needed, 0);
}

TEST(Inference, ForgivesOnlyReadsWhoseValueMayBeDropped) {
  expect_needed(
      1024, line,
      {"q[x] = p[x];", "v = p[x + 1]; q[x] = x < 1023 ? v : 0;",
       "v = p[x + 1]; if (x == 1023) v = 0; q[x] = v;", "v = x < 1023; q[x] = v * p[x + 1];",
       "q[x] = select(0, p[x + 1], x < 1023);", "q[x] = p[x + 1] > 0 && x < 1023;"});
  expect_needed(
      1025, line,
      {"q[x] = p[x + 1];", "v = p[x + 1]; q[x] = abs(2 * v);", "if (p[x + 1] > 0) q[x] = 1;",
       "v = 0; for (int k = 0; k < 2; ++k) v += p[x + k]; q[x] = v;", "atomic_add(q, p[x + 1]);"});
  expect_needed(1000, line, {"v = p[x]; if (x < w) q[x] = v;"});
  expect_needed(0, line, {"v = p[x];", "__builtin_assume(p[x] > 0); q[x] = 1;"});
}

TEST(Inference, GivesUpPromptlyOnTermsThatDoubleAtEachStep) {
  std::string body = "int t0 = max(x - 1, 0);";
  for (int i = 0; i < 60; ++i) body += fmt::format("int t{0} = min(t{1}, t{1});", i + 1, i);
  body += "v = p[t60];";

  expect_reach("none", line, {body.c_str()});
}

TEST(Inference, GivesUpPromptlyOnHelpersThatDoubleAtEachLevel) {
  std::string source = "void f0(global int* p) { p[get_global_id(0)] = 1; }";
  for (int i = 0; i < 60; ++i)
    source += fmt::format("void f{0}(global int* p) {{ f{1}(p); f{1}(p); }}", i + 1, i);

  const KernelFacts facts = last_kernel(source + "kernel void k(global int* p) { f60(p); }");

  EXPECT_EQ(facts.obstacle, "");
  EXPECT_FALSE(infer_first(facts, 1024, line, {}).reach.inferred);
}

TEST(Inference, KnowsWhenAnotherDeviceMightReadTheSourceDifferently) {
  const auto varies = [](const std::string& name) {
    return last_kernel("#ifdef " + name + "\n#endif\nkernel void k() {}").varies_by_device;
  };

  EXPECT_TRUE(varies("__NV_CL_C_VERSION"));
  EXPECT_TRUE(varies("cl_khr_fp64"));
  EXPECT_FALSE(varies("USE_DOUBLE"));
}

TEST(Inference, SeesKernelsThatIndexAlikeAsEqual) {
  const std::string source =
      "kernel void k(global int* p) { int i = get_global_id(0); p[i * STEP] = i + VALUE; }";
  const Indexing indexing = last_kernel(source, "-DSTEP=2 -DVALUE=1").indexing;

  EXPECT_EQ(indexing, last_kernel(source, "-DSTEP=2 -DVALUE=i*3").indexing);
  EXPECT_NE(indexing, last_kernel(source, "-DSTEP=3 -DVALUE=1").indexing);
}

}  // namespace
}  // namespace tandem::analysis
