#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Split);

constexpr const char* split_source = R"(
ulong group_id(uint d) { return get_group_id(d); }
kernel void ids(global ulong* out) {
  size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1),
         z = get_global_id(2) - get_global_offset(2);
  global ulong* mine = out + 19 * (x + get_global_size(0) * (y + get_global_size(1) * z));
  for (uint d = 0; d < 3; ++d, mine += 6) {
    mine[0] = get_global_id(d); mine[1] = group_id(d); mine[2] = get_local_id(d);
    mine[3] = get_global_size(d); mine[4] = get_num_groups(d); mine[5] = get_local_size(d);
  }
  *mine = get_work_dim();
}
kernel void linear(global int* out) {
  size_t i = get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
  out[i] = i;
}
kernel void blur(global const int* src, global int* dst, int pitch, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y < 2 || y >= h - 2) return;
  dst[y * pitch + x] = src[(y - 2) * pitch + x] + src[(y + 2) * pitch + x];
}
kernel void group_sums(global const int* a, global int* sums, local int* part) {
  size_t l = get_local_id(0);
  part[l] = a[get_global_id(0)];
  for (size_t s = get_local_size(0) / 2; s > 0; s /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < s) part[l] += part[l + s];
  }
  if (l == 0) sums[get_group_id(0)] = part[0];
}
kernel void swap_planes(global const int* a, global int* b, int n) {
  size_t i = get_global_id(0);
  b[i] = a[n + i];
  b[n + i] = a[i];
}
kernel void guarded_planes(global int* a, int n) {
  int i = get_global_id(0);
  if (i < n) a[i] = a[n + i] = 1;
}
kernel void rotate_left(global const int* a, global int* b, int n) {
  b[get_global_id(0)] = a[(get_global_id(0) + 1) % n];
}
// A plain store would be vectorised under a mask, which is a hundred times slower at a wild address.
kernel void last_few(global ulong* seen, ulong first) {
  size_t i = get_global_id(0);
  if (i >= first) vstore2((ulong2)(get_global_size(0)), i - first, seen);
}
kernel void far_ids(global ulong* seen, ulong first) { seen[get_global_id(0) - first] = get_global_id(0); }
)";

TEST_P(Split, AwkwardSizesMatchTheHostAndLeaveTheGuardsAlone) {
  const Kernel add = engine.compile(common_source, "add");
  constexpr std::size_t guard = 33;
  for (const std::size_t n : {1, 2, 7, 255, 256, 257, 4099, 65'537, 600'001}) {
    for (const auto& split : {std::vector<double>{}, {1, 1}, {1, 7}, {0, 1}}) {
      const auto a = counting(n);
      const auto b = counting(n, 1000);
      std::vector<int> c(n + 2 * guard, -1);

      const Report report =
          engine.run(add, {.split = split}, Grid{n}, in(a).per_item(), in(b).per_item(),
                     out(std::span(c).subspan(guard, n)).per_item());

      const auto expected = tabulate(c.size(), [&](std::size_t i) {
        return i < guard || i >= guard + n ? -1 : static_cast<int>(2 * (i - guard) + 1000);
      });
      ASSERT_TRUE(same(c, expected)) << n << " items\n" << to_string(report);
      EXPECT_EQ(total(report, &DeviceReport::items), n);
    }
  }
}

TEST_P(Split, AFixedSplitGivesEachDeviceItsShareAndOnlyItsData) {
  const auto a = counting(4096);
  std::vector<int> c(4096);

  const Report report =
      engine.run(engine.compile(common_source, "add"), {.split = {3, 1}}, Grid{4096},
                 in(a).per_item(), in(a).per_item(), out(c).per_item());

  EXPECT_EQ(report.devices[0].items, 3072U);
  EXPECT_EQ(report.devices[1].items, 1024U);
  EXPECT_EQ(report.devices[1].bytes_out, copied(0, 4096));
  EXPECT_EQ(report.devices[1].pieces.back().end[0], 4096U);
  EXPECT_EQ(report.devices[0].id, engine.devices()[0].id);
  EXPECT_GT(report.seconds, 0);
}

