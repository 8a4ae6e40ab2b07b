#include <atomic>
#include <stdexcept>
#include <thread>

#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Queue);

constexpr std::size_t queued_items = 4096;
/// Enough launches of one kernel for most of them to repeat a plan.
constexpr int many_steps = 60;
const RunOptions on_first{.device = 0};

std::vector<int> stepped(std::vector<int> values, int steps) {
  for (int step = 0; step < steps; ++step) {
    for (int& value : values) value = static_cast<int>(3U * value + step);
  }
  return values;
}

RunOptions already_stopped() {
  std::stop_source source;
  source.request_stop();
  return {.stop = source.get_token()};
}

constexpr const char* queue_source = R"(
kernel void set_all(global int* a, int value) { a[get_global_id(0)] = value; }
kernel void set_first(global int* a, int count) {
  int i = get_global_id(0);
  if (i < count) a[i] = count;
}
kernel void quad(global const int4* a, global int4* b) { b[get_global_id(0)] = a[get_global_id(0)]; }
kernel void brighten(read_only image2d_t from, write_only image2d_t to, sampler_t sampler) {
  int2 p = (int2)(get_global_id(0), get_global_id(1));
  write_imagei(to, p, read_imagei(from, sampler, p) + 1);
})";

TEST_P(Queue, RunsLaunchesInTheOrderOfTheirCalls) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  for (const RunOptions& options : {RunOptions{}, on_first, halves}) {
    Array resident(engine, counting(queued_items));
    std::vector<int> range = counting(queued_items);

    for (int step = 0; step < many_steps; ++step) {
      engine.enqueue(step_on, options, Grid{queued_items}, inout(resident), step);
      engine.enqueue(step_on, options, Grid{queued_items}, inout(range), step);
    }
    engine.finish();

    EXPECT_TRUE(same(resident.read(), stepped(counting(queued_items), many_steps)));
    EXPECT_TRUE(same(range, stepped(counting(queued_items), many_steps)));
  }
}

TEST_P(Queue, TakesMoreLaunchesThanItHoldsAtOnce) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  Array values(engine, counting(256));

  for (int step = 0; step < 3000; ++step)
    engine.enqueue(step_on, on_first, Grid{256}, inout(values), step);

  EXPECT_TRUE(same(values.read(), stepped(counting(256), 3000)));
}

TEST_P(Queue, ChecksALaunchThatDiffersFromThoseItRepeats) {
  const Kernel set_first = engine.compile(queue_source, "set_first");
  Array<int> values(engine, 100);
  for (int step = 0; step < many_steps; ++step)
    engine.enqueue(set_first, on_first, Grid{256}, out(values), 100);

  EXPECT_THROW(engine.enqueue(set_first, on_first, Grid{256}, out(values), 101), ArgumentError);
  EXPECT_THROW(engine.enqueue(set_first, on_first, Grid{256}, out(values), 1.0F), ArgumentError);
  engine.enqueue(set_first, on_first, Grid{256}, out(values), 7);

  EXPECT_TRUE(same(values.read(), tabulate(100, [](int i) { return i < 7 ? 7 : 100; })));
}

TEST_P(Queue, ReportsWhoRanARepeatedLaunch) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  Array<int> values(engine, queued_items);
  Event last;
  for (int step = 0; step < many_steps; ++step)
    last = engine.enqueue(step_on, halves, Grid{queued_items}, inout(values), step);

  const Report report = last.report();

  EXPECT_EQ(report.kernel, "step_on");
  EXPECT_EQ(report.devices[0].items, queued_items / 2);
  EXPECT_EQ(report.devices[1].items, queued_items / 2);
  EXPECT_EQ(bytes_in(report) + bytes_out(report), 0U);
  EXPECT_GT(report.seconds, 0);
}

TEST_P(Queue, AnEventBecomesReadyWithNobodyWaiting) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  std::vector<int> values = counting(queued_items);
  Event last;
  for (int step = 0; step < many_steps; ++step)
    last = engine.enqueue(step_on, on_first, Grid{queued_items}, inout(values), step);

  while (!last.ready()) std::this_thread::yield();

  EXPECT_TRUE(same(values, stepped(counting(queued_items), many_steps)));
  EXPECT_TRUE(Event().ready());
}

TEST_P(Queue, CallsEachCallbackOnceBeforeFinishReturns) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  Array<int> values(engine, queued_items);
  std::atomic<int> calls = 0;
  for (int step = 0; step < many_steps; ++step) {
    engine.enqueue(step_on, Grid{queued_items}, inout(values), step).then([&](const Event& event) {
      calls += event.ready();
    });
  }

  engine.finish();

  EXPECT_EQ(calls, many_steps);
}

