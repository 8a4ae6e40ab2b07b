// What a report says of a run: its timeline, its limit and its advice.
#include "machines/rig.hpp"

namespace machines {
namespace {

using tandem::Grid, tandem::in, tandem::Limit, tandem::out;
using testing::AllOf, testing::Contains, testing::Field, testing::HasSubstr;
using Kind = tandem::Decision::Kind;
using Stage = tandem::Activity::Stage;

using Explanation = Emulated;

/// Too many for one go.
constexpr std::size_t streamed_items = 1 << 21;

auto has_decision(Kind kind) {
  return Field(&tandem::DeviceReport::decisions, Contains(Field(&tandem::Decision::kind, kind)));
}

auto has_stage(Stage stage) {
  return Field(&tandem::DeviceReport::timeline, Contains(Field(&tandem::Activity::stage, stage)));
}

/// The first report with this limit. An earlier one may have had to wait for PoCL's compiler.
template <class Job>
tandem::Report limited_by(Limit limit, Job job) {
  tandem::Report report;
  EXPECT_TRUE(eventually([&] { return (report = job()).limit == limit; })) << to_string(report);
  return report;
}

TEST_F(Explanation, OfASlowLinkAsksFirstForReachesAndThenForArrays) {
  emulated::use_machine(machine_of({discrete("card", R"("link_bytes_per_second": 4e7)")}));
  Rig rig({.disk_cache = false, .infer_reaches = false});
  const tandem::Kernel copy = rig.program.kernel("job_copy");
  const Values from = some_values(streamed_items);
  Values to(streamed_items);

  const tandem::Report undeclared = limited_by(Limit::transfer, [&] {
    return rig.engine.run(copy, Grid{streamed_items}, in(from), out(to));
  });
  const tandem::Report declared = limited_by(Limit::transfer, [&] {
    return rig.engine.run(copy, Grid{streamed_items}, in(from).per_item(), out(to).per_item());
  });

  EXPECT_THAT(undeclared.advice, HasSubstr("'from' and 'to', declare that reach"));

  EXPECT_THAT(to_string(declared),
              HasSubstr("Limited by transfer. Keep 'from' and 'to' in Arrays"));
  EXPECT_THAT(declared.devices[0], AllOf(has_stage(Stage::upload), has_stage(Stage::kernel),
                                         has_stage(Stage::download)));
}

TEST_F(Explanation, OfHeavyWorkNamesWhatKeepsADeviceIdle) {
  emulated::use_machine(machine_of({discrete("a"), discrete("b")}, 1e4));
  Rig rig;
  rig.wake();
  const Values values = some_values(default_items);
  Values bins(16);

  const tandem::Report uneven = limited_by(Limit::compute, [&] {
    return run_out(rig, {.split = {1, 0}});
  });
  const tandem::Report atomic = limited_by(Limit::compute, [&] {
    return rig.engine.run(rig.program.kernel("job_peak"), Grid{default_items}, in(values),
                          tandem::inout(bins));
  });

  EXPECT_THAT(uneven.advice, HasSubstr("fixed split leaves a device idle"));
  EXPECT_EQ(atomic.kernel, "job_peak");
  EXPECT_THAT(atomic.advice, HasSubstr("If 'bins' only gathers a result"));
}

TEST_F(Explanation, SaysThatAResultPassedAsAnInputWasDiscarded) {
  emulated::use_machine(machine_of({discrete("card")}));
  Rig rig;
  const Values from = some_values(64);
  const Values to(64);
  const Values too(64);
  const tandem::Kernel copy_twice = rig.engine.compile(
      "kernel void twice(global const uint* from, global uint* to, global uint* too) {"
      "  const size_t i = get_global_id(0); to[i] = from[i]; too[i] = from[i]; }",
      "twice");

  for (const bool verify : {false, true}) {
    const tandem::Report report =
        rig.engine.run(copy_twice, {.verify = verify}, Grid{64}, in(from), in(to), in(too));

    EXPECT_THAT(report.advice, HasSubstr("wrote to 'to' and 'too' was discarded"));
  }
}

TEST_F(Explanation, GivesTheReasonWhyAnotherDeviceTookOver) {
  emulated::use_machine(machine_of({discrete("faulty"), discrete("sound")}));
  Rig rig;
  rig.wake();
  emulated::lose("faulty", Effect::lose_device);

  EXPECT_THAT(run_out(rig, {.split = {1, 0}}).reason, HasSubstr("others took over"));
}

TEST_F(Explanation, ShowsTheBuildOfADeviceThatIsReopened) {
  emulated::use_machine(machine_of({discrete("sound"), discrete("faulty")}));
  Rig rig;
  rig.wake();

  emulated::lose("faulty", Effect::lose_context);

  EXPECT_TRUE(eventually([&] {
    return testing::Value(part_of(run_out(rig, rig.evenly()), "faulty"), has_stage(Stage::build));
  }));
}

TEST_F(Explanation, AccountsForEveryItemWithinTheRunsTime) {
  emulated::use_machine(machine_of({discrete("a"), in_place("b")}));
  Rig rig;
  rig.wake();

  for (const Job& job : all_jobs) {
    SCOPED_TRACE(job.name);
    const tandem::Report report = job.run(rig, rig.evenly(), default_items);
    for (const tandem::DeviceReport& device : report.devices) {
      std::uint64_t given = 0;
      std::uint64_t run = 0;
      for (const tandem::Decision& decision : device.decisions) given += decision.items;
      for (const tandem::Activity& activity : device.timeline) {
        if (activity.stage == Stage::kernel) run += activity.items;
        EXPECT_GE(activity.begin_seconds, 0);
        EXPECT_LE(activity.end_seconds, report.seconds);
      }
      EXPECT_EQ(given, device.items);
      EXPECT_EQ(run, device.items);
    }
  }
}

TEST_F(Explanation, ShowsAMergeAndAFailure) {
  emulated::use_machine(machine_of({discrete("sound"), discrete("faulty")}));
  Rig rig;
  rig.wake();
  emulated::arm(
      {.device = "faulty", .call = "clEnqueueNDRangeKernel", .effect = Effect::lose_device});

  const tandem::Report report = run_undeclared(rig, rig.evenly());

  EXPECT_THAT(part_of(report, "sound"), has_stage(Stage::merge));
  EXPECT_THAT(part_of(report, "faulty"),
              AllOf(has_decision(Kind::piece), has_decision(Kind::failed)));
}

}  // namespace
}  // namespace machines