TEST_P(Split, AnOutputThatIsWrittenInFullIsNotUploaded) {
  constexpr std::size_t n = 1 << 20;
  const auto a = counting(n);
  std::vector<int> c(n);
  Engine fresh(EngineOptions{.devices = widest_cpu().id, .in_place = !staged()});

  // A fixed split, since on a slow host measured pieces can be too small to be worth marking.
  const Report report = fresh.run(fresh.compile(common_source, "add"), {.split = {1}}, Grid{n},
                                  in(a).per_item(), in(a).per_item(), out(c).per_item());

  EXPECT_TRUE(same(c, tabulate(n, [](int i) { return 2 * i; })));
  EXPECT_EQ(bytes_in(report), staged() ? n * sizeof(int) : 0);
}

TEST_P(Split, ElementsThatAreNotWrittenKeepTheirValues) {
  const Kernel evens = engine.compile(common_source, "evens");
  for (const std::size_t n : {1 << 21, 1001, 1 << 21}) {
    auto a = counting(n);

    engine.run(evens, halves, Grid{n}, out(a).per_item(), -5);

    ASSERT_TRUE(same(a, tabulate(n, [](int i) { return i % 2 == 0 ? -5 : i; })));
  }
}

TEST_P(Split, AnUpdateLargerThanTheStagingMemoryIsAppliedOnce) {
  constexpr std::size_t n = 10'000'019;
  auto a = counting(n);
  const Kernel step_on = engine.compile(common_source, "step_on");

  engine.run(step_on, halves, Grid{n}, inout(a).per_item(), 1);
  engine.run(step_on, {.device = 1}, Grid{n}, inout(a), 2);

  EXPECT_TRUE(same(a, tabulate(n, [](int i) { return 9 * i + 5; })));
}

TEST_P(Split, EveryIdFunctionDescribesTheWholeLaunch) {
  const Kernel ids = engine.compile(split_source, "ids");
  for (const Grid& grid : {Grid{24}.local(4).offset(5), Grid{4, 12}.local(2, 3).offset(7, 1),
                           Grid{4, 3, 8}.local(2, 3, 2).offset(1, 2, 3)}) {
    const auto& size = grid.size();
    std::vector<std::uint64_t> expected;
    for (std::uint64_t i = 0; i < size[0] * size[1] * size[2]; ++i) {
      const std::uint64_t at[] = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
      for (unsigned d = 0; d < 3; ++d) {
        const std::uint64_t group = grid.local_size()[d];
        expected.insert(expected.end(), {at[d] + grid.first_item()[d], at[d] / group, at[d] % group,
                                         size[d], size[d] / group, group});
      }
      expected.push_back(size.dimensions);
    }
    std::vector<std::uint64_t> seen(expected.size());

    const Report report = engine.run(ids, halves, grid, out(seen));

    EXPECT_TRUE(same(seen, expected));
    EXPECT_EQ(devices_used(report), 2U);
  }
}

TEST_P(Split, IdsPastTwoToThe32AreExact) {
  constexpr std::uint64_t first = (std::uint64_t{1} << 32) - 50;
  std::vector<std::uint64_t> seen(100);

  engine.run(engine.compile(split_source, "far_ids"), halves, Grid{100}.offset(first), out(seen),
             first);

  EXPECT_TRUE(same(seen, counting(100, first)));
}

TEST(LargeGrid, MoreThanTwoToThe32ItemsRun) {
  constexpr std::uint64_t n = (std::uint64_t{1} << 32) + 1001;
  Engine& engine = Engines::on(Path::in_place);
  std::vector<std::uint64_t> seen(2000);

  const Report report = engine.run(engine.compile(split_source, "last_few"), {.split = {1, 1}},
                                   Grid{n}, out(seen), n - seen.size() / 2);

  EXPECT_THAT(seen, Each(n));
  EXPECT_EQ(total(report, &DeviceReport::items), n);
}

TEST_P(Split, AnOffsetCountsTowardsAReach) {
  auto a = counting(100);

  engine.run(engine.compile(common_source, "step_on"), halves, Grid{30}.offset(60),
             inout(a).per_item(), 0);

  EXPECT_TRUE(same(a, tabulate(100, [](int i) { return i >= 60 && i < 90 ? 3 * i : i; })));
}

TEST_P(Split, AGridWithAShortLastDimensionStillUsesEveryDevice) {
  const Kernel linear = engine.compile(split_source, "linear");
  for (const Grid& grid : {Grid{3000, 1}, Grid{40, 300, 3}, Grid{3000, 1, 1}, Grid{1, 3000, 1}}) {
    const auto& size = grid.size();
    const std::size_t n = size[0] * size[1] * size[2];
    std::vector<int> by_item(n);
    std::vector<int> by_row(n);

    const Report items = engine.run(linear, halves, grid, out(by_item).per_item());
    const Report rows =
        engine.run(linear, halves, grid, out(by_row).per_row(n / size[size.dimensions - 1]));

    EXPECT_TRUE(same(by_item, counting(n)));
    EXPECT_TRUE(same(by_row, counting(n)));
    EXPECT_EQ(items.devices[0].items, n / 2);
    EXPECT_EQ(devices_used(rows), 2U);
  }
}

