#include "schedule/tuner.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace tandem::schedule::groups {
namespace {

/// Runs launches on a simulated device, and returns what they took in all.
double simulate(
    Tuner& tuner, int launches, const std::vector<double>& seconds_by_shape,
    const std::function<std::uint64_t(int)>& scalars = [](int) { return 1; }) {
  double total = 0;
  std::vector<double> timed;
  for (int launch = 0; launch < launches; ++launch) {
    const auto [shape, is_timed] = tuner.choose({1'000'000, scalars(launch)});
    // The scalars are the number of rounds that the kernel makes, up to four.
    const double seconds = seconds_by_shape[shape] * static_cast<double>(1 + scalars(launch) % 4);
    total += seconds + (is_timed ? 20e-6 : 0);
    if (is_timed) timed.push_back(seconds);
    if (tuner.awaits_timings()) tuner.note_round(std::exchange(timed, {}));
  }
  return total;
}

TEST(Tuner, FindsTheShapeOfATransposeWithinAHundredLaunches) {
  Tuner tuner({.ways = 5, .expects_gain = true});

  simulate(tuner, 100, {100e-6, 60e-6, 40e-6, 70e-6, 200e-6});

  EXPECT_EQ(tuner.best(), 2U);
}

TEST(Tuner, LosesUnderOnePercentWhereTheFirstShapeIsBest) {
  const std::vector<double> seconds{50e-6, 51e-6, 49e-6, 60e-6, 100e-6};
  for (const int launches : {200, 2'000, 200'000}) {
    Tuner tuner({.ways = seconds.size()});

    EXPECT_LT(simulate(tuner, launches, seconds), 1.01 * launches * 2 * seconds[0]) << launches;
  }
}

TEST(Tuner, TriesNoShapeThatItsCompilationWouldNotRepay) {
  Tuner tuner({.ways = 2, .first_seconds = 0.1});

  simulate(tuner, 1'000, {1e-3, 0.5e-3});
  EXPECT_EQ(tuner.best(), 0U);
  simulate(tuner, 20'000, {1e-3, 0.5e-3});
  EXPECT_EQ(tuner.best(), 1U);
}

TEST(Tuner, AsksForABuildOnceTheKernelHasPaidForItAndWaitsForIt) {
  Tuner tuner({.ways = 2, .first_seconds = 2e-3, .needs_build = true});

  simulate(tuner, 100, {1e-3, 0.5e-3});
  EXPECT_FALSE(tuner.wants_build());
  simulate(tuner, 1'000, {1e-3, 0.5e-3});
  EXPECT_TRUE(tuner.wants_build());
  EXPECT_EQ(tuner.best(), 0U);

  tuner.note_built();
  simulate(tuner, 5, {1e-3, 0.5e-3});
  EXPECT_EQ(tuner.best(), 1U);
}

TEST(Tuner, ComparesOnlyLaunchesWithTheSameScalars) {
  for (const int phase : {0, 1}) {
    Tuner tuner({.ways = 2, .expects_gain = true});

    simulate(tuner, 1'000, {1e-3, 1.5e-3}, [&](int launch) { return 3 * ((launch + phase) % 2); });

    EXPECT_EQ(tuner.best(), 0U);
  }
}

TEST(Tuner, DoesNotWaitForScalarsThatNeverRepeat) {
  Tuner tuner({.ways = 2, .expects_gain = true});

  simulate(tuner, 1'000, {1e-3, 0.5e-3}, [](int launch) { return 4 * launch; });

  EXPECT_EQ(tuner.best(), 1U);
}

}  // namespace
}  // namespace tandem::schedule::groups
