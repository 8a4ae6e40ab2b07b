#include <numbers>

#include "schedule/support.hpp"

namespace tandem::sim {
namespace {

using testing::ElementsAre;

schedule::Shares by_weight(std::uint64_t units, std::vector<double> weights) {
  return schedule::proportional_shares(units, weights);
}

TEST(Estimate, IgnoresOneStallAndFollowsTwo) {
  schedule::Estimate estimate(1, 0.05);

  estimate.observe({50, 50}, 0.05, /*stall=*/100);
  EXPECT_EQ(estimate.at(), 1);
  estimate.observe({40, 40}, 0.05, /*stall=*/100);
  EXPECT_NEAR(estimate.at(), 40, 0.1);
}

TEST(Estimate, BelievesAtOnceWhatIsFasterOrTooSlowForAStall) {
  schedule::Estimate faster(1, 0.05);
  schedule::Estimate slower(1, 0.05);

  faster.observe({0.1, 0.1}, 0.05);
  slower.observe({50, 50}, 0.05, /*stall=*/10);

  EXPECT_NEAR(faster.at(), 0.1, 0.001);
  EXPECT_NEAR(slower.at(), 50, 0.1);
}

TEST(Estimate, WeighsATimingAgainstWhatIsBelievedByTheirVariances) {
  schedule::Estimate estimate(1, 0.2);

  estimate.observe({std::exp(0.5), std::exp(0.5)}, 0.1);

  EXPECT_NEAR(std::log(estimate.at()), 0.4, 1e-9);
  EXPECT_NEAR(estimate.spread(), 0.2 / std::sqrt(5), 1e-9);
}

TEST(Estimate, TakesABoundAsCuttingOffOneSide) {
  schedule::Estimate below(1, 1);
  schedule::Estimate above(1, 1);

  below.observe({0, 1}, 1e-6);
  above.observe({1, never}, 1e-6);

  const double half_normal_mean = std::sqrt(2 / std::numbers::pi);
  EXPECT_NEAR(std::log(below.at()), -half_normal_mean, 1e-6);
  EXPECT_NEAR(std::log(above.at()), half_normal_mean, 1e-6);
  EXPECT_NEAR(below.spread(), std::sqrt(1 - 2 / std::numbers::pi), 1e-6);
}

TEST(CommonFinish, LeavesOutADeviceThatStartsTooLate) {
  const std::array<schedule::Supply, 3> offers{{{0, 1}, {1, 0.5}, {100, 0.01}}};
  const auto team = schedule::Team::of(0) | schedule::Team::of(1) | schedule::Team::of(2);

  EXPECT_DOUBLE_EQ(schedule::common_finish(team, 10, [&](std::size_t d) { return offers[d]; }), 4);
}

TEST(ProportionalShares, GiveTheSpareUnitsToTheLargestRemainders) {
  EXPECT_THAT(by_weight(10, {0.14, 0.29, 0.57}),
              ElementsAre(Range{0, 1}, Range{1, 4}, Range{4, 10}));
}

TEST(ProportionalShares, GiveNothingToAZeroWeightEvenWithUnitsToSpare) {
  EXPECT_THAT(by_weight(1, {0, 1, 1}), ElementsAre(Range{}, Range{0, 1}, Range{}));
}

TEST(ProportionalShares, CoverTheLargestCountWithExtremeWeights) {
  const std::uint64_t most = ~std::uint64_t{0};

  const auto shares = by_weight(most, {1e308, 1e308, 1e308});

  EXPECT_EQ(shares[2].end, most);
  for (const Range share : shares) EXPECT_NEAR(static_cast<double>(share.size()), 0x1p64 / 3, 1e4);
}

TEST(CostMap, MeasuresAndCutsByCost) {
  const schedule::CostMap cost_map({1, 1, 5, 1});

  EXPECT_DOUBLE_EQ(cost_map.density({0, 200}, 400), 0.5);
  EXPECT_DOUBLE_EQ(cost_map.density({200, 300}, 400), 2.5);
  EXPECT_DOUBLE_EQ(cost_map.extent(100, 175, 400), 150);
}

TEST(CostMap, TellsASlowDeviceFromDearWork) {
  const auto measure = [](double expensive) {
    std::vector<schedule::Reading> readings;
    readings.reserve(32);
    for (std::uint64_t i = 0; i < 32; ++i) {
      const double seconds = (i % 2 == 0 ? 1 : 20) * (i < 24 ? 1 : expensive);
      readings.push_back({i % 2, {i * 8, i * 8 + 8}, {seconds, seconds}});
    }
    return schedule::CostMap().updated(readings, 256);
  };

  EXPECT_TRUE(measure(1).measured() && measure(1).flat());
  EXPECT_NEAR(measure(10).density({192, 256}, 256) / measure(10).density({0, 192}, 256), 10, 1e-6);
}

TEST(Simulator, OverlapsTheStagesOfADiscreteDevice) {
  const Work work{.cost = 0.16, .bytes_in = 4, .bytes_out = 4};  // Three stages of 2.7 ms each.

  EXPECT_THAT(best_alone(cards({1}), work), testing::DoubleNear(3.2e-3, 0.3e-3));
}

TEST(Simulator, NeverBeatsItsOwnIdeal) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Case made = make_case(seed);
    made.machine.noise = 0;

    EXPECT_GT(Session(made.machine).run(made.work).seconds, ideal_seconds(made.machine, made.work))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace tandem::sim
