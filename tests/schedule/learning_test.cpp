#include "schedule/support.hpp"

namespace tandem::sim {
namespace {

double promised(const Machine& machine, const Work& work) {
  const double best = best_alone(machine, work);
  return std::max(1.03 * best, best + 10e-6);
}

/// The same with each device in an engine of its own, which cuts as real hosts need it.
double promised_by_engines(const Machine& machine, const Work& work) {
  double best = never;
  for (const Device& device : machine.devices) {
    Machine alone = machine;
    alone.devices = {device};
    alone.noise = 0;
    best = std::min(best, median(Session(alone).repeat(work, 9)));
  }
  return std::max(1.03 * best, best + 10e-6);
}

TEST(Learning, IsNeverSlowerThanTheBestDeviceAtAnySize) {
  for (const double crossings : {1, 3}) {
    for (const double cost : {1, 48, 5000}) {
      Session session(workstation());
      session.machine.crossings = crossings;
      for (int power = 10; power <= 28; power += 2) {
        const Work work = streaming_work(std::uint64_t{1} << power, cost);
        const double limit = promised_by_engines(session.machine, work);
        session.repeat(work, limit < 1e-3 ? 200 : 5);

        // Whether to cut a short stream in two is a close call, which is not the choice under test.
        EXPECT_LE(median(session.repeat(work, 41)),
                  limit * (limit > 2e-3 && limit < 3e-3 ? 1.15 : 1))
            << "2^" << power << ", cost " << cost;
      }
    }
  }
}

TEST(Learning, FindsACpuThatWinsOnlyOnceItsCachesAreWarm) {
  // The card takes 1 ms. The CPU takes 0.7 when warm, and up to 2.5 times that after a rest.
  Session session({.devices = {{.speed = 1e9, .guess = 1e10, .link = 25e9}, {.cpu = true}}});
  Work work = lasting(1e-3);
  work.divisible = false;
  double slowness = 2.5;
  std::vector<double> seconds;

  for (int launch = 0; launch < 60; ++launch) {
    session.machine.devices[cpu].speed = 1e9 / 0.7 / slowness;
    const Result result = session.run(work);
    slowness = result.devices[cpu].units > 0 ? 1 + (slowness - 1) / 2 : 2.5;
    if (launch >= 50) seconds.push_back(result.seconds);
  }

  EXPECT_LT(median(seconds), 0.8e-3);
}

TEST(Learning, FindsAGpuThatWinsOnlyOnceItIsAwake) {
  // The CPU takes 90 us. The card takes 30, but 250 after a launch that it sat out.
  Session session(workstation());
  session.machine.devices[cpu].latency = 90e-6;
  const Work work{.units = 4};
  bool awake = false;
  std::vector<double> seconds;

  for (int launch = 0; launch < 200; ++launch) {
    session.machine.devices[gpu].latency = awake && launch > 3 ? 30e-6 : 250e-6;
    const Result result = session.run(work);
    awake = result.devices[gpu].units > 0;
    if (launch >= 190) seconds.push_back(result.seconds);
  }

  EXPECT_LT(median(seconds), 50e-6);
}

/// The GPU goes first, and its copying keeps the CPU waiting for a core.
Machine crowded_workstation() {
  Machine machine = workstation();
  machine.devices[gpu].guess = 300;
  machine.crowding_seconds = 3e-3;
  return machine;
}

TEST(Learning, LosesLittleByTryingACpuThatProvesSlow) {
  const Machine machine = crowded_workstation();
  const Work work = streaming_work(1 << 27, 48);
  Sample times;

  for (std::uint64_t seed = 0; seed < 20; ++seed)
    std::ranges::copy(Session(machine, seed).repeat(work, 16), std::back_inserter(times.values));

  EXPECT_LT(times.mean(), 1.05 * times.quantile(0));
}

TEST(Learning, FindsACpuThatTheOthersCopyingKeptFromItsCores) {
  const Machine machine = crowded_workstation();
  for (const std::uint64_t items : {1 << 23, 1 << 25, 1 << 27}) {
    const Work add = streaming_work(items, 1);
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      Session session(machine, seed);
      session.repeat(add, 12);

      EXPECT_LE(median(session.repeat(add, 9)), promised_by_engines(machine, add))
          << items << " items, seed " << seed;
    }
  }
}

TEST(Learning, GoesBackToAGpuWhoseOnlyLaunchesWereCold) {
  // The GPU stalls in every stage until the CPU has taken the lead, and then takes half as long.
  Machine machine = workstation();
  machine.devices[gpu].latency = 1e-3;
  machine.devices[gpu].link = 1e7;
  machine.devices[gpu].compile_seconds = 4e-3;
  Session session(machine);
  const Work add = streaming_work(1000, 1);
  session.repeat(add, 2);
  session.machine = workstation();
  session.machine.devices[gpu].latency = 5e-6;
  session.machine.devices[gpu].compile_seconds = 4e-3;

  session.repeat(add, 200);

  EXPECT_EQ(session.run(add).devices[gpu].units, add.units);
}

/// Two parts of one CPU, whose driver compiles within a kernel's first pieces.
Machine unequal_cpus() {
  Machine machine{.noise = 0.1};
  for (const unsigned cores : {11U, 5U}) {
    machine.devices.push_back({.speed = cores * 1e8,
                               .latency = 60e-6,
                               .fill_units = cores,
                               .cpu = true,
                               .compile_seconds = 0.06});
  }
  return machine;
}

TEST(Learning, KeepsATeamWhoseFirstLaunchWasMostlyCompiling) {
  Work work{.units = 512, .items_per_unit = 512};
  work.cost = 10e-3 * 11e8 / work.items();
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    Session session(unequal_cpus(), seed);

    session.repeat(work, 20);

    EXPECT_LT(median(session.repeat(work, 20)), 8e-3) << "seed " << seed;
  }
}

