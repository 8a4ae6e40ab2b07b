#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Inferred);

constexpr const char* inferred_source = R"(
kernel void fill_to(global int* a, int n) {
  int i = get_global_id(0);
  if (i < n) a[i] = i;
}
kernel void column_sums(global const int* a, global int* b, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), sum = 0;
  if (x >= w || y >= h) return;
  for (int dy = -1; dy <= 1; ++dy) sum += a[clamp(y + dy, 0, h - 1) * w + x];
  b[y * w + x] = sum;
}
kernel void pad(global const int* a, global int* b, int n) {
  int i = get_global_id(0);
  b[i] = !a ? -1 : i < n ? a[i] : 0;
}
kernel void interior(global const int* a, global int* b, int w) {
  int i = (get_global_id(1) + 1) * w + get_global_id(0) + 1;
  b[i] = a[i - w] + a[i + w];
}
kernel void twice(global const int* a, global int* b) {
  size_t i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) +
             get_global_id(0);
  b[i] = 2 * a[i];
}
kernel void count_and_mark(global int* counts, global int* marks, int w) {
  int x = get_global_id(0), y = get_global_id(1);
  counts[y * get_global_size(0) + x] += 1;
  if (x < w) marks[y * w + rotate(x, 0)] = 1;
}
kernel void count_and_race(global int* counts, global int* winner) {
  counts[get_global_id(0)] += 1;
  *winner = get_global_id(0) + 1;
}
kernel void halve_rows(global const int* a, global int* b, int w) {
  int x = get_global_id(0), y = get_global_id(1);
  b[y / 2 * 2 * w + (x & 1) * w + (y & 1) * (w / 2) + x / 2] = a[y * w + x];
}
kernel void shuffle_in(global const int* places, global const int* a, global int* b) {
  int i = get_global_id(0);
  b[i] = a[places[i]];
}
)";

