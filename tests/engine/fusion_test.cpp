// Fused launches, against the same launches one by one.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <cstring>
#include <functional>
#include <future>
#include <random>
#include <stdexcept>
#include <thread>

#include "fixture.hpp"
#include "queue/command_queue.hpp"
#include "queue/engine_state.hpp"

namespace tandem::test::fusion {
namespace {

using Floats = std::vector<float>;
using Events = std::vector<Event>;

constexpr int n = 1000;

constexpr const char* fusion_source = R"(
typedef struct { float scale; int shift; } Pair;
float twice(float x) { return 2 * x; }
kernel void scale(global const float* a, global float* b, float s) {
  const size_t i = get_global_id(0);
  b[i] = a[i] * s;
}
kernel void raise(global const float* a, global float* b, float s) {
  const int i = get_global_id(0);
  b[i] = a[i] + s;
}
kernel void some(global const float* a, global float* b, int count) {
  const int i = get_global_id(0);
  if (i >= count) return;
  if (a[i] > 0.5f) b[i] = twice(a[i]);
}
kernel void left(global const float* a, global float* b) {
  const int i = get_global_id(0);
  b[i] = a[max(i - 1, 0)];
}
kernel void paired(global float* a, Pair pair) { a[get_global_id(0)] = a[get_global_id(0)] * pair.scale + pair.shift; }
kernel void pairs(global float* a) {
  global float* const own = a + 2 * get_global_id(0);
  own[1] += own[0] * 0.3f;
}
kernel void rows(global const float* a, global float* b, int w, int h) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < w && y < h) b[y * w + x] = a[y * w + x] * 0.7f + y;
}
kernel void columns(global const float* a, global float* b, int w, int h) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < w && y < h) b[y * w + x] = a[x * h + y];
})";

/// An engine, and some Arrays with the same values in each.
struct Side {
  explicit Side(const EngineOptions& chosen) : engine(chosen) {
    // Nothing then depends on how long anything takes.
    tuning() = {.min_repeats = 1,
                .min_seconds = 0,
                .credit_seconds = schedule::never,
                .max_hold_seconds = schedule::never};
    for (int i = 0; i < 4; ++i) arrays.emplace_back(engine, 4 * n);
  }

  [[nodiscard]] runtime::Fuser::Tuning& tuning() const {
    return detail::state_of(engine).queue().fusing();
  }

  /// Waits for any fused kernel that is being built. False if none was begun since the last call.
  bool wait_for_build() {
    const unsigned now = detail::state_of(engine).machine().optional_builds.wait();
    return std::exchange(builds, now) != now;
  }

  void reset() {
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
    for (Array<float>& array : arrays) {
      for (float& x : array.overwrite()) x = static_cast<float>(random() % 99991) / 99991;
    }
  }

  std::vector<std::uint32_t> bits() {
    std::vector<std::uint32_t> all;
    for (const Array<float>& array : arrays) {
      for (const float x : array.read()) all.push_back(std::bit_cast<std::uint32_t>(x));
    }
    return all;
  }

  Kernel kernel(const char* name, const std::string& source = fusion_source) {
    Kernel found = engine.compile(source, name);
    found.wait_until_built();
    return found;
  }

  template <class... Args>
  Event launch(const char* name, Args&&... args) {
    return engine.enqueue(kernel(name), options, grid, std::forward<Args>(args)...);
  }

  Engine engine;
  std::vector<Array<float>> arrays;
  RunOptions options;
  Grid grid{n};
  unsigned builds = 0;
};

using Program = std::function<Events(Side&)>;

bool is_fused(const Event& event) {
  return event.report().reason.find("fused") != std::string::npos;
}

class Fusion : public testing::Test {
 protected:
  static EngineOptions options(bool optimise) {
    EngineOptions chosen = options_for(Path::staged);
    chosen.optimise = optimise;
    return chosen;
  }

  Fusion() { use({.device = 0}); }

  void use(const RunOptions& run_options, const Grid& grid = Grid{n}) {
    for (Side* side : {&fused, &plain}) {
      side->options = run_options;
      side->grid = grid;
    }
  }

  static Events run(const Program& program, Side& side) {
    side.reset();
    Events events = program(side);
    side.engine.finish();
    return events;
  }

