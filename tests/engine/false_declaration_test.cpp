// Declarations and sizes that the kernel's source contradicts.
#include <fmt/format.h>

#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Contradicted);

constexpr int side = 64;
constexpr int cells = side * side;

/// Each body is one kernel of a source, so that they share a build.
class Bodies {
 public:
  Bodies(Engine& engine, const std::vector<std::string>& bodies) : engine_(engine) {
    for (std::size_t k = 0; k < bodies.size(); ++k) {
      source_ += fmt::format(
          "kernel void k{}(global int* a, global int* b, int n) {{\n"
          "  const int x = get_global_id(0), y = get_global_id(1), i = y * get_global_size(0) + "
          "x;\n"
          "  {}\n}}\n",
          k, bodies[k]);
    }
  }
  Kernel operator[](std::size_t k) const { return engine_.compile(source_, fmt::format("k{}", k)); }

 private:
  Engine& engine_;
  std::string source_;
};

std::vector<Elements> own_items(const Piece& piece) { return {{piece.begin[0], piece.end[0]}}; }

TEST_P(Contradicted, AnOutputThatIsReadIsAppliedOnceBesideAPartlyWrittenOne) {
  const Kernel kernel = engine.compile(R"(
    kernel void k(global const int* a, global int* odd, global int* sum) {
      int i = get_global_id(0);
      if (a[i] & 1) odd[i] = 1;
      sum[i] += a[i];
    })",
                                       "k");
  const auto a = counting(1 << 19);
  std::vector<int> odd(a.size());
  Array<int> sum(engine, a.size());

  engine.run(kernel, {.device = 1}, Grid{a.size()}, in(a), out(odd), out(sum).per_item());

  EXPECT_TRUE(same(sum.read(), a));
}

TEST_P(Contradicted, AFalseReachIsSetAsideAndNamed) {
  auto a = tabulate(2 * cells, [](int i) { return i * 37 % cells; });
  std::vector<int> b(a.size());
  struct Case {
    std::string body;
    Grid grid;
    Memory a;
    Memory b;
  };
  const Grid line{cells};
  const Grid square{side, side};
  const auto everything = [](const Piece&) { return std::vector{Elements{0, cells}}; };
  const std::vector<Case> cases{
      {"b[i] = a[i + 1];", line, in(a).per_item(), out(b).per_item()},
      {"b[i] = a[min(i + 2, n - 1)];", line, in(a).per_item().halo(1), out(b)},
      {"b[i] = i > 0 && a[i - 1] > 99;", line, in(a).touches(own_items), out(b)},
      {"if (a[i] & 1) b[i] = a[i + 1];", line, in(a).per_item(), out(b)},
      {"b[i] = a[i + 64];", square, in(a).per_item().halo(1), out(b)},
      {"b[x * 64 + y] = a[i];", square, in(a), out(b).per_item()},
      {"b[i] = a[i];", square, in(a), out(b).per_row(side - 1)},
      {"b[i] = a[i]; b[n + i] = 1;", line, in(a), out(b).per_item()},
      {"uchar j = a[i]; b[i] = a[j];", line, in(a).per_item(), out(b)},
      {"b[i] = a[(i + a[i]) % n];", line, in(a).per_item(), out(b)},
      {"int j = a[i] / 2; b[i] = a[2 * j + 1];", line, in(a).per_item(2), out(b)},
      {"int j = i + 1; if (j >= n) j = n - 1; b[i] = a[j];", line, in(a).per_item(), out(b)},
      {"a += n - 1 - i; b[i] = *a;", line, in(a).per_item(), out(b)},
      {"b[mad24(x, 64, y)] = a[i];", square, in(a), out(b).per_item()},
      {"b[i * 5 % n] = a[i];", line, in(a), out(b).per_item()},
      {"b[i] = a[i];", line, in(a), out(b).touches(everything)}};
  const Bodies kernels(engine, tabulate(cases.size(), [&](int k) { return cases[k].body; }));

  for (std::size_t k = 0; k < cases.size(); ++k) {
    std::vector<int> expected(b.size(), -1);
    std::ranges::fill(b, -1);
    engine.run(kernels[k], {.device = 0}, cases[k].grid, in(a), inout(expected), cells);

    const Report report =
        engine.run(kernels[k], halves, cases[k].grid, cases[k].a, cases[k].b, cells);

    EXPECT_TRUE(same(b, expected)) << cases[k].body;
    EXPECT_THAT(report.advice, HasSubstr("ignored")) << cases[k].body;
  }
}

TEST(ContradictedWithoutInference, AFalseReachIsStillSetAside) {
  EngineOptions options = options_for(Path::staged);
  options.infer_reaches = false;
  Engine engine(options);
  const auto a = counting(1000);
  std::vector<int> b(1000);

  engine.run(engine.compile(common_source, "reverse"), {.split = {1, 1}}, Grid{1000},
             in(a).per_item(), out(b).per_item());

  EXPECT_TRUE(same(b, tabulate(1000, [](int i) { return 999 - i; })));
}

