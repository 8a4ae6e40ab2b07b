// What a failure leaves behind: the report, the error, the Arrays, and an engine that still works.
#include "machines/rig.hpp"

namespace machines {
namespace {

using tandem::Grid;
using testing::AllOf;
using testing::HasSubstr;

using Recovery = Emulated;

void use_pair() { emulated::use_machine(machine_of({discrete("sound"), discrete("faulty")})); }

TEST_F(Recovery, ReportsTheErrorOfADeviceThatHandedOverItsWork) {
  for (const char* call :
       {"clCreateContext", "clBuildProgram", "clCreateBuffer", "clEnqueueWriteBuffer",
        "clEnqueueNDRangeKernel", "clEnqueueReadBuffer"}) {
    SCOPED_TRACE(call);
    use_pair();
    emulated::arm({.device = "faulty", .call = call, .times = emulated::forever, .status = -6});
    Rig rig;

    const tandem::Report report = run_inout(rig.wake(), rig.evenly());

    EXPECT_THAT(part_of(report, "faulty").error, HasSubstr("CL_OUT_OF_HOST_MEMORY"));
    EXPECT_EQ(part_of(report, "faulty").items, 0);
    EXPECT_EQ(part_of(report, "sound").items, default_items);
    EXPECT_EQ(part_of(report, "sound").error, "");
  }
}

TEST_F(Recovery, GoesOnWithoutABrokenCompiler) {
  use_pair();
  emulated::arm({.device = "faulty",
                 .call = "clBuildProgram",
                 .times = emulated::forever,
                 .status = -11});  // CL_BUILD_PROGRAM_FAILURE
  Rig rig;

  const tandem::Report report = run_out(rig.wake(), rig.evenly());

  EXPECT_THAT(part_of(report, "faulty").error, HasSubstr("internal compiler error"));
}

TEST_F(Recovery, LeavesNoKernelToRunLaterWhenWaitingForItFails) {
  emulated::use_machine(machine_of({discrete("sound"), in_place("faulty")}));
  Values values = some_values(default_items);
  {
    Rig rig;
    rig.wake();
    emulated::arm({.device = "faulty", .call = "clWaitForEvents", .times = emulated::forever});

    rig.engine.run(rig.program.kernel("job_bump"), rig.evenly(), Grid{default_items},
                   tandem::inout(values).per_item());
  }
  emulated::wait_until_idle();

  EXPECT_TRUE(same(values, bumped(some_values(default_items))));
}

TEST_F(Recovery, TurnsToASlowDeviceThatItHadSentAwayWhenTheFastOneFails) {
  // The fast device's last piece is the one that it takes back from the slow one.
  for (std::uint64_t piece = 1; piece == 1 || emulated::counters().faults_fired > 0; ++piece) {
    emulated::use_machine(
        machine_of({discrete("fast"), discrete("slow", R"("items_per_second": 2e7)")}, 500));
    Rig rig;
    rig.wake();
    emulated::arm({.device = "fast",
                   .call = "clEnqueueNDRangeKernel",
                   .nth = piece,
                   .effect = Effect::lose_device});

    EXPECT_NO_THROW(run_inout(rig, {})) << "piece " << piece;
  }
}

TEST_F(Recovery, ReopensALostDevice) {
  use_pair();
  Rig rig;
  run_inout(rig.wake(), rig.evenly());
  emulated::lose("faulty", Effect::lose_context);
  ASSERT_NE(part_of(run_inout(rig, rig.evenly()), "faulty").error, "");

  EXPECT_TRUE(eventually([&] {
    const tandem::Report report = run_inout(rig, rig.evenly());
    return part_of(report, "faulty").items > 0 && part_of(report, "faulty").error.empty();
  }));
  EXPECT_EQ(emulated::counters("faulty").contexts_opened, 2);
}

TEST_F(Recovery, BuildsAgainOnADeviceThatWasLostWhileIdle) {
  emulated::use_machine(machine_of({discrete("faulty")}));
  Rig rig;
  emulated::lose("faulty", Effect::lose_context);

  EXPECT_TRUE(eventually([&] {
    try {
      return rig.engine.compile("kernel void later(global int* a) { a[0] = 1; }", "later").name() ==
             "later";
    } catch (const tandem::DeviceError&) {
      return false;
    }
  }));
}

TEST_F(Recovery, OutlivesACompilerThatRefusesWhatItBuiltBefore) {
  emulated::use_machine(machine_of({discrete("faulty")}));
  Rig rig;
  run_inout(rig.wake(), {});
  emulated::lose("faulty", Effect::lose_context);
  EXPECT_THROW(run_inout(rig, {}), tandem::DeviceError);
  constexpr int build_failure = -11;
  emulated::arm({.call = "clBuildProgram", .times = 3, .status = build_failure});

  EXPECT_TRUE(eventually([&] {
    try {
      return part_of(run_inout(rig, {}), "faulty").items > 0;
    } catch (const tandem::DeviceError&) {
      return false;
    }
  }));
}

TEST_F(Recovery, DoesNotTryADeadDeviceOnEveryRun) {
  use_pair();
  Rig rig;
  rig.wake();
  emulated::lose("faulty", Effect::lose_device);

  for (int i = 0; i < 100; ++i) run_inout(rig, rig.evenly(), 1024);

  EXPECT_LT(emulated::counters("faulty").calls_by_name["clCreateContext"], 12);
}

TEST_F(Recovery, TriesSmallerPiecesWhenMemoryRunsOut) {
  // Another program holds all but an eighth of what the job needs.
  emulated::use_machine(machine_of({discrete("crowded", R"("free_memory_bytes": 1048576)")}));
  Rig rig;

  const tandem::Report report = run_out(rig, {}, 1 << 20);

  EXPECT_EQ(part_of(report, "crowded").items, 1 << 20);
}

TEST_F(Recovery, NamesEveryCauseAndTheIncompleteOutputWhenAllDevicesFail) {
  emulated::use_machine(machine_of({discrete("first"), in_place("second")}));
  Rig rig;
  rig.wake();
  for (const auto& [device, status] : {std::pair{"first", -6}, {"second", -36}}) {
    emulated::arm({.device = device,
                   .call = "clEnqueueNDRangeKernel",
                   .times = emulated::forever,
                   .effect = Effect::fail_halfway,
                   .status = status});
  }

  EXPECT_THAT(device_error_of([&] { run_out(rig, {}); }),
              AllOf(HasSubstr("first"), HasSubstr("CL_OUT_OF_HOST_MEMORY"), HasSubstr("second"),
                    HasSubstr("CL_INVALID_COMMAND_QUEUE"),
                    testing::ContainsRegex("incomplete: '?to"), testing::Not(HasSubstr("from"))));
}

TEST_F(Recovery, LeavesAnEngineThatWorksAfterAllDevicesFailed) {
  emulated::use_machine(machine_of({discrete("first"), in_place("second")}));
  Rig rig;
  for (const Job& job : all_jobs) {
    SCOPED_TRACE(job.name);
    emulated::lose("", Effect::lose_device);
    device_error_of([&] { job.run(rig, {}, default_items); });
    emulated::disarm();

    job.run(rig, {}, default_items);
  }
}

class LostArray : public Emulated {
 protected:
  static constexpr std::size_t half = default_items / 2;

