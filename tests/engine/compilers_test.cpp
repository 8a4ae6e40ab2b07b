// One launch split over devices with different compilers: PoCL, and Mesa's rusticl.
#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

class TwoCompilers : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(engine.devices().size(), 2U); }

  Engine engine{"portable,rusticl"};
  const RunOptions halves{.split = {1, 1}};
};

TEST_F(TwoCompilers, DeclaredUndeclaredAndReducedLaunchesAgreeWithTheHost) {
  for (const int n : {3, 1001, 300'007}) {
    const auto a = counting(n);
    std::vector<int> smoothed(n);
    std::vector<int> reversed(n);
    std::vector<int> bins(8);

    const Report reports[] = {engine.run(engine.compile(common_source, "smooth"), halves, Grid{n},
                                         in(a).per_item().halo(1), out(smoothed).per_item(), n),
                              engine.run(engine.compile(common_source, "reverse_unseen"), halves,
                                         Grid{n}, in(a), out(reversed)),
                              engine.run(engine.compile(common_source, "tally"), halves, Grid{n},
                                         in(a).per_item(), inout(bins).reduced(Reduction::sum))};

    EXPECT_TRUE(same(smoothed, tabulate(n, [&](int i) {
                       return (std::max(i - 1, 0) + i + std::min(i + 1, n - 1)) % 1009;
                     })));
    EXPECT_TRUE(same(reversed, tabulate(n, [&](int i) { return n - 1 - i; })));
    EXPECT_TRUE(same(bins, tabulate(8, [&](int bin) { return (n - bin + 7) / 8; })));
    for (const Report& report : reports) EXPECT_EQ(devices_used(report), 2U) << to_string(report);
  }
}

TEST_F(TwoCompilers, AnArrayMovesBetweenThemAsTheSplitChanges) {
  Array a(engine, counting(1000));
  const Kernel step_on = engine.compile(common_source, "step_on");

  engine.run(step_on, {.split = {1, 3}}, Grid{1000}, inout(a).per_item(), 1);
  engine.run(step_on, {.split = {3, 1}}, Grid{1000}, inout(a).per_item(), 2);

  EXPECT_TRUE(same(a.read(), tabulate(1000, [](int i) { return 9 * i + 5; })));
}

}  // namespace
}  // namespace tandem::test