  /// Repeats the program until all that will be fused has been, and compares the results. Returns
  /// each launch's place in its fused kernel, from 1, or else 0.
  std::vector<int> places_in(const Program& program) {
    Events events;
    // A form is examined at its second launch, and one build starts at a time.
    for (int quiet = 0; quiet < 4;) {
      events = run(program, fused);
      quiet = fused.wait_for_build() ? 0 : quiet + 1;
    }
    for (const Event& event : run(program, plain)) EXPECT_FALSE(is_fused(event));
    EXPECT_TRUE(same(fused.bits(), plain.bits()));
    std::vector<int> places;
    for (const Event& event : events) {
      const std::string reason = event.report().reason;
      const std::size_t at = reason.find("as launch ");
      places.push_back(at == std::string::npos ? 0 : std::stoi(reason.substr(at + 10)));
    }
    return places;
  }

  Side fused{options(true)};
  Side plain{options(false)};
};

Events scale_and_raise(Side& side) {
  auto& a = side.arrays;
  return {side.launch("scale", in(a[0]), out(a[1]), 0.7f),
          side.launch("raise", in(a[1]), out(a[2]), 0.3f)};
}

TEST_F(Fusion, AProductIsRoundedBeforeTheNextKernelAddsToIt) {
  EXPECT_THAT(places_in(scale_and_raise), ElementsAre(1, 2));

  const Events events = run(scale_and_raise, fused);
  EXPECT_EQ(events[1].report().kernel, "raise");
  EXPECT_THAT(events[1].report().reason, HasSubstr("fused, as launch 2 of 2: scale + raise."));
  EXPECT_EQ(events[1].report().devices[0].items, n);
  EXPECT_EQ(bytes_in(events[1].report()), 0U);
}

TEST_F(Fusion, GuardsAndAliasesKeepTheirMeaningOnTwoDevices) {
  use({.split = {1, 2}});
  EXPECT_THAT(places_in([](Side& side) -> Events {
                auto& a = side.arrays;
                struct Pair {
                  float scale;
                  int shift;
                };
                return {side.launch("some", in(a[0]), out(a[1]), n - 7),
                        side.launch("scale", in(a[1]), out(a[1]), 0.9f),
                        side.launch("paired", inout(a[0]), Pair{0.3f, 1}),
                        side.launch("some", in(a[1]), out(a[0]), n / 2)};
              }),
              ElementsAre(1, 2, 3, 4));
}

TEST_F(Fusion, AnInputThatCouldBeStoredToMayBeTheOutputToo) {
  const char* const source = R"(kernel void move(global float* to, global float* from, int clears) {
    const size_t i = get_global_id(0);
    const float x = from[i];
    if (clears) from[i] = 0;
    to[i] = x + 1;
  })";
  EXPECT_THAT(places_in([&](Side& side) -> Events {
                auto& a = side.arrays;
                return {side.engine.enqueue(side.kernel("move", source), side.options, side.grid,
                                            out(a[0]), in(a[0]), 0),
                        side.launch("raise", in(a[0]), out(a[1]), 0.3f)};
              }),
              ElementsAre(1, 2));
}

TEST_F(Fusion, AStoreIsSeenThroughAnAliasAfterAReturnThatIsPassedOver) {
  const char* const source =
      R"(kernel void k(global const float* a, global float* b, global float* c) {
    const size_t i = get_global_id(0);
    b[i] = 5;
    i < 500 || ({ return; 0; });
    c[i] = a[i];
  })";
  EXPECT_THAT(places_in([&](Side& side) -> Events {
                auto& a = side.arrays;
                return {side.engine.enqueue(side.kernel("k", source), side.options, side.grid,
                                            in(a[0]), out(a[0]), out(a[1])),
                        side.launch("raise", in(a[0]), out(a[2]), 0.3f)};
              }),
              ElementsAre(1, 2));
}

