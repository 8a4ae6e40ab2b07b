// A device that fails while it runs a fused kernel.
#include <gmock/gmock.h>

#include <numeric>
#include <tandem/tandem.hpp>

#include "driver/control.hpp"
#include "machines/machines.hpp"
#include "queue/command_queue.hpp"
#include "queue/engine_state.hpp"

namespace tandem::test::fused_failure {
namespace {

class FusedFailure : public testing::Test {
 protected:
  static constexpr unsigned items = 4096;

  static Engine two_cards() {
    emulated::use_machine(
        machines::machine_of({machines::discrete("victim"), machines::discrete("sound")}));
    return Engine({.disk_cache = false});
  }

  FusedFailure() {
    detail::state_of(engine).queue().fusing() = {.min_repeats = 1,
                                                 .min_seconds = 0,
                                                 .credit_seconds = schedule::never,
                                                 .max_hold_seconds = schedule::never};
    advance.wait_until_built();
    std::iota(input.begin(), input.end(), 0U);
  }

  std::pair<Event, Event> advance_twice() {
    return {engine.enqueue(advance, options, Grid{items}, in(input), out(between)),
            engine.enqueue(advance, options, Grid{items}, in(between), out(output))};
  }

  /// Makes the next round a fused launch on the victim, which fails halfway.
  void warm_up_and_arm() {
    for (int round = 0; round < 12; ++round) {
      advance_twice().second.wait();
      detail::state_of(engine).machine().optional_builds.wait();
    }
    ASSERT_THAT(advance_twice().second.report().reason, testing::HasSubstr("fused"));
    std::ranges::fill(output, 0);
    emulated::arm({.device = "victim",
                   .call = "clEnqueueNDRangeKernel",
                   .effect = emulated::Effect::fail_halfway});
  }

  Engine engine = two_cards();
  const Kernel advance = engine.compile(
      "kernel void advance(global const uint* a, global uint* b) {"
      "  b[get_global_id(0)] = 5 * a[get_global_id(0)] + 3; }",
      "advance");
  RunOptions options;
  std::vector<unsigned> input = std::vector<unsigned>(items);
  std::vector<unsigned> output = std::vector<unsigned>(items);
  Array<unsigned> between{engine, items};
};

TEST_F(FusedFailure, IsMadeUpForByAnotherDevice) {
  options.split = {1, 0};
  warm_up_and_arm();

  const auto [first, second] = advance_twice();
  engine.finish();

  for (const Event& event : {first, second}) EXPECT_NE(event.report().devices[0].error, "");
  const auto view = between.read();
  for (unsigned i = 0; i < items; ++i) {
    ASSERT_EQ(view[i], 5 * i + 3);
    ASSERT_EQ(output[i], 25 * i + 18);
  }
}

TEST_F(FusedFailure, ReachesEveryLaunchOfItIfNoOtherDeviceMayRunIt) {
  options.device = 0;
  warm_up_and_arm();
  emulated::arm({.device = "victim",
                 .call = "clEnqueueNDRangeKernel",
                 .nth = 2,
                 .effect = emulated::Effect::lose_context});

  const auto [first, second] = advance_twice();

  EXPECT_THROW(first.wait(), DeviceError);
  EXPECT_THROW(second.wait(), DeviceError);
  EXPECT_NO_THROW(engine.finish());
}

}  // namespace
}  // namespace tandem::test::fused_failure
