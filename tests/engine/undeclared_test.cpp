#include <cmath>

#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Undeclared);

constexpr const char* undeclared_source = R"(
kernel void last_wins(global int* winner) { *winner = get_global_id(0) + 1; }
kernel void agree(global int* flag) { *flag = 7; }
kernel void scribble(global int* a, global int* b) {
  size_t i = get_global_id(0);
  a[i] += 1;
  b[i] = a[i];
}
kernel void bytes(global uchar* a) { a[(get_global_id(0) * 7) % get_global_size(0)] = get_global_id(0); }
kernel void negate(global float* a) { a[get_global_id(0)] = -a[get_global_id(0)]; }
kernel void extremes(global const int* a, global int* low, global int* high, global uint* ors, global uint* ands) {
  int v = a[get_global_id(0)];
  atomic_min(low, v); atomic_max(high, v); atomic_or(ors, v); atomic_and(ands, v | 0x100000);
}
kernel void float_sum(global const int* a, volatile global float* sum) {
  uint old;
  do { old = as_uint(*sum); }
  while (atomic_cmpxchg((volatile global uint*)sum, old, as_uint(as_float(old) + a[get_global_id(0)])) != old);
}
kernel void red_black(global const int* own, global const int* around, global int* a) {
  int i = 2 * get_global_id(0);
  a[i] = own[i] + around[i + 1] + (i > 0 ? around[i - 1] : 0);
}
kernel void peak(global const int* a, global uint* bits) { atomic_max(bits, as_uint((float)a[get_global_id(0)])); }
kernel void offset(constant int* by, global const int* a, global int* b) {
  b[get_global_id(0)] = a[get_global_id(0)] + by[3];
}
kernel void search(global const int* a, global int* hits, global uint* count, uint room) {
  int v = a[get_global_id(0)];
  if (v % 10 != 0) return;
  uint slot = atomic_inc(count);
  if (slot < room) hits[slot] = v;
}
)";