TEST_P(Queue, ACallbackMayUseTheEngine) {
  const Kernel set_all = engine.compile(queue_source, "set_all");
  std::vector<int> first(queued_items);
  std::vector<int> second(queued_items);

  engine.enqueue(set_all, Grid{queued_items}, out(first), 1).then([&](const Event&) {
    engine.enqueue_copy(first, second);
    engine.finish();
  });
  engine.finish();

  EXPECT_THAT(second, Each(1));
}

TEST_P(Queue, AnEventOutlivesItsEngine) {
  std::vector<int> values(queued_items);
  Event event;
  {
    Engine own(options_for(GetParam()));
    event = own.enqueue(own.compile(queue_source, "set_all"), Grid{queued_items}, out(values), 5);
  }

  EXPECT_TRUE(event.ready());
  EXPECT_EQ(total(event.report(), &DeviceReport::items), queued_items);
  EXPECT_THAT(values, Each(5));
}

TEST_P(Queue, AnotherEngineWaitsForTheCommandsOnAnArray) {
  Engine& other = Engines::on(staged() ? Path::in_place : Path::staged);
  const Kernel own_step = engine.compile(common_source, "step_on");
  const Kernel other_step = other.compile(common_source, "step_on");
  Array values(engine, counting(queued_items));

  for (int step = 0; step < many_steps; ++step) {
    step % 10 < 7 ? engine.enqueue(own_step, Grid{queued_items}, inout(values), step)
                  : other.enqueue(other_step, Grid{queued_items}, inout(values), step);
  }

  EXPECT_TRUE(same(values.read(), stepped(counting(queued_items), many_steps)));
}

TEST_P(Queue, CopiesBetweenRangesArraysAndParts) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  const std::vector<int> source = counting(100);
  Array<int> a(engine, 300);
  Array<int> b(engine, 100);
  std::vector<int> result(100);

  for (int round = 0; round < 10; ++round) {
    engine.enqueue_copy(source, a.subspan(150, 100));
    engine.enqueue(step_on, on_first, Grid{300}, inout(a), 0);
    engine.enqueue_copy(a.subspan(150, 100), b);
    engine.enqueue(step_on, on_first, Grid{100}, inout(b), 1);
    engine.enqueue_copy(b, result).wait();
    ASSERT_TRUE(same(result, stepped(source, 2)));
    result.assign(100, 0);
  }
}

TEST_P(Queue, RefusesACopyThatCannotBeRight) {
  Array<int> a(engine, 100);
  std::vector<int> shorter(99);
  std::vector<float> floats(100);

  EXPECT_THAT([&] { engine.enqueue_copy(a, shorter); },
              ThrowsMessage<ArgumentError>(AllOf(HasSubstr("100"), HasSubstr("subspan"))));
  EXPECT_THAT([&] { engine.enqueue_copy(floats, a); },
              ThrowsMessage<ArgumentError>(HasSubstr("converts nothing")));
  EXPECT_THAT([&] { engine.enqueue_copy(a.subspan(0, 60), a.subspan(40, 60)); },
              ThrowsMessage<ArgumentError>(HasSubstr("overlap")));
  EXPECT_THAT([&] { engine.enqueue_copy(std::vector<int>(100), a); },
              ThrowsMessage<ArgumentError>(HasSubstr("temporary")));
  EXPECT_THAT([&] { (void)a.subspan(50, 51); }, ThrowsMessage<ArgumentError>(HasSubstr("end")));
}

TEST_P(Queue, AKernelSeesAPartFromItsFirstElement) {
  const Kernel add = engine.compile(common_source, "add");
  for (const RunOptions& options : {on_first, halves}) {
    Array all(engine, counting(3000));

    for (int step = 0; step < many_steps; ++step) {
      engine.enqueue(add, options, Grid{999}, in(all.subspan(1, 999)), in(all.subspan(1000, 999)),
                     out(all.subspan(2001, 999)));
    }

    EXPECT_TRUE(
        same(all.read(), tabulate(3000, [](int i) { return i > 2000 ? 2 * i - 3001 : i; })));
  }
}

TEST_P(Queue, APartNeedNotBeAlignedForTheKernelsType) {
  const Kernel quad = engine.compile(queue_source, "quad");
  Array all(engine, counting(1000));

  for (int step = 0; step < 10; ++step)
    engine.enqueue(quad, on_first, Grid{100}, in(all.subspan(1, 400)), out(all.subspan(503, 400)));

  EXPECT_TRUE(same(all.read(503, 400), counting(400, 1)));
}

TEST_P(Queue, AlgorithmsTakeParts) {
  Array all(engine, tabulate(1000, [](int i) { return 999 - i; }));

  sort(engine, all.subspan(100, 200));

  EXPECT_TRUE(same(all.read(100, 200), counting(200, 700)));
  EXPECT_EQ(all.read()[99], 900);
  EXPECT_EQ(reduce(engine, all.subspan(997, 3)), 3);
}

