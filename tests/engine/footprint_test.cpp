// Reaches of several ranges: planes, wrapping halos, columns and the rows of images.
#include "engine/fixture.hpp"
#include "platform/selector.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Footprints);

constexpr const char* footprint_source = R"(
kernel void drift(global const int* f, global int* g, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), n = w * h;
  if (y >= h) return;
  for (int q = 0; q < 3; ++q) g[q * n + y * w + x] = f[q * n + (y + q - 1 + h) % h * w + x];
}
kernel void blend(global const int* g, global int* f, int n) {
  int i = get_global_id(0);
  for (int q = 0; q < 3; ++q) f[q * n + i] = (g[q * n + i] + 2 * g[(q + 1) % 3 * n + i]) % 1009;
}
kernel void sum_columns(global const int* a, global int* b, int w, int h) {
  int x = get_global_id(0), sum = 0;
  for (int y = 0; y < h; ++y) b[y * w + x] = sum += a[y * w + x] & 7;
}
kernel void poke(global const int* at, global int* a) { a[at[get_global_id(0)]] += 1; }
kernel void roll(read_only image2d_t from, write_only image2d_t to, sampler_t repeating) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float2 above = (convert_float2(at) + (float2)(0.5f, -0.5f)) / convert_float2(get_image_dim(from));
  write_imagef(to, at, read_imagef(from, repeating, above) + 1);
}
kernel void add_one(global float* a) { a[get_global_id(0)] += 1; }
)";

/// A periodic lattice of three planes, and what the two kernels make of it.
struct Lattice {
  int w;
  int h;
  int n = w * h;
  std::vector<int> values =
      tabulate(3 * static_cast<std::size_t>(n), [](int i) { return i % 997; });

  [[nodiscard]] std::vector<int> drifted() const {
    return tabulate(values.size(), [&](int i) {
      const int q = i / n;
      return values[q * n + (i % n + (q - 1) * w + n) % n];
    });
  }
  void step() {
    const std::vector<int> g = drifted();
    values = tabulate(g.size(), [&](int i) { return (g[i] + 2 * g[(i + n) % (3 * n)]) % 1009; });
  }
  template <class Data>
  [[nodiscard]] Memory rows(Data& data, Direction direction) const {
    return (direction == Direction::in ? in(data).wrapping_halo(1) : out(data))
        .per_row(w)
        .planes(3, n);
  }
};

TEST_P(Footprints, AWrappingHaloBringsOnlyTheOtherEndOfEachPlane) {
  Lattice lattice{.w = 64, .h = 100};
  std::vector<int> g(lattice.values.size());

  const Report report = engine.run(
      engine.compile(footprint_source, "drift"), {.split = {1, 1}, .verify = true}, Grid{64, 100},
      lattice.rows(lattice.values, Direction::in), lattice.rows(g, Direction::out), 64, 100);

  EXPECT_TRUE(same(g, lattice.drifted()));
  EXPECT_EQ(devices_used(report), 2U);
  EXPECT_THAT(report.advice, testing::Not(HasSubstr("outside its reach")));
  // Its rows and two more of the input, and at most its rows of the output.
  EXPECT_LE(bytes_in(report), copied(3 * 102 * 256, 3 * 102 * 256));
}

TEST_P(Footprints, AHaloWrapsAtTheEndOfThePlaneThoughTheGridIsRoundedUp) {
  Lattice lattice{.w = 64, .h = 100};
  std::vector<int> g(lattice.values.size());

  const Report report =
      engine.run(engine.compile(footprint_source, "drift"), {.split = {1, 1}, .verify = true},
                 Grid{64, 104}.local(8, 8), lattice.rows(lattice.values, Direction::in),
                 lattice.rows(g, Direction::out), 64, 100);

  EXPECT_TRUE(same(g, lattice.drifted()));
  EXPECT_EQ(devices_used(report), 2U);
}