  /// The second half of the array exists only on a device that has just been lost.
  struct Scene {
    Scene() {
      for (int step = 0; step < 2; ++step) {
        bump();
        expected = bumped(expected);
      }
      emulated::lose(rig.engine.devices()[1].name, Effect::lose_device);
    }
    void bump() {
      rig.engine.run(rig.program.kernel("job_bump"), rig.wake().evenly(), Grid{default_items},
                     tandem::inout(array).per_item());
    }

    Rig rig;
    Values expected = some_values(default_items);
    tandem::Array<std::uint32_t> array{rig.engine, expected};
  };

  LostArray() { use_pair(); }
};

TEST_F(LostArray, NamesTheLostRangeOnEveryAccess) {
  Scene scene;
  const auto names_range = AllOf(HasSubstr("lost"), HasSubstr(std::to_string(half)));

  EXPECT_THAT(device_error_of([&] { (void)scene.array.read(); }), names_range);
  EXPECT_THAT(device_error_of([&] { (void)scene.array.read(); }), names_range);
  EXPECT_THAT(device_error_of([&] { (void)scene.array.write(); }), names_range);
  EXPECT_THAT(device_error_of([&] { scene.bump(); }), names_range);
}

TEST_F(LostArray, StillGivesWhatWasNotLost) {
  const Scene scene;
  device_error_of([&] { (void)scene.array.read(); });

  EXPECT_TRUE(same(scene.array.read(0, half), std::span(scene.expected).first(half)));
}

TEST_F(LostArray, IsWholeAgainOnceTheHostOverwritesTheRange) {
  Scene scene;
  device_error_of([&] { (void)scene.array.read(); });

  std::ranges::copy(std::span(scene.expected).last(half), scene.array.overwrite(half, half).data());
  scene.bump();

  EXPECT_TRUE(same(scene.array.read(), bumped(scene.expected)));
}

TEST_F(LostArray, IsWholeAgainOnceALaunchOverwritesIt) {
  Scene scene;
  device_error_of([&] { (void)scene.array.read(); });
  const Values fresh = some_values(default_items, 5);

  scene.rig.engine.run(scene.rig.program.kernel("job_copy"), Grid{default_items},
                       tandem::in(fresh).per_item(), tandem::out(scene.array).per_item());

  EXPECT_TRUE(same(scene.array.read(), fresh));
}

TEST_F(Recovery, LosesNothingOfAnArrayThatTheHostHasRead) {
  use_pair();
  Rig rig;
  const Values values = some_values(default_items);
  tandem::Array<std::uint32_t> array(rig.engine, values);
  const auto bump = [&] {
    rig.engine.run(rig.program.kernel("job_bump"), rig.wake().evenly(), Grid{default_items},
                   tandem::inout(array).per_item());
  };
  bump();
  (void)array.read();

  emulated::lose("faulty", Effect::lose_device);
  bump();

  EXPECT_TRUE(same(array.read(), bumped(bumped(values))));
}

}  // namespace
}  // namespace machines
