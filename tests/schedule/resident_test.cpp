#include "schedule/support.hpp"

namespace tandem::sim {
namespace {

/// Launches on arrays that stay on the devices, with the time to move them counted.
struct Stencil {
  explicit Stencil(Machine machine) : session(std::move(machine)) {}

  static Work resident(Work work) {
    work.resident = true;
    work.bytes_in = 8;
    return work;
  }

  [[nodiscard]] Job job(const Work& work) const {
    Job made = session.job(resident(work));
    made.halo_units = 2;
    return made;
  }

  void step(const Work& work, int count = 1) {
    for (; count > 0; --count) {
      const std::vector<Range> before = session.shares;
      const double taken = session.run(resident(work), job(work)).seconds;
      seconds += taken;
      ++steps;
      if (!before.empty()) longest = std::max(longest, taken);
      if (!before.empty() && before != session.shares) moves.push_back(steps);
    }
  }

  [[nodiscard]] double first_share(const Work& work) const {
    return static_cast<double>(session.shares[0].size()) / static_cast<double>(work.units);
  }

  Session session;
  double seconds = 0;
  double longest = 0;  ///< Of the steps after the first.
  int steps = 0;
  std::vector<int> moves;  ///< The steps at which the boundary shifted.
};

TEST(Resident, AThousandStepsOnTwoUnequalDevicesAreEfficientAndSettleEarly) {
  for (const double ratio : {1.0, 3.0, 10.0}) {
    for (const double guess : {0.2, 1.0, 5.0}) {
      SCOPED_TRACE(testing::Message() << "ratio " << ratio << ", guess " << guess);
      Machine machine = cards({1, ratio});
      machine.devices[0].guess = guess * 1e9;
      machine.noise = 0.03;
      Stencil stencil(machine);
      Work work = lasting(0.002 * (1 + ratio));

      for (work.variant = 0; work.variant < 1000; ++work.variant) stencil.step(work);

      EXPECT_GT(1000 * ideal_seconds(machine, work) / stencil.seconds, 0.9);
      EXPECT_LT(stencil.longest,
                2 * best_alone(machine, work) + 0.002 * (1 + ratio) * (guess > 1 ? 1 : 0) + 1e-3);
      EXPECT_LE(std::ranges::count_if(stencil.moves, [](int step) { return step > 100; }), 3);
    }
  }
}

TEST(Resident, ADeviceThatDoesNotHelpGivesItsShareBack) {
  Stencil stencil(cards({1, 0.002}));
  stencil.session.machine.devices[1].guess = 0.3e9;
  const Work work = lasting(0.001);

  stencil.step(work, 1000);

  EXPECT_EQ(stencil.first_share(work), 1);
  EXPECT_LT(stencil.seconds, 1.1);
}

TEST(Resident, AShortLaunchIsNotTriedOnAWeakerDevice) {
  Stencil stencil(cards({1, 0.5}));
  const Work work = lasting(10e-6);
  stencil.session.shares = {{0, work.units}, {}};

  stencil.step(work, 5000);

  EXPECT_EQ(stencil.first_share(work), 1);
  EXPECT_THAT(stencil.moves, testing::IsEmpty());
}

TEST(Resident, TheBoundaryFollowsADeviceThatSlowsDown) {
  Stencil stencil(cards({1, 1}));
  const Work work = lasting(0.01);
  stencil.step(work, 100);

  stencil.session.machine.devices[1].speed /= 3;
  stencil.step(work, 20);

  EXPECT_NEAR(stencil.first_share(work), 0.75, 0.03);
}

TEST(Resident, ANewKernelFollowsWhatTheDevicesHold) {
  Stencil stencil(cards({1, 1}));
  const Work work = lasting(0.001);
  stencil.session.shares = {{0, 20'000}, {20'000, work.units}};

  stencil.step(work, 5);

  EXPECT_THAT(stencil.moves, testing::IsEmpty());
}

TEST(Resident, TwoKernelsThatWantDifferentBoundariesAgreeOnTheBestForBoth) {
  Stencil stencil(cards({1, 1}));
  std::array kernels{lasting(0.01), lasting(0.01)};
  kernels[0].handicaps = {1, 5};
  kernels[1].handicaps = {2, 1};
  kernels[1].kernel = 1;

  for (std::size_t step = 0; step < 1000; ++step) stencil.step(kernels[step % 2]);

  EXPECT_NEAR(stencil.first_share(kernels[0]), 2. / 3, 0.05);
  EXPECT_THAT(stencil.moves, testing::Each(testing::Lt(100)));
}

TEST(Resident, AKernelThatCannotBeSplitKeepsTheOthersWithItIfFetchingCostsMore) {
  Stencil stencil(cards({1, 1}));
  std::array kernels{lasting(0.004), lasting(0.001)};
  kernels[1].divisible = false;
  kernels[1].kernel = 1;

  for (std::size_t step = 0; step < 1000; ++step) stencil.step(kernels[step % 2]);

  EXPECT_THAT(stencil.moves, testing::IsEmpty());
}

TEST(Resident, AShortShareIsOnePieceAndALongOneStartsWithItsInterior) {
  for (const double seconds : {0.002, 0.1}) {
    Stencil stencil(cards({1, 1}));
    const Work work = lasting(seconds);
    stencil.step(work, 60);
    Balancer balancer(stencil.job(work), stencil.session.profile());
    const Range share = balancer.share(1);
    const std::uint64_t edge = share.begin + 2;

    const std::vector<Range> expected =
        seconds < 0.01 ? std::vector{share}
                       : std::vector<Range>{{edge, share.end}, {share.begin, edge}};
    EXPECT_EQ(drain(balancer, 1), expected);
  }
}

}  // namespace
}  // namespace tandem::sim
