// What learning about the devices costs a program's steps.
#include "schedule/support.hpp"

namespace tandem::sim {
namespace {

using testing::Each;
using testing::Lt;

/// Its CPU compiles for 80 ms on a first narrow piece, and again on a first wide one.
Machine compiling_workstation() {
  Machine machine = workstation();
  machine.devices[cpu].compile_seconds = 0.08;
  return machine;
}

TEST(Steps, AKernelThatCannotBeSplitNeverWaitsForAFarSlowerDevice) {
  for (const bool always_cold : {false, true}) {
    Session session(compiling_workstation());
    session.machine.devices[cpu].always_cold = always_cold;
    Work work = streaming_work(1 << 24, 10);
    work.divisible = false;
    work.handicaps = {1, 8};
    const double first = session.run(work).seconds;

    EXPECT_THAT(session.repeat(work, 2000), Each(Lt(2 * first + 1e-3))) << always_cold;
  }
}

TEST(Steps, ABetterDeviceIsFoundWithoutWaitingForItsCompiler) {
  for (const bool divisible : {false, true}) {
    Session session(compiling_workstation());
    Work work = streaming_work(1 << 20, 1);
    work.divisible = divisible;
    const double first = session.run(work).seconds;

    EXPECT_THAT(session.repeat(work, 1000), Each(Lt(2 * first + 1e-3))) << divisible;
    EXPECT_LT(median(session.repeat(work, 21)), 0.7 * first) << divisible;
  }
}

TEST(Steps, OneOffWorkThatKeepsComingBackCountsAgainstItsDevice) {
  Session session(cards({1, 0.7}));
  session.machine.devices[1].guess = 2e9;
  session.machine.devices[1].always_cold = true;
  Work work = lasting(0.005);
  work.divisible = false;
  session.repeat(work, 30);

  EXPECT_LT(median(session.repeat(work, 21)), 0.0052);
}

TEST(Steps, TwoEqualDevicesShareAFewSlowItemsEvenly) {
  for (const std::uint64_t units : {64, 1000}) {
    for (std::uint64_t seed = 0; seed < 50; ++seed) {
      const Device cores{.latency = 65e-6, .fill_units = 2, .cpu = true, .compile_seconds = 0.06};
      Session session({.devices = {cores, cores}, .noise = 0.05}, seed);
      const Work work{
          .units = units, .items_per_unit = 1, .cost = 0.2e9 / static_cast<double>(units)};
      session.run(work);

      EXPECT_LT(median(session.repeat(work, 5)), 0.11) << units << " items, seed " << seed;
    }
  }
}

TEST(Steps, AStopIsQuickAfterAScalarHasMadeTheKernelFarSlower) {
  Session session({.devices = {{.latency = 65e-6, .fill_units = 4, .cpu = true}}});
  Work work = lasting(0.005);
  const auto run_watched = [&] {
    Job job = session.job(work);
    job.watched = true;
    return session.run(work, job).devices[0].longest_kernel;
  };
  for (work.variant = 0; work.variant < 10; ++work.variant) run_watched();

  work.cost *= 500;

  EXPECT_LT(run_watched(), 0.2);
}

TEST(Steps, ResidentDataLeavesAnIntegratedGpuForACardThatWasAsleep) {
  Machine laptop{
      .devices = {{.speed = 1e10, .guess = 8, .fill_units = 48},
                  {.speed = 6e10, .guess = 40, .fill_units = 192, .link = 6e9, .asleep = true}}};
  Session session(laptop);
  Work work = streaming_work(1 << 22, 20);
  work.resident = true;
  const double first = session.run(work).seconds;

  EXPECT_THAT(session.repeat(work, 40), Each(Lt(2 * first + 1e-3)));
  EXPECT_LT(median(session.repeat(work, 9)), first / 5);
}

}  // namespace
}  // namespace tandem::sim
