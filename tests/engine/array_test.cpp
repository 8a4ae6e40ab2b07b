#include <random>

#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Arrays);

TEST_P(Arrays, StartZeroedOrAsACopy) {
  const Array<int> zeros(engine, 100'000);
  const Array copy(engine, counting(10));

  EXPECT_TRUE(same(zeros.read(), std::vector<int>(100'000)));
  EXPECT_THAT(copy.read(7, 3), ElementsAre(7, 8, 9));
  EXPECT_THROW((void)copy.read(7, 4), ArgumentError);
  EXPECT_THROW(Array<int>(engine, ~std::size_t{0} / 2), ArgumentError);
}

TEST_P(Arrays, AChainOfKernelsMovesNothingBetweenSteps) {
  constexpr int n = 5000;
  Array a(engine, counting(n));
  Array<int> b(engine, n);
  const Kernel add = engine.compile(common_source, "add");
  const Kernel step_on = engine.compile(common_source, "step_on");
  engine.run(add, halves, Grid{n}, in(a).per_item(), in(a).per_item(), out(b).per_item());

  const Report second = engine.run(step_on, halves, Grid{n}, inout(b).per_item(), 1);
  const Report third =
      engine.run(add, halves, Grid{n}, in(a).per_item(), in(b).per_item(), out(a).per_item());

  EXPECT_EQ(bytes_in(second) + bytes_out(second) + bytes_in(third) + bytes_out(third), 0U);
  EXPECT_TRUE(same(a.read(), tabulate(n, [](int i) { return 7 * i + 1; })));
}

TEST_P(Arrays, AStencilExchangesOnlyItsHalos) {
  constexpr int n = 4000;
  Array a(engine, counting(n));
  Array<int> b(engine, n);
  const Kernel smooth = engine.compile(common_source, "smooth");

  const std::uint64_t halos = copied(sizeof(int), sizeof(int));
  int other_uploads = 0;
  for (int step = 0; step < 15; ++step, std::swap(a, b)) {
    const Report report =
        engine.run(smooth, halves, Grid{n}, in(a).per_item().halo(1), out(b).per_item(), n);
    other_uploads += bytes_in(report) != halos;
    // A step may fetch its own halos and also send those of the next step ahead.
    EXPECT_LE(bytes_out(report), 2 * halos);
  }

  // The first step uploads the data, and each Array may move once into a wider window.
  EXPECT_LE(other_uploads, 3);
  EXPECT_EQ(a.read()[n / 2], 14'348'907 % 1009 * (n / 2) % 1009) << "Each step triples it.";
}

TEST_P(Arrays, AHaloLeavesWithTheKernelThatWritesIt) {
  constexpr int n = 4000;
  std::vector<int> expected = counting(n);
  Array a(engine, expected);
  Array<int> b(engine, n);
  const Kernel smooth = engine.compile(common_source, "smooth");
  const Kernel add = engine.compile(common_source, "add");

  // A launch that is measured leaves its halos to be fetched, and few are measured.
  int sent_ahead = 0;
  for (int step = 0; step < 60; ++step) {
    const Event reader = engine.enqueue(smooth, halves, Grid{n}, in(a), out(b), n);
    const Event writer = engine.enqueue(add, halves, Grid{n}, in(b), in(b), out(a));
    sent_ahead += bytes_out(reader.report()) == 0 &&
                  bytes_out(writer.report()) == copied(sizeof(int), sizeof(int));
    expected = tabulate(n, [&](int i) {
      const int sum = expected[std::max(i - 1, 0)] + expected[i] + expected[std::min(i + 1, n - 1)];
      return sum % 1009 * 2;
    });
  }

  EXPECT_GT(sent_ahead, 30);
  EXPECT_TRUE(same(a.read(), expected));
}

TEST_P(Arrays, ATableIsUploadedOnceAndAfterwardsOnlyWhereItChanged) {
  Array table(engine, counting(1000, 1));
  Array<int> a(engine, 64);
  const Kernel look_up = engine.compile(common_source, "look_up");
  const auto run = [&] {
    return engine.run(look_up, halves, Grid{64}, in(table), inout(a).per_item(), 1000);
  };
  run();

  EXPECT_EQ(bytes_in(run()), 0U);
  table.write(2, 1)[0] = 77;
  EXPECT_EQ(bytes_in(run()), copied(sizeof(int), sizeof(int)));
  EXPECT_THAT(a.read(), Each(77));
}

TEST_P(Arrays, OneThatOnlyPassesThroughComesBackWithTheLaunch) {
  constexpr int n = 1 << 19;
  Array<int> a(engine, n);
  Array<int> c(engine, n);
  const Kernel add = engine.compile(common_source, "add");

  Report last;
  for (int round = 1; round <= 3; ++round) {
    std::ranges::fill(a.overwrite(), round);
    last = engine.run(add, halves, Grid{n}, in(a).per_item(), in(a).per_item(), out(c).per_item());
    ASSERT_TRUE(same(c.read(), std::vector<int>(n, 2 * round)));
  }

  EXPECT_EQ(bytes_out(last), copied(n / 2 * sizeof(int), n / 2 * sizeof(int)));
}

TEST_P(Arrays, ALaunchThatWouldMakeAViewStaleIsRefused) {
  Array a(engine, counting(10));
  Array<int> c(engine, 10);
  const Kernel add = engine.compile(common_source, "add");
  const auto run = [&] { engine.run(add, Grid{10}, in(a), in(a), out(c)); };
  {
    const auto reading_input = a.read();
    run();
    const auto reading_output = c.read();
    EXPECT_THAT(run, ThrowsMessage<ArgumentError>(AllOf(HasSubstr("('c')"), HasSubstr("view"))));
  }
  {
    const auto writing_input = a.write();
    EXPECT_THROW(run(), ArgumentError);
  }
  run();
  EXPECT_EQ(c.read()[9], 18);
}

TEST_P(Arrays, AViewBesideItsOwnArrayHidesNothing) {
  Array a(engine, counting(100));
  std::vector<int> b(100);
  engine.run(engine.compile(common_source, "step_on"), halves, Grid{100}, inout(a).per_item(), 1);
  const auto first = a.read(0, 1);

  engine.run(engine.compile("kernel void k(global int* one, global int* a, global int* b) { "
                            "b[get_global_id(0)] = *one + a[get_global_id(0)]; }",
                            "k"),
             halves, Grid{100}, in(first), in(a), out(b));

  EXPECT_TRUE(same(b, tabulate(100, [](int i) { return 3 * i + 2; })));
}

TEST_P(Arrays, OneSurvivesAnExceptionFromACallback) {
  Array a(engine, counting(100));
  const Kernel add = engine.compile(common_source, "add");
  engine.run(add, {.device = 0}, Grid{100}, in(a), in(a), inout(a));
  const auto give_up = [](DevicePiece&) { throw std::domain_error("mine"); };

  EXPECT_THROW(engine.run(Routine{"give up", give_up}, {.device = 0}, Grid{100}, inout(a)),
               std::domain_error);

  EXPECT_EQ(a.read()[99], 198);
}

TEST_P(Arrays, OneOutlivesItsEngineWithItsContents) {
  std::optional<Array<int>> a;
  {
    Engine brief(options_for(GetParam()));
    a.emplace(brief, counting(100'000));
    brief.run(brief.compile(common_source, "step_on"), halves, Grid{100'000}, inout(*a).per_item(),
              1);
  }

  engine.run(engine.compile(common_source, "step_on"), halves, Grid{50'000}, inout(*a).per_item(),
             0);

  EXPECT_TRUE(
      same(a->read(), tabulate(100'000, [](int i) { return (3 * i + 1) * (i < 50'000 ? 3 : 1); })));
}

TEST(OutOfCore, DataLargerThanAllDevicesStreamsThroughIfItsReachIsDeclared) {
  constexpr int n = 1'000'003;
  Engine engine(options_for(Path::staged, /*device_memory_budget=*/1 << 20));
  const Kernel step_on = engine.compile(common_source, "step_on");
  Array a(engine, counting(n));

  engine.run(step_on, Grid{n}, inout(a).per_item(), 1);

  const Kernel reverse = engine.compile(common_source, "reverse_unseen");
  const std::vector<int> from(n);
  EXPECT_THAT([&] { engine.run(reverse, Grid{n}, in(from), out(a)); },
              ThrowsMessage<ArgumentError>(AllOf(HasSubstr("('b')"), HasSubstr("per_item()"))));
  EXPECT_TRUE(same(a.read(), tabulate(n, [](int i) { return 3 * i + 1; })));
}

TEST(OutOfCore, PiecesWaitForEachOthersMemory) {
  // The reach is far denser at the end than its average suggests, so pieces there outgrow their
  // room.
  constexpr std::size_t n = 64;
  constexpr std::size_t dense = 100'000;
  Engine engine(options_for(Path::staged, /*device_memory_budget=*/600'000));
  const std::vector<int> a(n + 8 * dense, 1);
  const auto reach = [](const Piece& piece) {
    const auto start = [](std::uint64_t i) { return i + (i > n - 8 ? (i - (n - 8)) * dense : 0); };
    return std::vector<Elements>{{start(piece.begin[0]), start(piece.end[0])}};
  };
  const Kernel mark = engine.compile(
      "kernel void mark(global const int* a, global int* b) { b[get_global_id(0)] = 1; }", "mark");
  std::vector<int> b(n);

  engine.run(mark, {.device = 1}, Grid{n}, in(a).touches(reach), out(b).per_item());

  EXPECT_THAT(b, Each(1));
}

TEST(OutOfCore, AnArrayLargerThanOneDeviceStaysSpreadOverTwo) {
  constexpr int n = 400'000;
  Engine engine(options_for(Path::staged, /*device_memory_budget=*/1 << 20));
  const Kernel step_on = engine.compile(common_source, "step_on");
  Array a(engine, counting(n));
  engine.run(step_on, {.split = {1, 1}}, Grid{n}, inout(a).per_item(), 0);

  const Report again = engine.run(step_on, {.split = {1, 1}}, Grid{n}, inout(a).per_item(), 0);

  EXPECT_EQ(bytes_in(again) + bytes_out(again), 0U);
  EXPECT_TRUE(same(a.read(), tabulate(n, [](int i) { return 9 * i; })));
}

/// Random launches and views, each done to Arrays and to plain vectors alike.
class ArrayModel {
 public:
  ArrayModel(Engine& engine, unsigned seed, int n) : engine_(engine), random_(seed), n_(n) {
    for (int k = 0; k < 5; ++k) {
      plain_.push_back(counting(n, k));
      arrays_.emplace_back(engine, plain_.back());
    }
  }

  testing::AssertionResult step() {
    const int x = pick(5);
    const int y = (x + 1 + pick(4)) % 5;
    const int first = pick(2) * pick(n_);
    const int count = pick(2) == 0 ? n_ - first : 1 + pick(n_ - first);
    const Grid part = Grid{count}.offset(first);
    const std::span from(plain_[x]);
    const std::span to(plain_[y]);
    const int value = pick(1000);
    switch (pick(8)) {
      case 0:
        run("step_on", part, maybe_sliced(inout(arrays_[y])), value);
        for (int& v : to.subspan(first, count)) v = static_cast<int>(3U * v + value);
        break;
      case 1:
        run("evens", part, maybe_sliced(out(arrays_[y])), value);
        for (int i = first + first % 2; i < first + count; i += 2) to[i] = value;
        break;
      case 2:
        run("add", part, maybe_sliced(in(arrays_[x])), in(plain_[x]).per_item(),
            maybe_sliced(out(arrays_[y])));
        for (int i = first; i < first + count; ++i) to[i] = static_cast<int>(2U * from[i]);
        break;
      case 3:
        run("reverse_unseen", Grid{n_}, maybe_sliced(in(arrays_[x])), out(arrays_[y]));
        std::reverse_copy(from.begin(), from.end(), to.begin());
        break;
      case 4:
        run("look_up", part, in(arrays_[x]), maybe_sliced(inout(arrays_[y])), n_);
        for (int& v : to.subspan(first, count)) v = from[static_cast<unsigned>(v) % n_];
        break;
      case 5:
        arrays_[y].write(first, count)[0] += 1;
        to[first] += 1;
        break;
      case 6:
        std::ranges::fill(arrays_[y].overwrite(first, count), value);
        std::ranges::fill(to.subspan(first, count), value);
        break;
      default:
        return same(arrays_[y].read(first, count), to.subspan(first, count));
    }
    return testing::AssertionSuccess();
  }

  void expect_all_equal() const {
    for (std::size_t k = 0; k < plain_.size(); ++k) EXPECT_TRUE(same(arrays_[k].read(), plain_[k]));
  }

 private:
  int pick(int choices) { return static_cast<int>(random_() % choices); }
  Memory maybe_sliced(const Memory& array) { return pick(4) == 0 ? array : array.per_item(); }

  template <class... Args>
  void run(const char* kernel, const Grid& grid, Args... args) {
    RunOptions options{.isolate = pick(8) == 0};
    if (pick(3) != 0) options.split = {1.0 * pick(3), 1.0 + pick(3)};
    engine_.run(engine_.compile(common_source, kernel), options, grid, args...);
  }

  Engine& engine_;
  std::mt19937 random_;
  int n_;
  std::vector<std::vector<int>> plain_;
  std::vector<Array<int>> arrays_;
};

TEST_P(Arrays, RandomLaunchesAndViewsMatchPlainVectorsUnderAnyBudget) {
  struct Case {
    int n;
    double arrays_that_fit;
    int steps;
  };
  unsigned seed = 1;
  for (const Case c :
       {Case{3001, 0, 400}, {3001, 2.7, 400}, {3001, 3.6, 400}, {300'001, 3.1, 60}}) {
    EngineOptions options = options_for(GetParam());
    options.device_memory_budget =
        static_cast<std::uint64_t>(c.arrays_that_fit * c.n * sizeof(int));
    Engine limited(options);
    ArrayModel model(limited, seed++, c.n);
    for (int step = 0; step < c.steps; ++step)
      ASSERT_TRUE(model.step()) << "seed " << seed - 1 << ", step " << step;
    model.expect_all_equal();
  }
}

}  // namespace
}  // namespace tandem::test
