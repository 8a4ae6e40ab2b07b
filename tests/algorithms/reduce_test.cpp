#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "algorithms/support.hpp"

namespace tandem::test {
namespace {

using Reduce = OnEveryDevice;
using Scan = OnEveryDevice;

/// Composes maps `t -> a * t + b`, each packed as `a` above `b`: associative, but not commutative.
const Operator compose(
    "upsample((uint)(x >> 32) * (uint)(y >> 32), (uint)x * (uint)(y >> 32) + (uint)y)",
    std::uint64_t{1} << 32);

std::uint64_t composed(std::uint64_t x, std::uint64_t y) {
  return (x >> 32) * (y >> 32) << 32 | static_cast<std::uint32_t>(x * (y >> 32) + y);
}

std::vector<std::uint64_t> invertible_maps(std::size_t count) {
  std::vector<std::uint64_t> maps = noise<std::uint64_t>(count);
  for (std::uint64_t& map : maps) map |= std::uint64_t{1} << 32;
  return maps;
}

TEST_F(Reduce, GivesThePairwiseSumsBitsUnderAnySplit) {
  sweep([&](const RunOptions& options, std::size_t size) {
    const std::vector<float> values = noise<float>(size);
    EXPECT_EQ(reduce(engine, options, values), pairwise_sum(values));
  });
}

TEST_F(Reduce, KeepsDenormalsOnEveryDevice) {
  for (const std::uint32_t exponents : {0x00000000U, 0x01800000U, 0x0F800000U}) {
    std::vector<float> values;
    for (const std::uint32_t bits : noise<std::uint32_t>(9000)) {
      values.push_back(std::bit_cast<float>(bits & (0x807FFFFF | exponents)));
    }
    for (const RunOptions& options : splits()) {
      EXPECT_EQ(reduce(engine, options, values), pairwise_sum(values));
    }
  }
}

TEST_F(Reduce, DefinesZerosNansAndOverflow) {
  const auto sum_bits = [&](const std::vector<float>& values) {
    return std::bit_cast<std::uint32_t>(reduce(engine, shared, values));
  };
  EXPECT_EQ(sum_bits({}), 0U);
  EXPECT_EQ(sum_bits(std::vector<float>(4096, -0.0F)), 0U);
  EXPECT_EQ(sum_bits({3e38F, 3e38F}), std::bit_cast<std::uint32_t>(infinity));
  EXPECT_EQ(sum_bits({1, -not_a_number}), std::bit_cast<std::uint32_t>(not_a_number));
  EXPECT_EQ(sum_bits({infinity, -infinity}), std::bit_cast<std::uint32_t>(not_a_number));
}

TEST_F(Reduce, PassesOverNansInAMaximum) {
  std::vector<float> values(9000, not_a_number);
  EXPECT_EQ(reduce(engine, shared, values, Reduction::max), -infinity);
  values[5] = -7;
  values[8200] = -2;
  EXPECT_EQ(reduce(engine, shared, values, Reduction::max), -2);
}

TEST_F(Reduce, AppliesACallersOperatorInOrder) {
  sweep([&](const RunOptions& options, std::size_t size) {
    const auto maps = invertible_maps(size);
    EXPECT_EQ(reduce(engine, options, maps, compose),
              std::accumulate(maps.begin(), maps.end(), std::uint64_t{1} << 32, composed));
  });
}

TEST_F(Reduce, FindsTheFirstExtremesAndIgnoresNans) {
  sweep([&](const RunOptions& options, std::size_t size) {
    std::vector<float> values = noise<float>(size);
    for (float& value : values) value = std::round(value / 4096);
    const auto low = std::min_element(values.begin(), values.end());
    const auto high = std::max_element(values.begin(), values.end());
    const Extremes<float> expected{size ? *low : 0, size ? *high : 0,
                                   static_cast<std::size_t>(low - values.begin()),
                                   static_cast<std::size_t>(high - values.begin())};
    values.push_back(not_a_number);

    const auto found = min_max(engine, options, values);

    ASSERT_EQ(found.has_value(), size != 0);
    if (!found) return;
    EXPECT_EQ(std::tie(found->min, found->max, found->min_position, found->max_position),
              std::tie(expected.min, expected.max, expected.min_position, expected.max_position));
  });
}

TEST_F(Reduce, FindsALoneSurvivorAtEitherLimitOfItsType) {
  using Limits = std::numeric_limits<int>;
  for (const RunOptions& options : splits()) {
    for (const int survivor : {Limits::min(), Limits::max()}) {
      std::vector<int> values(6000);
      values[5000] = survivor;

      const auto found = min_max(engine, options, from(values).filter("x != 0")).value();

      EXPECT_EQ(std::tuple(found.min, found.max, found.min_position, found.max_position),
                std::tuple(survivor, survivor, 5000U, 5000U));
    }
  }
}

TEST_F(Reduce, CountsAHistogramExactlyAtItsEdges) {
  std::vector<float> values = noise<float>(20000);
  for (std::size_t i = 0; i < values.size(); i += 2) values[i] = std::round(values[i]);
  values.insert(values.end(), {-0.0F, -1e-40F, -64, 64, not_a_number, infinity, -infinity});
  for (const std::size_t bins : {1, 128, 8192}) {
    std::vector<std::uint32_t> expected(bins);
    for (const double value : values) {
      if (value >= -64 && value < 64)
        ++expected[(std::lrint(std::floor(value * 64)) + 4096) * bins / 8192];
    }
    for (const RunOptions& options : splits()) {
      std::vector<std::uint32_t> counts(bins, 9);
      histogram(engine, options, values, counts, -64, 64);
      EXPECT_TRUE(identical(counts, expected));
    }
  }
}

TEST_F(Scan, WrapsIntegersAndMayOverwriteItsInput) {
  sweep([&](const RunOptions& options, std::size_t size) {
    std::vector<std::uint32_t> values = noise<std::uint32_t>(size);
    std::vector<std::uint32_t> inclusive(size);
    std::vector<std::uint32_t> expected(size);

    inclusive_scan(engine, options, values, inclusive);
    std::inclusive_scan(values.begin(), values.end(), expected.begin());
    EXPECT_TRUE(identical(inclusive, expected));

    std::exclusive_scan(values.begin(), values.end(), expected.begin(), 7U);
    exclusive_scan(engine, options, values, values, 7);
    EXPECT_TRUE(identical(values, expected));
  });
}

TEST_F(Scan, GivesTheSameFloatsUnderAnySplit) {
  const std::vector<float> values = noise<float>(30000);
  std::vector<float> first(values.size());
  exclusive_scan(engine, values, first);
  EXPECT_FALSE(std::signbit(first[0]));
  double exact = 0;
  for (std::size_t i = 0; i < values.size(); exact += values[i++]) ASSERT_NEAR(first[i], exact, 2);

  for (const RunOptions& options : splits()) {
    std::vector<float> again(values.size());
    exclusive_scan(engine, options, values, again);
    EXPECT_TRUE(identical(again, first));
  }
}

TEST_F(Scan, OfALargeResidentArrayGivesTheSameFloatsAsUnderASplit) {
  const std::vector<float> values = noise<float>(600'001);
  std::vector<float> expected(values.size());
  exclusive_scan(engine, shared, values, expected, 0.25F);

  for (const RunOptions& options : splits()) {
    Array<float> resident(engine, values.size());
    transform(engine, {.device = 0}, values, resident, "x");

    const Report report = exclusive_scan(engine, options, resident, resident, 0.25F);

    EXPECT_TRUE(identical(resident.read(), expected));
    const bool in_one_launch =
        engine.devices()[0].vendor == Vendor::nvidia && options.split.empty();
    EXPECT_EQ(report.kernel, in_one_launch ? "scan" : "scan_blocks");
  }
}

TEST_F(Scan, AppliesACallersOperatorInOrder) {
  sweep([&](const RunOptions& options, std::size_t size) {
    const auto maps = invertible_maps(size);
    std::vector<std::uint64_t> expected(size);
    std::partial_sum(maps.begin(), maps.end(), expected.begin(), composed);
    Array<std::uint64_t> scanned(engine, size);
    inclusive_scan(engine, options, maps, scanned, compose);
    EXPECT_TRUE(identical(scanned.read(), expected));
  });
}

TEST_F(Scan, OfFewIntegersStreamsThroughDevicesTooSmallForThem) {
  Engine cramped(EngineOptions{.device_memory_budget = 1 << 20, .in_place = false});
  const std::vector<std::uint32_t> values = noise<std::uint32_t>(200000);
  std::vector<std::uint32_t> expected(values.size());
  std::inclusive_scan(values.begin(), values.end(), expected.begin());
  std::vector<std::uint32_t> totals(values.size());

  inclusive_scan(cramped, values, totals);

  EXPECT_TRUE(identical(totals, expected));
}

TEST_F(Scan, TellsOfProgressOnceOverBothPasses) {
  std::vector<std::uint32_t> values(300000);
  std::vector<double> told;
  inclusive_scan(engine, {.progress = [&](double done) { told.push_back(done); }}, values, values);
  ASSERT_FALSE(told.empty());
  EXPECT_TRUE(std::is_sorted(told.begin(), told.end()));
  EXPECT_EQ(told.back(), 1);
}

}  // namespace
}  // namespace tandem::test
