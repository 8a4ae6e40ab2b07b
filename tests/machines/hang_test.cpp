// Devices that stop answering. Each case sits out a deadline, so several hang at once if they can.
#include <chrono>
#include <future>
#include <map>
#include <optional>

#include "machines/rig.hpp"

namespace machines {
namespace {

using tandem::Grid;
using testing::IsEmpty;
using testing::Not;

constexpr const char* launch_call = "clEnqueueNDRangeKernel";

/// An engine with a profile of one job on each of its devices, to derive deadlines from.
struct Copier {
  explicit Copier(const std::string& selector = "all")
      : rig({.devices = selector, .disk_cache = false}), options(rig.wake().evenly()) {}

  void warm_up() {
    for (int i = 0; i < 8; ++i) run();
    std::ranges::fill(to, 0);
  }
  tandem::Report run() {
    return rig.engine.run(kernel, options, Grid{default_items}, tandem::in(from).per_item(),
                          tandem::out(to).per_item());
  }

  Values from = some_values(default_items);
  Values to = Values(default_items);
  Rig rig;
  tandem::Kernel kernel = rig.program.kernel("job_copy");
  tandem::RunOptions options;
};

/// Each device hangs in its call. The run must finish without them, and they must not write the
/// result when they wake.
void expect_abandoned(const std::map<std::string, const char*>& calls, bool isolate) {
  Values to;
  {
    Copier copier;
    copier.options.isolate = isolate;
    // A launch that repeats a plan calls the driver on this thread, which a flush would then block.
    copier.options.progress = [](double) {};
    copier.warm_up();
    for (const auto& [device, call] : calls)
      emulated::arm({.device = device, .call = call, .effect = Effect::hang});

    const tandem::Report report = copier.run();

    EXPECT_TRUE(same(copier.to, copier.from));
    for (const auto& [device, call] : calls)
      EXPECT_THAT(part_of(report, device).error, Not(IsEmpty())) << to_string(report);
    copier.from = Values();  // Freed, so that a sanitizer sees a late read.
    to = std::move(copier.to);
    std::ranges::fill(to, 7);
    emulated::release_hangs();
  }
  expect_no_leaks();
  emulated::wait_until_idle();
  EXPECT_TRUE(same(to, Values(default_items, 7)));
}

/// The device "stuck" hangs. The run must still be waiting when a second engine, whose device hung
/// later, has given that one up; and it must be exact once the device wakes.
tandem::Report expect_awaited(std::vector<std::string> devices, const char* lost = nullptr) {
  using namespace std::chrono_literals;
  devices.insert(devices.end(), {discrete("control_a"), discrete("control_b")});
  emulated::use_machine(machine_of(devices));
  Copier subject("all,-control");
  Copier control("control");
  subject.warm_up();
  control.warm_up();
  if (lost != nullptr) emulated::lose(lost, Effect::lose_device);
  for (const char* device : {"stuck", "control_b"})
    emulated::arm({.device = device, .call = launch_call, .effect = Effect::hang});

  auto run = std::async(std::launch::async, [&] { return subject.run(); });
  EXPECT_TRUE(eventually([] { return emulated::counters("stuck").faults_fired > 0; }));
  EXPECT_THAT(part_of(control.run(), "control_b").error, Not(IsEmpty()));

  EXPECT_EQ(run.wait_for(300ms), std::future_status::timeout);
  emulated::release_hangs();
  tandem::Report report = run.get();
  EXPECT_TRUE(same(subject.to, subject.from));
  return report;
}

using Hang = Emulated;

TEST_F(Hang, InAnyStageIsAbandonedAndTouchesNothingLater) {
  emulated::use_machine(machine_of({discrete("sound"), discrete("upload"), discrete("kernel"),
                                    discrete("download"), discrete("flush")}));

  expect_abandoned({{"upload", "clEnqueueWriteBuffer"},
                    {"kernel", launch_call},
                    {"download", "clEnqueueReadBuffer"},
                    {"flush", "clFlush"}},
                   /*isolate=*/false);
}

TEST_F(Hang, OfASharedMemoryDeviceIsAbandonedUnderIsolate) {
  emulated::use_machine(machine_of({discrete("sound"), in_place("stuck")}));

  expect_abandoned({{"stuck", launch_call}}, /*isolate=*/true);
}

TEST_F(Hang, OfAPieceInPlaceIsWaitedFor) { expect_awaited({discrete("sound"), in_place("stuck")}); }

TEST_F(Hang, OfTheOnlyDeviceIsWaitedFor) {
  EXPECT_THAT(part_of(expect_awaited({discrete("stuck")}), "stuck").error, IsEmpty());
}

TEST_F(Hang, OfTheLastDeviceStillWorkingIsWaitedFor) {
  const tandem::Report report = expect_awaited({discrete("gone"), discrete("stuck")}, "gone");

  EXPECT_EQ(part_of(report, "stuck").items, default_items);
}

TEST_F(Hang, BesideADeviceThatWasLostEarlierIsWaitedFor) {
  emulated::use_machine(machine_of({discrete("gone"), discrete("stuck")}));
  Copier copier;
  copier.options.progress = [](double) {};  // Keeps the launches under the balancer.
  copier.warm_up();
  emulated::lose("gone", Effect::lose_device);
  copier.options.split.clear();
  copier.options.device = 0;
  for (int failure = 0; failure < 7; ++failure)  // It then rests for longer than the test takes.
    EXPECT_THROW(copier.run(), tandem::DeviceError);
  copier.options.device.reset();
  emulated::arm({.device = "stuck", .call = launch_call, .effect = Effect::hang});

  auto run = std::async(std::launch::async, [&] { return copier.run(); });
  EXPECT_EQ(run.wait_for(std::chrono::seconds(4)), std::future_status::timeout);
  emulated::release_hangs();

  EXPECT_THAT(part_of(run.get(), "stuck").error, IsEmpty());
  EXPECT_TRUE(same(copier.to, copier.from));
}

TEST_F(Hang, ThatNeverEndsHoldsUpNeitherLaterRunsNorTheEnginesDestructor) {
  emulated::use_machine(machine_of({discrete("sound"), discrete("stuck")}));
  std::optional<Copier> copier;
  copier.emplace().warm_up();
  emulated::arm({.device = "stuck", .call = launch_call, .effect = Effect::hang});

  EXPECT_THAT(part_of(copier->run(), "stuck").error, Not(IsEmpty()));
  run_inout(copier->rig, {});
  copier.reset();
}

TEST_F(Hang, WhileOpeningOrBuildingHoldsUpNoRun) {
  emulated::use_machine(machine_of({discrete("sound"), discrete("opening"), discrete("building")}));
  emulated::arm({.device = "opening", .call = "clCreateContext", .effect = Effect::hang});
  emulated::arm({.device = "building", .call = "clBuildProgram", .effect = Effect::hang});
  Rig rig;
  EXPECT_TRUE(eventually([] { return emulated::counters().faults_fired == 2; }));

  EXPECT_EQ(part_of(run_inout(rig, {}), "sound").items, default_items);
  emulated::release_hangs();
}

TEST_F(Hang, IsNotWhatALongKernelOnAThrottledDeviceIs) {
  constexpr std::size_t group = 256;
  emulated::use_machine(machine_of({discrete("steady"), discrete("throttled")}, 0.35e9 / 2048));
  Rig rig;
  Values values = some_values(2 * group);
  const auto bump = [&] {
    return rig.engine.run(rig.program.kernel("job_bump"), rig.wake().evenly(),
                          Grid{2 * group}.local(group), tandem::inout(values).per_item());
  };
  bump();
  bump();
  emulated::set_speed("throttled", 0.1);

  const tandem::Report report = bump();

  EXPECT_GT(emulated::counters("throttled").longest_kernel_seconds, 3);
  EXPECT_THAT(part_of(report, "throttled").error, IsEmpty());
  EXPECT_TRUE(same(values, bumped(bumped(bumped(some_values(2 * group))))));
}

}  // namespace
}  // namespace machines
