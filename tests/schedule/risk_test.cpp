// What a launch can lose at worst, when the work or a device is not what it seemed.
#include <functional>

#include "schedule/support.hpp"

namespace tandem::sim {
namespace {

TEST(Risk, ACpuThatSawOnlyCheapRowsNeverPassesForTheFasterDevice) {
  for (const double compile_seconds : {0.0, 0.01, 0.05, 0.06, 0.077}) {
    Case made = mandelbrot_case();
    made.machine.devices[cpu].compile_seconds = compile_seconds;

    EXPECT_THAT(against_gpu_alone(made, 300), testing::Each(testing::Lt(1.15))) << compile_seconds;
  }
}

TEST(Risk, AGpuThatWorksAloneGetsThePiecesOfAnEngineOfItsOwn) {
  Case made = mandelbrot_case();
  made.machine.noise = 0;
  Session both(made.machine);
  made.machine.devices.resize(1);
  Session own(made.machine);
  both.repeat(made.work, 8);
  own.repeat(made.work, 8);

  const Result result = both.run(made.work);

  EXPECT_EQ(result.devices[cpu].pieces, 0U);
  EXPECT_EQ(result.devices[gpu].pieces, own.run(made.work).devices[gpu].pieces);
}

TEST(Risk, ExpensiveWorkThatMovesWithTheScalarsDoesNotCatchAUsefulCpu) {
  Case made = mandelbrot_case();
  made.machine.devices[cpu].speed = made.machine.devices[gpu].speed / 10;
  made.machine.devices[gpu].guess = 10;
  made.work.units = 8192;
  made.work.cost /= 2;
  Session session(made.machine);
  Random random(1);

  for (made.work.variant = 0; made.work.variant < 40; ++made.work.variant) {
    std::vector<double> density(20, 1);
    std::fill_n(density.begin() + static_cast<std::ptrdiff_t>(random.below(15)), 6, 1000);
    made.work.shape(density);

    EXPECT_LT(session.run(made.work).seconds, 1.25 * best_alone(made.machine, made.work))
        << "call " << made.work.variant;
  }
}

/// Runs the work 200 times on two cards that seem alike, and returns the shadow runs on the second.
std::vector<Range> shadow_runs(const Work& work, const std::function<void(Job&)>& change) {
  Session session(cards({1, 0.1}));
  std::vector<Range> runs;
  for (int call = 0; call < 200; ++call) {
    Job job = session.job(work);
    change(job);
    if (const auto shadow = Balancer(job, session.profile()).shadow())
      runs.push_back(shadow->units);
    EXPECT_EQ(session.run(work, job).devices[1].units, 0U);
  }
  return runs;
}

TEST(Risk, WorkGroupsThatMayWaitForEachOtherNeverGoToADeviceThatRunsFewerAtOnce) {
  Work work = lasting(0.01);
  work.divisible = false;
  const auto fill_first = [](Job& job) { job.devices[0].fill_units = job.units; };

  EXPECT_THAT(shadow_runs(work, fill_first), testing::Not(testing::IsEmpty()));
  EXPECT_THAT(shadow_runs(work,
                          [&](Job& job) {
                            fill_first(job);
                            job.groups_may_wait = true;
                          }),
              testing::IsEmpty());
}

TEST(Risk, ALongJobThatHasNoPartsGetsNoShadowRun) {
  Work work = lasting(1);
  work.divisible = false;

  EXPECT_THAT(shadow_runs(work, [](Job& job) { job.shadows = Job::Shadows::whole; }),
              testing::IsEmpty());
}

TEST(Risk, AShadowRunOfAnotherKernelDoesNotSendAJobToAWorseDevice) {
  Work work = lasting(0.01);
  work.divisible = false;
  const Machine machine = workstation();
  Job job = work.job(machine);
  job.devices[gpu].in_shadow_run = true;
  job.devices[gpu].busy_seconds = 1e-3;

  EXPECT_FALSE(Balancer(job, Profile(machine.hardware())).wants(cpu));
}

TEST(Risk, TheUsualTeamTakesOverWhenATrialFallsBehind) {
  // A crowded bus could explain why the CPU is slow beside the card, but it is just as slow alone.
  const Work work = streaming_work(1 << 27, 48);
  Session session(workstation());
  const double usual = median(Session(workstation()).repeat(work, 40));
  int taken_over = 0;

  for (int call = 0; call < 10; ++call) {
    const bool on_trial = !Balancer(session.job(work), session.profile()).wants(gpu);
    const Result result = session.run(work);
    taken_over += on_trial && result.devices[gpu].units > work.units / 2 ? 1 : 0;
    EXPECT_TRUE(!on_trial || result.seconds < 1.4 * usual) << result.seconds;
  }

  EXPECT_GT(taken_over, 0);
}

TEST(Risk, ADeviceThatAddsUnderThreePercentIsLeftOut) {
  for (const double speed : {0.02, 0.08}) {
    Session session(cards({1, speed}));
    session.repeat(lasting(1), 6);

    EXPECT_EQ(session.run(lasting(1)).devices[1].units > 0, speed > 0.03) << speed;
  }
}

TEST(Waking, ASleepingDeviceIsWantedOnTimeWhileAPieceGoesOn) {
  Machine machine = cards({1, 9});
  machine.devices[1].asleep = true;
  Balancer balancer(lasting(100).job(machine), Profile(machine.hardware()));
  ASSERT_EQ(balancer.next(0, 0).action, Action::run);

  const double time = balancer.review(0);
  EXPECT_FALSE(balancer.wants(1));
  EXPECT_DOUBLE_EQ(time, 0.1);

  EXPECT_EQ(balancer.review(time), never);
  EXPECT_TRUE(balancer.wants(1));
}

TEST(Pieces, ABriefLaunchOnEvenWorkIsOnePieceForEachDevice) {
  const Device cores{.speed = 3e9, .latency = 65e-6, .cpu = true};
  Session session({.devices = {cores, cores}});
  session.machine.devices[1].speed = 10e9;
  const Work work = lasting(0.02);
  session.repeat(work, 10);

  const Result result = session.run(work);

  EXPECT_EQ(result.devices[0].pieces, 1U);
  EXPECT_EQ(result.devices[1].pieces, 1U);
  EXPECT_GT(ideal_seconds(session.machine, work) / result.seconds, 0.9);
}

}  // namespace
}  // namespace tandem::sim
