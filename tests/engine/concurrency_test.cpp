#include <atomic>
#include <cstdlib>
#include <future>
#include <thread>

#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Concurrency);

/// About a nanosecond a round.
constexpr const char* slow_source = R"(
kernel void slow(global uint* a, int rounds) {
  uint x = get_global_id(0);
  for (int i = 0; i < rounds; ++i) x = x * x + 1;
  a[get_global_id(0)] = x | 1;
}
)";

int after_steps(int value, int steps) {
  auto bits = static_cast<unsigned>(value);
  for (int k = 0; k < steps; ++k) bits = 3 * bits + k;
  return static_cast<int>(bits);
}

TEST_P(Concurrency, SubmittedLaunchesOnTheSameDataRunInOrder) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  auto range = counting(500);
  Array array(engine, range);
  std::vector<std::future<Report>> futures;

  for (int k = 0; k < 300; ++k) {
    futures.push_back(
        engine.submit(step_on, {.device = k % 2}, Grid{500}, inout(array).per_item(), k));
    futures.push_back(engine.submit(step_on, Grid{500}, inout(range).per_item(), k));
  }

  const auto expected = tabulate(500, [](int i) { return after_steps(i, 300); });
  EXPECT_TRUE(same(array.read(), expected)) << "a view waits for what was submitted";
  for (auto& future : futures) EXPECT_EQ(total(future.get(), &DeviceReport::items), 500U);
  EXPECT_TRUE(same(range, expected));
}

TEST_P(Concurrency, IndependentLaunchesOverlapOnDifferentDevices) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  auto a = counting(200);
  std::promise<void> second_done;
  const std::shared_future<void> released = second_done.get_future();

  // The first holds its device until the second, on the other half of the array, has finished.
  auto first = engine.submit(step_on, {.progress = [=](double) { released.wait(); }, .device = 0},
                             Grid{100}, inout(a).per_item(), 0);
  const Report second =
      engine.submit(step_on, {.device = 1}, Grid{100}.offset(100), inout(a).per_item(), 0).get();
  second_done.set_value();

  EXPECT_EQ(first.get().devices[0].items, 100U);
  EXPECT_EQ(second.devices[1].items, 100U);
  EXPECT_TRUE(same(a, tabulate(200, [](int i) { return 3 * i; })));
}

TEST_P(Concurrency, ALaunchThatNeedsAFailedOnesOutputDoesNotRun) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  auto a = counting(10);
  std::promise<void> queued;
  const std::shared_future<void> released = queued.get_future();
  const auto give_up = [=](double) {
    released.wait();
    throw std::logic_error("mine");
  };

  auto first = engine.submit(step_on, {.progress = give_up}, Grid{10}, inout(a), 0);
  auto second = engine.submit(step_on, Grid{10}, inout(a), 0);
  queued.set_value();

  EXPECT_THROW(first.get(), std::logic_error);
  EXPECT_THAT([&] { second.get(); }, ThrowsMessage<Cancelled>(HasSubstr("earlier launch")));
}

TEST_P(Concurrency, ManyThreadsShareOneEngine) {
  const char* const stated = std::getenv("TANDEM_TEST_LAUNCHES");
  const int launches = stated ? std::stoi(stated) : 40;
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads(16);
    for (int t = 0; t < 16; ++t) {
      threads[t] = std::jthread([&, t] {
        const Kernel step_on = engine.compile(common_source, "step_on");
        auto range = counting(300, t);
        Array array(engine, range);
        for (int k = 0; k < launches; ++k) {
          const RunOptions options = (k + t) % 3 == 0 ? halves : RunOptions{};
          const Memory data = t % 2 == 0 ? inout(range) : inout(array);
          engine.run(step_on, options, Grid{300}, k % 4 == 0 ? data : data.per_item(), k);
        }
        const auto expected = tabulate(300, [&](int i) { return after_steps(i + t, launches); });
        wrong += !(t % 2 == 0 ? same(range, expected) : same(array.read(), expected));
      });
    }
  }

  EXPECT_EQ(wrong, 0);
}

