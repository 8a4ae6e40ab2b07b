#include "platform/host.hpp"

#include <thread>

#include "platform/scratch.hpp"
#include "platform/sysfs.hpp"

namespace tandem::platform {
namespace {

TEST(Host, HasSomeThreadsAndMemory) {
  EXPECT_GE(usable_threads(), 1);
  EXPECT_LE(usable_threads(), std::thread::hardware_concurrency());
  EXPECT_GT(host_memory_bytes(), 1U << 26U);
}

TEST(OnBattery, NeedsTheMachinesOwnBatteryDischargingAndNoMains) {
  const ScratchFolder root;
  const auto supply = [&](const std::string& file, const char* text) {
    root.write("sys/class/power_supply/" + file, text);
  };
  supply("mouse/type", "Battery\n");
  supply("mouse/scope", "Device\n");
  supply("mouse/status", "Discharging\n");
  EXPECT_FALSE(sysfs::on_battery(root.path));

  supply("BAT0/type", "Battery\n");
  supply("BAT0/status", "Discharging\n");
  supply("AC/type", "Mains\n");
  supply("AC/online", "0\n");
  EXPECT_TRUE(sysfs::on_battery(root.path));

  supply("AC/online", "1\n");
  EXPECT_FALSE(sysfs::on_battery(root.path));
}

TEST(ControlGroups, GiveTheTightestLimitOnTheWayUp) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "0::/pod/job\n");
  root.write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/pod/job/memory.max", "max\n");
  EXPECT_EQ(sysfs::thread_quota(root.path), std::nullopt);
  EXPECT_EQ(sysfs::memory_limit_bytes(root.path), std::nullopt);

  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/pod/memory.max", "8589934592\n");
  EXPECT_EQ(sysfs::thread_quota(root.path), 3);
  EXPECT_EQ(sysfs::memory_limit_bytes(root.path), 8589934592U);
}

TEST(ControlGroups, AreReadInVersionOneToo) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "5:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n2:cpuset:/\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n");

  EXPECT_EQ(sysfs::thread_quota(root.path), 1);
  EXPECT_EQ(sysfs::memory_limit_bytes(root.path), 1073741824U);
}

}  // namespace
}  // namespace tandem::platform