TEST_P(Footprints, VerifyFindsAHaloThatShouldWrap) {
  Lattice lattice{.w = 64, .h = 100};
  std::vector<int> g(lattice.values.size());

  EXPECT_THROW(engine.run(engine.compile(footprint_source, "drift"), {.verify = true},
                          Grid{64, 100}, lattice.rows(lattice.values, Direction::in).halo(1),
                          lattice.rows(g, Direction::out), 64, 100),
               VerifyError);
}

/// Queues steps of the lattice on Arrays, and returns the median of the bytes that each moved.
std::uint64_t step_resident(Engine& engine, Lattice& lattice, int steps) {
  const Program program = engine.build(footprint_source);
  const RunOptions halves{.split = {1, 1}};
  const int n = lattice.n;
  Array<int> f(engine, lattice.values.size());
  Array<int> g(engine, lattice.values.size());
  engine.enqueue_copy(lattice.values, f).wait();
  std::vector<Event> events;
  for (int step = 0; step < steps; ++step, lattice.step()) {
    events.push_back(engine.enqueue(program.kernel("drift"), halves, Grid{lattice.w, lattice.h},
                                    lattice.rows(f, Direction::in), lattice.rows(g, Direction::out),
                                    lattice.w, lattice.h));
    events.push_back(engine.enqueue(program.kernel("blend"), halves, Grid{n},
                                    in(g).per_item().planes(3, n), out(f).per_item().planes(3, n),
                                    n));
  }
  std::vector<std::uint64_t> moved(events.size() / 2);
  for (std::size_t i = 0; i < events.size(); ++i)
    moved[i / 2] += bytes_in(events[i].report()) + bytes_out(events[i].report());
  EXPECT_TRUE(same(f.read(), lattice.values));
  std::ranges::sort(moved);
  return moved[moved.size() / 2];
}

TEST_P(Footprints, AResidentLatticeMovesOnlyItsHalosThoughItsKernelsHaveDifferentGrids) {
  Lattice lattice{.w = 256, .h = 256};

  // Each device gets two rows of each plane, which the other has to send.
  EXPECT_LE(step_resident(engine, lattice, 12), 2 * copied(6 * 1024, 6 * 1024));
}

/// Each device holds three quarters of a plane.
Engine engine_smaller_than(const Lattice& lattice) {
  return Engine(options_for(Path::staged, 3 * static_cast<std::uint64_t>(lattice.n)));
}

TEST(PackedBuffers, LetAPeriodicLatticeStreamThroughDevicesSmallerThanAPlane) {
  Lattice lattice{.w = 250, .h = 1000};
  Engine engine = engine_smaller_than(lattice);
  const Kernel drift = engine.compile(footprint_source, "drift");

  for (const RunOptions& options : {RunOptions{.split = {1, 1}}, RunOptions{.device = 0}}) {
    std::vector<int> g(lattice.values.size());
    const Report report =
        engine.run(drift, options, Grid{250, 1000}, lattice.rows(lattice.values, Direction::in),
                   lattice.rows(g, Direction::out), 250, 1000);

    EXPECT_TRUE(same(g, lattice.drifted()));
    EXPECT_EQ(bytes_out(report), 4 * g.size());
  }
}

TEST(PackedBuffers, ServeQueuedStepsOfALatticeThatOutgrowsTheDevices) {
  Lattice lattice{.w = 250, .h = 1000};
  Engine engine = engine_smaller_than(lattice);

  EXPECT_GT(step_resident(engine, lattice, 3), 4 * lattice.values.size());
}

TEST(PackedBuffers, KeepALatticeOnDevicesThatHoldItOnlyTogether) {
  Lattice lattice{.w = 256, .h = 512};
  Engine engine(options_for(Path::staged, 2 << 20));  // Its two Arrays take 3 MiB.

  EXPECT_EQ(step_resident(engine, lattice, 12), 2 * 12 * 1024U);
}