class Outlined : public testing::Test {
 protected:
  Engine& engine = Engines::on(Path::staged);
  std::vector<int> a = std::vector<int>(4 * cells);
  std::vector<int> b = a;
};

TEST_F(Outlined, TrueReachesThatCannotBeFollowedAreKept) {
  const std::vector<std::string> bodies{
      "b[4 * i + (a[4 * i] & 3)] = 1;", "int2 j = 4 * i; b[j.x] = a[j.y];",
      "b[(4 * i) ^ 1] = a[i * 4 % (4 * n)];", "if (a[4 * i] == i) b[min(4 * i, 4 * n - 9)] = 1;",
      "for (int k = 0; k < n; ++k) { if (a[4 * i + k] == 0) break; b[4 * i + k] = 1; }"};
  const Bodies kernels(engine, bodies);

  for (std::size_t k = 0; k < bodies.size(); ++k) {
    const Outline outline = engine.outline(
        kernels[k], Grid{cells}, {in(a).per_item(4), out(b).per_item(4), to_argument(cells)}, 2);

    for (const int position : {0, 1})
      EXPECT_EQ(std::get<Memory>(outline.arguments()[position]).reach.step, 4U) << bodies[k];
  }
}

TEST_F(Outlined, OnlyWhatCouldBeTheDeclaredReductionOrListIsShared) {
  const std::vector<std::tuple<std::string, Reduction, bool>> reductions{
      {"atomic_sub(b, a[i]); (void)atomic_inc(b + 1);", Reduction::sum, true},
      {"int unused = atomic_add(b, 1);", Reduction::sum, true},
      {"if (a[i] > *b) atomic_max(b, a[i]);", Reduction::max, true},
      {"*b += 1;", Reduction::sum, false},
      {"if (i == 0) b[1] = 0; atomic_inc(b);", Reduction::sum, false},
      {"atomic_min(b, i);", Reduction::max, false},
      {"atomic_xor(b, i);", Reduction::bit_or, false},
      {"atomic_xchg(b, i);", Reduction::sum, false},
      {"int slot = atomic_inc(b); a[slot] = i;", Reduction::sum, false},
      {"if (atomic_or(b, 1) == 0) a[0] = i;", Reduction::bit_or, false}};
  const std::vector<std::pair<std::string, bool>> lists{
      {"int slot = atomic_inc(b); if (slot < n) a[slot] = i;", true},
      {"atomic_inc(b); a[i] = i;", false},
      {"a[atomic_inc(b)] += i;", false},
      {"int slot = atomic_inc(b); a[slot] = slot;", false}};
  auto bodies = tabulate(reductions.size(), [&](int k) { return std::get<0>(reductions[k]); });
  for (const auto& list : lists) bodies.push_back(list.first);
  const Bodies kernels(engine, bodies);
  const auto keeps = [&](std::size_t k, const Memory& first, const Memory& second) {
    const Outline outline =
        engine.outline(kernels[k], Grid{cells}, {first, second, to_argument(cells)}, 2);
    return outline.operands()[1].role == Outline::Operand::Role::reduced &&
           !std::get<Memory>(outline.arguments()[1]).reach.inferred;
  };

  for (std::size_t k = 0; const auto& [body, operation, kept] : reductions)
    EXPECT_EQ(keeps(k++, inout(a), inout(b).reduced(operation)), kept) << body;
  for (std::size_t k = reductions.size(); const auto& [body, kept] : lists)
    EXPECT_EQ(keeps(k++, out(a).appended(1), inout(std::span(b).first(1))), kept) << body;
}

TEST_F(Outlined, ShortLocalAndConstantArraysAndNarrowIdsAreRefused) {
  const Kernel kernel = engine.compile(R"(
    kernel void k(constant int* by, local int* tile, global int* b) {
      int i = get_global_id(0);
      tile[get_local_id(0)] = 1;
      if (i >= 0 && i < 64) for (int k = 0; k < 8; ++k) b[i] += by[k];
    })",
                                       "k");
  const auto refusal = [&](const Grid& grid, std::size_t constants, std::size_t locals) {
    try {
      engine.run(kernel, grid, in(std::span(a).first(constants)), local<int>(locals),
                 inout(b).per_item());
    } catch (const ArgumentError& error) {
      return std::string(error.what());
    }
    return std::string();
  };

  EXPECT_EQ(refusal(Grid{64}.local(16), 8, 16), "");
  EXPECT_THAT(refusal(Grid{64}.local(16), 7, 16),
              HasSubstr("('by'): over this grid the kernel needs 8"));
  EXPECT_THAT(refusal(Grid{64}.local(16), 8, 15),
              HasSubstr("('tile'): over this grid the kernel needs 16"));
  EXPECT_THAT(
      [&] { engine.run(kernel, Grid{1ULL << 32}.local(16), in(a), local<int>(16), inout(b)); },
      ThrowsMessage<ArgumentError>(HasSubstr("Use size_t")));
}

