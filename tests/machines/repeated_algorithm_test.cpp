// An algorithm's call that repeats follows a plan, as a kernel's launch does.
#include <algorithm>
#include <numeric>

#include "machines/rig.hpp"

namespace machines {
namespace {

using RepeatedAlgorithm = Emulated;

/// Calls `check(seed)` with new seeds, until three of its reports have followed a plan.
void repeat_until_planned(const std::function<tandem::Report(std::uint32_t)>& check) {
  std::uint32_t seed = 0;
  int planned = 0;
  EXPECT_TRUE(eventually([&] { return (planned += followed_a_plan(check(++seed))) == 3; }));
}

tandem::Report check_scan(tandem::Engine& engine, Options options, std::uint32_t seed) {
  Values values = some_values(20'011, seed);
  Values totals(values.size());
  tandem::Report report = tandem::inclusive_scan(engine, options, values, totals);
  std::partial_sum(values.begin(), values.end(), values.begin());
  EXPECT_TRUE(same(totals, values));
  return report;
}

tandem::Report check_sort(tandem::Engine& engine, Options options, std::uint32_t seed) {
  Values keys = some_values(5003, seed);
  Values expected = keys;
  std::ranges::sort(expected);
  tandem::Report report = tandem::sort(engine, options, keys);
  EXPECT_TRUE(same(keys, expected));
  return report;
}

TEST_F(RepeatedAlgorithm, TakesEachCallsOwnValuesAndArrays) {
  emulated::use_machine(machine_of(
      {discrete("first"), discrete("second", R"("type": "cpu", "in_place_alignment": 1)")}));
  tandem::Engine engine({.disk_cache = false});
  for (const tandem::RunOptions& options : {tandem::RunOptions{.device = 0}, {.device = 1}}) {
    SCOPED_TRACE(*options.device);
    tandem::Array<std::uint32_t> filled(engine, 5003);
    repeat_until_planned([&](std::uint32_t seed) {
      tandem::Report report = tandem::fill(engine, options, filled, seed);
      EXPECT_THAT(filled.read(), testing::Each(seed));
      return report;
    });
    repeat_until_planned([&](std::uint32_t seed) { return check_scan(engine, options, seed); });
  }
}

TEST_F(RepeatedAlgorithm, MovesToAnotherDeviceIfItsOwnFails) {
  emulated::use_machine(machine_of({discrete("victim"), discrete("sound")}));
  tandem::Engine engine({.disk_cache = false});
  const tandem::RunOptions first{.split = {1, 0}};
  repeat_until_planned([&](std::uint32_t seed) { return check_sort(engine, first, seed); });
  emulated::arm({.device = "victim",
                 .call = "clEnqueueNDRangeKernel",
                 .nth = 2,
                 .effect = Effect::fail_halfway});

  check_sort(engine, first, 0);

  EXPECT_EQ(emulated::counters().faults_fired, 1U);
}

}  // namespace
}  // namespace machines