TEST(PackedBuffers, ServeEveryWayToReachAnElement) {
  constexpr int n = 60'000;
  Engine engine(options_for(Path::staged, 512 << 10));
  const Kernel kernel = engine.compile(R"(
    typedef struct { int pair[2]; int2 lanes; } Cell;
    int first_of(global const int* p) { return *p + 0 * get_global_id(0); }
    void bump(global Cell* cell, int by) { cell->pair[1] += by; (*cell).lanes.y++; }
    kernel void other(global int* p) { *p = first_of(p); }
    kernel void mix_up(global const int* const restrict a, global Cell* cells, global const int* odd, int n) {
      const int i = get_global_id(0);
      global const int* row = a + 2 * i;
      int sum = first_of(row) + first_of(odd);
      row += 2 * n;
      sum += vload2(i, a + 4 * n).y + (i & 1 ? row : &a[2 * i])[1];
      for (int q = 0; q < 3; ++q) {
        bump(&cells[q * n + i], sum);
        vstore2((int2)(q, cells[q * n + i].pair[1]), 0, (global int*)(cells + q * n + i));
      }
    })",
                                       "mix_up");
  const std::vector<int> a = counting(6 * n);
  std::vector<int> cells(12 * n, 5);
  const std::vector<int> odd{7};

  engine.run(kernel, {.split = {1, 1}}, Grid{n}, in(a).per_item(2).planes(3, 2 * n),
             inout(cells).per_item().planes(3, n), in(odd), n);

  EXPECT_TRUE(same(cells, tabulate(cells.size(), [&](int at) {
                     const int i = at / 4 % n;
                     const int sum = 2 * i + 7 + (4 * n + 2 * i + 1) + (i & 1) * 2 * n + 2 * i + 1;
                     return std::array{at / 4 / n, 5 + sum, 5, 6}[at % 4];
                   })));
}

TEST(PackedBuffers, FindALaneWhoseVectorBeginsInAGap) {
  constexpr int n = 30'000;
  Engine engine(options_for(Path::staged, 512 << 10));
  const Kernel kernel = engine.compile(R"(
    kernel void last_lanes(global int* a, int n) {
      for (int q = 0; q < 3; ++q) ((global int4*)a)[q * n + get_global_id(0)].w += 1;
    })",
                                       "last_lanes");
  const auto lanes = [](const Piece& piece) {
    return std::vector<Elements>{{4 * piece.begin[0] + 3, 4 * piece.end[0]}};
  };
  std::vector<int> a(12 * n);

  engine.run(kernel, Grid{n}, inout(a), n);
  engine.run(kernel, Grid{n}, inout(a).touches(lanes).planes(3, 4 * n), n);

  EXPECT_TRUE(same(a, tabulate(a.size(), [](int i) { return i % 4 == 3 ? 2 : 0; })));
}

TEST(PackedBuffers, KeepWhatTheKernelLeavesOfAnOutput) {
  constexpr int n = 1 << 19;
  Engine engine(options_for(Path::staged, 12 << 20));
  const Kernel kernel = engine.compile(R"(
    kernel void fill_unless(global int* a, int n, global const int* skipped) {
      const int i = get_global_id(0);
      for (int q = 0; q < 8; ++q) if (q * n + i != *skipped) a[q * n + i] = q;
    })",
                                       "fill_unless");

  for (const int skipped : {-1, 5 * n + 1000}) {
    std::vector<int> a(8 * n, 9);
    engine.run(kernel, {.device = 0}, Grid{n}, out(a).per_item().planes(8, n), n,
               in(std::span(&skipped, 1)));

    EXPECT_TRUE(same(a, tabulate(a.size(), [&](int i) { return i == skipped ? 9 : i / n; })));
  }
}

TEST_P(Footprints, AnOutputThatIsFilledIsNotUploadedUnlessOnlyAPartOfTheGridRuns) {
  // A work-item writes two places that pieces cannot be told apart by.
  const Kernel kernel = engine.compile(R"(
    kernel void twice(global uchar* a, int n) {
      a[get_global_id(0)] = 1;
      a[n - 1 - get_global_id(0)] = 1;
    })",
                                       "twice");
  constexpr int n = 4096;
  std::vector<std::uint8_t> a(n, 7);

  engine.run(kernel, {.device = 0}, Grid{n}.only({0, 0, 1024}), out(a), n);
  EXPECT_TRUE(same(a, tabulate(n, [](int i) { return i < 1024 || i >= n - 1024 ? 1 : 7; })));

  EXPECT_EQ(bytes_in(engine.run(kernel, {.device = 0}, Grid{n}, out(a), n)), 0U);
  EXPECT_THAT(a, Each(1));
}