TEST_F(Outlined, APartIsRefusedOnlyIfItsOwnItemsOverrun) {
  const Kernel shift = Bodies(engine, {"b[i + 1] = 1;"})[0];
  const auto run = [&](std::uint64_t begin, std::uint64_t end) {
    engine.run(shift, Grid{b.size()}.only({0, begin, end}), nullptr, out(b), 0);
  };

  run(0, cells);

  EXPECT_EQ(std::ranges::count(b, 1), cells);
  EXPECT_THROW(run(cells, b.size()), ArgumentError);
}

TEST_F(Outlined, FloatsAreNotSummedAsIntegers) {
  const Kernel count = Bodies(engine, {"atomic_inc(b);"})[0];
  std::vector<float> sum(1);

  EXPECT_THROW(engine.run(count, Grid{64}, nullptr, inout(sum).reduced(Reduction::sum), 0),
               ArgumentError);
}

TEST_F(Outlined, VerifyFindsAFalseReachThoughTheOutputIsAlreadyRight) {
  const std::vector<std::string> bodies{"int2 j = i + n; b[i] = a[i]; b[j.x] = a[j.y];",
                                        "int2 j = i + 1; if (a[j.x] > 5) b[i] = 7;",
                                        "b[i] = 7; b[n + i] = b[n + i];"};
  const Bodies kernels(engine, bodies);
  for (std::size_t k = 0; k < bodies.size(); ++k) {
    std::ranges::fill(a, 7);
    std::ranges::fill(b, 7);
    const Memory input = k == 0 ? in(a) : in(a).per_item();

    EXPECT_THROW(
        engine.run(kernels[k], {.verify = true}, Grid{cells}, input, out(b).per_item(), cells),
        VerifyError)
        << bodies[k];
  }
}

TEST_F(Outlined, AnOutputThatIsSureToBeFilledIsNotUploaded) {
  const std::vector<std::string> bodies{"if (i % 100 != n && i < 1000) b[i] = i;"};
  const Kernel fill = Bodies(engine, bodies)[0];
  std::vector<int> c(1000, -1);

  const Report partly = engine.run(fill, {.split = {1, 1}}, Grid{1024}, nullptr, out(c), 99);
  EXPECT_EQ(c[99], -1);
  const Report wholly = engine.run(fill, {.split = {1, 1}}, Grid{1024}, nullptr, out(c), 1000);

  EXPECT_TRUE(same(c, counting(1000)));
  EXPECT_GE(bytes_in(partly), 3996U);
  EXPECT_EQ(bytes_in(wholly), 0U);
}

TEST_P(Contradicted, StoresToPartsOfOneElementNeverConflict) {
  const std::vector<std::string> bodies{"((global short*)b)[i % 2 * 2 + i / 2] = 1;",
                                        "((global char*)b)[i % 2 * 4 + i / 2 * 2] = 1;"};
  const Bodies kernels(engine, bodies);
  for (std::size_t k = 0; k < bodies.size(); ++k) {
    std::vector<int> b(2);

    const Report report = engine.run(kernels[k], halves, Grid{4}, nullptr, out(b), 0);

    EXPECT_THAT(b, Each(0x10001));
    EXPECT_EQ(devices_used(report), 2U);
  }
  std::vector<std::array<int, 2>> pairs(1);
  const Kernel lanes = engine.compile(
      "kernel void k(global int2* b) { if (get_global_id(0)) b->x = 1; else b->y = 2; }", "k");

  EXPECT_EQ(devices_used(engine.run(lanes, halves, Grid{2}, out(pairs))), 2U);
  EXPECT_THAT(pairs[0], ElementsAre(1, 2));
}

TEST_P(Contradicted, OneLaunchsRaceDoesNotKeepTheNextFromBeingShared) {
  const Kernel scatter = Bodies(engine, {"b[a[i]] = i + 1;"})[0];
  std::vector<int> b(100);

  const Report racing =
      engine.run(scatter, halves, Grid{100}, in(std::vector<int>(100)), out(b), 0);
  const Report sound = engine.run(scatter, halves, Grid{100}, in(counting(100)), out(b), 0);

  EXPECT_EQ(devices_used(racing), 1U);
  EXPECT_EQ(devices_used(sound), 2U);
  EXPECT_TRUE(same(b, counting(100, 1)));
}

TEST_P(Contradicted, AKernelThatRacesStillPrintsOnce) {
  const Kernel racy = Bodies(engine, {R"(*b = i + 1; printf("item\n");)"})[0];
  std::vector<int> b(1);

  testing::internal::CaptureStdout();
  engine.run(racy, halves, Grid{2}, nullptr, out(b), 0);

  EXPECT_EQ(testing::internal::GetCapturedStdout(), "item\nitem\n");
  EXPECT_THAT(b[0], testing::AnyOf(1, 2));
}

}  // namespace
}  // namespace tandem::test
