#include "memory/byte_set.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace tandem::memory {
namespace {

std::bitset<64> bits_of(const ByteSet& set) {
  std::bitset<64> bits;
  std::uint64_t last_end = 0;
  for (const Bytes range : set.ranges()) {
    EXPECT_TRUE(range.begin < range.end && (bits.none() || last_end < range.begin));
    for (last_end = range.begin; last_end < range.end; ++last_end) bits.set(last_end);
  }
  return bits;
}

TEST(ByteSet, BehavesAsASetOfBytesAndStaysMinimal) {
  std::mt19937 random(1);
  const auto any_set = [&] {
    std::vector<Bytes> ranges(random() % 6);
    for (Bytes& range : ranges) range.end = (range.begin = random() % 52) + random() % 12;
    return ByteSet(ranges);
  };
  for (int round = 0; round < 2000; ++round) {
    const ByteSet a = any_set();
    const ByteSet b = any_set();
    ByteSet both = a;
    both += b;

    EXPECT_EQ(bits_of(both), bits_of(a) | bits_of(b));
    EXPECT_EQ(bits_of(a - b), bits_of(a) & ~bits_of(b));
    EXPECT_EQ(bits_of(a & b), bits_of(a) & bits_of(b));
    EXPECT_EQ(a.total(), bits_of(a).count());
  }
}

}  // namespace
}  // namespace tandem::memory