TEST_P(Inferred, AnUndeclaredLaunchMovesOnlyWhatADeclaredOneDoes) {
  const auto a = counting(100'000);
  std::vector<int> b(a.size());
  std::vector<int> expected(a.size());
  const Kernel smooth = engine.compile(common_source, "smooth");
  const Report declared = engine.run(smooth, halves, Grid{a.size()}, in(a).per_item().halo(1),
                                     out(expected).per_item(), 100'000);

  const Report report = engine.run(smooth, halves, Grid{a.size()}, in(a), out(b), 100'000);

  EXPECT_TRUE(same(b, expected));
  EXPECT_EQ(devices_used(report), 2U);
  // A device may take its half in more pieces or fewer, each with a halo.
  EXPECT_NEAR(bytes_in(report), bytes_in(declared), 256);
  EXPECT_EQ(bytes_out(report), bytes_out(declared));
}

TEST_P(Inferred, ARoundedGridSharesRowsAndKeepsWhatLiesBeyondThem) {
  constexpr int w = 101;
  constexpr int h = 299;
  const auto a = counting(std::size_t{w} * h);
  std::vector<int> b(a.size() + 500, -1);

  const Report report = engine.run(engine.compile(inferred_source, "column_sums"), halves,
                                   Grid{112, 304}.local(16, 8), in(a), out(b), w, h);

  EXPECT_TRUE(same(b, tabulate(b.size(), [](int i) {
                     if (i >= w * h) return -1;
                     return 3 * i + (i < w ? w : 0) - (i >= w * (h - 1) ? w : 0);
                   })));
  EXPECT_EQ(devices_used(report), 2U);
  EXPECT_LE(bytes_out(report), b.size() * sizeof(int));
}

TEST_P(Inferred, PiecesMayLieWhollyPastAGuardedArray) {
  const Kernel fill_to = engine.compile(inferred_source, "fill_to");
  for (const int n : {0, 2, 1001}) {
    std::vector<int> a(n);
    Array<int> resident(engine, n);

    engine.run(fill_to, halves, Grid{100'000}, out(a), n);
    engine.run(fill_to, halves, Grid{100'000}, out(resident), n);

    EXPECT_TRUE(same(a, counting(n)));
    EXPECT_TRUE(same(resident.read(), counting(n)));
  }
}

TEST_P(Inferred, AnArrayIsNotNullForAPieceThatTouchesNoneOfIt) {
  const auto a = counting(100);
  const Kernel pad = engine.compile(inferred_source, "pad");
  const auto own = [](const Piece& piece) {
    return std::vector{Elements{piece.begin[0], piece.end[0]}};
  };
  for (const Memory& input : {in(a), in(a).touches(own)}) {
    std::vector<int> b(4096);

    engine.run(pad, halves, Grid{b.size()}, input, out(b), 100);

    EXPECT_TRUE(same(b, tabulate(b.size(), [](int i) { return i < 100 ? i : 0; })));
  }
}

TEST_P(Inferred, AGridOverTheInteriorSharesRowsAndKeepsTheBorder) {
  constexpr int w = 10;
  constexpr int h = 302;
  const auto a = counting(std::size_t{w} * h);
  std::vector<int> b(a.size(), -1);

  const Report report = engine.run(engine.compile(inferred_source, "interior"), halves,
                                   Grid{w - 2, h - 2}, in(a), out(b), w);

  EXPECT_TRUE(same(b, tabulate(b.size(), [](int i) {
                     return i < w || i >= w * (h - 1) || i % w == 0 || i % w == w - 1 ? -1 : 2 * i;
                   })));
  EXPECT_LE(bytes_out(report), b.size() * sizeof(int));
}

TEST_P(Inferred, NoCutScattersAPieceOverManyRunsOfMemory) {
  const Kernel twice = engine.compile(inferred_source, "twice");
  for (const Grid& grid : {Grid{4096, 1024}.local(16, 16), Grid{512, 128, 64}}) {
    std::vector<int> a(grid.size()[0] * grid.size()[1] * grid.size()[2]);
    std::vector<int> b(a.size());
    for (const auto& arguments :
         {std::vector<Argument>{in(a), out(b)}, {in(a).per_item(), out(b).per_item()}}) {
      const Outline outline = engine.outline(twice, grid, arguments, 2);

      EXPECT_GE(outline.units(), 2U);
      EXPECT_EQ(outline.touched(1, 0, 1).size(), 1U);
    }
  }
}

TEST_P(Inferred, AnUpdateTravelsWholeBesideAResultThatIsNotSliced) {
  std::vector<int> counts(4096UL * 3);
  std::vector<int> marks(4000UL * 3);
  const std::vector<Argument> arguments{inout(counts), out(marks), to_argument(4000)};

  const Outline outline = engine.outline(engine.compile(inferred_source, "count_and_mark"),
                                         Grid{4096, 3}, arguments, 4);

  EXPECT_GE(outline.units(), 4U);
  EXPECT_FALSE(outline.operands()[0].sliced);
  EXPECT_FALSE(outline.operands()[1].sliced);
}

TEST_P(Inferred, AnArrayThatIsSureToBeOverrunIsRefusedUntouched) {
  const auto a = counting(1000);
  std::vector<int> c(999, -1);
  const Kernel add = engine.compile(common_source, "add");
  const auto refusal = [](const char* name, const char* counts) {
    return ThrowsMessage<ArgumentError>(AllOf(HasSubstr(name), HasSubstr(counts)));
  };

  EXPECT_THAT([&] { engine.run(add, Grid{1000}, in(a), in(a), out(c)); },
              refusal("'c'", "needs 1000 elements, but the array holds 999"));
  EXPECT_THAT([&] { engine.run(add, Grid{999}, in(std::vector<int>()), in(a), out(c)); },
              refusal("'a'", "holds 0"));
  EXPECT_THAT([&] { engine.run(add, Grid{999}, in(a), nullptr, out(c)); },
              refusal("'b'", "holds 0"));
  EXPECT_THAT(
      [&] { engine.run(engine.compile(inferred_source, "fill_to"), Grid{2048}, out(c), 1500); },
      refusal("'a'", "needs 1500"));
  EXPECT_THAT(c, Each(-1));
}

TEST_P(Inferred, AnUpdateIsAppliedOnceWhenARaceHasTheLaunchRunAgain) {
  std::vector<int> counts(1000, 5);
  std::vector<int> winner{0};

  const Report report = engine.run(engine.compile(inferred_source, "count_and_race"), halves,
                                   Grid{1000}, out(counts), out(winner));

  EXPECT_THAT(counts, Each(6));
  EXPECT_THAT(report.reason, HasSubstr("different values"));
}

TEST_P(Inferred, OverlappingArraysStillBehaveAsOneBuffer) {
  auto a = counting(3000);
  const std::span all(a);
  const Kernel add = engine.compile(common_source, "add");

  engine.run(add, halves, Grid{3000}, in(a), in(a), out(a));
  engine.run(add, halves, Grid{1000}, in(all), in(all.subspan(3)), out(all.subspan(1500)));

  EXPECT_TRUE(same(
      a, tabulate(3000, [](int i) { return i >= 1500 && i < 2500 ? 4 * (i - 1500) + 6 : 2 * i; })));
}

TEST_P(Inferred, DevicesThatIndexDifferentlyGetWholeArrays) {
  const std::string first = engine.devices()[0].id;
  const Kernel copy =
      engine
          .build(R"(kernel void copy(global const int* a, global int* b) {
                      b[get_global_id(0)] = a[FROM];
                    })",
                 [&](const Device& device) {
                   return device.id == first ? "-DFROM=get_global_id(0)" : "-DFROM=0";
                 })
          .kernel("copy");
  const auto a = counting(1000, 7);
  std::vector<int> b(1000);
  for (const std::size_t device : {0, 1}) {
    engine.run(copy, {.device = device}, Grid{1000}, in(a), out(b));
    EXPECT_EQ(b.back(), device == 0 ? 1006 : 7);
  }

  engine.run(copy, halves, Grid{1000}, in(a), out(b));

  EXPECT_TRUE(same(b, tabulate(1000, [](int i) { return i < 500 ? i + 7 : 7; })));
}

TEST_P(Inferred, RowsThatAreWrittenInPairsAreCutInPairs) {
  constexpr int w = 6;
  constexpr int h = 50;
  const auto a = counting(std::size_t{w} * h);
  std::vector<int> b(a.size());
  std::vector<int> expected(a.size());
  for (int i = 0; i < w * h; ++i)
    expected[i / w / 2 * 2 * w + i % 2 * w + i / w % 2 * (w / 2) + i % w / 2] = i;

  const Report report = engine.run(engine.compile(inferred_source, "halve_rows"), halves,
                                   Grid{w, h}, in(a), out(b), w);

  EXPECT_TRUE(same(b, expected));
  EXPECT_EQ(report.devices[0].items % (2 * w), 0U);
  EXPECT_EQ(bytes_in(report), copied(4 * report.devices[0].items, 4 * report.devices[1].items));
}

TEST(InferredReaches, ThatAreGivenUpAreNamedInTheAdvice) {
  Engine& engine = Engines::on(Path::staged);
  const auto a = counting(1000);
  std::vector<int> b(a.size());

  const Report report = engine.run(engine.compile(inferred_source, "shuffle_in"), {.split = {1, 1}},
                                   Grid{a.size()}, in(a), in(counting(1000, 5)), out(b));

  EXPECT_THAT(report.advice,
              HasSubstr("'a' is not sliced: at line 40, the index is read from memory."));
}

TEST(InferredReaches, AreExplainedWithTheLineThatStopsOne) {
  Engine& engine = Engines::on(Path::staged);
  const Kernel sums = engine.compile(inferred_source, "column_sums");

  EXPECT_THAT(
      engine.explain(sums, Grid{100, 80}, {nullptr, nullptr, to_argument(100), to_argument(80)}),
      AllOf(HasSubstr("cut along dimension 1"), HasSubstr("ids 40 to 49"),
            HasSubstr("a      read        8000  sliced: elements 3900 to 5099 (15.0%)"),
            HasSubstr("b      filled      8000  sliced: elements 4000 to 4999 (12.5%)")));
  EXPECT_THAT(
      [&] {
        (void)engine.explain(sums, Grid{100, 80}, {nullptr, nullptr, to_argument(100), nullptr});
      },
      ThrowsMessage<ArgumentError>(HasSubstr("depends on 'h'")));
  EXPECT_THAT(engine.explain(engine.compile(inferred_source, "shuffle_in"), Grid{800},
                             {nullptr, nullptr, nullptr}),
              HasSubstr("whole: at line 40, the index is read from memory"));
}

TEST(InferredReaches, LetUndeclaredArraysOutgrowEveryDevice) {
  EngineOptions options = options_for(Path::staged);
  options.device_memory_budget = 1 << 20;
  Engine engine(options);
  const auto a = counting(1 << 20);
  std::vector<int> c(a.size());

  engine.run(engine.compile(common_source, "add"), Grid{a.size()}, in(a), in(a), out(c));

  EXPECT_TRUE(same(c, tabulate(a.size(), [](int i) { return 2 * i; })));
}

}  // namespace
}  // namespace tandem::test
