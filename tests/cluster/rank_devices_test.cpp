#include "cluster/rank_devices.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tandem::cluster {
namespace {

using testing::ElementsAre;

auto gets(std::size_t users, auto... ids) { return testing::FieldsAre(ElementsAre(ids...), users); }

TEST(AssignDevices, GivesOutTheGpusBeforeTheCpu) {
  const DeviceRequest all{.gpus = {"a", "b", "c"}, .cpus = {"cpu"}};

  EXPECT_THAT(assign_devices(std::vector(2, all)),
              ElementsAre(gets(1, "a", "c"), gets(1, "b", "cpu")));
}

TEST(AssignDevices, HasSurplusRanksShareTheLeastUsedDevice) {
  const DeviceRequest all{.gpus = {"a", "b"}};

  EXPECT_THAT(assign_devices(std::vector(3, all)),
              ElementsAre(gets(2, "a"), gets(1, "b"), gets(2, "a")));
}

TEST(AssignDevices, KeepsHostsApartThoughTheirDevicesHaveTheSameIds) {
  const std::vector<DeviceRequest> requests{{0, {"a", "b"}}, {1, {"a", "b"}}, {0, {"a", "b"}}};

  EXPECT_THAT(assign_devices(requests), ElementsAre(gets(1, "a"), gets(1, "a", "b"), gets(1, "b")));
}

TEST(AssignDevices, LeavesADeviceToTheRankThatSelectsNoOther) {
  const std::vector<DeviceRequest> requests{{.gpus = {"a", "b"}}, {.gpus = {"a"}}};

  EXPECT_THAT(assign_devices(requests), ElementsAre(gets(1, "b"), gets(1, "a")));
}

}  // namespace
}  // namespace tandem::cluster
