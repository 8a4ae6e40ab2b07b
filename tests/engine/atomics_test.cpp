// Atomics that are shared between devices with nothing declared.
#include <bit>
#include <set>
#include <tandem/algorithms.hpp>

#include "fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(InferredAtomics);

constexpr const char* atomics_source = R"(
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
void add_float(volatile global float* at, float x) {
  union { uint bits; float value; } old, next;
  do {
    old.value = *at;
    next.value = old.value + x;
  } while (atomic_cmpxchg((volatile global uint*)at, old.bits, next.bits) != old.bits);
}
kernel void gather(global int* low, global uint* high, global uint* parity, global long* total,
                   global int* left, global float* sums) {
  const int i = get_global_id(0);
  atomic_min(low, 500 - i);
  atomic_max(high, 500 - i);
  atomic_xor(parity, i + 1);
  atom_add(total, (long)i << 32);
  atomic_dec(left);
  add_float(sums + i % 2, 0.5f);
}
typedef struct { int id; float half_id; } Entry;
kernel void tenths(global uint* count, global Entry* entries, global int* pairs, int room) {
  const int i = get_global_id(0);
  if (i % 10 != 0) return;
  const int slot = atomic_inc(count);
  if (slot >= room) return;
  entries[slot].id = i;
  entries[slot].half_id = i / 2;
  pairs[2 * slot] = i;
  pairs[2 * slot + 1] = -i;
}
kernel void admit(global uint* count, global int* admitted, uint room) {
  if (atomic_inc(count) < room) admitted[get_global_id(0)] = 1;
}
kernel void repeat(global uint* count, global int* list) {
  const int i = get_global_id(0), times = i % 3;
  const uint first = atomic_add(count, times);
  for (int k = 0; k < times; ++k) if (i != 998) list[first + k] = i;
}
)";

struct ListEntry {
  int id = -1;
  float half_id = -1;
};

TEST_P(InferredAtomics, ReductionsAreSharedAndCountTheCallersValuesOnce) {
  std::vector<int> low{0};
  std::vector<unsigned> high{7};
  std::vector<unsigned> parity{1};
  std::vector<std::int64_t> total{5};
  std::vector<int> left{1500};
  constexpr std::uint32_t signalling_nan = 0x7F80'0001;
  std::vector<std::uint32_t> sums{std::bit_cast<std::uint32_t>(1.0F), 0, signalling_nan};

  const Report report = engine.run(engine.compile(atomics_source, "gather"), {.split = {1, 2}},
                                   Grid{1000}, inout(low), inout(high), inout(parity), inout(total),
                                   inout(left), inout(std::as_writable_bytes(std::span(sums))));

  EXPECT_EQ(devices_used(report), 2U) << report.reason;
  EXPECT_EQ(low[0], -499);
  EXPECT_EQ(high[0], ~0U);
  EXPECT_EQ(parity[0], 1001U);
  EXPECT_EQ(total[0], 5 + (std::int64_t{499'500} << 32));
  EXPECT_EQ(left[0], 500);
  EXPECT_THAT(sums, ElementsAre(std::bit_cast<std::uint32_t>(251.0F),
                                std::bit_cast<std::uint32_t>(250.0F), signalling_nan));
}

TEST_P(InferredAtomics, ExclusiveOrIsAlsoAnOperatorOfTheAlgorithms) {
  EXPECT_EQ(reduce(engine, counting(100'002), Reduction::bit_xor), 1);
}

TEST_P(InferredAtomics, ListsOnOneCounterStayInStepAndOverflowAsOnOneDevice) {
  // The counter goes from 2 to 102. At a room of 80, neither device overflows by itself.
  for (const int room : {110, 102, 101, 80, 10, 1, 0, -1}) {
    std::vector<unsigned> count{2};
    std::vector<ListEntry> entries(110);
    std::vector<int> pairs(220, 7);

    const Report report = engine.run(engine.compile(atomics_source, "tenths"), halves, Grid{1000},
                                     inout(count), out(entries), out(pairs), room);

    EXPECT_EQ(count[0], 102U);
    EXPECT_EQ(devices_used(report), room >= 102 ? 2U : 1U) << room << ": " << report.reason;
    std::set<int> found;
    for (int slot = 0; slot < 110; ++slot) {
      const auto [id, half_id] = entries[slot];
      const int* const pair = &pairs[2 * slot];
      EXPECT_TRUE(slot < 2 || slot >= std::min(room, 102)
                      ? id == -1 && half_id == -1 && pair[0] == 7 && pair[1] == 7
                      : id % 10 == 0 && found.insert(id).second &&
                            2 * half_id == static_cast<float>(id) && pair[0] == id &&
                            pair[1] == -id)
          << "slot " << slot << " with room for " << room;
    }
  }
}

TEST_P(InferredAtomics, AnOverflowLeavesNoMoreStoresThanOneDeviceWouldMake) {
  std::vector<unsigned> count{0};
  std::vector<int> admitted(1000);

  engine.run(engine.compile(atomics_source, "admit"), halves, Grid{1000}, inout(count),
             out(admitted), 300U);

  EXPECT_EQ(count[0], 1000U);
  EXPECT_EQ(std::ranges::count(admitted, 1), 300);
}

TEST_P(InferredAtomics, AnItemMayTakeSeveralSlotsAndOnesThatItSkipsKeepTheirValues) {
  for (const int items : {900, 1000}) {
    std::vector<unsigned> count{0};
    std::vector<int> list(1000, -1);
    std::vector<int> expected;
    for (int i = 0; i < items; ++i) expected.insert(expected.end(), i == 998 ? 0 : i % 3, i);
    expected.resize(list.size(), -1);

    const Report report = engine.run(engine.compile(atomics_source, "repeat"), halves, Grid{items},
                                     inout(count), out(list));

    EXPECT_EQ(devices_used(report), items == 900 ? 2U : 1U) << report.reason;
    std::ranges::sort(list);
    std::ranges::sort(expected);
    EXPECT_TRUE(same(list, expected));
  }
}

TEST_P(InferredAtomics, StayOnOneDeviceWhereAnotherArgumentOverlapsThem) {
  std::vector<int> values(808, 3);

  const Report report = engine.run(engine.compile(common_source, "tally"), halves, Grid{800},
                                   in(values), inout(std::span(values).last(8)));

  EXPECT_EQ(values[803], 803);
  EXPECT_EQ(devices_used(report), 1U);
  EXPECT_THAT(report.reason, HasSubstr("overlaps"));
}

TEST_P(InferredAtomics, FollowAnArrayBetweenOneDeviceAndBoth) {
  const Kernel tally = engine.compile(common_source, "tally");
  const Array<int> values(engine, counting(800));
  Array<int> bins(engine, std::vector<int>(8, 1));

  for (const RunOptions& options :
       {RunOptions{.device = 0}, halves, RunOptions{.device = 1}, halves}) {
    for (int step = 0; step < 5; ++step)
      engine.enqueue(tally, options, Grid{800}, in(values), inout(bins));
  }

  EXPECT_TRUE(same(bins.read(), std::vector(8, 2001)));
}

}  // namespace
}  // namespace tandem::test
