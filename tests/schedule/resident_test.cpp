#include "schedule/support.hpp"

namespace tandem::sim {
namespace {

/// Launches on arrays that stay on the devices, with the time to move them counted.
struct Stencil {
  static constexpr double bytes_per_unit = 2048;

  explicit Stencil(Machine machine) : session(std::move(machine)) {}

  [[nodiscard]] Job job(const Work& work) const {
    Job made = work.job(session.machine);
    made.resident = true;
    made.move_bytes_per_unit = bytes_per_unit;
    made.halo_units = 2;
    for (std::size_t device = 0; device < session.shares.size(); ++device)
      made.devices[device].held = session.shares[device];
    return made;
  }

  void step(const Work& work, int count = 1) {
    for (; count > 0; --count) {
      const std::vector<Range> before = session.shares;
      seconds += session.run(work, job(work)).seconds;
      ++steps;
      if (before.empty() || before == session.shares) continue;
      const double shift =
          static_cast<double>(before[0].size()) - static_cast<double>(session.shares[0].size());
      seconds += 2 * std::abs(shift) * bytes_per_unit / 25e9;
      moves.push_back(steps);
    }
  }

  [[nodiscard]] double first_share(const Work& work) const {
    return static_cast<double>(session.shares[0].size()) / static_cast<double>(work.units);
  }

  Session session;
  double seconds = 0;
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
      EXPECT_LE(stencil.moves.size(), 4U);
      EXPECT_THAT(stencil.moves, testing::Each(testing::Lt(200)));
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

TEST(Resident, TwoKernelsThatWantDifferentBoundariesStopTradingThem) {
  const Work work = lasting(0.01);
  std::array stencils{Stencil(cards({1, 3})), Stencil(cards({3, 1}))};

  for (std::size_t step = 0; step < 1000; ++step) {
    stencils[step % 2].session.shares = stencils[1 - step % 2].session.shares;
    stencils[step % 2].step(work);
  }

  EXPECT_LT(stencils[0].moves.size() + stencils[1].moves.size(), 40U);
}

TEST(Resident, AShortShareIsOnePieceAndALongOneStartsWithItsInterior) {
  for (const double seconds : {0.002, 0.1}) {
    Stencil stencil(cards({1, 1}));
    const Work work = lasting(seconds);
    stencil.step(work, 60);
    Balancer balancer(stencil.job(work), stencil.session.profile);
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