TEST_P(Split, AStencilReadsItsHaloAndKeepsBordersAndPadding) {
  constexpr int w = 37;
  constexpr int h = 45;
  constexpr int pitch = 40;
  const auto src = counting(pitch * h);
  std::vector<int> dst(src.size(), -1);

  const Report report =
      engine.run(engine.compile(split_source, "blur"), halves, Grid{40, 48}.local(8, 4),
                 in(src).per_row(pitch).halo(2), out(dst).per_row(pitch), pitch, w, h);

  EXPECT_TRUE(same(dst, tabulate(dst.size(), [](int i) {
                     return i % pitch < w && i / pitch >= 2 && i / pitch < h - 2 ? 2 * i : -1;
                   })));
  EXPECT_EQ(devices_used(report), 2U);
}

TEST_P(Split, EachGroupWritesItsOwnSlot) {
  const auto a = counting(64 * 9);
  std::vector<int> sums(9);

  engine.run(engine.compile(split_source, "group_sums"), halves, Grid{a.size()}.local(64),
             in(a).per_item(), out(sums).per_group(), local<int>(64));

  EXPECT_TRUE(same(sums, tabulate(9, [](int g) { return 4096 * g + 2016; })));
}

TEST_P(Split, PlanesRepeatAReach) {
  for (const int n : {101, 300'007}) {
    const auto a = counting(2 * n);
    std::vector<int> b(a.size());

    const Report report =
        engine.run(engine.compile(split_source, "swap_planes"), halves, Grid{n},
                   in(a).per_item().planes(2, n), out(b).per_item().planes(2, n), n);

    EXPECT_TRUE(same(b, tabulate(b.size(), [&](int i) { return (i + n) % (2 * n); })));
    EXPECT_EQ(bytes_out(report), copied(8 * report.devices[0].items, 8 * report.devices[1].items));
  }
}

TEST_P(Split, AnOverhangClaimsNothingOfTheNextPlane) {
  std::vector<int> a(2000);

  const Report report = engine.run(engine.compile(split_source, "guarded_planes"), halves,
                                   Grid{1024}.local(64), out(a).per_item().planes(2, 1000), 1000);

  EXPECT_THAT(a, Each(1));
  EXPECT_EQ(bytes_out(report), copied(4096, 3904));
}

TEST_P(Split, TheLastGroupMayOverhangUnderAnyReach) {
  std::vector<int> a(2000);

  engine.run(engine.compile(split_source, "guarded_planes"), halves, Grid{1024}.local(64),
             out(a).per_group(64).planes(2, 1000), 1000);

  EXPECT_THAT(a, Each(1));
}

TEST(OutOfCore, AWideGridOfFewRowsStreamsByRows) {
  Engine engine(options_for(Path::staged, /*device_memory_budget=*/1 << 20));
  std::vector<int> a(16384 * 50);

  engine.run(engine.compile(split_source, "linear"), Grid{16384, 50}, out(a).per_item());

  EXPECT_TRUE(same(a, counting(a.size())));
}

TEST_P(Split, AFunctionCanDescribeAHaloThatWraps) {
  constexpr int n = 1000;
  const auto a = counting(n);
  std::vector<int> b(n);
  const auto next_ones = [](const Piece& piece) {
    return std::vector<Elements>{{piece.begin[0] + 1, piece.end[0] + 1}, {0, piece.end[0] == n}};
  };

  engine.run(engine.compile(split_source, "rotate_left"), halves, Grid{n}, in(a).touches(next_ones),
             out(b).per_item(), n);

  EXPECT_TRUE(same(b, tabulate(n, [](int i) { return (i + 1) % n; })));
}

TEST_P(Split, AnEmptyGridDoesNothing) {
  std::vector<int> a{1, 2};

  const Report report =
      engine.run(engine.compile(common_source, "step_on"), Grid{0}, inout(a).per_item(), 1);

  EXPECT_THAT(a, ElementsAre(1, 2));
  EXPECT_EQ(report.devices.size(), 2U);
  EXPECT_EQ(devices_used(report), 0U);
}

}  // namespace
}  // namespace tandem::test
