#include "analysis/support.hpp"

namespace tandem::analysis {
namespace {

using testing::HasSubstr;

constexpr const char* helpers = R"(
  typedef struct { global int* pointer; } View;
  int get(global int* from) { return *from; }
  void put(global int* to, int value) { *to = value; }
  global int* next(global int* at) { return at + 1; }
  void aim(global int** which, global int* at) { *which = at; }
  void add(volatile global float* sum, float x) {
    union { uint bits; float value; } old, updated;
    do { old.value = *sum; updated.value = old.value + x; }
    while (atomic_cmpxchg((volatile global uint*)sum, old.bits, updated.bits) != old.bits);
  }
  __attribute__((overloadable)) void bump(global int* at) { atomic_inc(at); }
  __attribute__((overloadable)) void bump(int by) {}
  kernel void other(global int* counter) { atomic_inc(counter); barrier(CLK_LOCAL_MEM_FENCE); }
)";

KernelFacts with_body(const std::string& body) {
  return last_kernel(helpers +
                     ("kernel void k(global int* p, global int* q, int i) {" + body + "}"));
}

/// A letter for each of `p` and `q`: read only, written, only stored, or synchronises.
std::string uses(const std::string& body) {
  const KernelFacts facts = with_body(body);
  if (!facts.obstacle.empty()) return facts.obstacle;
  std::string letters;
  for (const std::size_t i : {0, 1}) {
    const char written = facts.usage[i].only_stored ? 'o' : 'w';
    const char plain = facts.parameters[i].read_only ? 'r' : written;
    letters += facts.usage[i].synchronises ? 's' : plain;
  }
  return letters;
}

void expect_uses(const std::string& expected, std::initializer_list<const char*> bodies) {
  for (const char* body : bodies) EXPECT_EQ(uses(body), expected) << body;
}

TEST(Pointers, ThatAreNeverWrittenAreReadOnlyWithoutConst) {
  expect_uses("rr", {"i = p[i] + *q;", "p++; q += 2; i = *p;", "i = get(next(p));",
                     "int4 v = vload4(0, p); v.x = 1;", "int a[2] = {p[0], [1] = 2}; a[p[1]] = 0;",
                     "{ int p[1]; p[0] = 1; }", "for (int* q = &i; ;) *q = 1;",
                     "/* p[0] = 1; */ printf(\"q[0] = 1\");", "if (!p || q == NULL) return;",
                     "i = sizeof(p[0]);", "prefetch(p, 4);"});
}

TEST(Pointers, ThatAreOnlyAssignedThroughAreOnlyStored) {
  expect_uses("or", {"p[i] = q[i];", "*(p + i) = *q;", "i[p] = 1;", "*p++ = 1;", "(p[q[i]]) = 1;",
                     "i = p[0] = 2;", "vstore4((int4)(1, 2, 3, 4), i, p);", "put(p, get(q));",
                     "*next(&p[i]) = 1;", "global int* r = i ? p : 0; *r = 1;", "frexp(1.5f, p);",
                     "switch (i) { case 1: again: p[0] = 1; default: goto again; }",
                     "*({ int j = i; p + j; }) = ({ q[0]; });"});
}

TEST(Pointers, ThatAreAlsoReadOrRetypedAreWritten) {
  expect_uses("wr", {"p[i] += q[i];", "p[i]++;", "--*p;", "p[i] = p[0];", "if (*p) *p = 0;",
                     "put(p, get(p));", "((global char*)p)[i] = 1;",
                     "global void* v = p; *(global int*)v = 1;", "p[p[0]] = 1;",
                     "*p = 1; i = (*p, 2);", "*p = 1; i = i ? *p : 0;", "*p = 1; while (*p);"});
}

TEST(Pointers, AreFollowedWhateverTheOrderOfStatements) {
  expect_uses("oo", {"global int* r = p; for (;;) { *r = 1; r = q; }", "*(i ? p : q) = 1;"});
}

TEST(Pointers, AreFollowedThroughStructsArraysAndTheirOwnAddresses) {
  expect_uses("wr", {"View v = {p}; v.pointer[0] = *q;",
                     "View v, w; v.pointer = p; w = v; *(&w)->pointer = 1;",
                     "global int* all[1] = {p}; *all[0] = 1;", "global int* r; aim(&r, p); *r = 1;",
                     "global int** r = &p; **r = 1;", "*(View){.pointer = p}.pointer = 1;"});
}

TEST(Pointers, AreWrittenOnceConstIsCastAway) {
  EXPECT_FALSE(last_kernel("kernel void k(const global int* p) { *(global int*)p = 1; }")
                   .parameters[0]
                   .read_only);
}

TEST(Pointers, ToVectorsAreOnlyStoredByLane) {
  EXPECT_TRUE(last_kernel("kernel void k(global float4* p) { p[0].x = 1; p->hi.y = 2; }")
                  .usage[0]
                  .only_stored);
  EXPECT_FALSE(
      last_kernel("kernel void k(global float4* p) { p[0].x = p[0].y; }").usage[0].only_stored);
}

TEST(Pointers, ToStructsAreWrittenThroughTheirArraysButNeverOnlyStored) {
  const KernelFacts facts = last_kernel(
      "struct S { char c; int a[2]; }; kernel void k(global struct S* p) { global int* a = p->a; "
      "a[1] = 0; }");
  EXPECT_FALSE(facts.parameters[0].read_only);
  EXPECT_FALSE(facts.usage[0].only_stored);
}

TEST(Pointers, InAnAsynchronousCopyAreToldApart) {
  expect_uses(
      "or",
      {"local int t[4]; event_t e = async_work_group_copy(t, q, 4, 0); wait_group_events(1, &e);"
       "async_work_group_copy(p, t, 4, 0);"});
}

TEST(Atomics, MarkJustTheParameterThatTheyTouch) {
  expect_uses("sr", {"atomic_add(&p[q[i]], *q);", "atom_inc(p + i);", "add((global float*)p, *q);",
                     "bump(p); bump(*q);",
                     "atomic_fetch_add_explicit((global atomic_int*)p, 1, memory_order_relaxed);",
                     "i = *(volatile global int*)p;", "other(p);",
                     "int* generic_pointer = p; atomic_inc(to_global(generic_pointer));",
                     "\n#define CAT(a, b) a##b\nCAT(ato, mic_inc)(p);"});
}

TEST(Atomics, MarkEveryParameterThatTheyCouldTouch) {
  expect_uses("ss",
              {"atomic_inc(i ? p : q);", "global int* both[] = {p, q}; atomic_inc(both[i]);"});
}

TEST(Atomics, CostNothingOnLocalMemoryOrInAnotherKernel) {
  expect_uses("or", {"volatile local int n; atomic_add(&n, *q); *p = n;",
                     "*p = 1;\n#if 0\natomic_inc(q);\n#endif\n"});
}

TEST(Groups, AreSeenThroughIdsBarriersLocalMemoryAndCalls) {
  for (const char* body : {"get_local_id(0);", "get_num_groups(0);", "barrier(0);", "local int n;",
                           "work_group_all(1);", "other(p);"}) {
    EXPECT_TRUE(with_body(body).sees_groups) << body;
  }
  EXPECT_TRUE(last_kernel("kernel void k(local int* p) {}").sees_groups);
  EXPECT_FALSE(with_body("p[get_global_id(0)] = get_global_size(0) + get_work_dim(); mem_fence(0);")
                   .sees_groups);
}

TEST(Printing, IsNoticedInHelpers) {
  EXPECT_TRUE(
      last_kernel("void say() { printf(\"a\" \"%d\", 1); } kernel void k() { say(); }").prints);
  EXPECT_FALSE(last_kernel("void say() { printf(\"a\"); } kernel void k() {}").prints);
}

TEST(Obstacles, AreNamedAndLeaveNoPointerTrusted) {
  const std::pair<const char*, const char*> cases[] = {
      {R"(asm volatile("nop" : "=r"(i));)", "inline assembly"},
      {"sub_group_reduce_add(i);", "sub-groups"},
      {"read_pipe(i, &i);", "pipes"},
      {"vendor_magic(i);", "'vendor_magic'"},
      {"static global int count; count++;", "'count'"},
      {"i = (ulong)p & 15;", "address of 'p'"},
      {"i = p - (global int*)0;", "address of 'p'"},
      {"ulong address = q;", "address of 'q'"},
      {"printf(\"%p\", next(p));", "address of 'p'"},
      {"i = *(ulong*)&p;", "address of 'p'"},
      {"union { global int* a; ulong b; } u = {p}; i = u.b;", "union"},
      {"*(global int*)(ulong)i = 1;", "pointer from a number"},
      {"if (p == q) return;", "compares 'p'"},
      {"global int* global* r = (global void*)p; *r = q;", "'p'"},
      {"i = 1 @ 2;", "'@' at line"}};
  for (const auto& [body, obstacle] : cases) {
    const KernelFacts facts = with_body(body);
    EXPECT_THAT(facts.obstacle, HasSubstr(obstacle)) << body;
    EXPECT_FALSE(facts.parameters[0].read_only || facts.usage[0].only_stored) << body;
  }
}

TEST(Obstacles, DoNotIncludeArithmeticWithinOneBuffer) {
  expect_uses("or", {"for (global int *r = p, *end = p + i; r < end; ++r) *r = end - r;",
                     "bool given = q; *p = given;"});
}

TEST(Obstacles, BelongOnlyToTheKernelsThatMeetThem) {
  const Analysis analysis = analyse(R"(
    global int total; constant int table[] = {1, 2}; const sampler_t nearest = CLK_FILTER_NEAREST;
    int declared(int);
    kernel void a() { total++; }
    kernel void b() { declared(1); }
    kernel void c() { __asm__("nop"); }
    kernel void d(global int* p, int total) { *p = table[total]; })",
                                    "", {});
  ASSERT_EQ(analysis.kernels.size(), 4U);
  EXPECT_THAT(analysis.kernels[0].obstacle, HasSubstr("'total'"));
  EXPECT_THAT(analysis.kernels[1].obstacle, HasSubstr("'declared'"));
  EXPECT_THAT(analysis.kernels[2].obstacle, HasSubstr("assembly"));
  EXPECT_EQ(analysis.kernels[3].obstacle, "");
}