TEST_P(Queue, AViewOfOnePartLeavesTheOthersFree) {
  const Kernel set_all = engine.compile(queue_source, "set_all");
  Array<int> all(engine, 2000);
  {
    const View<int> view = all.write(0, 1000);
    for (int step = 0; step < many_steps; ++step)
      engine.enqueue(set_all, Grid{1000}, out(all.subspan(1000, 1000)), step);
    std::ranges::fill(view, -1);
    EXPECT_THAT([&] { engine.enqueue(set_all, Grid{2}, out(all.subspan(999, 2)), 0); },
                ThrowsMessage<ArgumentError>(HasSubstr("view")));
  }

  EXPECT_TRUE(
      same(all.read(), tabulate(2000, [](int i) { return i < 1000 ? -1 : many_steps - 1; })));
}

TEST_P(Queue, ImagesStayOnTheDeviceAndAreStillArrays) {
  const Kernel brighten = engine.compile(queue_source, "brighten");
  const Kernel step_on = engine.compile(common_source, "step_on");
  const ImageShape shape{.width = 32, .height = 32, .channels = 4};
  Array a(engine, counting(queued_items));
  Array<int> b(engine, queued_items);
  std::vector<int> expected = counting(queued_items);

  for (int round = 0; round < 5; ++round) {
    Event last;
    for (int step = 0; step < 4; ++step, std::swap(a, b)) {
      last = engine.enqueue(brighten, on_first, Grid{32, 32}, in(a).image(shape),
                            out(b).image(shape), Sampler{});
    }
    engine.enqueue(step_on, on_first, Grid{queued_items}, inout(a), 0);
    a.overwrite(7, 1)[0] = round;
    for (int& value : expected) value = 3 * (value + 4);
    expected[7] = round;
    EXPECT_EQ(bytes_in(last.report()) + bytes_out(last.report()), 0U);
  }

  EXPECT_TRUE(same(a.read(), expected));
}

TEST_P(Queue, FinishThrowsEachUnseenErrorOnce) {
  const Kernel set_all = engine.compile(queue_source, "set_all");
  std::vector<int> a(queued_items);
  std::vector<int> b(queued_items);
  const Event seen = engine.enqueue(set_all, already_stopped(), Grid{queued_items}, out(a), 1);
  engine.enqueue(set_all, already_stopped(), Grid{queued_items}, out(b), 1);

  EXPECT_THROW(seen.wait(), Cancelled);
  EXPECT_THROW(engine.finish(), Cancelled);
  EXPECT_NO_THROW(engine.finish());
}

TEST_P(Queue, ACommandFailsOnlyIfWhatItReadsIsSpoilt) {
  const Kernel set_all = engine.compile(queue_source, "set_all");
  const Kernel add = engine.compile(common_source, "add");
  for (const bool after_the_failure : {false, true}) {
    Array<int> all(engine, 2000);
    const auto low = all.subspan(0, 1000);
    const auto high = all.subspan(1000, 1000);
    std::vector<int> good(1000);
    std::vector<int> bad(1000);
    const Event failed = engine.enqueue(set_all, already_stopped(), Grid{2000}, out(all), 1);
    while (after_the_failure && !failed.ready()) std::this_thread::yield();

    engine.enqueue(set_all, Grid{1000}, out(low), 2);
    const Event sound = engine.enqueue(add, Grid{1000}, in(low), in(low), out(good));
    const Event spoilt = engine.enqueue(add, Grid{1000}, in(low), in(high), out(bad));

    sound.wait();
    EXPECT_THAT(good, Each(4));
    EXPECT_THAT([&] { spoilt.wait(); },
                ThrowsMessage<Cancelled>(AllOf(HasSubstr("earlier launch"), HasSubstr("set_all"))));
    // The program knows now, and may use whatever is there.
    EXPECT_NO_THROW(engine.run(add, Grid{1000}, in(low), in(high), out(bad)));
    EXPECT_NO_THROW(engine.finish());
  }
}

TEST_P(Queue, AViewDoesNotHideAnErrorThatNobodyHasSeen) {
  Array<int> values(engine, queued_items);
  engine.enqueue(engine.compile(queue_source, "set_all"), already_stopped(), Grid{queued_items},
                 out(values), 1);

  EXPECT_THROW((void)values.read(), Cancelled);
  EXPECT_THAT(values.read(), Each(0));
}

TEST_P(Queue, AFuturesErrorIsSeenWhenItIsRead) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  std::vector<int> values(queued_items);
  const auto launch = [&](const RunOptions& options) {
    return engine.submit(step_on, options, Grid{queued_items}, inout(values), 1);
  };

  std::future<Report> failed = launch(already_stopped());
  EXPECT_THROW(failed.get(), Cancelled);
  launch({}).get();

  EXPECT_THAT(values, Each(1));
  EXPECT_NO_THROW(engine.finish());
}

