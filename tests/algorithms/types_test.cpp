// Every algorithm on every type, at few sizes. These build many programs.
#include <algorithm>
#include <numeric>

#include "algorithms/support.hpp"

namespace tandem::test {
namespace {

template <class T>
class EveryType : public OnEveryDevice {
 protected:
  std::vector<T> data = noise<T>(4500);
};

using Scalars = testing::Types<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                               std::uint32_t, std::int64_t, std::uint64_t, float, double>;
TYPED_TEST_SUITE(EveryType, Scalars, );

TYPED_TEST(EveryType, IsReducedAndScanned) {
  using T = TypeParam;
  const std::vector<T>& values = this->data;
  if constexpr (std::is_floating_point_v<T>) {
    EXPECT_EQ(reduce(this->engine, this->shared, values), pairwise_sum(values));
  } else {
    std::uint64_t wrapped = 0;
    for (const T value : values) wrapped += static_cast<std::uint64_t>(value);
    EXPECT_EQ(reduce<T>(this->engine, this->shared, values), static_cast<T>(wrapped));
    EXPECT_THROW((void)reduce(this->engine, this->shared, values), ArgumentError);
  }
  std::vector<T> least(values.size());
  std::vector<T> expected(values.size());
  std::partial_sum(values.begin(), values.end(), expected.begin(),
                   [](T x, T y) { return std::min(x, y); });
  inclusive_scan(this->engine, this->shared, values, least, Reduction::min);
  EXPECT_TRUE(identical(least, expected));
}

TYPED_TEST(EveryType, IsSearchedAndBinned) {
  const auto& values = this->data;
  const auto found = min_max(this->engine, this->shared, values).value_or(Extremes<TypeParam>{});
  EXPECT_EQ(found.min, *std::min_element(values.begin(), values.end()));
  EXPECT_EQ(found.max_position, std::max_element(values.begin(), values.end()) - values.begin());

  const auto high = kept(values, [](double x) { return x >= 64; });
  EXPECT_TRUE(identical(collect(this->engine, this->shared, from(values).filter("x >= 64")), high));

  std::vector<std::uint32_t> counts(2);
  histogram(this->engine, this->shared, values, counts, 64, 0x1p66);
  EXPECT_THAT(counts, ElementsAre(high.size(), 0));
}

TYPED_TEST(EveryType, IsSorted) {
  // A GPU merges the one, and sorts the other by radix.
  for (const std::size_t size : {600, 8300}) {
    auto keys = noise<TypeParam>(size);
    auto expected = keys;
    std::sort(expected.begin(), expected.end());
    sort(this->engine, {.device = 0}, keys);
    EXPECT_TRUE(identical(keys, expected));
  }
}

using Halves = OnEveryDevice;

TEST_F(Halves, AreStoredAsSuchAndSummedAsFloats) {
  std::vector<std::uint16_t> bits(5000);
  Memory halves = inout(bits);
  halves.type.scalar = Scalar::f16;
  untyped::store(engine, shared, indices(bits.size()).map<float>("2 - (int)(i % 4)").query(),
                 halves);
  EXPECT_THAT(std::vector(bits.begin(), bits.begin() + 4), ElementsAre(0x4000, 0x3C00, 0, 0xBC00));
  EXPECT_EQ(
      detail::unpack<float>(untyped::reduce(engine, shared, untyped::Query::from(halves)).value),
      2500);

  untyped::sort(engine, {}, halves);
  EXPECT_THAT((std::vector{bits[0], bits[1250], bits[2500], bits[3750]}),
              ElementsAre(0xBC00, 0, 0x3C00, 0x4000));
}

}  // namespace
}  // namespace tandem::test
