// A system that refuses to start threads.
#include <optional>

#include "machines/script.hpp"
#include "machines/system_limits.hpp"

namespace machines {
namespace {

using NoThreads = Emulated;

TEST_F(NoThreads, EveryJobIsExactHoweverFewStart) {
  for (const int allowed : {0, 1, 2}) {
    SCOPED_TRACE(allowed);
    emulated::use_machine(machine_of({discrete("a"), discrete("b"), in_place("c")}, 1e3));
    emulated::arm({.device = "b", .call = "clSetEventCallback", .times = emulated::forever});
    const ThreadLimit limit(allowed);
    Rig rig;

    for (const Job& job : all_jobs) {
      job.run(rig, {}, default_items);
      job.run(rig, rig.evenly(), default_items);
    }

    EXPECT_GT(ThreadLimit::refusals(), 0U);
  }
}

TEST_F(NoThreads, QueuedCommandsAreExactAndSurviveAFailure) {
  for (const int allowed : {0, 1, 2}) {
    SCOPED_TRACE(allowed);
    emulated::use_machine(machine_of({discrete("a"), discrete("b")}));
    const ThreadLimit limit(allowed);
    tandem::Engine engine({.disk_cache = false});
    Script script(engine);
    script.callbacks = true;
    Dice dice(allowed);

    for (int step = 0; step < 300; ++step) {
      script.options.split = {1, step < 200 ? 0.0 : 1.0};
      script.draw_command(dice);
    }
    EXPECT_THAT(script.check(), testing::IsEmpty());
    emulated::arm(
        {.device = "a", .call = "clEnqueueNDRangeKernel", .effect = Effect::fail_halfway});
    for (int step = 0; step < 10; ++step) script.advance(Part::range);
    EXPECT_THAT(script.check(), testing::IsEmpty());

    EXPECT_GT(script.repeated(), 0U);
    EXPECT_GT(ThreadLimit::refusals(), 0U);
  }
}

TEST_F(NoThreads, ALargeCopyIsMadeByTheCaller) {
  emulated::use_machine(machine_of({discrete("gpu")}));
  const ThreadLimit limit(0);
  Rig rig;

  run_inout(rig, {}, 1 << 20);

  EXPECT_GT(ThreadLimit::refusals(), 0U);
}

TEST_F(NoThreads, ALaunchThatNeedsOneSaysSoAndChangesNothing) {
  emulated::use_machine(machine_of({discrete("a"), discrete("b")}));
  std::optional<ThreadLimit> limit(0);
  Rig rig;
  Values values = some_values(default_items);
  const tandem::Kernel bump = rig.program.kernel("job_bump");
  const tandem::Grid grid{default_items};
  const auto argument = tandem::inout(values).per_item();

  EXPECT_THAT(device_error_of([&] { rig.engine.run(bump, {.isolate = true}, grid, argument); }),
              testing::HasSubstr("refused to start a thread"));
  EXPECT_TRUE(same(values, some_values(default_items)));

  limit.reset();
  rig.engine.run(bump, {.isolate = true}, grid, argument);
  EXPECT_TRUE(same(values, bumped(some_values(default_items))));
}

}  // namespace
}  // namespace machines
