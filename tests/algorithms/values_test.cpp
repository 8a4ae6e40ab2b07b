// A value is kept or refused, unless the caller stated the narrower type.
#include <array>
#include <numeric>

#include "algorithms/support.hpp"

namespace tandem::test {
namespace {

using Values = OnEveryDevice;

auto does_not_fit(const std::string& detail) {
  return ThrowsMessage<ArgumentError>(AllOf(HasSubstr("does not fit"), HasSubstr(detail)));
}

TEST_F(Values, ANumberIsConvertedOnlyIfItIsKept) {
  const auto to = []<class T>(T, auto number) {
    return detail::unpack<T>(untyped::convert(detail::pack(number), host_type<T>, "it"));
  };
  EXPECT_EQ(to(std::int8_t{}, -128.0), -128);
  EXPECT_EQ(to(std::uint64_t{}, 0x1p63), std::uint64_t{1} << 63);
  EXPECT_EQ(to(0.0F, 0.1), 0.1F);
  EXPECT_EQ(to(0.0F, 1e-42), 1e-42F);
  EXPECT_EQ(to(0.0F, 3.4028235e38), std::numeric_limits<float>::max());
  EXPECT_EQ(to(0.0F, -double{infinity}), -infinity);

  EXPECT_THAT([&] { to(0U, -1); }, does_not_fit("-1"));
  EXPECT_THAT([&] { to(std::int64_t{}, 0x1p63); }, does_not_fit("a long"));
  EXPECT_THAT([&] { to(0, 2.5); }, does_not_fit("an int"));
  EXPECT_THAT([&] { to(0, not_a_number); }, does_not_fit("nan"));
  EXPECT_THAT([&] { to(false, 2); }, does_not_fit("a bool"));
  EXPECT_THAT([&] { to(0.0F, 1e39); }, does_not_fit("a float"));
  EXPECT_THAT([&] { to(0.0F, 1e-50); }, does_not_fit("a float"));
  EXPECT_THAT([&] { to(0.0, (std::int64_t{1} << 53) + 1); }, does_not_fit("a double"));
}

TEST_F(Values, ThatAnOutputCannotHoldLeaveItUnchanged) {
  const std::vector<int> ones(300, 1);
  std::vector<std::uint8_t> bytes(300, 9);

  EXPECT_THAT([&] { fill(engine, bytes, 300); }, does_not_fit("300"));
  EXPECT_THAT([&] { iota(engine, bytes); }, does_not_fit("299"));
  EXPECT_THAT([&] { histogram(engine, ones, bytes, 0, 300); }, does_not_fit("bin 1 has 300"));
  EXPECT_THAT([&] { inclusive_scan(engine, ones, bytes); }, does_not_fit("element 255 is 256"));
  EXPECT_THAT([&] { exclusive_scan(engine, ones, bytes, -1); }, does_not_fit("initial"));
  EXPECT_THAT([&] { copy(engine, indices(300), bytes); }, does_not_fit("Element 256"));

  EXPECT_THAT(bytes, testing::Each(9));
  EXPECT_EQ(copy(engine, indices(256), bytes), 256);
  EXPECT_EQ(bytes[255], 255);
}

TEST_F(Values, CopiedToFloatsMayBeRoundedOnlyIfTheyWereReal) {
  std::vector<float> floats(2);

  copy(engine, std::vector{0.1, double{infinity}}, floats);
  EXPECT_THAT(floats, ElementsAre(0.1F, infinity));
  copy(engine, std::vector{-(1 << 30), (1 << 24) - 1}, floats);
  EXPECT_THAT(floats, ElementsAre(-0x1p30F, 0x1p24F - 1));

  EXPECT_THAT([&] { copy(engine, std::vector{0.0, 1e39}, floats); }, does_not_fit("Element 1"));
  EXPECT_THAT(
      [&] {
        copy(engine, std::vector{(1 << 24) + 1, 0}, floats);
      },
      does_not_fit("Element 0"));
}

TEST_F(Values, OfAMapWithNoStatedTypeAreNeverCut) {
  const std::vector<int> odd{-2, 3, 5};

  EXPECT_EQ(reduce<double>(engine, from(odd).map("x * 0.5")), 3);
  EXPECT_EQ(reduce<double>(engine, from(odd).map("x + i")), 9);
  EXPECT_EQ(transform_reduce<int>(engine, odd, "x * 0.5"), 2);
  EXPECT_THAT([&] { transform_reduce(engine, odd, "x * 0.5"); }, does_not_fit("element 1"));
}

TEST_F(Values, OfIntegerSumsAreExactOrRefused) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  sweep([&](const RunOptions& options, std::size_t size) {
    // The running totals swing between the type's ends.
    std::vector<std::int64_t> values(size + 1);
    for (std::size_t i = 0; i <= size; ++i) values[i] = i % 2 == 0 ? most : -most;
    std::vector<std::int64_t> expected(size + 1);
    std::partial_sum(values.begin(), values.end(), expected.begin());
    EXPECT_EQ(reduce(engine, options, values), expected.back());
    std::vector<std::int64_t> totals(size + 1);
    inclusive_scan(engine, options, values, totals);
    EXPECT_TRUE(identical(totals, expected));

    values.insert(values.end(), {most, 1});
    EXPECT_THAT([&] { (void)reduce(engine, options, values); }, does_not_fit("The sum"));
  });
}

TEST_F(Values, OfANarrowScanAreExactOrRefused) {
  sweep([&](const RunOptions& options, std::size_t size) {
    std::vector<std::int16_t> values(size);
    for (std::size_t i = 0; i < size; ++i) values[i] = i % 2 == 0 ? 32767 : -32767;
    std::vector<std::int16_t> expected(size);
    std::partial_sum(values.begin(), values.end(), expected.begin());
    std::vector<std::int16_t> totals(size);
    inclusive_scan(engine, options, values, totals);
    EXPECT_TRUE(identical(totals, expected));

    values.insert(values.end(), {32767, 1});
    totals.resize(values.size());
    EXPECT_THAT([&] { inclusive_scan(engine, options, values, totals); }, does_not_fit("running"));
  });
}

TEST_F(Values, OfAFunctionWithALongLoopAreRightOrRefused) {
  std::vector<std::uint32_t> states(1, 1);
  std::uint32_t expected = 1;
  for (int k = 0; k < 70'000; ++k) expected = (expected ^ expected >> 7) * 5;

  try {
    transform(engine, states, states,
              "x => { for (int k = 0; k < 70000; ++k) x = (x ^ x >> 7) * 5; return x; }");
    EXPECT_EQ(states[0], expected);
  } catch (const BuildError& error) {
    EXPECT_THAT(error.what(), AllOf(HasSubstr("llvmpipe"), HasSubstr("loops early")));
  }
}

TEST_F(Values, OfAnExclusiveScanLeaveOutTheLastTotal) {
  std::vector<std::uint8_t> bytes(256);

  exclusive_scan(engine, std::vector<int>(256, 1), bytes);

  EXPECT_EQ(bytes.back(), 255);
}

TEST_F(Values, OfBoolsAreZeroOrOne) {
  std::array<bool, 3> flags{};

  transform(engine, std::vector{0.5F, 0.0F, 256.0F}, flags, "x");

  EXPECT_TRUE(identical(flags, std::array{true, false, true}));
}

}  // namespace
}  // namespace tandem::test