TEST_P(Queue, FinishThrowsWhatACallbackThrew) {
  std::atomic<bool> may_end = false;
  const Routine held{.name = "held", .enqueue = [&](DevicePiece&) { may_end.wait(false); }};
  engine.enqueue(held, Grid{1}).then([](const Event&) {
    throw std::domain_error("from a callback");
  });
  may_end = true;
  may_end.notify_all();

  EXPECT_THROW(engine.finish(), std::domain_error);
}

TEST(Callbacks, MayDestroyTheirEngine) {
  auto engine = std::make_unique<Engine>();
  std::atomic<bool> may_end = false;
  const auto destroyed = std::make_shared<std::promise<void>>();
  const std::future<void> seen = destroyed->get_future();
  const Routine held{.name = "held", .enqueue = [&](DevicePiece&) { may_end.wait(false); }};
  engine->enqueue(held, Grid{1}).then([&engine, destroyed](const Event&) {
    engine.reset();
    destroyed->set_value();
  });
  may_end = true;
  may_end.notify_all();

  // An engine that waited for its own callback would give up only after 30 s.
  EXPECT_EQ(seen.wait_for(std::chrono::seconds(25)), std::future_status::ready);
}

TEST(QueuedChains, MoveALargeFrameUpAndDownOnceInBands) {
  Engine& engine = Engines::on(Path::staged);
  const Kernel smooth = engine.compile(common_source, "smooth");
  constexpr int n = 2'200'000;
  const std::vector<int> frame = counting(n);
  std::vector<int> expected = frame;
  for (int pass = 0; pass < 2; ++pass) {
    expected = tabulate(n, [&](int i) {
      return (expected[std::max(i - 1, 0)] + expected[i] + expected[std::min(i + 1, n - 1)]) % 1009;
    });
  }
  Array<int> a(engine, n);
  Array<int> b(engine, n);

  std::size_t most_bands = 0;
  for (int round = 0; round < 40 && (most_bands < 2 || round < 8); ++round) {
    std::vector<int> result(n);
    const Event up = engine.enqueue_copy(frame, a);
    engine.enqueue(smooth, on_first, Grid{n}, in(a), out(b), n);
    const Event last = engine.enqueue(smooth, on_first, Grid{n}, in(b), out(a), n);
    const Report down = engine.enqueue_copy(a, result).report();

    ASSERT_TRUE(same(result, expected));
    EXPECT_EQ(bytes_out(down), sizeof(int) * n);
    EXPECT_EQ(bytes_in(up.report()), round == 0 ? 0 : sizeof(int) * n);
    most_bands = std::max(most_bands, down.devices[0].timeline.size());
  }
  EXPECT_GE(most_bands, 2U);
}

TEST(QueuedChains, UploadAheadOnlyWhatNoEarlierCommandWillWrite) {
  Engine& engine = Engines::on(Path::staged);
  const Kernel step_on = engine.compile(common_source, "step_on");
  constexpr int n = 1'100'000;
  constexpr int frames = 12;
  const std::vector<int> fresh = counting(n);
  std::vector<int> passed_on(n);
  Array<int> values(engine, n);

  // Every third frame starts afresh, and the others from the result of the one before.
  for (int frame = 0; frame < frames; ++frame) {
    engine.enqueue_copy(frame % 3 == 0 ? fresh : std::as_const(passed_on), values);
    engine.enqueue(step_on, on_first, Grid{n}, inout(values), frame % 3);
    engine.enqueue_copy(values, passed_on);
  }
  engine.finish();

  EXPECT_TRUE(same(passed_on, stepped(fresh, 3)));
}

TEST(QueuedChains, CutKernelsThatReadOrWriteLargeRangesIntoBands) {
  Engine& engine = Engines::on(Path::staged);
  const Kernel smooth = engine.compile(common_source, "smooth");
  constexpr int n = 1'100'000;
  const std::vector<int> frame(n, 5);
  Array<int> between(engine, n);

  bool banded = false;
  // Whether a launch is short enough to repeat depends on the machine's load.
  for (int round = 0; round < 200 && !banded; ++round) {
    std::vector<int> result(n);
    const Event first = engine.enqueue(smooth, on_first, Grid{n}, in(frame), out(between), n);
    const Report last =
        engine.enqueue(smooth, on_first, Grid{n}, in(between), out(result), n).report();

    ASSERT_TRUE(same(result, std::vector<int>(n, 45)));
    EXPECT_EQ(bytes_out(last), sizeof(int) * n);
    EXPECT_LT(bytes_in(first.report()), sizeof(int) * n + 1000);
    // A balanced run would have joined its pieces.
    banded = last.devices[0].pieces.size() > 1;
  }
  EXPECT_TRUE(banded);
}

}  // namespace
}  // namespace tandem::test