TEST(Learning, DoesNotTakeALongCompileForExpensiveWork) {
  Machine machine = unequal_cpus();
  for (Device& device : machine.devices) device.compile_seconds = 0.25;
  Work work{.units = 4096, .items_per_unit = 256};
  work.cost = 2.4e-3 * 11e8 / work.items();
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    Session session(machine, seed);

    session.repeat(work, 20);

    EXPECT_FALSE(session.profile().records.back().cost_map.steep()) << "seed " << seed;
    EXPECT_LT(median(session.repeat(work, 20)), 0.85 * 2.4e-3) << "seed " << seed;
  }
}

TEST(Learning, ReturnsToATeamWhoseOnlyWarmLaunchWasDisturbed) {
  for (const double seconds : {2.4e-3, 40e-3}) {
    Work work{.units = 4096, .items_per_unit = 512};
    work.cost = seconds * 11e8 / work.items();
    Session session(unequal_cpus());
    session.run(work);
    for (Device& device : session.machine.devices) device.speed /= 5;
    session.run(work);
    session.machine = unequal_cpus();

    session.repeat(work, 20);

    EXPECT_LT(median(session.repeat(work, 20)), 0.85 * seconds) << seconds;
  }
}

TEST(Learning, ReturnsSoonToATeamThatWasSlowForAMoment) {
  Work work{.units = 4096, .items_per_unit = 512};
  work.cost = 40e-3 * 11e8 / work.items();
  Session session(unequal_cpus());
  session.repeat(work, 10);
  session.machine.shared_power = 0.6;
  session.repeat(work, 2);
  session.machine.shared_power = 1;

  EXPECT_LT(median(session.repeat(work, 11)), 0.85 * 40e-3);
}

