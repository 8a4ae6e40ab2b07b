#include <algorithm>

#include "algorithms/support.hpp"

namespace tandem::test {
namespace {

using LookupTable = OnEveryDevice;

TEST_F(LookupTable, IsReadFromARangeOrAnArrayAndClampsItsIndex) {
  const std::vector<std::int8_t> keys = noise<std::int8_t>(20'000);
  const std::vector<int> order = {3, -9, 0, 1000, 2};
  const std::vector<float> levels = noise<float>(100);
  const Array<float> resident(engine, levels);
  const Function lookup =
      Function("levels[x] + levels [order[x]]").with("levels", resident).with("order", order);
  std::vector<float> expected;
  expected.reserve(keys.size());
  for (const std::int8_t key : keys) {
    expected.push_back(levels[std::clamp<int>(key, 0, 99)] +
                       levels[std::clamp(order[std::clamp<int>(key, 0, 4)], 0, 99)]);
  }

  for (const RunOptions& options : splits()) {
    std::vector<float> result(keys.size());
    transform(engine, options, keys, result, lookup);
    EXPECT_TRUE(identical(result, expected));
  }
}

TEST_F(LookupTable, MayChangeBetweenCallsOfOneProgramAsCapturesAndPositionsDo) {
  const std::vector<int> keys{0, 1, 2, 3};
  const auto looked_up = [&](const auto& table, auto scale, std::uint64_t skipped) {
    const Function scaled = Function("t[x] * scale + i").with("t", table).with("scale", scale);
    return collect(engine, from(keys).map<int>(scaled).skip(skipped));
  };

  EXPECT_THAT(looked_up(std::vector{10, 20, 30, 40}, 2, 1), ElementsAre(41, 62, 83));
  EXPECT_THAT(looked_up(std::vector{5, 6}, 3, 2), ElementsAre(20, 21));
  // Each of these differs in one thing that needs another program.
  EXPECT_THAT(looked_up(std::vector{5, 6}, 3, 0), ElementsAre(15, 19, 20, 21));
  EXPECT_THAT(looked_up(std::vector{5, 6}, 0.5F, 2), ElementsAre(5, 6));
  EXPECT_THAT(looked_up(std::vector{5.0F, 6.0F}, 3, 2), ElementsAre(20, 21));
  EXPECT_THROW((void)looked_up(std::vector<int>{}, 3, 2), ArgumentError);
}

TEST_F(LookupTable, KeepsOrRefusesItsValuesAsAnyFunctionDoes) {
  const std::vector<int> keys{0, 1, 1};
  const std::vector<float> weights{2, 0.5F};
  const Function weight = Function("weights[x]").with("weights", weights);

  EXPECT_EQ(transform_reduce<float>(engine, keys, weight), 3);
  EXPECT_THAT([&] { (void)transform_reduce(engine, keys, weight); },
              ThrowsMessage<ArgumentError>(HasSubstr("element 1")));
}

TEST_F(LookupTable, MustHaveElementsAndMustNotBeTheOutput) {
  std::vector<int> values{1, 2, 0};
  const std::vector<int> none;

  EXPECT_THAT([&] { transform(engine, values, values, Function("t[x]").with("t", values)); },
              ThrowsMessage<ArgumentError>(HasSubstr("overlaps a function's lookup table")));
  EXPECT_THAT([&] { transform(engine, values, values, Function("t[x]").with("t", none)); },
              ThrowsMessage<ArgumentError>(HasSubstr("'t' is empty")));
  EXPECT_THAT(values, ElementsAre(1, 2, 0));
}

}  // namespace
}  // namespace tandem::test