TEST_P(Concurrency, ManyEnginesShareOneProcess) {
  const auto work = [](Path path) {
    Engine own(options_for(path));
    auto a = counting(100);
    own.run(own.compile(common_source, "step_on"), {.split = {1, 1}}, Grid{100},
            inout(a).per_item(), 1);
    return a[99];
  };
  std::vector<std::future<int>> results(4);

  for (auto& result : results) result = std::async(std::launch::async, work, GetParam());

  for (auto& result : results) EXPECT_EQ(result.get(), 298);
}

TEST_P(Concurrency, ProgressRisesToOneOnTheCallingThread) {
  std::vector<unsigned> a(100'000);
  std::vector<double> told;
  const auto caller = std::this_thread::get_id();
  const auto note = [&](double done) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    told.push_back(done);
  };

  engine.run(engine.compile(slow_source, "slow"), {.progress = note}, Grid{a.size()},
             out(a).per_item(), 1000);

  EXPECT_TRUE(std::is_sorted(told.begin(), told.end()));
  EXPECT_EQ(told.back(), 1.0);
}

TEST_P(Concurrency, AStopEndsTheRunEarlyAndLeavesTheEngineWorking) {
  constexpr int rounds = 100'000;  // Half an hour for one core, so that no CPU gets far.
  std::vector<unsigned> a(20'000'000);
  const Kernel slow = engine.compile(slow_source, "slow");
  std::stop_source stop;
  RunOptions options{.progress = [&](double) { stop.request_stop(); }, .stop = stop.get_token()};
  for (std::size_t d = 0; d < 2; ++d) {  // A large GPU could finish before the first report.
    if (engine.devices()[d].kind != DeviceKind::cpu) options.device = 1 - d;
  }

  EXPECT_THAT([&] { engine.run(slow, options, Grid{a.size()}, out(a).per_item(), rounds); },
              ThrowsMessage<Cancelled>(HasSubstr("incomplete: a")));

  EXPECT_GT(std::count(a.begin(), a.end(), 0U), 10'000'000);
  std::vector<unsigned> b(10);
  EXPECT_THROW(engine.run(slow, options, Grid{10}, out(b), 1), Cancelled);
  EXPECT_THAT(b, Each(0U));
  engine.run(slow, Grid{10}, out(b), 1);
  EXPECT_THAT(b, Each(testing::Ne(0U)));
}

TEST_P(Concurrency, AStopReachesARunThatIsStillWaitingItsTurn) {
  const Kernel step_on = engine.compile(common_source, "step_on");
  auto a = counting(10);
  auto b = counting(10);
  std::promise<void> holding;
  std::promise<void> release;
  const auto hold = [&](double) {
    holding.set_value();
    release.get_future().wait();
  };
  auto first = engine.submit(step_on, {.progress = hold, .device = 0}, Grid{1}, inout(a), 0);
  holding.get_future().wait();

  for (auto* data : {&a, &b}) {  // Behind its data, and behind its device.
    std::stop_source stop;
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      stop.request_stop();
    });
    EXPECT_THROW(
        engine.run(step_on, {.stop = stop.get_token(), .device = 0}, Grid{10}, inout(*data), 1),
        Cancelled);
  }

  release.set_value();
  first.get();
  EXPECT_TRUE(same(a, counting(10)) && same(b, counting(10)));
}

TEST_P(Concurrency, AnExceptionFromAReachFunctionReachesTheCaller) {
  auto a = counting(100);
  const auto whole_only = [](const Piece& piece) {
    if (piece.begin[0] != 0) throw std::domain_error("mine");
    return std::vector<Elements>{{piece.begin[0], piece.end[0]}};
  };

  EXPECT_THROW(engine.run(engine.compile(common_source, "step_on"), halves, Grid{100},
                          inout(a).touches(whole_only), 0),
               std::domain_error);
}

}  // namespace
}  // namespace tandem::test