TEST_F(Fusion, ALaunchThatReadsOrOverwritesAnotherItemsElementStartsAnotherSequence) {
  EXPECT_THAT(places_in([](Side& side) -> Events {
                auto& a = side.arrays;
                return {side.launch("scale", in(a[0]), out(a[1]), 0.7f),
                        side.launch("left", in(a[1]), out(a[2])),
                        side.launch("raise", in(a[2]), out(a[3]), 0.1f),
                        side.launch("raise", in(a[3]), out(a[1]), 0.1f)};
              }),
              ElementsAre(0, 1, 2, 0));
}

TEST_F(Fusion, OverlappingPartsAndOtherGridsStayApart) {
  EXPECT_THAT(
      places_in([](Side& side) -> Events {
        auto& a = side.arrays;
        return {side.launch("scale", in(a[0]), out(a[1].subspan(0, n)), 0.7f),
                side.launch("raise", in(a[1].subspan(1, n)), out(a[2]), 0.1f),
                side.engine.enqueue(side.kernel("scale"), side.options, Grid{n + 1}, in(a[2]),
                                    out(a[3]), 0.7f),
                side.engine.enqueue(side.kernel("pairs"), side.options, Grid{n + 1}, inout(a[3]))};
      }),
      Each(0));
}

TEST_F(Fusion, SeveralElementsOfAnItemPassThroughMemory) {
  EXPECT_THAT(places_in([](Side& side) -> Events {
                return {side.launch("pairs", inout(side.arrays[0])),
                        side.launch("pairs", inout(side.arrays[0]))};
              }),
              ElementsAre(1, 2));
}

TEST_F(Fusion, ARoundedUpGridFusesByRowsButNotWithATranspose) {
  use({.device = 0}, Grid{64, 48}.local(16, 16));
  EXPECT_THAT(places_in([](Side& side) -> Events {
                auto& a = side.arrays;
                return {side.launch("rows", in(a[0]), out(a[1]), 50, 41),
                        side.launch("rows", in(a[1]), out(a[2]), 50, 37),
                        side.launch("columns", in(a[2]), out(a[3]), 50, 41)};
              }),
              ElementsAre(1, 2, 0));
}

TEST_F(Fusion, IntegersOfEveryWidthPassFromKernelToKernel) {
  const char* const source = R"(
    kernel void mingle(global uchar4* a, global short2* b, global uint* c, global char* d) {
      const size_t i = get_global_id(0);
      const uchar4 v = a[i] + (uchar4)(c[i] >> 3) + (uchar4)(d[i]);
      const short2 w = b[i] * convert_short2(v.xw);
      a[i] = v;
      b[i] = w;
    })";
  const char* const bytes = R"(
    kernel void bytes(global const uchar4* a, global const short2* b, global uint* c, global char* d) {
      const size_t i = get_global_id(0);
      const uint v = c[i] * convert_uint4(a[i]).y + as_uint(b[i]) + d[i];
      c[i] = v;
      d[i] = v >> 5;
    })";
  std::vector<std::vector<std::byte>> ranges[2];
  EXPECT_THAT(
      places_in([&](Side& side) {
        auto& r = ranges[&side == &fused];
        r.assign(4, tabulate(4 * n, [](int i) { return static_cast<std::byte>(i * 37 % 251); }));
        Events events;
        for (const Kernel& kernel : {side.kernel("mingle", source), side.kernel("bytes", bytes)}) {
          events.push_back(side.engine.enqueue(kernel, side.options, side.grid, inout(r[0]),
                                               inout(r[1]), inout(r[2]), inout(r[3])));
        }
        return events;
      }),
      ElementsAre(1, 2));
  EXPECT_TRUE(ranges[0] == ranges[1]);
}

