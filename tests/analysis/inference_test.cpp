#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/support.hpp"

namespace tandem::analysis {
namespace {

/// Both are rounded up from `w` by `h`, as launches with a local size are.
constexpr Geometry line{.size = {1024, 1, 1}, .group = {64, 1, 1}};
constexpr Geometry plane{.dimensions = 2, .size = {1024, 512, 1}, .group = {64, 4, 1}};

FirstBuffer inferred(const std::string& body, const Geometry& grid, std::uint64_t elements) {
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
    constant int dx[] = {0, 1, -1}, dy[3] = {0, -1, 1};
    typedef struct { int x, y; int2 size; } Place;
    Place place_of(int i, int w) { Place at = {i % w, i / w}; at.size = (int2)(w, 1); return at; }
    void locate(int i, int* row, int w) { *row = i * w; }
    int mirror(int i, int n) { if (i < 0) return -i; if (i >= n) return 2 * n - 2 - i; return i; }
    int retry(global int* to) { again: if (*to) { ++to; goto again; } return 0; }
    int sum_of_two(global int* from, int i) {
      int sum = 0;
      for (int k = 0; k < 2; ++k) { uchar low; low = from[i + k]; sum += low; }
      return sum;
    }
    int low_byte(int i) { uchar bytes[4]; vstore4(as_uchar4(i), 0, bytes); return bytes[0]; }
    enum { BEYOND_INT = 0x80000000u };
    kernel void k(global int* p, int w, int h, global int* q) {
      const int x = get_global_id(0), y = get_global_id(1);
      int v;)" + body + "}");
  EXPECT_EQ(facts.obstacle, "") << body;
  return {facts, elements, grid, {1000, 510}};
}

/// The elements that one piece touches: ids 64 to 127 of `line`, or rows 8 to 11 of `plane`. With
/// `columns` it is ids 64 to 127 there too. Of many ranges, the first two and their count are
/// given.
void expect_reach(const std::string& expected, const Geometry& grid,
                  std::initializer_list<const char*> bodies, std::uint64_t elements = 0,
                  bool columns = false) {
  const unsigned cut = columns ? 0 : grid.dimensions - 1;
  for (const char* body : bodies) {
    const Inference found = inferred(body, grid, elements != 0 ? elements : 1 << 30).inference;
    std::vector<std::string> parts{"none"};
    if (found.why_whole(cut).obstacle.empty()) {
      parts.clear();
      for (const Interval range :
           touched_by(*found.footprint, cut, cut == 0 ? Interval{64, 127} : Interval{8, 11}))
        parts.push_back(fmt::format("{}-{}", range.low / 4, range.high / 4));
      if (parts.size() > 4) parts = {parts[0], parts[1], fmt::format("of {}", parts.size())};
    }
    EXPECT_EQ(fmt::format("{}", fmt::join(parts, " ")), expected) << body;
  }
}

void expect_needed(std::uint64_t expected, const Geometry& grid,
                   std::initializer_list<const char*> bodies) {
  for (const char* body : bodies)
    EXPECT_EQ(inferred(body, grid, 1).overrun.elements_needed, expected) << body;
}

TEST(Inference, FindsAnItemsOwnElementHoweverItIsSpelt) {
  expect_reach("64-127", line,
               {"p[x] = 1;",
                "p[get_global_id(0)] += 1;",
                "*(x + p) = 1;",
                "x[p]++;",
                "global int* own = &p[x]; *own = own[0];",
                "uint i; i = x; p[i] = 1;",
                "p[get_group_id(0) * get_local_size(0) + get_local_id(0)] = 1;",
                "p[(get_group_id(0) << 6) | get_local_id(0)] = 1;",
                "if (opaque(x)) p[x] = 1;",
                "((global float*)p)[x] = 1;",
                "p[-(-x)] = 1;",
                "p[x * (w / 1000)] = 1;",
                "if (w < 0) p[0] = 1; p[x] = 1;",
                "if (x == 0) p[0] = 1; else p[x] = 2;",
                "p[x / w * w + x % w] = 1;",
                "p[(x >> 4) * 16 + (x & 15)] = 1;",
                "short i = x; p[i] = 1;",
                "p[get_global_linear_id()] = 1;",
                "p[x ^ 1] = 1;",
                "p[x + sign_of(w) - 1] = 1;",
                "switch (q[x]) { case 1: v = 2; } p[x] = v;"});
  expect_reach("8192-12287", plane, {"p[y * get_global_size(0) + x] = 1;", "p[x + 1024 * y] = 1;"});
}

TEST(Inference, FindsSeveralElementsForEachItemOrGroup) {
  expect_reach("256-511", line,
               {"p[4 * x] = p[4 * x + 3];", "for (int k = 0; k < 4; ++k) p[x * 4 + k] = 1;",
                "for (uint k = 4 * x; k <= 4 * x + 3; k += 3) p[k] = 1;"});
  expect_reach("64000-127999", line, {"for (int k = 0; k < w; k++) v += p[x * w + k];"});
  expect_reach("1-1", line, {"if (get_local_id(0) == 0) p[get_group_id(0)] = 1;"});
  expect_reach("128-255", line,
               {"size_t i = get_group_id(0) * 128 + get_local_id(0); p[i] = p[i + 64];"});
}

TEST(Inference, CountsVectorsAndCastsInTheParametersOwnElements) {
  expect_reach("192-383", line, {"vstore3(vload3(x, p), x, p);"});
  expect_reach("256-511", line, {"((global int4*)p)[x].w = 1;", "((global float3*)p)[x] = 1;"});
  expect_reach("258-511", line, {"*(global long*)((global char*)p + 16 * x + 8) = 1;"});
  expect_reach("64-130", line, {"int4 four = vload4(0, p + x);"});
  expect_reach("32-63", line,
               {"((global short*)p)[x] = 1;", "vstore_half(1.0f, x, (global half*)p);"});
  expect_reach("none", line, {"vstore2((int2)(1), 0, p + x);"});
}

TEST(Inference, FindsPlanesFlipsAndStrides) {
  expect_reach("1064-1127", line, {"p[x + w] = 1;"});
  expect_reach("896-959", line, {"p[1023 - x] = 1;"});
  expect_reach("64-127 1064-1127 2064-2127", line,
               {"if (x < w) for (int c = 0; c < 3; ++c) p[c * w + x] = 1;",
                "if (x >= w) return; p[x] = p[w + x] + p[2 * w + x];"});
  expect_reach("64-127 1088-1151 2112-2175", line,
               {"for (int i = x; i < 3 * w; i += get_global_size(0)) p[i] = 1;"});
  expect_reach("32-63", line, {"v = p[x / 2];", "if (x % 2 == 0) p[x >> 1] = 1;"});
  expect_reach("48-95", line, {"v = p[x * 3 / 4];"});
  expect_reach("498000-501999", plane, {"if (x < w && y < h) p[(h - 1 - y) * w + x] = 1;"});
  expect_reach("8-11 518-521 of 1024", plane, {"if (y < h) p[x * h + y] = 1;"});
  expect_reach("32640-65279", plane, {"if (y < h) p[x * h + y] = 1;"}, 0, /*columns=*/true);
}

TEST(Inference, FindsHalosThatWrapRound) {
  expect_reach("7000-12999", plane,
               {"if (x < w && y < h) for (int k = 0; k < 3; ++k) "
                "v += p[(y + dy[k] + h) % h * w + (x + dx[k] + w) % w];"});
  expect_reach("0-4 965-1023", line,
               {"v = p[(x + 901) % 1024];", "v = p[(x - 123) & 1023];",
                "int i = x + 901; if (i >= 1024) i -= 1024; v = p[i];"});
}

TEST(Inference, SlicesAWrittenArrayOnlyIfEveryPieceReadsSomeOfIt) {
  expect_reach("64-127", line, {"if (opaque(x)) p[x] += 1;"}, 961);
  expect_reach("none", line, {"if (opaque(x)) p[x] += 1;"}, 960);
  expect_reach("64-127", line, {"if (x < 960) p[x] += 1;", "if (opaque(x)) p[x] = 1;"}, 960);
}

TEST(Inference, KeepsAReadPastTheEndBesideTheLastElement) {
  expect_reach("1023-1023", line, {"v = p[x + w];"}, 1024);
}

TEST(Inference, FollowsHelpers) {
  expect_reach("64-127", line,
               {"put(p + x);", "put(&p[x]); put(own(p));", "*own(p) = 1;",
                "local int* l = 0; p[at(x, 0, w)] = l[opaque(x)];", "put_any(p + x, w - 1000);",
                "int row; locate(x, &row, 1); p[row] = 1;",
                "View view = {p + x - 7}; v = peek_by_case(view, w) + peek_overloaded(view);"});
  expect_reach("8000-11999", plane,
               {"if (x < w) p[at(x, y, w)] = 1;", "put_below(p + y * w, x, w);"});
  expect_needed(1000, line, {"put_below(p, x, w);", "if (x < w) put(own(p));"});
  expect_needed(1024, line, {"put_below(p, x, w); p[x] = 1;"});
}

TEST(Inference, FollowsVectorsStructsAndSmallArrays) {
  expect_reach(
      "64-127", line,
      {"int2 at = (int2)(y, x); p[at.yx.x] = 1;", "int4 at = x; at.zw += 1; p[at.s2 - 1] = 1;",
       "Place at = place_of(x, 32); p[at.y * at.size.x + at.x] = 1;",
       "int near[3] = {x - 1, x, x + 1}; p[near[1]] = 1;",
       "uint2 at = (uint2)(x, y); if (all(at < (uint2)(w, h))) p[at.x] = 1;",
       "global int* both[] = {q, p}; both[1][x] = 1;",
       "global int* one = q[0] ? p : q; one[x] = 1;"});
  expect_reach(
      "63-128", line,
      {"int near[] = {x - 1, x + 1}; for (int k = 0; k < 2; ++k) v += p[near[k]];",
       "int near[2]; for (int k = 0; k < 2; ++k) near[k] = x + 2 * k - 1; v = p[near[q[x]]];",
       "v = p[x + dx[q[x]]];"});
}

TEST(Inference, FindsHalosThroughClampsAndChoices) {
  expect_reach(
      "63-126", line,
      {"v = p[max(x - 1, 0)];", "v = p[x ? x - 1 : 0];", "uint i = x; v = p[i > 0 ? i - 1 : i];",
       "v = p[get_global_id(0) - 1];", "uint left = x - 1; if (x > 0) v = p[left];",
       "v = p[mirror(x - 1, w)];", "v = p[abs(x - 1)];", "v = p[select(x - 1, 0, x == 0)];",
       "v = p[x - (x > 0)];", "v = p[sub_sat((uint)x, 1u)];"});
  expect_reach("62-129", line, {"v = p[x + clamp(q[x], -2, 2)];"});
  expect_reach("6000-13999", plane,
               {"if (x >= w || y >= h) return; for (int dy = -2; dy <= 2; ++dy) "
                "for (int dx = -2; dx <= 2; ++dx) "
                "v += p[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];"});
}

TEST(Inference, FollowsAnyLoopWhoseStepsItCanCount) {
  expect_reach(
      "256-511", line,
      {"p += 4 * x; for (int k = 0; k < 4; ++k) *p++ = 1;",
       "for (global int *at = p + 4 * x, *end = at + 4; at < end; ++at) *at = 1;",
       "int n = 4; while (n--) p[4 * x + n] = 1;",
       "int k = 0; do p[4 * x + k] = 1; while (++k != 4);",
       "for (uchar k = 0;; ++k) { if (k == 4) break; p[4 * x + k] = 1; }",
       "int i = 4 * x; for (int a = 0; a < 2; ++a) for (int b = 0; b < 2; ++b) p[i++] = 1;",
       "int k; for (k = 0; k < 3; ++k) p[4 * x + k] = 1; p[4 * x + k] = 1;",
       "for (int s = 4; s > 0; s >>= 1) p[4 * x + s - 1] = 1;",
       "int n = 0; for (int k = 0; k < 4; ++k) if (q[k]) p[4 * x + n++] = 1;",
       "for (int k = 4 * x, end = min(k + 4, 4 * w); k < end; ++k) p[k] = 1;",
       "for (int k = 0; k < 4; ++k) { if (q[k]) return; p[4 * x + k] = 1; }"});
}

TEST(Inference, NeedsAGuardToKeepTheRowsOfARoundedGridApart) {
  expect_reach(
      "8000-11999", plane,
      {"if (x >= w) goto end; p[y * w + x] = 1; end: v = 1;",
       "if (x < w && y < h) p[y * w + x] = 1;", "if (!(x < w)) { return; } p[y * w + x] = 1;",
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

TEST(Inference, SlicesNoArrayThatAChangingVariableLetsPiecesShare) {
  expect_reach(
      "none", line,
      {"int i = x; if (opaque(x)) i += w; p[i] = 1;", "int i = x; while (w--) { p[i] = 1; ++i; }",
       "int i = x; int* alias = &i; *alias = 0; p[i] = 1;",
       "int i = {0}; if (opaque(x)) i = x; p[i] = 1;", "local int i; i = x; p[i] = 1;",
       "while (opaque(x)) w = x; p[x + w - 1000] = 1;",
       "int a, b; for (;;) { a = opaque(x) ? x : b; b = a + 1; p[a] = 1; }",
       "for (int k = 0; k < 4; ++k) { k *= 2; p[4 * x + k] = 1; }",
       "for (int k = 0; k < (p[4 * x + k] ? 4 : 4); ++k) p[4 * x] = 1;",
       "for (uint k = 0; k <= -1; ++k) p[x + k] = 1;",
       "for (uchar k = 0; k < 256; ++k) p[4 * x + k] = 1;",
       "int i = x; int* alias = &i; while (q[0]) { p[i] = 1; ++*alias; }",
       "int i = x, j = x; *(q[0] ? &i : &j) = 0; p[i] = 1;",
       "int2 at = x; ((int*)&at)[q[0]] = 0; p[at.x] = 1;",
       "union { int i; char c; } u; u.i = x; u.c = 0; p[u.i] = 1;",
       "int i = x - 1; while (i++ < w) p[i] = 1;",
       "int i = 0; if (q[x]) { if (q[0]) i = x; p[i] = 1; }",
       "int k = 0; while (k < 4) { p[4 * x + k] = 1; k += q[k]; }"});
}

TEST(Inference, FollowsVariablesFromOneAssignmentToTheNext) {
  expect_reach(
      "64-127", line,
      {"int i = 0; i += x; p[i] = 1;", "p += x; *p = 1;", "int i = x; p[i++] = 1; p[--i] = 2;",
       "if (x >= w) return; p += x; *p = 1;", "int i = x; p[i] = 1; i = 0;",
       "p[mad24(y, w, x)] = 1;",
       "int i = 0; switch (h) { case 1: i = 7; break; case 510: i = x; default: p[i] = 1; }"});
  expect_reach(
      "128-255", line,
      {"p += 2 * x; *p++ = 1; *p = 2;", "int k = 0; while (k < 2) { p[2 * x + k] = 1; ++k; }"});
  expect_reach("none", line, {"p[mul24(x + 0x800000, 1) - 0x800000] = 1;"});
  expect_needed(
      4096, line,
      {"int k = 0; while (k < 4) { p[4 * x + k] = 1; k++; }", "int i = x; i *= 4; p[i + 3] = 1;",
       "p += 4 * x; p[3] = 1;", "p[mul24(x, FOUR + 0) + 3] = 1;", "p[abs(-4 * x - 3)] = 1;"});
  expect_needed(1000, line,
                {"int i = x; if (i >= w) i = w - 1; p[i] = 1;",
                 "int i = x; while (i < w) { p[i] = 1; i += get_global_size(0); }"});
}

TEST(Inference, KeepsAVariableApartFromThoseWhoseScopesHaveEnded) {
  expect_reach("1064-1128", line,
               {"int a = sum_of_two(q, 0); int b = sum_of_two(p, x + w);",
                "v = sum_of_two(q, 0); int a = x + w, b = a; v = sum_of_two(p, b);",
                "v = sum_of_two(q, 0); int a = x + w, b = a, c = b; v = sum_of_two(p, c);"});
  expect_reach("1064-1127", line,
               {"v = low_byte(w); int a = 0, b = 0, i = x + w; v = low_byte(h); v = p[i];",
                "{ uchar c; uchar* to = &c; } int i = x + w; int* sum = &v; "
                "for (int k = 0; k < 2; ++k) *sum += p[i];"});
  expect_reach("1064-1127", line,
               {"if (x < 8) { uchar c = 1; goto end; } int i = x + w; if (x < 512) goto end; "
                "return; end: if (x >= 8) v = p[i];"});
}

TEST(Inference, AllowsForAStoreThroughAnotherParameterToTheSameArray) {
  expect_reach("64-127", line, {"int a = q[x], b = q[x]; p[x + a - b] = 1;"});
  expect_reach("none", line,
               {"int a = q[x]; p[x] = 1; p[x + a - q[x]] = 1;",
                "int a = q[x]; for (int k = 0; k < h; ++k) p[x + a - q[x]] = 1;"});
}

TEST(Inference, GivesUpAtACaseLabelInCodeThatSeemsUnreachable) {
  expect_reach("none", line,
               {"p[x] = 1; switch (h) { case 0: break; { switch (w) { case 1: break; } case 510: "
                "p[0] = 1; } }"});
}

TEST(Inference, DoesNotGuessWhatABoolPutsInAVector) {
  expect_reach("none", line,
               {"bool on = w > 0; int2 step = (int2)on; p[w + x + step.x] = 1;",
                "bool on = w > 0; int2 step = on; p[w + x + step.y] = 1;",
                "int2 step = (int2)true; p[w + x + step.x] = 1;"});
  expect_reach("65-128", line, {"bool on = w > 0; int2 step = (int2)(on, 0); p[x + step.x] = 1;"});
}

TEST(Inference, AllowsForValuesThatWrapOrRound) {
  expect_reach("none", line,
               {"p[(uchar)x] = 1;", "bool i = x; p[i] = 1;", "p[(int)(x * 0.999f)] = 1;",
                "p[x] = 1; if (BEYOND_INT > 0) p[0] = 1;",
                "__typeof__(w ? x : 0u) i = x - 1; p[max(i, (__typeof__(i))0)] = 1;",
                "p[x * 0x400000] = 1;"});
  expect_reach("0-255", line, {"v = p[(uchar)(x - 128)];"});
  expect_reach("2000-2000", line, {"v = p[min(get_global_id(0) - 128, 2000ul)];"});
  expect_reach("67-130", line,
               {"p[x + (int)ceil(2.5f)] = 1;", "p[x + (int)(w * 0.5f) - 497] = 1;"});
  expect_reach("31-65", line, {"v = p[(int)(x * 0.5f)];"});
}

TEST(Inference, GivesUpOnABufferWithAnyAccessThatItCannotPlace) {
  expect_reach("none", line,
               {"p[x] = 1; put(p);", "p[x] = 1; other(p);", "put_next(p + x);", "retry(p + x);",
                "p[x] = p[opaque(x)];", "p[p[x]] = 1;", "v = p[q[x]];",
                "typedef struct { int a; } S; ((global S*)p)[x].a = 1;",
                "(&((global int2*)p)[x])->x = p[0];", "if (p) p[0] = 1; p[x] = 1;",
                "global int* both[] = {p, q}; both[q[0]] = q; both[0][x] = 1;",
                "again: p[x] = 1; ++p; if (q[0]) goto again;",
                "int i = 0; switch (w) { case 0: if (q[0]) { i = x; default: p[i] = 1; } }"});
}

TEST(Inference, NamesTheLineAndTheReason) {
  const auto why = [](const std::string& body) {
    const KernelFacts facts = last_kernel(
        "kernel void k(global int* p, global int* q) {\n"
        "  const int x = get_global_id(0);\n" +
        body + "}");
    const Indexing::Note note = FirstBuffer(facts, 4096, line, {}).inference.why_whole(0);
    return fmt::format("{}: {}", note.line, note.obstacle);
  };

  EXPECT_EQ(why("q[x] = p[x] +\n p[q[x]];"), "4: the index is read from memory");
  EXPECT_EQ(why("\n\np[x] = p[x + 1];"), "5: one piece may touch what another writes");
  EXPECT_EQ(why("for (int k = 0; k < 4096; ++k) q[x] += p[k];"), "3: each piece reads much of it");
  EXPECT_EQ(why("p[x * 0x400000] = 1;"), "3: the index may overflow its type");
  EXPECT_EQ(why("p[clz(x)] = 1;"), "3: the index is computed in a way that is not followed");
}

TEST(Inference, GuessesNoSizeOfALaneAndNoAlignmentOfAnObject) {
  expect_reach("none", line,
               {"int4 four; p[x * sizeof(four[0])] = 1;", "int4 four; p[x * sizeof(four.x)] = 1;",
                "char c __attribute__((aligned(16))); p[x * __alignof__(c)] = 1;"});
  expect_reach("1024-2032", line,
               {"int4 four; p[x * sizeof(four)] = 1;", "p[x * __alignof__(int4)] = 1;"});
}

TEST(Inference, OffersNoReachThatOverlapsInWritesOrWouldNotHelp) {
  expect_reach("none", line, {"p[x] = p[x + 1];", "p[0] = 1;", "p[x] = p[1023 - x];"});
  expect_reach("none", plane, {"p[x * h + y] = 1;", "v = p[x];"}, 1024);
}

TEST(Inference, KnowsHowLongAnArrayMustBeWhereAnAccessIsCertain) {
  expect_needed(1024, line, {"p[x] = 1;", "p[1023 - x] = 1;", "if (w > 0) p[x] = 1;"});
  expect_needed(1000, line, {"if (x < w) p[x] = 1;", "if (x >= w) return; p[x] = 1;"});
  expect_needed(510'000, plane, {"if (x < w && y < h) p[y * w + x] = 1;"});
  expect_needed(0, line,
                {"if (opaque(x)) p[x] = 1;", "if (p) p[x] = 1;", "if (opaque(x)) return; p[x] = 1;",
                 "for (int k = 0; k < opaque(0); ++k) p[x] = 1;", "v = sizeof(p[x] + 1);",
                 "if (w < 0) p[x] = 1;", "if (x != 1023 && x != 7) v = opaque(x) ? p[x] : 0;",
                 "({ if (x) return; }); p[x] = 1;", "opaque(x) || ({ return; 0; }); p[x] = 1;"});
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
    EXPECT_EQ(inferred(body, line, 1024).overrun.element_before, -1) << body;
  for (const char* body : {"if (x) p[x - 1] = 1;", "v = p[x - 1]; if (x > 0) q[x] = v;"})
    EXPECT_EQ(inferred(body, line, 1024).overrun.element_before, 0) << body;
}

TEST(Inference, KnowsWhichBytesAreSureToBeStored) {
  const auto expect_stored = [](int elements, const Geometry& grid,
                                std::initializer_list<const char*> bodies) {
    for (const char* body : bodies) {
      const std::vector<Interval> stored = inferred(body, grid, 1 << 30).inference.stored;
      EXPECT_EQ(stored.size() == 1 ? stored[0].size() : 0, 4 * elements) << body;
    }
  };

  expect_stored(1024, line, {"p[x] = 1;", "if (x < w) p[x] = 1; else p[x] = 0;"});
  expect_stored(2048, line, {"p[2 * x + 1] = 1; p[2 * x] = 1;", "vstore2((int2)(1), x, p);"});
  expect_stored(16, line, {"if (get_local_id(0) == 0) p[get_group_id(0)] = 1;"});
  expect_stored(
      1024, line,
      {"p[1023 - x] = 1;", "if (q[x]) p[x] = 1; else p[x] = 0;",
       "switch (q[x]) { case 0: p[x] = 1; break; case 1: p[x] = 2; break; default: p[x] = 3; }"});
  expect_stored(256, line, {"((global char*)p)[x] = 1;"});
  expect_stored(3000, line,
                {"if (x < w) for (int c = 0; c < 3; ++c) p[c * w + x] = 1;",
                 "for (int i = x; i < 3 * w; i += get_global_size(0)) p[i] = 1;"});
  expect_stored(510'000, plane,
                {"if (x < w && y < h) p[y * w + x] = 1;", "if (x < w && y < h) p[x * h + y] = 1;",
                 "if (x < w && y < h) p[(h - 1 - y) * w + x] = 1;"});
  expect_stored(0, line,
                {"p[2 * x] = 1;", "if (q[x]) p[x] = 1;", "p[x] += 1;",
                 "((global int2*)p)[x].x = 1;", "if (get_local_id(0) < 63) p[x] = 1;",
                 "for (int k = 0; k < 2; ++k) { p[2 * x + k] = 1; if (q[k]) break; }",
                 "if (x < 9 && get_local_id(0) == 9) p[get_group_id(0)] = 1;"});
}

TEST(Inference, KnowsWhichScalarsShapeAnAccess) {
  const KernelFacts facts = last_kernel(R"(
    kernel void k(global int* p, int pitch, int limit, int value, float scale) {
      if (get_global_id(0) < limit && p[0] != value) p[get_global_id(0) * pitch] = value * scale;
    })");

  EXPECT_TRUE(facts.usage[1].shapes_access && facts.usage[2].shapes_access);
  EXPECT_FALSE(facts.usage[3].shapes_access || facts.usage[4].shapes_access);
}

TEST(Inference, NeedsRoomForAllOfAStoredVectorButNotForItsOtherLanes) {
  EXPECT_EQ(inferred("vstore4((int4)(1), x, p);", line, 4093).overrun.elements_needed, 4096);
  EXPECT_EQ(inferred("((global int4*)p)[x] = 1;", line, 4095).overrun.elements_needed, 4096);
  EXPECT_EQ(inferred("vstore3((int3)(1), x, p);", line, 3072).overrun.elements_needed, 0);
  EXPECT_EQ(inferred("((global int4*)p)[x].x = 1;", line, 4093).overrun.elements_needed, 0);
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

TEST(Inference, IsPromptWithTermsThatDoubleAtEachStep) {
  std::string body = "int t0 = max(x - 1, 0);";
  for (int i = 0; i < 60; ++i) body += fmt::format("int t{0} = min(t{1}, t{1} + y);", i + 1, i);
  body += "v = p[t60];";

  expect_reach("63-126", line, {body.c_str()});
}

TEST(Inference, GivesUpPromptlyOnHelpersThatDoubleAtEachLevel) {
  std::string source = "void f0(global int* p) { p[get_global_id(0)] = 1; }";
  for (int i = 0; i < 60; ++i)
    source += fmt::format("void f{0}(global int* p) {{ f{1}(p); f{1}(p); }}", i + 1, i);

  const KernelFacts facts = last_kernel(source + "kernel void k(global int* p) { f60(p); }");

  EXPECT_EQ(facts.obstacle, "");
  EXPECT_FALSE(FirstBuffer(facts, 1024, line, {}).inference.footprint);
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