TEST(Learning, ForgetsSteepWorkThatOnlyADisturbedFirstLaunchSaw) {
  Work work{.units = 4096, .items_per_unit = 256};
  work.cost = 2.4e-3 * 11e8 / work.items();
  Work disturbed = work;
  disturbed.cost *= 100;
  disturbed.shape({1, 50, 1, 50});
  Session session(unequal_cpus());
  session.run(disturbed);
  ASSERT_TRUE(session.profile().records.back().cost_map.steep());
  Job alone = session.job(work);
  alone.devices[1].state = State::absent;

  session.run(work, alone);

  EXPECT_FALSE(session.profile().records.back().cost_map.steep());
}

TEST(Learning, DoesNotTakeKernelsThatWaitForUploadsForSteepWork) {
  const Machine machine = cards({1000});
  const Work work = streaming_work(1 << 27, 1);
  const double upload = work.items_per_unit * work.bytes_in / machine.devices[0].link;
  Profile profile(machine.hardware());
  Balancer balancer(work.job(machine), profile);

  double now = 0;
  for (int piece = 0; !balancer.done(); ++piece) {
    const Piece next = balancer.next(0, now).piece;
    const double seconds = upload * next.units.count();
    now += seconds;
    const double waited = piece % 2 == 0 && next.units.begin > work.units / 2 ? 2 : 0.26;
    balancer.finished(0, next, {.upload_seconds = seconds, .kernel_seconds = waited * seconds},
                      now);
  }
  balancer.update_profile(profile, now);

  EXPECT_FALSE(profile.records.back().cost_map.steep());
}

TEST(Learning, GivesACpuOnTrialLongerPiecesOnceItHasShownItsSpeed) {
  const Work add = streaming_work(1 << 27, 1);
  Session session(crowded_workstation());
  Job without_cpu = session.job(add);
  without_cpu.devices[cpu].state = State::absent;
  for (int launch = 0; launch < 10; ++launch) session.run(add, without_cpu);
  schedule::Record& record = session.profile().records.back();
  const double seconds_per_unit = record.teams.front().seconds.at() / 2 / add.units;
  record.costs[cpu].kernel = {seconds_per_unit / add.items_per_unit, 0.5};
  record.teams.push_back({schedule::Team::all(2), {1, 0.05}});
  session.profile().devices[cpu].compiled = {true, true};
  Balancer balancer(session.job(add), session.profile());
  ASSERT_FALSE(balancer.wants(gpu));

  EXPECT_LT(drain(balancer, cpu, seconds_per_unit).size(), 12U);
  EXPECT_TRUE(balancer.done());
}

TEST(Learning, GivesUpTryingACpuAloneWhoseTrialsFailOrAreForgotten) {
  for (const bool fails : {true, false}) {
    Session session(workstation());
    Work work = streaming_work(1 << 20, 20);
    session.repeat(work, 3);
    if (fails) session.machine.devices[cpu].lost_at = 1e-6;
    int trials = 0;

    for (int launch = 0; launch < 300; ++launch) {
      work.variant = fails ? 0 : launch;
      work.cost = fails || launch / 6 % 2 == 0 ? 20 : 60;
      trials += Balancer(work.job(session.machine), session.profile()).wants(gpu) ? 0 : 1;
      session.run(work);
    }

    EXPECT_LT(trials, 10) << (fails ? "failing" : "forgotten");
  }
}

TEST(Learning, DropsATeamThatCrowdsTheBusAndKeepsOneThatDoesNot) {
  const Work add = streaming_work(1 << 27, 1);
  Session staged(workstation());
  Session pinned(workstation());
  pinned.machine.crossings = 1;
  staged.repeat(add, 4);
  pinned.repeat(add, 4);

  EXPECT_EQ(staged.run(add).devices[gpu].units, 0U);
  EXPECT_LT(pinned.run(add).seconds, best_alone(pinned.machine, add) / 1.2);
}

