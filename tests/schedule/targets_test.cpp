// The bounds hold for the simulation only. docs/balancing.md has the figures and their method.
#include "schedule/support.hpp"

namespace tandem::sim {
namespace {

const Study& shared_study() {
  static const Study study = run_study(250);
  return study;
}

const Sample& family_of(const Score& score, Family family) {
  return score.efficiency[static_cast<std::size_t>(family)];
}

TEST(Targets, WarmComputeBoundLaunchesAreNinetyFivePercentEfficient) {
  for (const Family family : {Family::even, Family::ramped, Family::spiky})
    EXPECT_GE(family_of(shared_study().warm, family).mean(), 0.95);
  for (const Family family : {Family::even, Family::ramped})
    EXPECT_GE(family_of(shared_study().warm, family).quantile(0.05), 0.93);
}

TEST(Targets, FirstLaunchesAreNinetyPercentEfficient) {
  EXPECT_GE(shared_study().first.compute_bound().mean(), 0.9);
  for (const Family family : {Family::even, Family::ramped})
    EXPECT_GE(family_of(shared_study().first, family).quantile(0.05), 0.9);
}

TEST(Targets, ADeviceThatHalvesItsSpeedLeavesNinetyPercent) {
  EXPECT_GE(family_of(shared_study().warm, Family::throttled).quantile(0.05), 0.9);
  EXPECT_GE(family_of(shared_study().first, Family::throttled).quantile(0.05), 0.9);
}

TEST(Targets, MostSecondLaunchesAreWithinThreePercentOfTheBestFixedSplit) {
  EXPECT_LE(shared_study().second_over_best_split.quantile(0.75), 1.03);
  EXPECT_LE(shared_study().warm_over_best_split.mean(), 1.01);
}

TEST(Targets, LaunchesAreSeldomSlowerThanTheBestDevice) {
  EXPECT_GE(shared_study().warm_over_best_device.within(1.03), 0.96);
  EXPECT_LE(shared_study().warm_over_best_device.quantile(1), 1.25);
  EXPECT_GE(shared_study().first_over_best_device.within(1.1), 0.96);
}

TEST(Targets, NoCallOnSteepWorkIsMuchSlowerThanTheGpuAlone) {
  EXPECT_GE(shared_study().steep_first.within(1.1), 0.96);
  EXPECT_GE(shared_study().steep_later.within(1.1), 0.96);
  EXPECT_LT(shared_study().steep_first.quantile(1), 2);
  EXPECT_LT(shared_study().steep_later.quantile(1), 1.5);
}

TEST(Targets, FewProgramsStutterOrStayBehindTheBestDevice) {
  EXPECT_GE(shared_study().program_worst.within(1), 0.97);
  EXPECT_GE(shared_study().program_warm.within(1.03), 0.95);
  EXPECT_LE(shared_study().program_loss.mean(), 1.05);
}

TEST(Targets, TimeLostIsAtMostHalfThatOfAnyPolicyWithoutForesight) {
  ASSERT_EQ(shared_study().rivals.size(), 6U);
  for (const Score& rival : shared_study().rivals) {
    if (rival.policy == "Best fixed split") continue;
    EXPECT_LE(shared_study().warm.time_lost(), rival.time_lost() / 2) << rival.policy;
  }
}

TEST(Targets, LosingOneOfTwoEqualDevicesHalfwayCostsAtMostFifteenPercent) {
  EXPECT_LE(shared_study().loss_over_ideal.quantile(1), 1.15);
}

}  // namespace
}  // namespace tandem::sim