/// AMD's compiler would move the second kernel's load above the first one's store.
TEST_F(Fusion, AnArrayThatIsWrittenAndSeenAsTwoTypesKeepsItsLaunchesApart) {
  const char* const source = R"(
    struct Cell { float x; };
    kernel void store_cell(global struct Cell* a, global float* b) { a[get_global_id(0)].x = b[get_global_id(0)] / 3; }
    kernel void load_cell(global struct Cell* a, global float* b) { b[get_global_id(0)] = a[get_global_id(0)].x; }
    kernel void store_bits(global float* a, global float* b) { ((global int*)a)[get_global_id(0)] = as_int(b[get_global_id(0)]) / 2; }
    kernel void load(global float* a, global float* b) { b[get_global_id(0)] = a[get_global_id(0)]; })";
  const auto places_of = [&](const char* first, const char* second) {
    return places_in([&](Side& side) {
      Events events;
      for (const char* name : {first, second}) {
        events.push_back(side.engine.enqueue(side.kernel(name, source), side.options, side.grid,
                                             inout(side.arrays[0]), inout(side.arrays[1])));
      }
      return events;
    });
  };

  EXPECT_THAT(places_of("store_cell", "load_cell"), Each(0));
  EXPECT_THAT(places_of("store_bits", "load"), Each(0));
  EXPECT_THAT(places_of("load_cell", "load_cell"), ElementsAre(1, 2));
}

/// llvmpipe allows an item enough turns for one of these launches, but not for both.
TEST_F(Fusion, LongLoopsRunToTheirEnds) {
  const char* const source = R"(kernel void count(global float* a, int turns) {
    uint x = 1000 * a[get_global_id(0)];
    for (int k = 0; k < turns; ++k) x = x * 1664525 + (x >> 7) + 1;
    a[get_global_id(0)] = x % 1000;
  })";
  use({.device = 0}, Grid{8});
  places_in([&](Side& side) -> Events {
    const Kernel count = side.kernel("count", source);
    return {side.engine.enqueue(count, side.options, side.grid, inout(side.arrays[0]), 40'000),
            side.engine.enqueue(count, side.options, side.grid, inout(side.arrays[0]), 40'000)};
  });
}

/// Each item has a table of `SLOTS` floats.
constexpr const char* table_source = R"(
float look_up(float x, int k) {
  float table[SLOTS];
  for (int j = 0; j < 8; ++j) table[(k + j) % SLOTS] = x + j;
  return table[(k + (int)x % 8) % SLOTS];
}
kernel void look(global const float* a, global float* b) {
  const int i = get_global_id(0) * get_global_size(1) + get_global_id(1);
  b[i] = look_up(a[i], i) / 2;
})";

/// PoCL would overflow its stack with the tables of all launches, for all items of a group.
TEST_F(Fusion, LaunchesWithMuchPrivateMemoryStayApart) {
  use({.device = 0}, Grid{4 * n});
  const auto places_with = [&](int slots) {
    const std::string source = fmt::format("#define SLOTS {}{}", slots, table_source);
    return places_in([&](Side& side) {
      Events events;
      for (int i = 0; i < 4; ++i) {
        events.push_back(side.engine.enqueue(side.kernel("look", source), side.options, side.grid,
                                             in(side.arrays[i % 2]), out(side.arrays[1 - i % 2])));
      }
      return events;
    });
  };

  EXPECT_THAT(places_with(16), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(places_with(3000), Each(0));
}

TEST_F(Fusion, AKernelWithMuchPrivateMemoryIsNotTriedInLargerGroups) {
  const Kernel look = fused.kernel("look", fmt::format("#define SLOTS 16384{}", table_source));
  const Array<float> from(fused.engine, Floats(1 << 18, 1));
  Array<float> to(fused.engine, from.size());
  const RunOptions on_cpu{.device = fused.engine.devices()[0].kind == DeviceKind::cpu ? 0 : 1};

  for (int launch = 0; launch < 300; ++launch)
    fused.engine.run(look, on_cpu, Grid{512, 512}.local(2, 2), in(from), out(to));

  EXPECT_TRUE(same(to.read(), from.read()));
}

TEST_F(Fusion, AKernelThatPrintsOrIsBuiltWithLooseArithmeticStaysApart) {
  const char* const source = R"(kernel void check(global float* a) {
    if (a[get_global_id(0)] < 0) printf("negative");
    a[get_global_id(0)] += 1;
  })";
  EXPECT_THAT(places_in([&](Side& side) -> Events {
                const Kernel prints = side.kernel("check", source);
                const Kernel loose = side.engine.compile(
                    "kernel void k(global float* a) { a[get_global_id(0)] *= 2; }", "k",
                    "-cl-fast-relaxed-math");
                loose.wait_until_built();
                Events events;
                for (const Kernel& kernel : {prints, prints, loose, loose})
                  events.push_back(
                      side.engine.enqueue(kernel, side.options, side.grid, inout(side.arrays[0])));
                return events;
              }),
              Each(0));
}