TEST(Learning, SpendsUnderOnePercentOnTrials) {
  for (const double cost : {1, 48, 5000}) {
    for (const std::uint64_t items : {10'000, 1 << 23}) {
      Session session(workstation());
      session.machine.noise = 0;

      const Sample times{session.repeat(streaming_work(items, cost), items < 1e6 ? 20'000 : 2000)};

      EXPECT_LT(times.mean(), 1.01 * times.quantile(0.5)) << items << " items, cost " << cost;
    }
  }
}

TEST(Learning, IsNotLeftOnAWorseDeviceByUnannouncedRecompilations) {
  Machine machine = workstation();
  machine.devices[gpu].latency = 200e-6;
  for (const std::uint64_t items : {10'000, 1 << 27}) {
    const Work work = streaming_work(items, 1);
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      Session session(machine, seed);
      session.machine.devices[cpu].stall_chance = 0.3;
      session.repeat(work, 4);
      session.machine.devices[cpu].stall_chance = 0.002;
      session.repeat(work, items < 1e6 ? 1500 : 300);

      EXPECT_LE(median(session.repeat(work, 15)), promised(machine, work))
          << items << " items, seed " << seed;
    }
  }
}

TEST(Learning, IsMisledByAScalarThatChangesTheCostForOneCallAtMost) {
  Session session(workstation());
  Work light = streaming_work(1 << 26, 1);
  Work heavy = streaming_work(1 << 26, 100);
  heavy.variant = 1;
  session.repeat(light, 6);

  session.run(heavy);

  EXPECT_LE(session.run(heavy).seconds, 1.05 * best_alone(session.machine, heavy));
  EXPECT_EQ(session.run(light).devices[gpu].units, 0U);
}

TEST(Learning, NoticesThatNewScalarsMadeAnIdleDeviceTheBest) {
  Session session(workstation());
  Work work = streaming_work(1 << 26, 400);
  session.repeat(work, 6);
  work.cost = 1;
  work.variant = 1;

  session.repeat(work, 4);

  EXPECT_LE(median(session.repeat(work, 3)), promised(session.machine, work));
}

TEST(Learning, GoesOnAcrossAScalarThatChangesEveryCall) {
  Session session(workstation());
  Work work = streaming_work(1 << 26, 1);
  int on_gpu = 0;

  for (work.variant = 0; work.variant < 100; ++work.variant)
    on_gpu += session.run(work).devices[gpu].units > 0 ? 1 : 0;

  EXPECT_LE(on_gpu, 4);
}

TEST(Learning, FollowsADeviceThatSlowsDownAndOneThatRecovers) {
  Session session(cards({2, 1}));
  Work work = lasting(0.01);
  work.divisible = false;
  session.repeat(work, 20);

  session.machine.devices[0].speed = 0.5e9;
  session.repeat(work, 10);
  EXPECT_EQ(session.run(work).devices[1].units, work.units);

  session.machine.devices[0].speed = 2e9;
  session.repeat(work, 400);
  EXPECT_EQ(session.run(work).devices[0].units, work.units);
}

TEST(Learning, FindsTheBestDeviceForAnIndivisibleJobDespiteItsSpecifications) {
  Machine machine = cards({1, 4});
  machine.devices[0].guess = 8e9;
  Session session(machine);
  Work work = lasting(1);
  work.divisible = false;
  session.repeat(work, 6);

  const Result result = session.run(work);

  EXPECT_EQ(result.devices[1].units, work.units);
  EXPECT_EQ(result.devices[1].pieces, 1U);
}

TEST(Learning, DoesNotGrowWithHistory) {
  Session session(workstation());
  Random random(1);
  const auto launch_many = [&] {
    for (int call = 0; call < 1000; ++call) {
      Work work = streaming_work(static_cast<std::uint64_t>(random.log_uniform(1e3, 1e6)), 1.0);
      work.variant = random.below(1'000'000);
      session.run(work);
    }
    return static_cast<double>(session.profile().save().size());
  };

  const double before = launch_many();

  EXPECT_LT(launch_many(), 1.2 * before);
}

}  // namespace
}  // namespace tandem::sim
