// How the engine waits: it needs no timer to make progress, and it notices a reset of the GPU.
#include <future>

#include "machines/rig.hpp"
#include "machines/system_limits.hpp"

namespace machines {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// No test here lasts until the first tick, unless it waits for one.
constexpr double endless_tick_seconds = 40;
/// Makes a job take 20 ms, which is longer than any wait polls.
constexpr double slow_cost = 20e6 / default_items;

void refuse_callbacks() {
  emulated::arm({.call = "clSetEventCallback", .times = emulated::forever, .status = -59});
}

void reset_in_next_kernel(const char* device) {
  emulated::arm({.device = device, .call = "clEnqueueNDRangeKernel", .effect = Effect::reset});
}

/// The parameter says whether the driver has callbacks, which Wine does not.
class Waiting : public Emulated, public testing::WithParamInterface<bool> {
 protected:
  static void use(const std::vector<std::string>& devices, double cost = slow_cost) {
    emulated::use_machine(machine_of(devices, cost));
    if (!GetParam()) refuse_callbacks();
  }
};
INSTANTIATE_TEST_SUITE_P(Callbacks, Waiting, testing::Bool());

TEST_P(Waiting, NoJobNeedsATimerAloneOrSplit) {
  use({discrete("a"), discrete("b"), in_place("c")});
  const CoarseTimer timer(endless_tick_seconds);
  Rig rig;

  for (const Job& job : all_jobs) {
    job.run(rig, {}, default_items);
    job.run(rig, {.device = 0}, default_items);
    job.run(rig, rig.evenly(), default_items);
  }

  EXPECT_EQ(CoarseTimer::expiries(), 0U);
}

TEST_P(Waiting, LaunchesThatCompeteForDevicesNeedNoTimer) {
  use({discrete("a"), discrete("b")});
  const CoarseTimer timer(endless_tick_seconds);
  Rig rig;
  const auto launch = [&] {
    for (int i = 0; i < 4; ++i) run_inout(rig, i % 2 == 0 ? rig.evenly() : tandem::RunOptions());
  };

  auto other = std::async(std::launch::async, launch);
  launch();
  other.get();

  EXPECT_EQ(CoarseTimer::expiries(), 0U);
}

TEST_P(Waiting, TakingOverFromAFailedDeviceNeedsNoTimer) {
  use({discrete("sound"), in_place("failing")});
  Rig rig;
  rig.wake();
  emulated::arm(
      {.device = "failing", .call = "clEnqueueNDRangeKernel", .effect = Effect::fail_halfway});
  const CoarseTimer timer(endless_tick_seconds);

  EXPECT_THAT(part_of(run_inout(rig, rig.evenly()), "failing").error, Not(IsEmpty()));

  EXPECT_EQ(CoarseTimer::expiries(), 0U);
}

TEST_P(Waiting, AResetOfTheOnlyDeviceEndsTheRunAndTheNextWorks) {
  use({discrete("gpu")});
  Rig rig;
  run_inout(rig, {});
  reset_in_next_kernel("gpu");

  EXPECT_THAT(device_error_of([&] { run_inout(rig, {}); }), HasSubstr("CL_OUT_OF_RESOURCES"));

  run_inout(rig, {});
}

TEST_P(Waiting, WorkLostInAResetIsRedoneElsewhere) {
  use({discrete("sound"), discrete("staged"), in_place("shared")});
  Rig rig;
  rig.wake();
  reset_in_next_kernel("staged");
  reset_in_next_kernel("shared");

  const tandem::Report report = run_inout(rig, rig.evenly());

  EXPECT_THAT(part_of(report, "staged").error, HasSubstr("CL_OUT_OF_RESOURCES"));
  EXPECT_THAT(part_of(report, "shared").error, HasSubstr("failed with CL_"));
}

using BlockingWait = Emulated;

TEST_F(BlockingWait, IsNotMadeOnNvidiaWhereItWouldOccupyACore) {
  constexpr std::size_t group = 256;
  emulated::use_machine(machine_of({discrete("gpu", R"("vendor_id": "0x10de")")}, 0.8e9 / 2048));
  Rig rig;
  Values values = some_values(group);

  rig.engine.run(rig.program.kernel("job_bump"), tandem::Grid{group}.local(group),
                 tandem::inout(values).per_item());

  EXPECT_GT(emulated::counters("gpu").longest_kernel_seconds, 0.7);
  EXPECT_EQ(emulated::counters("gpu").calls_by_name["clWaitForEvents"], 0U);
}

TEST_F(BlockingWait, DoesNotKeepAHungDeviceFromBeingAbandoned) {
  emulated::use_machine(machine_of({discrete("sound"), discrete("stuck")}));
  refuse_callbacks();
  Rig rig;
  for (int i = 0; i < 4; ++i) run_inout(rig, rig.wake().evenly());
  emulated::arm({.device = "stuck", .call = "clEnqueueNDRangeKernel", .effect = Effect::hang});

  EXPECT_THAT(part_of(run_inout(rig, rig.evenly()), "stuck").error, HasSubstr("abandoned"));
  emulated::release_hangs();
}

}  // namespace
}  // namespace machines
