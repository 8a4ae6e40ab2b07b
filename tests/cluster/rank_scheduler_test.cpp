// In virtual time, so the bounds on efficiency do not depend on this machine.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cluster/simulation.hpp"

namespace tandem::sim {
namespace {

const Work heavy{.units = 1 << 20, .cost = 10, .bytes_in = 4, .bytes_out = 4};

double efficiency_after(Campaign& campaign, int launches) {
  for (int launch = 0; launch < launches; ++launch) campaign.run();
  return campaign.ideal_seconds() / campaign.run();
}

TEST(RankScheduler, KeepsUnequalRanksBusyToTheEndFromTheFirstLaunch) {
  Campaign campaign({.speeds = {1e8, 2e8, 3e8, 4e8}}, heavy);

  EXPECT_GT(efficiency_after(campaign, 0), 0.9);
  EXPECT_GT(efficiency_after(campaign, 2), 0.95);
}

TEST(RankScheduler, DoesNotTakeARankThatAnswersLateForASlowLink) {
  Campaign campaign({.speeds = {4e8, 8e8, 16e8, 32e8}, .oversleep_seconds = 6e-3}, heavy);

  EXPECT_GT(efficiency_after(campaign, 4), 0.9);
}

TEST(RankScheduler, KeepsALightJobOnTheRootWhenTheNetworkIsSlow) {
  Campaign campaign({.speeds = {1e10, 1e10, 1e10}, .bytes_per_second = 1e8}, heavy);

  EXPECT_GT(efficiency_after(campaign, 6), 0.32);
  EXPECT_GT(campaign.units[0], 0.97 * heavy.units);
}

TEST(RankScheduler, DoesNotKeepTryingEachOfManyRanksAlone) {
  Site site = mixed_site(48, 1e9);
  site.bytes_per_second = 1.2e9;
  Campaign campaign(site, {.units = 1 << 12, .bytes_in = 4, .bytes_out = 4});
  efficiency_after(campaign, 700);
  double seconds = 0;

  for (int launch = 0; launch < 300; ++launch) seconds += campaign.run();

  EXPECT_LT(seconds / 300, 1.5e-3);  // A remote rank alone takes 7 ms.
}

TEST(RankScheduler, ShiftsDistributedDataTowardsTheFasterRankAndThenLeavesIt) {
  Campaign campaign({.speeds = {1e8, 3e8}}, heavy, /*distributed=*/true);

  campaign.run();
  EXPECT_EQ(campaign.units[0], heavy.units / 2);
  EXPECT_GT(efficiency_after(campaign, 8), 0.95);
  const std::vector settled = campaign.units;
  efficiency_after(campaign, 20);
  EXPECT_EQ(campaign.units, settled);
}

TEST(RankScheduler, LeavesDistributedDataWhereMovingItWouldNotRepay) {
  Campaign campaign({.speeds = {1e10, 3e10}, .bytes_per_second = 1e7}, heavy, /*distributed=*/true);

  efficiency_after(campaign, 20);

  EXPECT_EQ(campaign.units[0], heavy.units / 2);
}

TEST(Targets, TheSchedulerBalancesMoreRanksThanOneBalancerTakes) {
  for (const std::size_t ranks : {64, 65, 200}) {
    for (const bool distributed : {false, true}) {
      Campaign campaign(mixed_site(ranks, 1e6), heavy, distributed);

      EXPECT_GT(efficiency_after(campaign, distributed ? 20 : 3), 0.8) << ranks << " ranks";
    }
  }
}

TEST(RankScheduler, FollowsAFixedSplitAcrossGroups) {
  Campaign campaign(mixed_site(100, 1e6), {.units = 4950});
  for (int rank = 0; rank < 100; ++rank) campaign.split.push_back(rank);

  campaign.run();

  EXPECT_THAT(campaign.units, testing::ElementsAreArray(campaign.split));
}

TEST(RankScheduler, HandsOutEachUnitOnceWhenThereAreFewerThanRanks) {
  for (const std::uint64_t units : {1, 2, 63, 101}) {
    for (const bool distributed : {false, true}) {
      Campaign campaign(mixed_site(100, 1e6), {.units = units, .bytes_in = 4}, distributed);

      EXPECT_NO_THROW(efficiency_after(campaign, 12));
    }
  }
}

}  // namespace
}  // namespace tandem::sim