TEST_P(Undeclared, AScatterIsSplitAndMerged) {
  for (const std::size_t n : {2, 1001, 300'007}) {
    const auto a = counting(n);
    std::vector<int> b(n + 3, -1);

    const Report report =
        engine.run(engine.compile(common_source, "reverse_unseen"), halves, Grid{n}, in(a), out(b));

    EXPECT_TRUE(
        same(b, tabulate(n + 3, [&](int i) { return std::max(static_cast<int>(n) - 1 - i, -1); })));
    EXPECT_EQ(devices_used(report), 2U);
  }
}

TEST_P(Undeclared, InterleavedBytesAreMerged) {
  std::vector<unsigned char> a(1000, 0xEE);
  auto expected = a;
  for (int i = 0; i < 1000; ++i) expected[i * 7 % 1000] = static_cast<unsigned char>(i);

  const Report report =
      engine.run(engine.compile(undeclared_source, "bytes"), halves, Grid{1000}, out(a));

  EXPECT_TRUE(same(a, expected));
  EXPECT_EQ(devices_used(report), 2U);
}

TEST_P(Undeclared, ChangesAreComparedAsBits) {
  std::vector<float> zeros(100, 0.0F);

  engine.run(engine.compile(undeclared_source, "negate"), halves, Grid{100}, inout(zeros));

  EXPECT_THAT(zeros, Each(testing::Truly([](float x) { return std::signbit(x); })));
}

TEST_P(Undeclared, DevicesThatDisagreeAboutAnElementGiveWayToOne) {
  const Kernel last_wins = engine.compile(undeclared_source, "last_wins");
  for (int run = 0; run < 2; ++run) {
    std::vector<int> winner{0};

    const Report report = engine.run(last_wins, halves, Grid{600}, out(winner));

    EXPECT_THAT(winner[0], AllOf(testing::Ge(1), testing::Le(600)));
    EXPECT_EQ(devices_used(report), 1U);
    EXPECT_THAT(report.reason, HasSubstr("different values"));
  }
}

TEST_P(Undeclared, DevicesThatAgreeAboutAnElementStaySplit) {
  std::vector<int> flag{0};

  const Report report =
      engine.run(engine.compile(undeclared_source, "agree"), halves, Grid{600}, out(flag));

  EXPECT_EQ(flag[0], 7);
  EXPECT_EQ(devices_used(report), 2U);
}

TEST_P(Undeclared, AnInputThatTheKernelWritesIsNotChanged) {
  const auto a = counting(1000);
  std::vector<int> b(1000);
  const Kernel scribble = engine.compile(undeclared_source, "scribble");

  for (const RunOptions& options : {halves, RunOptions{.device = 0}}) {
    for (const Memory& input : {in(a), in(a).per_item()}) {
      engine.run(scribble, options, Grid{1000}, input, out(b).per_item());

      EXPECT_TRUE(same(a, counting(1000)));
      EXPECT_TRUE(same(b, counting(1000, 1)));
    }
  }
}

TEST_P(Undeclared, TheSameArrayPassedThriceIsOneBuffer) {
  auto a = counting(1000);
  const Kernel add = engine.compile(common_source, "add");

  engine.run(add, halves, Grid{1000}, in(a).per_item(), in(a).per_item(), out(a).per_item());
  engine.run(add, halves, Grid{1000}, in(a), in(a).per_item(), out(a));

  EXPECT_TRUE(same(a, tabulate(1000, [](int i) { return 4 * i; })));
}

TEST_P(Undeclared, AnAliasWithAHaloIsMergedRatherThanSliced) {
  std::vector<int> a(2000, 1);

  const Report report =
      engine.run(engine.compile(undeclared_source, "red_black"), halves, Grid{1000},
                 in(a).per_item(2), in(a).per_item(2).halo(1), out(a).per_item(2));

  EXPECT_TRUE(same(a, tabulate(2000, [](int i) { return i % 2 == 1 ? 1 : i == 0 ? 2 : 3; })));
  EXPECT_EQ(bytes_out(report), copied(8000, 8000));
}

TEST_P(Undeclared, AConstantTableMayBePartOfALargeInput) {
  const auto a = counting(1 << 22);
  std::vector<int> b(10);

  engine.run(engine.compile(undeclared_source, "offset"), halves, Grid{10},
             in(std::span(a).first(4)), in(a), out(b));

  EXPECT_TRUE(same(b, counting(10, 3)));
}

TEST_P(Undeclared, FloatsMayBeComparedAsIntegers) {
  std::vector<float> peak{0};

  engine.run(engine.compile(undeclared_source, "peak"), halves, Grid{100},
             in(counting(100)).per_item(), inout(peak).reduced(Reduction::max));

  EXPECT_EQ(peak[0], 99);
}

TEST_P(Undeclared, SlotsThatAreTakenButNotWrittenKeepTheirValues) {
  Engine own(options_for(GetParam()));
  std::vector<int> hits(100, -1);
  std::vector<unsigned> count{0};

  own.run(own.compile(undeclared_source, "search"), halves, Grid{500},
          in(counting(500, 1)).per_item(), out(hits).appended(count), inout(count), 10U);

  EXPECT_EQ(count[0], 50U);
  EXPECT_EQ(std::count(hits.begin() + 10, hits.end(), -1), 90);
}

TEST_P(Undeclared, VerifyAllowsUndeclaredAtomicsAnyOrder) {
  std::vector<int> hits(20'000);
  std::vector<unsigned> count{0};

  engine.run(engine.compile(undeclared_source, "search"), {.verify = true}, Grid{200'000},
             in(counting(200'000)).per_item(), out(hits), inout(count), 20'000U);

  EXPECT_EQ(count[0], 20'000U);
}

TEST_P(Undeclared, OverlappingRangesKeepTheirOffsets) {
  auto a = counting(300);
  const std::span all(a);

  engine.run(engine.compile(common_source, "add"), halves, Grid{100}, in(all).per_item(),
             in(all.subspan(3)).per_item(), out(all.subspan(150)).per_item());

  EXPECT_TRUE(
      same(a, tabulate(300, [](int i) { return i >= 150 && i < 250 ? 2 * (i - 150) + 3 : i; })));
}

TEST_P(Undeclared, AtomicsWhoseResultsAreKeptRunWholeEvenUnderAFixedSplit) {
  std::vector<int> turns(800);
  std::vector<int> next{1};

  const Report report = engine.run(engine.compile(common_source, "take_turns"), halves, Grid{800},
                                   out(turns).per_item(), inout(next));

  std::ranges::sort(turns);
  EXPECT_TRUE(same(turns, counting(800, 1)));
  EXPECT_EQ(devices_used(report), 1U);
  EXPECT_THAT(report.reason, testing::ContainsRegex("line .* uses a value that came from 'next'"));
}

TEST_P(Undeclared, AReducedSumCountsTheCallersValueOnce) {
  const auto a = counting(800);
  std::vector<int> bins(8, 1);
  std::vector<float> sum{0.5F};

  const Report report = engine.run(engine.compile(common_source, "tally"), halves, Grid{800},
                                   in(a).per_item(), inout(bins).reduced(Reduction::sum));
  engine.run(engine.compile(undeclared_source, "float_sum"), halves, Grid{800}, in(a).per_item(),
             inout(sum).reduced(Reduction::sum));

  EXPECT_THAT(bins, Each(101));
  EXPECT_EQ(sum[0], 319'600.5F);
  EXPECT_EQ(devices_used(report), 2U);
}

TEST_P(Undeclared, EachReductionStartsFromItsIdentity) {
  const auto a = counting(100, 1024);
  std::vector<int> low{5000};
  std::vector<int> high{-3};
  std::vector<unsigned> ors{0x8000};
  std::vector<unsigned> ands{~0U};

  engine.run(engine.compile(undeclared_source, "extremes"), halves, Grid{100}, in(a).per_item(),
             inout(low).reduced(Reduction::min), inout(high).reduced(Reduction::max),
             inout(ors).reduced(Reduction::bit_or), inout(ands).reduced(Reduction::bit_and));

  EXPECT_EQ(low[0], 1024);
  EXPECT_EQ(high[0], 1123);
  EXPECT_EQ(ors[0], 0x847FU);
  EXPECT_EQ(ands[0], 0x100400U);
}

TEST_P(Undeclared, ListsAreJoinedAfterTheCallersEntries) {
  const auto a = counting(1000, 1);
  std::vector<int> hits(110, -1);
  std::vector<unsigned> count{2};

  const Report report =
      engine.run(engine.compile(undeclared_source, "search"), {.split = {1, 2}, .verify = true},
                 Grid{1000}, in(a).per_item(), out(hits).appended(count), inout(count), 110U);

  EXPECT_EQ(count[0], 102U);
  std::sort(hits.begin() + 2, hits.begin() + 102);
  EXPECT_TRUE(
      same(hits, tabulate(110, [](int i) { return i < 2 || i >= 102 ? -1 : 10 * (i - 1); })));
  EXPECT_EQ(devices_used(report), 2U);
}

TEST_P(Undeclared, AListOfBytesKeepsTheSlotsThatAreLeftUnwritten) {
  const Kernel some = engine.compile(R"(
    kernel void some(global uchar* list, global uint* count) {
      const uint slot = atomic_inc(count);
      if (get_global_id(0) % 100 != 0) list[slot] = 1;
    })",
                                     "some");
  std::vector<std::uint8_t> list(1000, 7);
  std::vector<unsigned> count{0};

  engine.run(some, halves, Grid{1000}, out(list).appended(count), inout(count));

  EXPECT_EQ(std::ranges::count(list, 1), 990);
  EXPECT_EQ(std::ranges::count(list, 7), 10);
}

TEST_P(Undeclared, AListThatOverflowsIsFullAndItsCounterExact) {
  const auto a = counting(1000, 1);
  std::vector<int> hits(71, -1);
  std::vector<unsigned> count{0};

  engine.run(engine.compile(undeclared_source, "search"), halves, Grid{1000}, in(a).per_item(),
             out(std::span(hits).first(70)).appended(2), inout(count), 70U);

  EXPECT_EQ(count[0], 100U);
  EXPECT_EQ(std::count_if(hits.begin(), hits.end(), [](int v) { return v > 0 && v % 10 == 0; }),
            70);
  EXPECT_EQ(hits.back(), -1);
}

}  // namespace
}  // namespace tandem::test