TEST_F(Fusion, KernelsOfTwoSourcesKeepTheirOwnNames) {
  EXPECT_THAT(places_in([](Side& side) -> Events {
                const Kernel other = side.kernel("scale", R"(
                  typedef struct { int unused; } Pair;
                  constant float thrice[] = {3};
                  float twice(float x) { return thrice[0] * x; }
                  kernel void scale(global float* a) { a[get_global_id(0)] = twice(a[get_global_id(0)]); }
                  kernel void unused(global int* a) {
                    #pragma unroll
                    for (int i = 0; i < 2; ++i) a[i] = 0;
                  })");
                auto& a = side.arrays;
                return {side.launch("some", in(a[0]), out(a[1]), n),
                        side.engine.enqueue(other, side.options, side.grid, inout(a[1]))};
              }),
              ElementsAre(1, 2));
}

TEST_F(Fusion, AHelperThatOverloadsOneOfOpenCLsFunctionsKeepsItsLaunchesApart) {
  const auto places_with = [&](const char* helper) {
    const std::string source = fmt::format(R"(
      float {0}(float x, int n) {{ return n == 2 ? x * x : 1; }}
      kernel void k(global float* a) {{
        a[get_global_id(0)] = {0}(a[get_global_id(0)], 2) + pow(a[get_global_id(0)], 0.5f);
      }})",
                                           helper);
    return places_in([&](Side& side) -> Events {
      const Kernel k = side.kernel("k", source);
      return {side.engine.enqueue(k, side.options, side.grid, inout(side.arrays[0])),
              side.engine.enqueue(k, side.options, side.grid, inout(side.arrays[0]))};
    });
  };

  EXPECT_THAT(places_with("pow"), Each(0));
  EXPECT_THAT(places_with("fast_pow"), ElementsAre(1, 2));
}

TEST_F(Fusion, HostRangesAndChangingValuesTakePart) {
  Floats input(n, 3);
  Floats output(n);
  float factor = 0;
  const Program program = [&](Side& side) -> Events {
    return {
        side.launch("scale", in(input), out(side.arrays[0]), &side == &fused ? ++factor : factor),
        side.launch("raise", in(side.arrays[0]), out(output), 1.0f)};
  };
  EXPECT_THAT(places_in(program), ElementsAre(1, 2));

  const Events events = run(program, fused);
  EXPECT_TRUE(is_fused(events.back()));
  // Neither the Array's old values nor the output's are needed.
  EXPECT_EQ(bytes_in(events.front().report()), n * sizeof(float));
  EXPECT_THAT(output, Each(3 * factor + 1));
}

TEST_F(Fusion, AHeldLaunchRunsWhenAnythingAsksAboutIt) {
  ASSERT_THAT(places_in(scale_and_raise), ElementsAre(1, 2));
  auto& a = fused.arrays;
  const auto first_alone = [&](float factor) {
    std::ranges::fill(a[0].overwrite(), 1);
    return fused.launch("scale", in(a[0]), out(a[1]), factor);
  };

  first_alone(2);
  EXPECT_EQ(a[1].read()[0], 2);

  first_alone(3);
  Floats copy(a[1].size());
  fused.engine.enqueue_copy(a[1], copy).wait();
  EXPECT_EQ(copy[0], 3);

  for (const Event polled = first_alone(4); !polled.ready();) std::this_thread::yield();

  std::promise<bool> called;
  first_alone(5).then([&](const Event& event) { called.set_value(is_fused(event)); });
  EXPECT_FALSE(called.get_future().get());
  fused.engine.finish();
}

TEST_F(Fusion, AHeldLaunchRunsIfNothingFollows) {
  fused.tuning().max_hold_seconds = 0;
  while (!is_fused(run(scale_and_raise, fused).back())) fused.wait_for_build();

  const Event event = fused.launch("scale", in(fused.arrays[0]), out(fused.arrays[1]), 2.0f);
  // Neither of these asks the queue.
  const std::weak_ptr<memory::ArrayState> source = fused.arrays[0].untyped().state();
  fused.arrays.erase(fused.arrays.begin());
  while (!source.expired()) std::this_thread::sleep_for(std::chrono::milliseconds(1));

  EXPECT_TRUE(event.ready());
}