TEST(Obstacles, IncludePointersInsideArguments) {
  EXPECT_THAT(
      last_kernel(
          "struct N { global struct N* next; }; kernel void k(global struct N* n) { n = n->next; }")
          .obstacle,
      HasSubstr("keeps pointers in 'n'"));
  EXPECT_THAT(
      last_kernel("struct V { global int* p; }; kernel void k(struct V v) { *v.p = 1; }").obstacle,
      HasSubstr("keeps pointers in 'v'"));
}

TEST(Failures, CoverEnqueuedKernelsAndUnknownDeclarations) {
  EXPECT_THAT(
      analyse("kernel void k() { enqueue_kernel(q, 0, r, ^{ get_global_id(0); }); }", "", {})
          .failure,
      HasSubstr("enqueues"));
  const Analysis analysis = analyse("kernel void k() {}\nMystery m;", "", {});
  EXPECT_THAT(analysis.failure, HasSubstr("'Mystery' at line 2"));
  EXPECT_TRUE(analysis.kernels.empty() && analysis.rewritten.empty());
}

TEST(Fusability, APointerThatAHelperReturnsMayBeReadAfterAnyStore) {
  const Analysis analysis = analyse(R"(
    global const float* row(global const float* a, int y) { return a + 8 * y; }
    kernel void k(global const float* a, global float* b, global float* c, float s) {
      const int i = get_global_id(0);
      global const float* p = row(a, i);
      b[i] = p[0] * s;
      c[i] = p[0] * s + 1;
    })",
                                    "", {});
  EXPECT_EQ(analysis.kernels.at(0).fusability.value().may_be_private, std::vector<bool>(4, false));
}

}  // namespace
}  // namespace tandem::analysis