TEST(PackedBuffers, AreNamedAsTheCauseWhereAKernelCannotTakeThem) {
  constexpr int n = 100'000;
  Engine engine(options_for(Path::staged, 256 << 10));
  const Kernel kernel = engine.compile(R"(
    kernel void inner(global int* a) { a[get_global_id(0)] += 1; }
    kernel void outer(global int* a, int n) { inner(a); inner(a + n); })",
                                       "outer");
  std::vector<int> a(2 * n);

  EXPECT_THAT([&] { engine.run(kernel, Grid{n}, inout(a).per_item().planes(2, n), n); },
              ThrowsMessage<ArgumentError>(AllOf(HasSubstr("calls another kernel"),
                                                 HasSubstr("pass each plane as an array"))));
  EXPECT_THAT(a, Each(0));
}

TEST_P(Footprints, ColumnsTravelWithoutWhatLiesBetweenThem) {
  constexpr int w = 1024;
  constexpr int h = 300;
  const std::vector<int> a = counting(w * h);
  std::vector<int> expected(a.size());
  for (int i = 0; i < w * h; ++i) expected[i] = (i < w ? 0 : expected[i - w]) + (a[i] & 7);
  const Kernel kernel = engine.compile(footprint_source, "sum_columns");
  Array<int> resident(engine, a.size());

  for (int round = 0; round < 6; ++round) {
    std::vector<int> b(a.size());
    const Report report = engine.run(kernel, halves, Grid{w}, in(a).per_item().planes(h, w),
                                     out(b).per_item().planes(h, w), w, h);
    engine.enqueue(kernel, halves, Grid{w}, in(a).per_item().planes(h, w),
                   out(resident).per_item().planes(h, w), w, h);

    ASSERT_TRUE(same(b, expected));
    EXPECT_EQ(bytes_out(report), copied(2 * w * h, 2 * w * h));
  }
  EXPECT_TRUE(same(resident.read(), expected));
}

