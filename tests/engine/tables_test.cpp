// Arrays that are indexed through a table, such as a sparse matrix's.
#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

constexpr const char* sparse_source = R"(
kernel void row_sums(global const int* starts, global const int* values, global int* sums) {
  int row = get_global_id(0), sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k];
  sums[row] = sum;
}
kernel void scale_rows(global const int* starts, global int* values) {
  int row = get_global_id(0);
  for (int k = starts[row], end = starts[row + 1]; k < end; ++k) values[k] *= row;
}
typedef struct { int first, count; } Row;
kernel void by_four_lanes(global const Row* table, global const int* values, global int* sums) {
  const Row row = table[get_global_id(0) / 4];
  int sum = 0;
  for (int k = row.first + get_global_id(0) % 4; k < row.first + row.count; k += 4) sum += values[k];
  sums[get_global_id(0)] = sum;
}
kernel void gather(global const int* from, global const int* values, global int* result) {
  result[get_global_id(0)] = values[from[get_global_id(0)]];
}
kernel void set_starts(global int* starts, int skipped) {
  starts[get_global_id(0)] = 8 * max((int)get_global_id(0) - skipped, 0);
}
)";

class Tables : public testing::Test {
 protected:
  static constexpr int rows = 8192;

  /// The first rows are empty, and the others have eight values.
  static std::vector<int> starts_after(int skipped) {
    return tabulate(rows + 1, [&](int row) { return 8 * std::max(row - skipped, 0); });
  }
  static std::vector<int> sums_after(int skipped) {
    return tabulate(rows, [&](int row) { return row < skipped ? 0 : 64 * (row - skipped) + 28; });
  }

  // What is known of a kernel's tables would last from one test to the next on a shared engine.
  Engine engine{options_for(Path::staged)};
  const Kernel row_sums = engine.compile(sparse_source, "row_sums");
  const RunOptions halves{.split = {1, 1}};
  const std::vector<int> values = counting(std::size_t{8} * rows);
  std::vector<int> sums = std::vector<int>(rows);
};

TEST_F(Tables, EachDeviceGetsTheValuesOfItsOwnRowsAsTheRangeNowHasThem) {
  std::vector<int> starts(rows + 1);
  for (const int skipped : {0, 0, 0, 3000, 3000, 0}) {
    std::ranges::copy(starts_after(skipped), starts.begin());

    const Report report =
        engine.run(row_sums, halves, Grid{rows}, in(starts), in(values), out(sums));

    EXPECT_TRUE(same(sums, sums_after(skipped)));
    EXPECT_LE(bytes_in(report), 1.05 * sizeof(int) * (starts.size() + starts.back()));
  }
}

TEST_F(Tables, ARowMayBeAStructAndBeSharedBySeveralItems) {
  const auto table = tabulate(rows, [](int row) { return std::array{8 * row, 8}; });
  std::vector<int> parts(std::size_t{4} * rows);

  const Report report = engine.run(engine.compile(sparse_source, "by_four_lanes"), halves,
                                   Grid{parts.size()}, in(table), in(values), out(parts));

  EXPECT_TRUE(
      same(parts, tabulate(parts.size(), [](int i) { return i / 4 * 16 + i % 4 * 2 + 4; })));
  EXPECT_LE(bytes_in(report), 1.05 * sizeof(int) * (2 * table.size() + values.size()));
}

TEST_F(Tables, AnArrayIsLookedAtAgainOnceItHasChanged) {
  Array<int> starts(engine, rows + 1);
  for (const int skipped : {3000, 0}) {
    std::ranges::copy(starts_after(skipped), starts.write().begin());
    for (int repeat = 0; repeat < 20; ++repeat) {
      const Report report =
          engine.run(row_sums, halves, Grid{rows}, in(starts), in(values), out(sums));

      ASSERT_TRUE(same(sums, sums_after(skipped)));
      EXPECT_LE(bytes_in(report), 1.05 * sizeof(int) * (starts.size() + values.size()));
    }
  }
}

TEST_F(Tables, ATableThatQueuedCommandsWriteIsReadAsTheyLeaveIt) {
  const Kernel set_starts = engine.compile(sparse_source, "set_starts");
  std::vector<int> range = starts_after(rows);
  Array<int> array(engine, rows + 1);
  for (const auto& [read, written] : {std::pair{in(range), out(range)}, {in(array), out(array)}}) {
    std::vector<std::vector<int>> results(24, sums);
    for (int step = 0; step < 24; ++step) {
      if (step % 6 == 0) engine.enqueue(set_starts, Grid{rows + 1}, written, 6000 - 300 * step);
      engine.enqueue(row_sums, halves, Grid{rows}, read, in(values), out(results[step]));
      if (step % 6 == 1) engine.finish();
    }
    engine.finish();

    for (int step = 0; step < 24; ++step)
      ASSERT_TRUE(same(results[step], sums_after(6000 - 1800 * (step / 6)))) << step;
  }
}

TEST_F(Tables, RowsThatAreWrittenAreSlicedOnlyIfTheyDoNotOverlap) {
  const Kernel scale_rows = engine.compile(sparse_source, "scale_rows");
  std::vector<int> scaled = values;

  const Report report =
      engine.run(scale_rows, halves, Grid{rows}, in(starts_after(0)), inout(scaled));

  EXPECT_TRUE(same(scaled, tabulate(values.size(), [](int i) { return i * (i / 8); })));
  EXPECT_LE(bytes_in(report), 1.05 * sizeof(int) * (rows + values.size()));
  const auto twice = tabulate(rows + 1, [](int row) { return row % (rows / 2) * 8; });
  EXPECT_THAT(engine.explain(scale_rows, Grid{rows}, {in(twice), inout(scaled)}),
              HasSubstr("whole: at line 9"));
}

TEST_F(Tables, AGatherIsSlicedIfItStaysNearby) {
  const Kernel gather = engine.compile(sparse_source, "gather");
  const int count = static_cast<int>(values.size());
  std::vector<int> result(count);
  Array<int> from(engine, count);
  for (const bool is_near : {true, false}) {
    const auto expected =
        tabulate(count, [&](int i) { return is_near ? i ^ 7 : i * 10'007 % count; });
    std::ranges::copy(expected, from.write().begin());

    const Report report =
        engine.run(gather, halves, Grid{count}, in(from), in(values), out(result));

    EXPECT_TRUE(same(result, expected));
    EXPECT_NEAR(bytes_in(report), (is_near ? 2 : 3) * sizeof(int) * count, 4096);
  }
}

}  // namespace
}  // namespace tandem::test
