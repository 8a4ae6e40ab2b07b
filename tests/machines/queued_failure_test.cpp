// Particular failures with work queued, which a sweep would meet only by chance.
#include <chrono>
#include <future>
#include <stop_token>
#include <thread>

#include "machines/script.hpp"

namespace machines {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using Round = std::function<void(Script&)>;

constexpr const char* kernel_call = "clEnqueueNDRangeKernel";

/// An engine on some of the machine's devices, on which `round` follows plans if it can.
struct WarmScript {
  WarmScript(const std::string& devices, tandem::RunOptions options, Round commands,
             bool blocking = false, std::size_t length = Script::default_length)
      : engine({.devices = devices, .disk_cache = false}),
        script(engine, length),
        round(std::move(commands)) {
    script.options = std::move(options);
    script.blocking = blocking;
    script.warm_up(round);
  }

  /// Returns the errors.
  std::vector<std::string> run(int rounds = 1) {
    for (int i = 0; i < rounds; ++i) round(script);
    return script.check();
  }

  tandem::Engine engine;
  Script script;
  Round round;
};

const tandem::RunOptions first_device{.split = {1, 0}};
const tandem::RunOptions both_devices{.split = {1, 1}};

void ping_pong(Script& script) {
  script.blend(Part::a, Part::b);
  script.blend(Part::b, Part::a);
}

void advance_range(Script& script) { script.advance(Part::range); }

using QueuedFailure = Emulated;
using QueuedImage = Emulated;

TEST_F(QueuedFailure, CostsNothingIfTheInputsAreOnTheHost) {
  emulated::use_machine(machine_of({discrete("victim"), discrete("sound")}));
  WarmScript warm("all", first_device, [](Script& script) {
    script.copy(Part::range, Part::a);
    ping_pong(script);
    script.advance(Part::a);
    script.copy(Part::a, Part::other_range);
  });
  emulated::arm({.device = "victim", .call = kernel_call, .effect = Effect::fail_halfway});

  EXPECT_THAT(warm.run(), IsEmpty());
  EXPECT_EQ(emulated::counters().faults_fired, 1U);
}

TEST_F(QueuedFailure, OfACopyOutOfAnImageLosesNoPixels) {
  emulated::use_machine(machine_of({discrete("victim"), discrete("sound")}));
  WarmScript warm("all", first_device, [](Script& script) {
    script.brighten(Part::a, Part::b);
    script.blend(Part::b, Part::c);
  });
  warm.script.blocking = true;
  emulated::arm(
      {.device = "victim", .call = "clEnqueueCopyImageToBuffer", .effect = Effect::garble});

  EXPECT_THAT(warm.run(), IsEmpty());
  EXPECT_EQ(emulated::counters().faults_fired, 1U);
}

TEST_F(QueuedFailure, OfAHalosEarlyDownloadLosesNothing) {
  for (const Effect effect : {Effect::refuse, Effect::garble}) {
    emulated::use_machine(machine_of({discrete("victim"), discrete("sound")}));
    const auto step = [](Script& script) {
      script.blend(Part::a, Part::b);
      script.advance(Part::a);
    };
    WarmScript warm("all", both_devices, step, /*blocking=*/true);
    for (int round = 0; round < 6; ++round) step(warm.script);
    emulated::arm({.device = "victim", .call = "clEnqueueReadBuffer", .effect = effect});

    EXPECT_THAT(warm.run(3), IsEmpty());
    EXPECT_EQ(emulated::counters().faults_fired, 1U);
  }
}

TEST_F(QueuedFailure, OnOneEngineReachesACallOnAnotherThatReadsItsResult) {
  emulated::use_machine(machine_of({discrete("card")}));
  Rig first;
  Rig second;
  tandem::Array<std::uint32_t> values(first.engine, some_values(default_items));
  const auto bump = [&](Rig& rig) {
    return rig.engine.enqueue(rig.program.kernel("job_bump"), tandem::Grid{default_items},
                              tandem::inout(values));
  };
  emulated::arm({.call = kernel_call, .effect = Effect::fail_unrun});

  bump(first);

  EXPECT_THROW(bump(second), tandem::DeviceError);
}

TEST_F(QueuedFailure, AStallOfSomeSecondsLosesNoOnlyCopy) {
  using namespace std::chrono_literals;
  emulated::use_machine(machine_of({discrete("steps_stuck"), discrete("steps_other"),
                                    discrete("pixels_stuck"), discrete("pixels_other")}));
  WarmScript steps("steps", both_devices, ping_pong);
  WarmScript pixels("pixels", {.split = {1, 1}, .isolate = true}, [](Script& script) {
    script.brighten(Part::a, Part::b);
    script.advance(Part::b);
  });
  for (int round = 0; round < 6; ++round) ping_pong(steps.script);
  steps.engine.finish();
  emulated::arm({.device = "steps_stuck", .call = kernel_call, .nth = 2, .effect = Effect::hang});
  emulated::arm(
      {.device = "pixels_stuck", .call = "clEnqueueCopyImageToBuffer", .effect = Effect::hang});

  std::array runs{std::async(std::launch::async, [&] { return steps.run(3); }),
                  std::async(std::launch::async, [&] { return pixels.run(); })};
  std::this_thread::sleep_for(4s);
  emulated::release_hangs();

  for (auto& run : runs) EXPECT_THAT(run.get(), IsEmpty());
  EXPECT_EQ(emulated::counters().faults_fired, 2U);
}

TEST_F(QueuedImage, DoesNotOverwriteAPartThatWasUploadedForTheSameLaunch) {
  emulated::use_machine(machine_of({discrete("first"), discrete("second")}));
  WarmScript warm("all", {.device = 0}, [](Script& script) {
    script.brighten(Part::b, Part::a);
    script.options.device = 1;
    script.blend({Part::range, Part::low}, {Part::a, Part::low});
    script.options.device = 0;
    script.blend({Part::a, Part::low}, {Part::a, Part::high});
  });

  EXPECT_THAT(warm.run(), IsEmpty());
}

TEST_F(QueuedFailure, InPlaceLeavesNoTraceOfAKernelThatRanOnWrongInput) {
  emulated::use_machine(machine_of({in_place("victim"), discrete("sound")}));
  WarmScript warm("all", first_device, [](Script& script) {
    script.advance(Part::c);
    script.blend(Part::c, Part::a);
    script.select(Part::a, Part::b);
  });
  emulated::arm({.device = "victim", .call = kernel_call, .nth = 2, .effect = Effect::fail_unrun});

  for (const std::string& error : warm.run()) EXPECT_THAT(error, HasSubstr("were lost"));
}

TEST_F(QueuedFailure, OfBothDevicesOfABlockingRunIsSurvived) {
  for (int trial = 0; trial < 5; ++trial) {
    emulated::use_machine(machine_of({discrete("a"), discrete("b"), discrete("sound")}));
    WarmScript warm("all", {.split = {1, 1, 0}}, advance_range, /*blocking=*/true);
    for (const char* device : {"a", "b"})
      emulated::arm({.device = device, .call = kernel_call, .effect = Effect::fail_halfway});

    EXPECT_THAT(warm.run(), IsEmpty());
  }
}

TEST_F(QueuedFailure, WhileABlockingRunReturnsLargeResultsIsSurvived) {
  emulated::use_machine(machine_of({discrete("victim"), discrete("sound")}, 0.1));
  const auto blend = [](Script& script) { script.blend(Part::range, Part::other_range); };
  for (const Round& round : {Round(blend), Round(advance_range)}) {
    WarmScript warm("all", first_device, round, /*blocking=*/true, 3 << 18);
    emulated::arm(
        {.device = "victim", .call = "clEnqueueReadBuffer", .effect = Effect::lose_context});

    EXPECT_THAT(warm.run(), IsEmpty());
  }
  EXPECT_EQ(emulated::counters().faults_fired, 2U);
}

TEST_F(QueuedFailure, ACancelledFrameDoesNotFailTheReaderOfTheNext) {
  for (const auto device : {discrete, in_place}) {
    emulated::use_machine(machine_of({device("first", {}), device("second", {})}));
    Rig rig;
    const tandem::Kernel copy = rig.program.kernel("job_copy");
    const tandem::Grid grid{default_items};
    const auto run_frames = [&](auto between) {
      for (std::uint32_t frame = 0; frame < 20; ++frame) {
        const Values stale = some_values(default_items, 99);
        const Values fresh = some_values(default_items, frame);
        Values shown(default_items);
        std::stop_source stop;
        if (frame % 2 == 0) stop.request_stop();
        auto dropped = rig.engine.submit(copy, {.stop = stop.get_token()}, grid, tandem::in(stale),
                                         tandem::out(between));
        auto made = rig.engine.submit(copy, grid, tandem::in(fresh), tandem::out(between));
        auto used = rig.engine.submit(copy, grid, tandem::in(between), tandem::out(shown));
        stop.request_stop();

        EXPECT_NO_THROW(made.get());
        EXPECT_NO_THROW(used.get());
        EXPECT_TRUE(same(shown, fresh));
      }
    };
    run_frames(Values(default_items));
    run_frames(tandem::Array<std::uint32_t>(rig.engine, default_items));
  }
}

/// One engine for each case, on a pair of devices whose labels begin with its name.
TEST(QueuedHangs, SideBySideKeepTheirPromises) {
  using namespace std::chrono_literals;
  std::vector<std::string> devices;
  constexpr std::array names{"halo", "fetch", "pinned", "queue", "range", "chosen", "up", "down"};
  for (const std::string name : names)
    devices.insert(devices.end(), {discrete(name + "_stuck"), discrete(name + "_other")});
  emulated::use_machine(machine_of(devices, 0.01));
  const auto hang = [](const std::string& name, const char* call) {
    emulated::arm({.device = name + "_stuck",
                   .call = call,
                   .times = emulated::forever,
                   .effect = Effect::hang});
  };
  const auto blend_a = [](Script& script) { script.blend(Part::a, Part::b); };
  const auto advance_a = [](Script& script) { script.advance(Part::a); };
  {
    WarmScript halo("halo", both_devices, ping_pong, /*blocking=*/true);
    WarmScript fetch("fetch", both_devices, ping_pong);
    // An output that only the host reads is streamed, and 256 KiB are enough to be pinned.
    const auto to_pinned = [](Script& script) {
      script.blend(Part::range, Part::b);
      script.look(Part::b);
    };
    WarmScript pinned("pinned", {.split = {1, 1}, .isolate = true}, to_pinned, true, 1 << 16);
    WarmScript queue("queue", first_device, [&](Script& script) {
      script.advance(Part::c);
      script.copy(Part::range, Part::a);
      blend_a(script);
      script.copy(Part::b, Part::other_range);
    });
    WarmScript range("range", first_device, advance_range, /*blocking=*/true);
    WarmScript up("up", both_devices, advance_range, /*blocking=*/true);
    WarmScript down("down", both_devices, advance_range, /*blocking=*/true);
    WarmScript chosen("chosen", {.device = 0}, advance_a);

    for (const char* name : {"halo", "queue", "range", "chosen"}) hang(name, kernel_call);
    for (const char* name : {"fetch", "pinned", "down"}) hang(name, "clEnqueueReadBuffer");
    hang("up", "clEnqueueWriteBuffer");
    const auto start = [](WarmScript& warm) {
      return std::async(std::launch::async, [&warm] { return warm.run(); });
    };
    std::array abandoned{start(halo), start(pinned), start(range), start(up),
                         start(down), start(fetch),  start(queue)};
    auto awaited = start(chosen);

    for (auto& run : abandoned) EXPECT_EQ(run.wait_for(60s), std::future_status::ready);
    EXPECT_EQ(awaited.wait_for(250ms), std::future_status::timeout);
    for (const char* name : names)
      EXPECT_GT(emulated::counters(name + std::string("_stuck")).faults_fired, 0U) << name;
    emulated::disarm();
    emulated::release_hangs();
    for (std::size_t i = 0; i < 5; ++i) EXPECT_THAT(abandoned[i].get(), IsEmpty()) << i;
    for (std::size_t i = 5; i < 7; ++i)
      EXPECT_THAT(abandoned[i].get(), Contains(HasSubstr("were lost"))) << i;
    EXPECT_THAT(awaited.get(), IsEmpty());

    // What the devices do when they wake changes nothing, and every engine still works.
    emulated::wait_until_idle();
    for (WarmScript* warm : {&halo, &pinned, &range, &up, &down, &fetch, &queue}) {
      EXPECT_THAT(warm->run(0), IsEmpty());
      EXPECT_THAT(warm->run(1), IsEmpty());
    }
  }
  expect_no_leaks();
}

}  // namespace
}  // namespace machines
