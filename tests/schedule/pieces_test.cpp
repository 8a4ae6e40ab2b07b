#include "schedule/support.hpp"

namespace tandem::sim {
namespace {

double longest_kernel(const Result& result) {
  return std::ranges::max(result.devices, {}, &Result::Part::longest_kernel).longest_kernel;
}

TEST(Pieces, ATinyJobIsOnePieceOnOneDeviceFromTheFirstCall) {
  Session session(workstation());
  Work work = streaming_work(10'000, 48);

  for (int call = 0; call < 50; ++call) {
    ++work.variant;
    const Result result = session.run(work);
    EXPECT_EQ(result.devices[gpu].pieces + result.devices[cpu].pieces, 1U) << "call " << call;
  }
}

TEST(Pieces, ALoneDiscreteDeviceOverlapsItsTransfers) {
  Session session({.devices = {workstation().devices[gpu]}});
  const Work work = streaming_work(1 << 27, 48);

  for (const double seconds : session.repeat(work, 3))
    EXPECT_LT(seconds, 1.03 * ideal_seconds(session.machine, work));
}

TEST(Pieces, AShortStreamIsCutOnlyIfItWakesNoCopyingThreads) {
  Session session({.devices = {workstation().devices[gpu]}});
  const Work work = streaming_work(1 << 21, 1);
  session.repeat(work, 3);
  Job pinned = work.job(session.machine);
  pinned.devices[0].handover_seconds = 140e-6;
  pinned.devices[0].warm_up_seconds = 0;

  EXPECT_EQ(session.run(work).devices[0].pieces, 1U);
  EXPECT_GT(session.run(work, pinned).devices[0].pieces, 1U);
}

TEST(Pieces, ALoneCpuTakesEverythingAtOnce) {
  Session session({.devices = {workstation().devices[cpu]}});

  EXPECT_EQ(session.run(lasting(100)).devices[0].pieces, 1U);
}

TEST(Pieces, ACpuInATeamTakesWholeLoadsWhereEachIsLong) {
  const Device cores{.fill_units = 300, .cpu = true};
  Session session({.devices = {cores, cores}});
  const Work work = lasting(1);
  session.repeat(work, 4);
  Balancer balancer(work.job(session.machine), session.profile());

  const std::uint64_t units = balancer.next(0, 0).piece.units.size();

  EXPECT_GT(units, 300U);
  EXPECT_EQ(units % 300, 0U);
}

TEST(Pieces, StayUnderTheWatchdogFromTheFirstCallAndAfterAScalarChangesTheCost) {
  for (const std::vector<double>& split : {std::vector<double>{}, {1, 1}, {1, 0}}) {
    Session session(cards({1, 3}));
    for (const double seconds : {30.0, 0.2, 0.2, 100.0}) {
      Work work = lasting(seconds);
      work.variant = static_cast<std::uint64_t>(seconds);
      Job job = work.job(session.machine);
      job.split = split;

      EXPECT_LT(longest_kernel(session.run(work, job)), 1.1) << seconds;
    }
  }
}

TEST(Pieces, StayUnderTheWatchdogWhenTheGridStartsCheap) {
  Session session(cards({1}));
  Work work = lasting(30);
  work.shape({1, 1, 100, 100, 100, 1, 1});

  for (int call = 0; call < 3; ++call) EXPECT_LT(longest_kernel(session.run(work)), 1.5);
}

TEST(Pieces, AreShortWhenSomeoneIsWatching) {
  Session session({.devices = {workstation().devices[cpu]}});
  const Work work = lasting(20);
  Job job = work.job(session.machine);
  job.watched = true;

  for (int call = 0; call < 2; ++call) EXPECT_LT(longest_kernel(session.run(work, job)), 0.11);
}

TEST(Pieces, HalveAfterRunningOutOfMemoryUntilTheyCannot) {
  const Machine machine = cards({1});
  Balancer balancer(Work{.units = 4}.job(machine), Profile(machine.hardware()));

  for (const std::uint64_t size : {4, 2, 1}) {
    const Piece piece = balancer.next(0, 0).piece;
    EXPECT_EQ(piece.units, (Range{0, size}));
    EXPECT_EQ(balancer.shrink(0, piece), size > 1);
  }
}

TEST(FixedSplit, CutsTheSamePiecesWhateverTheTimings) {
  Session session(cards({1, 1}));
  const Work work{.cost = 0.1, .bytes_in = 8, .bytes_out = 4};
  session.repeat(work, 3);
  Job job = work.job(session.machine);
  job.split = {1, 3};
  Balancer quick(job, session.profile());
  Balancer slow(job, session.profile());

  const std::vector<Range> pieces = drain(quick, 1, 1e-8);

  EXPECT_EQ(quick.share(1), (Range{work.units / 4, work.units}));
  EXPECT_GT(pieces.size(), 2U);
  EXPECT_EQ(drain(slow, 1, 1e-6), pieces);
}

TEST(FixedSplit, CallsInADeviceWithNoWeightOnlyWhenTheOthersAreGone) {
  const Machine machine = cards({1, 1});
  Job job = Work{}.job(machine);
  job.split = {1, 0};
  Balancer balancer(job, Profile(machine.hardware()));
  EXPECT_FALSE(balancer.wants(1));

  balancer.dropped(0, 0);
  drain(balancer, 1);

  EXPECT_TRUE(balancer.done());
}

TEST(Probes, CannotHoldUpTheFinish) {
  Machine machine = cards({1, 1e-6});
  machine.devices[1].guess = 1e10;
  Session session(machine);

  for (const double seconds : session.repeat(lasting(0.1), 10)) EXPECT_LT(seconds, 0.105);
  EXPECT_TRUE(Balancer(lasting(0.1).job(machine), session.profile()).alone());
}

TEST(Probes, StillReachTheProfileWhenTheyFinishAfterTheLaunch) {
  const Machine machine = cards({1, 1});
  Profile profile(machine.hardware());
  const Job job = Work{}.job(machine);
  Balancer balancer(job, profile);
  const Piece probe = balancer.next(1, 0).piece;
  drain(balancer, 0);
  ASSERT_EQ(balancer.next(0, 1).action, Action::take_back);
  balancer.dropped(1, 1);
  drain(balancer, 0, 1e-7, 1);
  balancer.update_profile(profile, 1);

  balancer.finished(1, probe, {.kernel_seconds = 16}, 16);
  balancer.add_late_piece(profile, 1);

  EXPECT_NEAR(schedule::Forecast(job, profile).pace(1).kernel, 1, 0.01);
}

TEST(Probes, AreGivenUpForADeviceThatNeverAsksInTime) {
  const Machine machine = cards({1, 0.5});
  Profile profile(machine.hardware());
  const Job job = Work{}.job(machine);

  int calls = 0;
  for (; calls < 20 && !Balancer(job, profile).alone(); ++calls) {
    Balancer balancer(job, profile);
    drain(balancer, 0);
    balancer.update_profile(profile, 0.007);
  }

  EXPECT_LT(calls, 10);
}

TEST(Deadline, IsSecondsForAShortPieceAndManyTimesALongOne) {
  for (const double seconds : {1e-3, 60.0}) {
    Session session({.devices = {{.cpu = true}}});
    session.repeat(lasting(seconds), 4);
    Balancer balancer(lasting(seconds).job(session.machine), session.profile());
    EXPECT_EQ(balancer.deadline(0), never);

    ASSERT_EQ(balancer.next(0, 5).action, Action::run);

    EXPECT_NEAR(balancer.deadline(0), 5 + 20 + 20 * seconds, 0.1);
  }
}

TEST(Deadline, IsShorterForAGpuWhoseDriverHasNothingToCompile) {
  Session session(cards({1}));
  session.repeat(lasting(1e-3), 4);
  Balancer balancer(lasting(1e-3).job(session.machine), session.profile());

  ASSERT_EQ(balancer.next(0, 5).action, Action::run);

  EXPECT_NEAR(balancer.deadline(0), 5 + 3, 0.1);
}

TEST(Waking, ALongFirstLaunchWakesAndUsesASleepingDevice) {
  Machine machine = cards({1, 9});
  machine.devices[1].asleep = true;
  machine.devices[1].wake_seconds = 1;

  EXPECT_NEAR(Session(machine).run(lasting(11)).seconds, 2, 0.1);
}

TEST(Waking, SmallLaunchesLeaveADeviceAsleepUntilTheyAddUp) {
  Session session(workstation());
  session.machine.devices[gpu].asleep = true;
  const Work work = streaming_work(10'000, 48);

  session.repeat(work, 300);
  EXPECT_TRUE(session.machine.devices[gpu].asleep);
  session.repeat(work, 300);
  EXPECT_FALSE(session.machine.devices[gpu].asleep);
}

TEST(Waking, ADeviceKnownNotToHelpIsLeftAsleep) {
  Session session(cards({1, 0.002}));
  session.repeat(lasting(1), 3);
  session.machine.devices[1].asleep = true;

  EXPECT_FALSE(session.run(lasting(1)).devices[1].woken);
}

TEST(Busy, ALaunchGoesToTheIdleDeviceUnlessWaitingIsQuicker) {
  Session session(cards({2, 1}));
  Work work = lasting(0.02);
  work.divisible = false;
  session.repeat(work, 20);
  Job job = work.job(session.machine);

  job.devices[0].busy_seconds = 0.005;
  EXPECT_TRUE(Balancer(job, session.profile()).wants(0));
  job.devices[0].busy_seconds = 0.015;
  EXPECT_FALSE(Balancer(job, session.profile()).wants(0));
}

/// A job whose arrays have no declared reach, so that each device copies them whole.
Job undeclared(const Work& work, const Machine& machine, double bytes_per_item) {
  Job job = work.job(machine);
  job.deferred = true;
  for (schedule::Candidate& device : job.devices) {
    device.fixed_bytes_alone = bytes_per_item * work.items() * 0.7;
    device.fixed_bytes_shared = bytes_per_item * work.items();
  }
  return job;
}

TEST(Deferred, ALightJobStaysOnOneDeviceFromTheFirstCall) {
  Session session(cards({1, 1}));
  const Work work = lasting(0.001);

  for (int call = 0; call < 5; ++call) {
    const Result result = session.run(work, undeclared(work, session.machine, 20));
    EXPECT_EQ(result.devices[0].units * result.devices[1].units, 0U) << "call " << call;
  }
}

TEST(Deferred, AHeavyJobIsShared) {
  Session session(cards({1, 1}));
  const Work work = lasting(2);

  EXPECT_LT(session.run(work, undeclared(work, session.machine, 10)).seconds, 1.1);
  session = Session(cards({1, 1}));
  session.run(work, undeclared(work, session.machine, 20));
  EXPECT_LT(session.run(work, undeclared(work, session.machine, 20)).seconds, 1.1);
}

}  // namespace
}  // namespace tandem::sim
