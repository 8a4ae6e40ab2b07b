#include <algorithm>
#include <array>

#include "algorithms/support.hpp"

namespace tandem::test {
namespace {

using ReduceAxis = OnEveryDevice;

/// Slabs, rows and columns: short and long lines, several levels, and slabs that are cut into
/// parts.
constexpr std::array<std::size_t, 3> axis_shapes[] = {{1, 1, 1},     {5000, 3, 1}, {9, 2051, 1},
                                                      {70, 17, 3},   {2, 37, 300}, {1, 300'001, 1},
                                                      {1, 1003, 301}};

/// Calls `reduce` with the elements of each line.
template <class T, class Reduce>
auto for_each_line(const std::vector<T>& values, untyped::Axis axis, Reduce reduce) {
  std::vector<T> line(axis.length);
  std::vector<decltype(reduce(line))> results;
  for (std::size_t k = 0; k < values.size() / axis.length; ++k) {
    const std::size_t first = k / axis.stride * axis.stride * axis.length + k % axis.stride;
    for (std::size_t row = 0; row < line.size(); ++row)
      line[row] = values[first + row * axis.stride];
    results.push_back(reduce(line));
  }
  return results;
}

TEST_F(ReduceAxis, GivesEachLinesPairwiseSumUnderAnySplit) {
  for (const auto& [slabs, rows, columns] : axis_shapes) {
    const std::vector<float> values = noise<float>(slabs * rows * columns);
    const auto expected = for_each_line(values, {rows, columns}, pairwise_sum<float>);
    for (const RunOptions& options : splits()) {
      std::vector<float> totals(slabs * columns);
      untyped::reduce_axis(engine, options, from(values).query(), {rows, columns}, {}, out(totals));
      EXPECT_TRUE(identical(totals, expected)) << slabs << " x " << rows << " x " << columns;
    }
  }
}

TEST_F(ReduceAxis, FindsTheFirstGreatestElementThatPassesAFilter) {
  for (const auto& [slabs, rows, columns] : axis_shapes) {
    const auto values = noise<std::uint8_t>(slabs * rows * columns);
    const auto expected = for_each_line(values, {rows, columns}, [](const auto& line) {
      const auto key = [](int value) { return value % 4 == 0 ? value : -1; };
      const auto best = std::ranges::max_element(line, {}, key);
      return key(*best) < 0 ? std::int64_t{-1} : best - line.begin();
    });
    std::vector<std::uint8_t> totals(slabs * columns);
    std::vector<std::int64_t> positions(totals.size());

    untyped::reduce_axis(engine, shared, from(values).filter("x % 4 == 0").query(), {rows, columns},
                         Reduction::max, out(totals), positions);

    EXPECT_TRUE(identical(positions, expected)) << slabs << " x " << rows << " x " << columns;
  }
}

TEST_F(ReduceAxis, StreamsSlabsThatAreLargerThanTheDevices) {
  Engine small({.device_memory_budget = 1 << 20, .in_place = false});
  const untyped::Axis axis{40'001, 7};
  const std::vector<float> values = noise<float>(2 * axis.length * axis.stride);
  std::vector<float> totals(2 * axis.stride);

  untyped::reduce_axis(small, shared, from(values).query(), axis, {}, out(totals));

  EXPECT_TRUE(identical(totals, for_each_line(values, axis, pairwise_sum<float>)));
}

TEST_F(ReduceAxis, DefinesZerosNansAndEmptyLines) {
  const std::vector<float> values{-0.0F, -0.0F, infinity, -infinity};
  std::vector<float> totals{7, 7};

  untyped::reduce_axis(engine, shared, from(values).query(), {2, 1}, {}, out(totals));
  EXPECT_TRUE(identical(totals, std::vector{0.0F, not_a_number}));
  untyped::reduce_axis(engine, shared, from(values).take(0).query(), {0, 2}, {}, out(totals));
  EXPECT_TRUE(identical(totals, std::vector{0.0F, 0.0F}));
}

TEST_F(ReduceAxis, RefusesAnAxisThatDoesNotFitTheArrays) {
  const std::vector<float> values(12);
  std::vector<float> totals(3);

  EXPECT_THAT(
      [&] {
        untyped::reduce_axis(engine, {}, from(values).query(), {3, 1}, {}, out(totals));
      },
      ThrowsMessage<ArgumentError>(HasSubstr("not 3 lines of length 3")));
}

}  // namespace
}  // namespace tandem::test