TEST_P(Footprints, OnlyTheChangedBlocksOfAnArrayWithNoReachComeBack) {
  const std::vector<int> at =
      tabulate(1024, [](int i) { return i < 512 ? 5000 + i : 400'511 - i; });
  std::vector<int> expected = counting(400'000);
  for (const int index : at) ++expected[index];
  const Kernel poke = engine.compile(footprint_source, "poke");

  for (const RunOptions& options : {halves, RunOptions{.device = 0}, RunOptions{.device = 1}}) {
    std::vector<int> a = counting(expected.size());
    const Report report = engine.run(poke, options, Grid{at.size()}, in(at), inout(a));

    EXPECT_TRUE(same(a, expected));
    EXPECT_LE(bytes_out(report), 32U << 10);
  }
}

/// An image of floats, whose rows the kernel `roll` moves down by one.
struct Rolled {
  static constexpr int w = 32;
  static constexpr int h = 64;
  static constexpr ImageShape shape{.width = w, .height = h, .channels = 4};
  static constexpr std::uint64_t row_bytes = 16 * std::uint64_t{w};
  static constexpr int floats = 4 * w * h;

  template <class Data>
  Event roll(Data& from, Data& to) const {
    return engine.enqueue(engine.compile(footprint_source, "roll"), {.split = {1, 1}}, Grid{w, h},
                          in(from).image(shape).per_row(w).wrapping_halo(1),
                          out(to).image(shape).per_row(w),
                          Sampler{.normalized_coordinates = true, .edge = Sampler::Edge::repeat});
  }
  static std::vector<float> after(int rolls, int added = 0) {
    return tabulate(floats, [&](int i) {
      return static_cast<float>((i + (h - rolls) * 4 * w) % floats + rolls + added);
    });
  }

  Engine& engine;
};

TEST_P(Footprints, OnlyAPiecesRowsOfAnImageTravelAndItsEdgesStayRight) {
  std::vector<float> from = Rolled::after(0);
  std::vector<float> to(from.size());

  for (int round = 0; round < 5; ++round) {
    std::ranges::fill(to, -1.0F);
    const Report report = Rolled{engine}.roll(from, to).report();

    ASSERT_TRUE(same(to, Rolled::after(1)));
    EXPECT_EQ(devices_used(report), 2U);
    EXPECT_LE(bytes_in(report), (2 * Rolled::h + 4) * Rolled::row_bytes);
    EXPECT_EQ(bytes_out(report), Rolled::h * Rolled::row_bytes);
  }
}

TEST_P(Footprints, ImagesThatStayOnTheDevicesExchangeOnlyTheirHalos) {
  Array<float> a(engine, Rolled::floats);
  Array<float> b(engine, Rolled::floats);
  const std::vector<float> start = Rolled::after(0);
  engine.enqueue_copy(start, a);

  for (int round = 0; round < 10; ++round) {
    const Report report = Rolled{engine}.roll(a, b).report();
    std::swap(a, b);
    if (round > 1) {
      EXPECT_EQ(bytes_in(report), 4 * Rolled::row_bytes);
    }
  }
  EXPECT_TRUE(same(a.read(), Rolled::after(10)));
}

TEST_P(Footprints, TwoImagesMayBePartsOfOneArray) {
  const Kernel add_one = engine.compile(
      "kernel void k(write_only image2d_t to, read_only image2d_t from) {"
      "  const int2 at = (int2)(get_global_id(0), get_global_id(1));"
      "  write_imagef(to, at, read_imagef(from, at) + 1); }",
      "k");
  Array<float> both(engine, 2 * Rolled::floats);
  ArraySpan<float> from = both.subspan(0, Rolled::floats);
  ArraySpan<float> to = both.subspan(Rolled::floats, Rolled::floats);
  const std::vector<float> start = Rolled::after(0);
  engine.enqueue_copy(start, from);

  for (int round = 0; round < 8; ++round, std::swap(from, to)) {
    engine.enqueue(add_one, halves, Grid{Rolled::w, Rolled::h}, out(to).image(Rolled::shape),
                   in(from).image(Rolled::shape));
  }

  EXPECT_TRUE(same(from.read(), Rolled::after(0, 8)));
}

TEST(SubDevices, TakeImagesAndRectangles) {
  const cl_device_partition_property singles[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
  std::vector<cl::Device> parts;
  cl::Device whole = platform::select(platform::discover(), widest_cpu().id).front().handle;
  whole.createSubDevices(singles, &parts);
  Engine engine(std::vector{parts.at(0)(), parts.at(1)()}, {.in_place = false});
  Array<float> a(engine, Rolled::after(0));
  Array<float> b(engine, Rolled::floats);
  Lattice lattice{.w = 256, .h = 16};

  Rolled{engine}.roll(a, b);
  Rolled{engine}.roll(b, a);

  EXPECT_TRUE(same(a.read(), Rolled::after(2)));
  EXPECT_GT(step_resident(engine, lattice, 2), 0U);
}

TEST_P(Footprints, ABufferThatEndsWithinAPixelAgreesWithTheImage) {
  Array<float> a(engine, Rolled::floats);
  Array<float> b(engine, Rolled::floats);
  const std::vector<float> start = Rolled::after(0);
  engine.enqueue_copy(start, a);
  const Kernel add_one = engine.compile(footprint_source, "add_one");
  constexpr std::size_t cut = Rolled::floats / 4 + 1;

  for (int round = 0; round < 8; ++round) {
    Rolled{engine}.roll(a, b);
    engine.enqueue(add_one, {.device = 1}, Grid{cut}, inout(b.subspan(0, cut)));
    engine.enqueue(add_one, {.device = 0}, Grid{b.size() - cut},
                   inout(b.subspan(cut, b.size() - cut)));
    std::swap(a, b);
  }
  EXPECT_TRUE(same(a.read(), Rolled::after(8, 8)));
}

}  // namespace
}  // namespace tandem::test
