#include "memory/byte_set.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

#include "analysis/packing.hpp"
#include "memory/packing.hpp"

namespace tandem::memory {
namespace {

using Bits = std::bitset<512>;

Bits bits_of(const ByteSet& set) {
  Bits bits;
  std::uint64_t last_end = 0;
  for (const Bytes range : set.ranges()) {
    EXPECT_TRUE(range.begin < range.end && (bits.none() || last_end < range.begin));
    if (bits.none()) {
      EXPECT_EQ(set.hull().begin, range.begin);
    }
    for (last_end = range.begin; last_end < range.end; ++last_end) bits.set(last_end);
  }
  EXPECT_EQ(set.hull().end, last_end);
  EXPECT_EQ(set.is_one_range(), set.range_count() == 1);
  return bits;
}

TEST(ByteSet, BehavesAsASetOfBytesAndStaysMinimal) {
  std::mt19937 random(1);
  const auto any_set = [&] {
    std::vector<Bytes> ranges(random() % 4);
    for (Bytes& range : ranges) range.end = (range.begin = random() % 400) + random() % 100;
    ByteSet set(ranges);
    for (auto more = random() % 4; more > 0; --more) {
      const std::uint64_t begin = random() % 100;
      const Runs runs{{begin, begin + random() % 8}, random() % 4 == 0 ? 7U : 12U, random() % 30};
      Bits expected = bits_of(set);
      for (std::uint64_t i = 0; i < runs.count; ++i) expected |= bits_of(ByteSet(runs[i]));
      EXPECT_EQ(bits_of(set += ByteSet(runs)), expected);
    }
    return set;
  };
  for (int round = 0; round < 1000; ++round) {
    const ByteSet a = any_set();
    const ByteSet b = any_set();
    ByteSet both = a;
    both += b;

    ASSERT_EQ(bits_of(both), bits_of(a) | bits_of(b));
    ASSERT_EQ(bits_of(a - b), bits_of(a) & ~bits_of(b));
    ASSERT_EQ(bits_of(a & b), bits_of(a) & bits_of(b));
    ASSERT_EQ(a.total(), bits_of(a).count());
  }
}

TEST(ByteSet, KeepsColumnsAsAFewRunsHoweverManyRowsTheyHave) {
  constexpr std::uint64_t rows = 1'000'000'000;
  const auto column = [](Bytes first) { return ByteSet(Runs{first, 1000, rows}); };
  const ByteSet all(Bytes{0, 1000 * rows});

  ByteSet on_host = all - column({0, 300}) - column({300, 1000});
  EXPECT_TRUE(on_host.empty());
  on_host += column({296, 300});
  on_host += column({0, 4});
  const ByteSet lacking = column({296, 1000}) - on_host - column({300, 1000});

  EXPECT_TRUE(lacking.empty());
  EXPECT_EQ(on_host.total(), 8 * rows);
  EXPECT_LE(on_host.runs().size(), 8U);
  EXPECT_TRUE((column({0, 300}) += column({300, 1000})).is_one_range());
}

TEST(Packing, LeavesOutTheGapsBetweenPlanesWhoseHalosWrap) {
  constexpr std::uint64_t plane = 1'000'000;
  ByteSet bytes(Runs{{0, 5000}, plane, 9});
  bytes += ByteSet(Runs{{plane - 1000, plane}, plane, 9});

  const Packing packing = Packing::tightest_for(bytes);

  EXPECT_TRUE(packing.holds(bytes));
  EXPECT_FALSE(packing.holds(ByteSet(Bytes{7000, 7001})));
  EXPECT_LE(packing.length(bytes.hull()), bytes.total() + 9 * Packing::alignment);
  EXPECT_EQ(packing.offsets(bytes, 0).total(), bytes.total());
}

TEST(Packing, GivesADeviceTheSameAddressesAsTheHostUses) {
  std::mt19937_64 random(2);
  const auto high_product = [](std::uint64_t a, std::uint64_t b) {
    const auto low = [](std::uint64_t x) { return x & 0xFFFFFFFF; };
    const std::uint64_t middle = (a >> 32) * low(b) + (low(a) * low(b) >> 32);
    return (a >> 32) * (b >> 32) + (middle >> 32) + ((low(a) * (b >> 32) + low(middle)) >> 32);
  };
  for (int round = 0; round < 2000; ++round) {
    const std::uint64_t period = 400 + (random() >> (28 + random() % 30));
    const std::uint64_t begin = random() % (3 * period);
    const Runs runs{{begin, begin + 1 + random() % (period / 3)}, period, 3 + random() % 20};
    const Packing packing = Packing::tightest_for(ByteSet(runs));
    ASSERT_TRUE(packing && packing.holds(ByteSet(runs)));
    const auto [lead, reciprocal, gap, shift] =
        analysis::packing_argument(2, packing.period, packing.gap, packing.phase, -77);

    const Bytes run = runs[random() % runs.count];
    for (const std::uint64_t byte : {run.begin, run.end - 1}) {
      const std::uint64_t x = analysis::virtual_address(2) + byte + lead;
      ASSERT_EQ(static_cast<std::int64_t>(x - gap * high_product(x, reciprocal) + shift),
                packing.position(byte) - 77);
    }
  }
}

}  // namespace
}  // namespace tandem::memory
