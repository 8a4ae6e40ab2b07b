// Launches whose scalars are new each time, and so run on plans for ranges of them.
#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(ChangingScalars);

constexpr const char* changing_source = R"(
kernel void accumulate(global int* total, int frame) {
  const int i = get_global_id(0);
  total[i] = (frame == 0 ? 0 : total[i]) + i + frame;
}
kernel void add_row(global const int* rows, global int* total, int row) {
  const int i = get_global_id(0);
  total[i] += rows[row * get_global_size(0) + i];
}
kernel void set_row(global int* rows, uint row) {
  rows[row * get_global_size(0) + get_global_id(0)] = row;
}
kernel void set_up_to(global int* a, int count) {
  const int i = get_global_id(0);
  if (i < count) a[i] = count;
})";

constexpr int row_items = 256;
constexpr int changing_rows = 700;
const std::array changing_options{RunOptions{.device = 0}, RunOptions{.device = 1},
                                  RunOptions{.split = {1, 1}}};

TEST_P(ChangingScalars, AFrameNumberReachesTheKernel) {
  const Kernel accumulate = engine.compile(changing_source, "accumulate");
  for (const RunOptions& options : changing_options) {
    Array<int> total(engine, row_items);
    for (const int frames : {90, 40}) {
      for (int frame = 0; frame < frames; ++frame)
        engine.enqueue(accumulate, options, Grid{row_items}, inout(total), frame);

      EXPECT_TRUE(same(total.read(), tabulate(row_items, [&](int i) {
                         return frames * i + frames * (frames - 1) / 2;
                       })));
    }
  }
}

TEST_P(ChangingScalars, ARowPastEitherEndIsRefusedHoweverManyCameBefore) {
  const Kernel add_row = engine.compile(changing_source, "add_row");
  const Array rows(engine, counting(row_items * changing_rows));
  for (const RunOptions& options : changing_options) {
    for (const int step : {1, -1}) {
      Array<int> total(engine, row_items);
      int row = step > 0 ? 0 : changing_rows - 1;
      const auto add = [&] {
        engine.enqueue(add_row, options, Grid{row_items}, in(rows), inout(total), row);
      };
      for (int count = 0; count < changing_rows; ++count, row += step) add();

      EXPECT_THROW(add(), ArgumentError);
      EXPECT_TRUE(same(total.read(), tabulate(row_items, [](int i) {
                         return changing_rows * (i + row_items * (changing_rows - 1) / 2);
                       })));
    }
  }
}

TEST_P(ChangingScalars, RowsThatAreNotWrittenKeepTheirValues) {
  const Kernel set_row = engine.compile(changing_source, "set_row");
  for (const RunOptions& options : changing_options) {
    std::vector<int> range(row_items * changing_rows, -1);
    Array resident(engine, range);

    for (int row = 0; row < changing_rows; row += 3) {
      engine.enqueue(set_row, options, Grid{row_items}, out(resident), row);
      engine.enqueue(set_row, options, Grid{row_items}, out(range), row);
    }
    engine.finish();

    const auto expected =
        tabulate(range.size(), [](int i) { return i / row_items % 3 == 0 ? i / row_items : -1; });
    EXPECT_TRUE(same(resident.read(), expected));
    EXPECT_TRUE(same(range, expected));
    EXPECT_THROW(engine.enqueue(set_row, options, Grid{row_items}, out(resident), -3),
                 ArgumentError);
  }
}

TEST_P(ChangingScalars, AGuardThatKeepsMovingIsCheckedWhenItPassesTheEnd) {
  const Kernel set_up_to = engine.compile(changing_source, "set_up_to");
  for (const RunOptions& options : changing_options) {
    Array<int> a(engine, 200);
    for (int count = 1; count <= 200; ++count)
      engine.enqueue(set_up_to, options, Grid{row_items}, out(a), count);

    EXPECT_THROW(engine.enqueue(set_up_to, options, Grid{row_items}, out(a), 201), ArgumentError);
    EXPECT_THAT(a.read(), Each(200));
  }
}

}  // namespace
}  // namespace tandem::test