TEST_F(Fusion, ALaunchIsStillRefusedAtItsCall) {
  ASSERT_THAT(places_in(scale_and_raise), ElementsAre(1, 2));
  auto& a = fused.arrays;
  const auto view = a[2].read();

  const Event first = fused.launch("scale", in(a[0]), out(a[1]), 0.7f);
  EXPECT_THAT([&] { fused.launch("raise", in(a[1]), out(a[2]), 0.3f); },
              ThrowsMessage<ArgumentError>(AllOf(HasSubstr("raise"), HasSubstr("view"))));
  EXPECT_THROW(fused.launch("raise", in(a[1]), out(a[3].subspan(0, 5)), 0.3f), ArgumentError);

  EXPECT_FALSE(is_fused(first));
}

TEST_F(Fusion, OnlyTheLaunchesThatNeedACancelledOneAreCancelled) {
  const Program program = [](Side& side) -> Events {
    auto& a = side.arrays;
    return {side.launch("scale", in(a[0]), out(a[1]), 0.7f),
            side.launch("raise", in(a[2]), out(a[0]), 0.3f)};
  };
  ASSERT_THAT(places_in(program), ElementsAre(1, 2));
  const std::stop_source source;
  source.request_stop();

  const Event cancelled = fused.engine.enqueue(fused.kernel("left"), {.stop = source.get_token()},
                                               Grid{n}, in(fused.arrays[3]), out(fused.arrays[2]));
  const Events events = program(fused);

  EXPECT_NO_THROW(events[0].wait());
  EXPECT_THROW(events[1].wait(), Cancelled);
}

TEST_F(Fusion, OnlyTheLaunchesThatNeedARoutineThatThrowsAreCancelled) {
  const Program program = [](Side& side) -> Events {
    auto& a = side.arrays;
    return {side.launch("scale", in(a[0]), out(a[1]), 0.7f),
            side.launch("raise", in(a[2]), out(a[0]), 0.3f)};
  };
  ASSERT_THAT(places_in(program), ElementsAre(1, 2));
  std::promise<void> enqueued;
  const Routine routine{.name = "throws",
                        .enqueue = [go = enqueued.get_future().share()](DevicePiece&) {
                          go.wait();
                          throw std::range_error("on purpose");
                        }};

  const Event failed = fused.engine.enqueue(routine, fused.options, Grid{n}, out(fused.arrays[2]));
  const Events events = program(fused);
  enqueued.set_value();

  EXPECT_NO_THROW(events[0].wait());
  EXPECT_THROW(events[1].wait(), Cancelled);
  EXPECT_THROW(failed.wait(), std::range_error);
}

TEST_F(Fusion, ThreadsThatShareAnEngineEachSeeTheirOwnOrder) {
  const Kernel raise = fused.kernel("raise");
  const auto count_up = [&](Array<float>& array, int rounds) {
    std::ranges::fill(array.overwrite(), 0);
    for (int round = 1; round <= rounds; ++round) {
      for (int i = 0; i < 3; ++i)
        fused.engine.enqueue(raise, fused.options, fused.grid, in(array), out(array), 1.0f);
      ASSERT_EQ(array.read()[n - 1], 3 * round);
    }
  };
  count_up(fused.arrays[0], 3);
  ASSERT_TRUE(fused.wait_for_build());

  std::vector<std::jthread> threads;
  threads.reserve(fused.arrays.size());
  for (Array<float>& array : fused.arrays) threads.emplace_back(count_up, std::ref(array), 100);
}

TEST_F(Fusion, TheShapeOfAGroupChangesNoResult) {
  // Neither side is a multiple of any shape, and the first rounds are timed within these launches.
  constexpr int w = 301;
  constexpr int h = 222;
  const Kernel columns = fused.kernel("columns");
  const Array<float> from(fused.engine, counting<float>(std::size_t{w} * h));
  const Floats expected = tabulate(from.size(), [](int i) {
    const int place = i % w * h + i / w;
    return static_cast<float>(place);
  });

  for (const std::size_t device : {0, 1}) {
    for (int launch = 0; launch < 40; ++launch) {
      Floats to(from.size());
      fused.engine.run(columns, {.device = device}, Grid{w, h}, in(from), out(to), w, h);
      ASSERT_TRUE(same(to, expected)) << "launch " << launch;
    }
  }
}

