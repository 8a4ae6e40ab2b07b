#include "cluster/allotment.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tandem::cluster {
namespace {

using testing::ElementsAre;

auto gets(std::size_t users, auto... ids) { return testing::FieldsAre(ElementsAre(ids...), users); }

TEST(Allot, DealsTheGpusOutBeforeTheCpu) {
  const Claim all{.gpus = {"a", "b", "c"}, .cpus = {"cpu"}};

  EXPECT_THAT(allot(std::vector(2, all)), ElementsAre(gets(1, "a", "c"), gets(1, "b", "cpu")));
}

TEST(Allot, HasSurplusRanksShareTheLeastUsedDevice) {
  const Claim all{.gpus = {"a", "b"}};

  EXPECT_THAT(allot(std::vector(3, all)), ElementsAre(gets(2, "a"), gets(1, "b"), gets(2, "a")));
}

TEST(Allot, KeepsHostsApartThoughTheirDevicesHaveTheSameIds) {
  const std::vector<Claim> claims{{0, {"a", "b"}}, {1, {"a", "b"}}, {0, {"a", "b"}}};

  EXPECT_THAT(allot(claims), ElementsAre(gets(1, "a"), gets(1, "a", "b"), gets(1, "b")));
}

TEST(Allot, LeavesADeviceToTheRankThatSelectsNoOther) {
  const std::vector<Claim> claims{{.gpus = {"a", "b"}}, {.gpus = {"a"}}};

  EXPECT_THAT(allot(claims), ElementsAre(gets(1, "b"), gets(1, "a")));
}

}  // namespace
}  // namespace tandem::cluster
