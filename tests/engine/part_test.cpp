// One engine's part of a launch that several share.
#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Parts);

TEST_P(Parts, SeeTheIdsOfTheWholeLaunchAndChangeNothingElse) {
  const Kernel reverse = engine.compile(common_source, "reverse");
  const std::vector a = counting(100);
  std::vector b(100, -1);

  const Report report = engine.run(reverse, halves, Grid{100}.only({0, 10, 30}), in(a), out(b));

  EXPECT_TRUE(same(b, tabulate(100, [](int i) { return i >= 70 && i < 90 ? 99 - i : -1; })));
  EXPECT_EQ(total(report, &DeviceReport::items), 20U);
}

TEST_P(Parts, NeedOnlyTheirSlicesOfTheArrays) {
  const Kernel smooth = engine.compile(common_source, "smooth");
  const std::vector a = counting(22, 39);
  Array<int> b(engine, 20);

  engine.run(smooth, RunOptions{.split = {1, 1}, .verify = true}, Grid{100}.only({0, 40, 60}),
             in(a).per_item().halo(1).slice_of(39, 100), out(b).per_item().slice_of(40, 100), 100);

  EXPECT_TRUE(same(b.read(), tabulate(20, [](int i) { return 3 * (40 + i); })));
}

TEST_P(Parts, AreRefusedWhereTheyCouldGoWrong) {
  const Program program = engine.build(common_source);
  std::vector a(100, 0);
  std::vector few(20, 0);
  const auto step = [&](const Grid& grid, const Memory& memory) {
    return [&, grid, memory] { engine.run(program.kernel("step_on"), grid, memory, 1); };
  };
  const auto refused = [](const char* why) { return ThrowsMessage<ArgumentError>(HasSubstr(why)); };

  EXPECT_THAT(step(Grid{100}.only({0, 90, 101}), inout(a)), refused("not within the grid"));
  EXPECT_THAT(step(Grid{100}.only({1, 0, 1}), inout(a)), refused("not within the grid"));
  EXPECT_THAT(step(Grid{100}.local(10).only({0, 5, 20}), inout(a)), refused("multiples of 10"));
  EXPECT_THAT(step(Grid{100}.only({0, 40, 61}), inout(few).per_item().slice_of(40, 100)),
              refused("outside its slice"));
  EXPECT_THAT(
      [&] {
        engine.run(program.kernel("take_turns"), Grid{100}.only({0, 0, 50}), out(a), inout(few));
      },
      refused("cannot run in parts"));
}

TEST_P(Parts, ComeFromAnOutlineThatSaysWhatEachTouches) {
  const Kernel smooth = engine.compile(common_source, "smooth");
  const std::vector a = counting(100);
  std::vector b(100, 0);

  const Outline outline = engine.outline(
      smooth, Grid{100}, {in(a).per_item().halo(1), out(b).per_item(), to_argument(100)}, 4);

  EXPECT_EQ(outline.units(), 100U);
  EXPECT_EQ(outline.operands().at(1).role, Outline::Operand::Role::output);
  EXPECT_THAT(outline.touched(0, 10, 20), ElementsAre(testing::FieldsAre(36, 84)));
  EXPECT_THAT(outline.part(10, 20).part(), testing::Optional(testing::FieldsAre(0, 10, 20)));
}

}  // namespace
}  // namespace tandem::test
