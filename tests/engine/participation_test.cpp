#include "execute/participation.hpp"

#include <gtest/gtest.h>

namespace tandem::test {
namespace {

using runtime::Participation;

TEST(Participation, APendingDeviceIsAvailableUntilItTurnsOutUnableToJoin) {
  Participation device(Participation::Stage::pending);
  EXPECT_TRUE(device.available());
  EXPECT_FALSE(device.begin_leaving());
  EXPECT_TRUE(device.pending());

  device.leave();

  EXPECT_FALSE(device.available());
  EXPECT_TRUE(device.gone_for_good());
}

TEST(Participation, ADeviceThatFailsTwiceIsSentAwayOnce) {
  Participation device(Participation::Stage::ready);

  EXPECT_TRUE(device.begin_leaving());
  EXPECT_FALSE(device.begin_leaving());

  EXPECT_TRUE(device.leaving());
  EXPECT_FALSE(device.available());
  EXPECT_FALSE(device.gone_for_good());
}

TEST(Participation, ASlowDeviceStaysAvailableAndCanBeRecalled) {
  Participation device(Participation::Stage::ready);
  device.set_recallable(true);
  ASSERT_TRUE(device.begin_leaving());
  device.leave();
  EXPECT_TRUE(device.available());
  EXPECT_FALSE(device.gone_for_good());

  device.join();

  EXPECT_TRUE(device.ready());
  EXPECT_FALSE(device.recallable());
}

TEST(Participation, ADeviceStragglesFromWhenItIsGoneUntilItsLastTaskEnds) {
  Participation device(Participation::Stage::ready);
  device.begin_task();
  device.begin_task();
  ASSERT_TRUE(device.begin_leaving());
  EXPECT_FALSE(device.straggling());

  device.leave();
  device.end_task();
  EXPECT_TRUE(device.straggling());

  device.end_task();
  EXPECT_FALSE(device.straggling());
  EXPECT_EQ(device.tasks_ended(), 2U);
}

}  // namespace
}  // namespace tandem::test
