// What is proved about a kernel's atomics, and why the rest is not.
#include <fmt/format.h>

#include "support.hpp"

namespace tandem::analysis {
namespace {

using Role = AtomicUse::Kind;

constexpr const char* atomic_helpers = R"(
  typedef struct { int id; float weight; } Hit;
  typedef union { uint bits; float value; } Bits;
  void add_float(volatile global float* at, float x) {
    Bits next, expected, current;
    current.value = *at;
    do {
      expected.value = current.value;
      next.value = expected.value + x;
      current.bits = atomic_cmpxchg((volatile global uint*)at, expected.bits, next.bits);
    } while (current.bits != expected.bits);
  }
  uint take(global uint* from) { return atomic_inc(from); }
  void put(global int* into, uint at, int value) { into[at] = value; }
  int twice(int x) { return 2 * x; }
)";

/// For the parameters p, list, hits, f, out, bytes, d and n.
std::vector<AtomicUse> atomics_in(const std::string& body) {
  const KernelFacts facts = last_kernel(fmt::format(
      "{}kernel void k(global uint* p, global int* list, global Hit* hits, global float* f,"
      " global int* out, global uchar* bytes, global double* d, int n) {{"
      " const int i = get_global_id(0); {} }}",
      atomic_helpers, body));
  if (facts.atomics.empty()) throw std::runtime_error(facts.obstacle + " no atomics in: " + body);
  return facts.atomics;
}

void expect_reduction(std::size_t parameter, Reduction operation, Scalar scalar,
                      const std::vector<std::string>& bodies) {
  for (const std::string& body : bodies) {
    const AtomicUse use = atomics_in(body)[parameter];
    EXPECT_EQ(use, (AtomicUse{.kind = Role::reduction, .reduction = operation, .scalar = scalar}))
        << body << "\n"
        << use.obstacle;
  }
}

void expect_list(std::size_t parameter, std::uint64_t slot_bytes,
                 const std::vector<std::string>& bodies) {
  for (const std::string& body : bodies) {
    const std::vector<AtomicUse> uses = atomics_in(body);
    EXPECT_EQ(uses[0].kind, Role::counter) << body << "\n" << uses[0].obstacle;
    EXPECT_EQ(uses[parameter], (AtomicUse{.kind = Role::list, .slot_bytes = slot_bytes})) << body;
  }
}

void expect_unproved(const std::string& why, const std::vector<std::string>& bodies) {
  for (const std::string& body : bodies) {
    for (const AtomicUse& use : atomics_in(body)) {
      EXPECT_EQ(use.kind, Role::none) << body;
      ASSERT_THAT(use.obstacle, testing::HasSubstr(why)) << body;
    }
  }
}

TEST(AtomicProof, FindsEachOperationInEverySpelling) {
  expect_reduction(
      0, Reduction::sum, Scalar::u32,
      {"atomic_inc(&p[out[i]]);", "atom_add(p, n); atomic_sub(p + 1, 2); atomic_dec(p);",
       "(void)take(p);", "uint unused = atomic_add(p, 1); unused = 3; out[i] = unused;",
       "for (int k = 0; k < n; ++k) atomic_add((global int*)p + k, out[k]);",
       "switch (n) { case 1: atomic_inc(p); break; default: out[i] = 1; }",
       "global uint* rows[] = {p, p + 4}; atomic_inc(rows[i & 1]);",
       "local int sum; out[i] = atomic_inc(&sum); if (i == 0) atomic_add(p, sum);",
       "atomic_fetch_add_explicit((global atomic_uint*)p, 1, memory_order_relaxed);"});
  expect_reduction(0, Reduction::sum, Scalar::u64, {"atom_inc((global long*)p);"});
  expect_reduction(5, Reduction::sum, Scalar::u32, {"atomic_inc((global int*)(bytes + n));"});
  expect_reduction(0, Reduction::min, Scalar::u32, {"atomic_min(p, i);"});
  expect_reduction(0, Reduction::min, Scalar::i32, {"atomic_min((global int*)p, i);"});
  expect_reduction(0, Reduction::max, Scalar::i64,
                   {"atomic_fetch_max((global atomic_long*)p, i);"});
  expect_reduction(3, Reduction::max, Scalar::i32,
                   {"atomic_max((global int*)f, as_int(1.0f * i));"});
  expect_reduction(0, Reduction::bit_or, Scalar::u32, {"atomic_or(p + i / 32, 1 << i % 32);"});
  expect_reduction(0, Reduction::bit_and, Scalar::u32, {"atomic_and(p, i);"});
  expect_reduction(0, Reduction::bit_xor, Scalar::u32,
                   {"atomic_fetch_xor((global atomic_uint*)p, i);"});
}

/// With `CAS(expected, desired)`, which works on the bits of `*f`.
std::vector<std::string> swapping(std::vector<std::string> bodies) {
  for (std::string& body : bodies)
    body.insert(
        0,
        "\n#define CAS(a, b) atomic_cmpxchg((volatile global int*)f, a, b)\nfloat x = i; int old;");
  return bodies;
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long bodies take two lines.
TEST(AtomicProof, FindsFloatUpdatesThatAreRetriedUntilTheySucceed) {
  expect_reduction(
      3, Reduction::sum, Scalar::f32,
      swapping({"add_float(f + out[i], x); add_float(f, 1);",
                "do old = as_int(*f); while (CAS(old, as_int(as_float(old) + x)) != old);",
                "int seen; old = 0; while ((seen = CAS(old, as_int(x + as_float(old)))) != old) "
                "old = seen;",
                "for (;;) { float was = *f; if (as_int(was) == CAS(as_int(was), as_int(was - x * "
                "n))) break; }",
                "while (true) { old = as_int(*f); if (CAS(old, as_int(fma(x, x, as_float(old)))) "
                "== old) return; }",
                "bool done; do { old = as_int(*f); done = CAS(old, as_int(as_float(old) + x)) == "
                "old; } while (!done);",
                "Bits a, b; do { a.bits = atomic_add((global uint*)f, 0); b = a; b.value += x; } "
                "while (CAS(a.bits, b.bits) != a.bits);",
                "for (int k = 0; k < n; ++k) { do old = as_int(*f); while (CAS(old, "
                "as_int(as_float(old) + twice(k))) != old); }",
                "global atomic_float* at = (global atomic_float*)f; float was = atomic_load(at); "
                "while (!atomic_compare_exchange_weak(at, &was, was + x));"}));
  expect_reduction(
      3, Reduction::max, Scalar::f32,
      swapping({"do old = as_int(*f); while (CAS(old, as_int(fmax(as_float(old), x))) != old);"}));
  expect_reduction(6, Reduction::sum, Scalar::f64,
                   {"long old; do old = as_long(*d); while (atom_cmpxchg((global long*)d, old, "
                    "as_long(as_double(old) + i)) != old);"});
}
// NOLINTEND(bugprone-suspicious-missing-comma)

TEST(AtomicProof, RefusesASwapThatIsNotOneUpdate) {
  const std::string add = "CAS(old, as_int(as_float(old) + x))";
  const std::string begin = "do { old = as_int(*f); ";
  const std::string end = " } while (" + add + " != old);";
  expect_unproved("no loop of its own", swapping({"old = as_int(*f); " + add + ";"}));
  expect_unproved("just until it succeeds",
                  swapping({begin + "} while (" + add + " == old);", begin + "if (n) break;" + end,
                            begin + "} while (" + add + " != old && n);", begin + add + ";" + end,
                            begin + "if (n) return;" + end}));
  expect_unproved(
      "no sum, minimum or maximum",
      swapping({"while (CAS(0, 1) != 0);", begin + "} while (CAS(old, as_int(*f + x)) != old);"}));
  expect_unproved("other work",
                  swapping({begin + "out[i] += 1;" + end, begin + "atomic_inc(p);" + end,
                            begin + "put(out, i, 1);" + end}));
  expect_unproved(
      "uses a value",
      swapping({begin + end + "out[i] = old;", begin + "x += 1;" + end,
                "int turns = 0;" + begin + "turns = 1 - turns;" + end,
                begin + "} while (CAS(old, as_int(as_float(old) * x)) != old);",
                begin + "} while (CAS(old, as_int(x - as_float(old))) != old);",
                begin + "} while (CAS(old, as_int(old + x)) != old);",
                begin + "} while (CAS(old, as_int(fmax(as_float(old) + x, x))) != old);",
                begin + "} while (as_float(" + add + ") != as_float(old));"}));
}

TEST(AtomicProof, FindsListsWithTheirSlots) {
  expect_list(
      1, 4,
      {"list[atomic_inc(p)] = i;", "put(list, take(p), i); out[i] = 1;",
       "int s; for (int k = 0; k < n; ++k) if (out[k]) { s = atom_add(p, 1); *(list + s) = k; }",
       "uint s = atomic_add(p, 2); list[s] = i; list[s + 1] = n;",
       "int m = out[i], s = atomic_add(p, m); for (int k = 0; k < m; ++k) list[s + k] = k;",
       "list[atomic_fetch_add((global atomic_uint*)p, 1)] = i;"});
  expect_list(1, 12,
              {"int s = 3 * take(p); list[s++] = i; list[s++] = n; list[s] = 0;",
               "global int* to = list + take(p) * 3; for (int k = 0; k <= 2; k++) to[k] = i;",
               "vstore3((int3)(i), take(p), list);"});
  expect_list(1, 8,
              {"int s = take(p); list[twice(s)] = i; list[(s << 1) + 1] = i;",
               "int s = take(p); global int2* to = (global int2*)list; to[s].x = i; to[s].y = n;"});
  expect_list(2, 8,
              {"Hit hit = {i, 1}; hits[take(p)] = hit;",
               "uint s = take(p); list[s] = i; hits[s].id = i; (hits + s)->weight = 2;"});
  expect_list(5, 4, {"((global float*)bytes)[take(p)] = i;"});
}

TEST(AtomicProof, KeepsTheCapacityThatASlotIsComparedWith) {
  const auto limit_in = [](const std::string& condition, const std::string& amount = "1") {
    const AtomicUse use =
        atomics_in("uint s = atomic_add(p, " + amount + "); if (" + condition + ") out[i] = 1;")[0];
    EXPECT_EQ(use.limits.size(), 1U) << condition << "\n" << use.obstacle;
    return use.limits.empty() ? SlotLimit() : use.limits[0];
  };
  const SlotLimit below_n{.factor = 1, .parameter = 7};

  for (const char* condition : {"s < n", "s >= n", "n > s", "n <= s", "!(s <= n - 1)", "s + 1 > n"})
    EXPECT_EQ(limit_in(condition), below_n) << condition;
  EXPECT_EQ(limit_in("s < 100"), (SlotLimit{.offset = 100}));
  EXPECT_EQ(limit_in("2 * s + 1 < n"), (SlotLimit{2, 1, 7, -1}));
  EXPECT_EQ(limit_in("s + 4 <= n", "4"), below_n);
  EXPECT_EQ(limit_in("s + i <= n", "i"), below_n);
  EXPECT_EQ(limit_in("s < n", "i"), (SlotLimit{1, 1, 7, -1}));
}

TEST(AtomicProof, RefusesAResultThatDecidesAnythingElse) {
  expect_unproved("uses a value that came from 'p'",
                  {"out[i] = atomic_inc(p);",
                   "if (atomic_inc(p) == 0) out[0] = i;",
                   "if (atomic_or(p, 1)) return;",
                   "uint s = take(p); list[s] = s;",
                   "list[take(p) % n] = i;",
                   "list[n - take(p)] = i;",
                   "list[take(p)] += i;",
                   "out[i] = list[take(p)];",
                   "list[atomic_dec(p)] = i;",
                   "list[take(p) + take(p)] = i;",
                   "list[(uchar)take(p)] = i;",
                   "(n ? list : out)[take(p)] = i;",
                   "atomic_inc(p); out[i] = *p;",
                   "atomic_inc(p); out[i] = vload2(0, p).x;",
                   "atomic_add(p, atomic_inc(p));",
                   "out[i] = *(volatile global uint*)p;",
                   "int s = 0; for (int k = 0; k < n; ++k) { out[k] = s; s = take(p); }",
                   "int s = 0; if (n) s = take(p); list[s] = i;",
                   "int s, *at = &s; s = take(p); out[i] = *at;",
                   "int s = 0; switch (n) { case 0: s = take(p); case 1: out[i] = s; }",
                   "int s[1] = {take(p)};",
                   "out[i] = (list + take(p)) - list;",
                   "printf(\"%u\", take(p));",
                   "local int base; base = take(p); list[base] = i;",
                   "global uint* kept[1] = {p}, **at = kept; atomic_inc(p); out[i] = **at;"});
  expect_unproved("compares a slot", {"if (take(p) < out[0]) return;", "if (take(p) < i) return;",
                                      "if (take(p) - 1 < n) return;"});
}

TEST(AtomicProof, RefusesAnyOtherUseOfAReductionOrAList) {
  expect_unproved("line 18 stores to 'p'", {"atomic_inc(p);\n\nif (i == 0) p[1] = 0;"});
  expect_unproved("no reduction",
                  {"atomic_xchg(p, i);", "atomic_store((global atomic_uint*)p, 1);"});
  expect_unproved("second operation or type", {"atomic_min(p, i); atomic_max(p + 1, i);",
                                               "atomic_inc(p); atom_inc((global long*)p);",
                                               "atomic_min(p, i); atomic_min((global int*)p, i);",
                                               "atomic_inc(p); add_float((global float*)p, 1);"});
  expect_unproved("outside the slots",
                  {"list[take(p) + 1] = i;", "list[take(p) - 1] = i;",
                   "uint s = take(p); list[s] = i; list[s + n] = i;",
                   "uint s = take(p); for (int k = 0; k < 3; ++k) list[2 * s + k] = i;",
                   "uint s = take(p); for (int k = 0; k < 2; --k) list[2 * s + k] = i;",
                   "uint s = take(p); for (int k = 0; k < 2;) list[2 * s + ++k] = i;",
                   "uint s = take(p); int k = 0; while (k < 2) ++k; list[2 * s + k] = i;"});
  expect_unproved("less than 32 bits",
                  {"bytes[take(p)] = i;", "((global uchar4*)list)[take(p)].x = i;"});
  expect_unproved("other than to fill a slot",
                  {"list[take(p)] = i; list[0] = 0;", "list[take(p)] = list[i];",
                   "list[take(p)] = i; sincos(1.0f, (global float*)list);"});
  expect_unproved("beside another use",
                  {"p[take(p)] = i;", "list[take(p)] = i; list[atomic_inc(out)] = i;",
                   "list[take(p)] = i; list[2 * take(p)] = i;"});
  expect_unproved("more to the counter",
                  {"list[take(p + 1)] = i;", "list[take(p)] = i; atomic_dec(p);",
                   "list[take(p)] = i; atomic_add(p, -1);",
                   "if (atomic_add(p, i) >= n) atomic_add(p, out[i]);"});
  expect_unproved("goto", {"again: atomic_inc(p); if (out[i]) goto again;"});
  expect_unproved("too deeply", {"atomic_add(p, i" + repeated(" + i", 5000) + ");"});
}

}  // namespace
}  // namespace tandem::analysis