/// Kernels of random arithmetic, rich in products and sums that a compiler might contract or share.
class ChainGenerator {
 public:
  explicit ChainGenerator(unsigned seed)
      : random_(seed), type_(seed % 3 == 2 ? "float4" : "float") {}

  std::string kernel(int number) {
    const char* const guards[] = {"", "", "if (i >= count) return;", "if (i < count)",
                                  "if (i % 3 != 1)"};
    std::string body = fmt::format("const {} t = {} * {};", type_, operand(), operand());
    for (unsigned stores = 1 + pick(2); stores > 0; --stores) {
      const char* const assignments[] = {"=", "=", "=", "+=", "*="};
      const char* const conditions[] = {"", "", "", "if (s > 0.4f)", "if (i & 4)"};
      body += conditions[pick(5)];
      body += fmt::format(" {}[i] ", "cd"[pick(2)]);
      body += assignments[pick(5)];
      body += " " + expression(pick(3)) + ";";
    }
    const char* const guard = guards[pick(5)];
    return fmt::format(
        "kernel void k{1}(global const {0}* a, global const {0}* b, global {0}* c, global {0}* d, "
        "float s, int count) {{ const {2} i = get_global_id(0); {3} {{ {4} }} }}\n",
        type_, number, pick(2) ? "int" : "size_t", guard, body);
  }

  unsigned pick(unsigned count) { return random_() % count; }

 private:
  std::string operand() {
    const char* const all[] = {"a[i]", "a[i]", "b[i]", "b[i]", "c[i]", "s", "0.37f", "(i * 1e-3f)"};
    return all[pick(8)];
  }

  std::string expression(unsigned depth) {
    if (depth == 0) return pick(2) ? "t" : operand();
    const char* const forms[] = {"({} * {})", "({} + {})", "({} - {})", "({} * 0.6f + {})",
                                 "({} / (2 + fabs({})))"};
    const char* const form = forms[pick(5)];
    const std::string left = expression(depth - 1);
    return fmt::format(fmt::runtime(form), left, expression(pick(depth)));
  }

  std::minstd_rand random_;
  std::string type_;
};

/// Each repetition under `--gtest_shuffle` has other chains.
TEST_F(Fusion, GeneratedChainsGiveTheSameBits) {
  const auto* const tests = testing::UnitTest::GetInstance();
  const unsigned first = GTEST_FLAG_GET(shuffle) ? 3 * tests->random_seed() : 0;
  for (unsigned seed = first + 1; seed <= first + 3; ++seed) {
    use({.device = seed % fused.engine.devices().size()});
    ChainGenerator generator(seed);
    std::string source;
    for (int k = 0; k < 5; ++k) source += generator.kernel(k);
    std::vector<std::array<unsigned, 6>> launches(10);
    for (auto& [kernel, a, b, c, d, count] : launches) {
      std::tie(kernel, a, b, c) =
          std::tuple{generator.pick(5), generator.pick(4), generator.pick(4), generator.pick(4)};
      d = (c + 1 + generator.pick(3)) % 4;
      count = n - 5 * generator.pick(2);
    }
    SCOPED_TRACE(fmt::format("seed {}: {}\n{}", seed, launches, source));

    const std::vector<int> places = places_in([&](Side& side) {
      Events events;
      for (const auto& [kernel, a, b, c, d, count] : launches) {
        auto& x = side.arrays;
        events.push_back(side.engine.enqueue(
            side.kernel(fmt::format("k{}", kernel).c_str(), source), side.options, side.grid,
            in(x[a]), in(x[b]), inout(x[c]), inout(x[d]), 0.3f + 0.1f * static_cast<float>(a),
            static_cast<int>(count)));
      }
      return events;
    });
    EXPECT_EQ(places.back(), 10);
  }
}

}  // namespace
}  // namespace tandem::test::fusion
