// Kernels that are compiled for their arguments, against the same kernels as they are.
#include <functional>
#include <random>

#include "execute/variant_trials.hpp"
#include "fixture.hpp"
#include "queue/engine_state.hpp"

namespace tandem::test::variants {
namespace {

constexpr int width = 320;
constexpr int height = 205;
constexpr std::size_t cells = std::size_t{width} * height;

constexpr const char* variant_source = R"(
kernel void box(global const int* a, global int* b, int radius, int count) {
  const int i = get_global_id(0);
  b[i] = 0;
  for (int k = -radius; k <= radius; ++k) b[i] += a[clamp(i + k, 0, count - 1)] / radius;
}
kernel void again(global const int* a, global int* b, int k) {
  const int i = get_global_id(0);
  b[i] = a[i] + k;
  b[i] = a[i] * 3;
}
typedef enum { low, middle, high } Level;
kernel void above(global const int* a, global int* b, Level level, int k) {
  b[get_global_id(0)] = a[get_global_id(0)] - k > level;
}
kernel void advect(global const float* a, global float* b, int w, int h) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  float flow = 0.3f * a[y * w + (x + 1) % w];
  if (h > 1) flow += y * 0.7f;
  b[i] = flow * x / w + flow;
})";

class Variants : public testing::Test {
 protected:
  // Any kernel that is launched often enough then gets a variant, and a trial of it.
  Variants() {
    machine.variant_regret = schedule::never;
    kernel("box").wait_until_built();
  }

  Kernel kernel(const char* name) { return program.kernel(name); }

  std::uint64_t launches_of_variants(const char* name) {
    const auto state = detail::state_of(engine).program(variant_source, {"", ""});
    const std::shared_ptr<runtime::Build> build = state->status(0).build;
    const std::lock_guard lock(build->context->launching);
    const auto& trials = build->find(name)->variant_trials;
    return trials ? trials->launches_of_variants() : 0;
  }

  /// Launches until a variant has run twice more.
  void repeat_until_specialised(const char* name, const std::function<void()>& launch) {
    const std::uint64_t before = launches_of_variants(name);
    for (int round = 0; launches_of_variants(name) < before + 2 && !HasFailure(); ++round) {
      ASSERT_LT(round, 1000);
      launch();
      machine.optional_builds.wait();
    }
  }

  Engine engine{options_for(Path::in_place)};
  runtime::Machine& machine = detail::state_of(engine).machine();
  const Program program = engine.build(variant_source);
  const RunOptions first{.device = 0};
  const std::vector<int> numbers = counting(cells);
};

TEST_F(Variants, AreBuiltAgainForOtherIntegersAndNeverUsedForThem) {
  const Array<int> from(engine, numbers);
  Array<int> to(engine, cells);
  const auto box = [&](int radius) {
    const int count = cells;
    const std::vector<int> expected = tabulate(cells, [&](int i) {
      int sum = 0;
      for (int k = -radius; k <= radius; ++k) sum += std::clamp(i + k, 0, count - 1) / radius;
      return sum;
    });
    return [&, radius, expected] {
      engine.enqueue(kernel("box"), first, Grid{cells}, in(from), out(to), radius, int{cells});
      EXPECT_TRUE(std::ranges::equal(to.read(), expected)) << radius;
    };
  };

  repeat_until_specialised("box", box(1));
  repeat_until_specialised("box", box(2));
  const std::uint64_t launches = launches_of_variants("box");
  box(3)();

  EXPECT_EQ(launches_of_variants("box"), launches);
  EXPECT_EQ(machine.optional_builds.wait(), 2U);
}

TEST_F(Variants, ForSeparateBuffersAreNotUsedForOneThatIsPassedTwice) {
  Array<int> a(engine, numbers);
  Array<int> b(engine, cells);
  repeat_until_specialised(
      "again", [&] { engine.run(kernel("again"), first, Grid{cells}, in(a), out(b), 5); });
  const std::uint64_t launches = launches_of_variants("again");

  engine.run(kernel("again"), first, Grid{cells}, in(a), out(a), 5);

  EXPECT_EQ(launches_of_variants("again"), launches);
  EXPECT_TRUE(same(b.read(), tabulate(cells, [](int i) { return 3 * i; })));
  EXPECT_TRUE(same(a.read(), tabulate(cells, [](int i) { return 3 * (i + 5); })));
}

TEST_F(Variants, RoundAsTheKernelDoes) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  const Array<float> from(
      engine, tabulate(cells, [&](int) { return static_cast<float>(random() % 99991) / 99991; }));
  std::vector<float> expected;
  repeat_until_specialised("advect", [&] {
    std::vector<float> to(cells);
    engine.run(kernel("advect"), first, Grid{width, height}, in(from), out(to), width, height);
    if (expected.empty()) expected = to;
    EXPECT_TRUE(same(to, expected));
  });
}

TEST_F(Variants, CompareWithAnEnumAsTheKernelDoes) {
  std::vector<int> expected;
  repeat_until_specialised("above", [&] {
    std::vector<int> to(cells);
    engine.run(kernel("above"), first, Grid{cells}, in(numbers), out(to), 2, 100);
    if (expected.empty()) expected = to;
    EXPECT_TRUE(same(to, expected));
  });
}

TEST_F(Variants, ServeTheKernelsOfARoutine) {
  const Routine routine{.name = "triple",
                        .enqueue =
                            [](DevicePiece& piece) {
                              const DevicePiece::Argument arguments[] = {
                                  piece.array(0), piece.array(1), std::get<Value>(to_argument(5))};
                              piece.enqueue("again", Grid{cells}, arguments);
                            },
                        .program = program,
                        .divisible = false};
  const std::vector<int> expected = tabulate(cells, [](int i) { return 3 * i; });

  repeat_until_specialised("again", [&] {
    std::vector<int> to(cells);
    engine.run(routine, first, Grid{cells}, in(numbers), out(to));
    EXPECT_TRUE(same(to, expected));
  });
}

TEST(NoVariants, AreBuiltWithoutTheOption) {
  EngineOptions options = options_for(Path::in_place);
  options.optimise = false;
  Engine engine(options);
  runtime::Machine& machine = detail::state_of(engine).machine();
  machine.variant_regret = schedule::never;
  const Kernel again = engine.compile(variant_source, "again");
  const Array<int> a(engine, counting(cells));
  Array<int> b(engine, cells);

  for (int i = 0; i < 200; ++i) engine.run(again, {.device = 0}, Grid{cells}, in(a), out(b), 5);

  EXPECT_EQ(machine.optional_builds.wait(), 0U);
}

}  // namespace
}  // namespace tandem::test::variants
