#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "algorithms/support.hpp"

namespace tandem::test {
namespace {

using Sort = OnEveryDevice;

TEST_F(Sort, AgreesWithTheStandardLibrary) {
  sweep([&](const RunOptions& options, std::size_t size) {
    std::vector<int> expected = noise<int>(size);
    Array<int> keys(engine, expected);
    std::sort(expected.begin(), expected.end());
    sort(engine, options, keys);
    EXPECT_TRUE(identical(keys.read(), expected));
  });
}

TEST_F(Sort, OfManyKeysEndsItsLoopsOnEveryDevice) {
  for (const RunOptions& options : splits()) {
    std::vector<int> keys = noise<int>(300'007);
    std::vector<int> expected = keys;
    std::sort(expected.begin(), expected.end());

    sort(engine, options, keys);

    EXPECT_TRUE(identical(keys, expected));
  }
}

TEST_F(Sort, IsStableEitherWayWithEqualZerosAndNansGreatest) {
  using Record = std::array<std::uint16_t, 3>;
  const auto less = [](float a, float b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  constexpr float special[] = {0.0F,     -0.0F,     not_a_number, -not_a_number,
                               infinity, -infinity, 1e-40F};
  for (const std::size_t size : {900, 20001}) {
    std::vector<float> given = noise<float>(size);
    for (std::size_t i = 0; i < size; i += 3) given[i] = special[i % 7];
    std::vector<Record> records(size);
    for (std::size_t i = 0; i < size; ++i) records[i] = {static_cast<std::uint16_t>(i), 1, 2};

    for (const Order order : {Order::ascending, Order::descending}) {
      std::vector<Record> expected = records;
      std::stable_sort(expected.begin(), expected.end(), [&](Record a, Record b) {
        if (order == Order::descending) std::swap(a, b);
        return less(given[a[0]], given[b[0]]);
      });
      std::vector<float> expected_keys(size);
      for (std::size_t i = 0; i < size; ++i) expected_keys[i] = given[expected[i][0]];

      for (const RunOptions& options : splits()) {
        std::vector<float> keys = given;
        std::vector<Record> values = records;
        sort_by_key(engine, options, keys, values, order);
        EXPECT_TRUE(identical(keys, expected_keys));
        EXPECT_TRUE(identical(values, expected));
      }
    }
  }
}

TEST(OutOfCore, AlgorithmsStreamThroughDevicesTooSmallForTheirData) {
  Engine small(EngineOptions{.device_memory_budget = 1 << 19, .in_place = false});
  std::vector<int> keys = noise<int>(300001);
  std::vector<int> expected = keys;
  std::sort(expected.begin(), expected.end());
  sort(small, keys);
  EXPECT_TRUE(identical(keys, expected));

  std::vector<std::uint32_t> values = noise<std::uint32_t>(300001);
  const Function low = Function("x < limit").with("limit", 1U << 31);
  EXPECT_TRUE(identical(collect(small, from(values).filter(low)),
                        kept(values, [](auto x) { return x < 1U << 31; })));

  std::vector<std::uint32_t> sums(values.size());
  inclusive_scan(small, values, sums);
  std::partial_sum(values.begin(), values.end(), values.begin());
  EXPECT_TRUE(identical(sums, values));
}

}  // namespace
}  // namespace tandem::test
