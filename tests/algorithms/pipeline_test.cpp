#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "algorithms/support.hpp"

namespace tandem::test {
namespace {

using Pipelines = OnEveryDevice;
using CopyIf = OnEveryDevice;
using BadInput = OnEveryDevice;

Function below(std::uint32_t limit) { return Function("x < limit").with("limit", limit); }

TEST_F(Pipelines, TransformZippedInputsWithCapturesAndPositions) {
  const Function mix = Function("a, b => { return twice(a) * k + b + T * i; }")
                           .with("k", 3)
                           .define("#define T 5\nlong twice(long v) { return 2 * v; }");
  sweep([&](const RunOptions& options, std::size_t size) {
    const auto a = noise<int>(size);
    const Array<std::int8_t> b(engine, noise<std::int8_t>(size));
    std::vector<std::int64_t> expected(size + 1, -1);
    std::vector<std::int64_t> result = expected;
    const auto b_here = b.read();
    for (std::size_t i = 0; i < size; ++i) expected[i] = 6LL * a[i] + b_here[i] + 5 * i;

    transform(engine, options, zip(a, b), std::span(result).first(size), mix);

    EXPECT_TRUE(identical(result, expected));
  });
}

TEST_F(Pipelines, FuseSkipAdjacentMapAndFilterIntoOneReduction) {
  sweep([&](const RunOptions& options, std::size_t size) {
    const auto values = noise<std::int16_t>(size + 2);
    std::int64_t expected = 0;
    for (std::size_t i = 3; i < values.size(); ++i)
      expected += std::max(values[i] - values[i - 1], 0);
    const Array<std::int16_t> resident(engine, values);

    const auto climbs = from(resident).skip(2).adjacent().map<int>("y - x").filter("x > 0");

    EXPECT_EQ(reduce<std::int64_t>(engine, options, climbs), expected);
  });
}

TEST_F(Pipelines, SendTheirInputOverTheBusOnce) {
  const auto values = noise<std::uint32_t>(100000);
  std::vector<std::uint32_t> result;
  const Report report = untyped::collect(
      engine, shared, from(values).filter(below(1U << 28)).query(), [&](auto count) {
        result.resize(count);
        return result.data();
      });
  std::uint64_t moved = 0;
  for (const DeviceReport& device : report.devices) moved += device.bytes_in + device.bytes_out;
  EXPECT_LE(moved, 4 * (values.size() + result.size()) + 1000);
  EXPECT_TRUE(identical(result, kept(values, [](auto x) { return x < 1U << 28; })));
}

TEST_F(Pipelines, FillWithBitsAndCountUp) {
  std::vector<float> values(9000);
  fill(engine, shared, values, 1e-42F);
  EXPECT_TRUE(identical(values, std::vector<float>(9000, 1e-42F)));

  std::vector<float> expected(values.size());
  std::iota(expected.begin(), expected.end(), -3.5F);
  const Report report = iota(engine, {.verify = true, .device = 0}, values, -3.5F);
  EXPECT_TRUE(identical(values, expected));
  EXPECT_EQ(report.devices[0].items, values.size());
}

TEST_F(Pipelines, DrawPhiloxNumbersWhateverTheSplit) {
  std::vector<std::uint64_t> first(20000);
  random_uniform(engine, first, 0);
  EXPECT_EQ(first[0], 0xE169C58D6627E8D5);  // Random123's known answer for a zero key and counter.
  for (const RunOptions& options : splits()) {
    std::vector<std::uint64_t> again(first.size());
    random_uniform(engine, options, again, 0);
    EXPECT_TRUE(identical(again, first));
    random_uniform(engine, options, again, std::uint64_t{1} << 32);
    EXPECT_FALSE(identical(again, first));
  }
}

TEST_F(Pipelines, DrawNormalNumbers) {
  std::vector<float> values(40000);
  random_normal(engine, shared, values, 5);
  const auto mean_of = [&](auto term) {
    return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(), term) / 40000;
  };
  EXPECT_NEAR(mean_of([](double x) { return x; }), 0, 0.02);
  EXPECT_NEAR(mean_of([](double x) { return x * x; }), 1, 0.03);
  EXPECT_NEAR(mean_of([](double x) { return x > 2 ? 1.0 : 0.0; }), 0.0228, 0.003);
}

TEST_F(Pipelines, DrawNormalNumbersAsTheBuiltInFunctionsWould) {
  const Function error(R"(k => {
    const uint4 words = random_words(5, k);
    const float exact =
        sqrt(-2 * log((words.y + 0.5f) * 0x1p-32f)) * cospi((words.w >> 8) * 0x1p-23f);
    const float gap = fabs(random_normal_float(5, k) - exact);
    return isnan(gap) ? 1 : gap;
  })");

  EXPECT_LT(reduce(engine, shared, indices(200000).map<float>(error), Reduction::max), 3e-6);
}

TEST_F(CopyIf, KeepsOrderAndTheRestOfTheOutput) {
  sweep([&](const RunOptions& options, std::size_t size) {
    const auto values = noise<std::uint32_t>(size);
    for (const std::uint32_t limit : {0U, 1U << 18, 1U << 31, ~0U}) {
      std::vector<std::uint32_t> expected = kept(values, [&](auto x) { return x < limit; });
      EXPECT_EQ(count_if(engine, options, values, below(limit)), expected.size());
      EXPECT_TRUE(identical(collect(engine, options, from(values).filter(below(limit))), expected));

      std::vector<std::uint32_t> output(size, 9);
      EXPECT_EQ(copy_if(engine, options, values, output, below(limit)), expected.size());
      expected.resize(size, 9);
      EXPECT_TRUE(identical(output, expected));
    }
  });
}

TEST_F(CopyIf, CollectsIntoAVectorOfSeveralHugePages) {
  const std::vector<std::uint32_t> values = noise<std::uint32_t>(2'000'003);
  const Function low = Function("x < limit").with("limit", 0xF0000000U);

  EXPECT_TRUE(identical(collect(engine, from(values).filter(low)),
                        kept(values, [](auto x) { return x < 0xF0000000U; })));
}

TEST_F(CopyIf, WorksBetweenArraysAndWithinOne) {
  const auto values = noise<std::uint32_t>(50000);
  const auto expected = kept(values, [](auto x) { return x < 1U << 31; });
  for (const RunOptions& options : splits()) {
    Array<std::uint32_t> input(engine, values);
    Array<std::uint32_t> output(engine, expected.size());
    copy_if(engine, options, input, output, below(1U << 31));
    EXPECT_TRUE(identical(output.read(), expected));

    const std::uint64_t count = copy_if(engine, options, input, input, below(1U << 31));
    EXPECT_TRUE(identical(input.read(0, count), expected));
  }
}

TEST_F(CopyIf, IsSoundWhenDevicesDisagreeOnAPredicate) {
  // A macro that differs between the shapes stands in for rounding.
  const auto pipeline =
      indices(40000).map<std::uint32_t>("x").filter("x % 2 == 0 || GROUP_ITEMS == 1");
  // The device changes after the count, so that one packs what another has counted.
  RunOptions options{.device = 0};
  options.progress = [&](double) { options.device = engine.devices().size() - 1; };
  std::vector<std::uint32_t> output(40000);

  output.resize(copy(engine, options, pipeline, output));

  EXPECT_TRUE(identical(output, collect(engine, options, pipeline)));
}

TEST_F(BadInput, LeavesAShortOutputUnchanged) {
  const std::vector<std::uint32_t> values{1, 2, 3};
  std::vector<std::uint32_t> output{8, 9};
  EXPECT_THAT([&] { copy_if(engine, values, output, below(5)); },
              ThrowsMessage<ArgumentError>(HasSubstr("3 elements are to be copied")));
  EXPECT_THAT(output, ElementsAre(8, 9));
}

TEST_F(BadInput, IsRefusedWithItsCause) {
  std::vector<float> three(3);
  std::vector<float> four(4);
  std::vector<int> counts(4);
  const std::vector<std::array<float, 2>> pairs(3);
  const auto refused = [](const char* cause) {
    return ThrowsMessage<ArgumentError>(HasSubstr(cause));
  };

  EXPECT_THAT([&] { (void)zip(three, four); }, refused("3 and 4 elements"));
  EXPECT_THAT([&] { transform(engine, three, four, "x"); }, refused("the output has 4"));
  EXPECT_THAT([&] { sort_by_key(engine, three, four); }, refused("3 keys, but 4 values"));
  EXPECT_THAT([&] { sort_by_key(engine, three, three); }, refused("overlap"));
  EXPECT_THAT([&] { transform(engine, from(four).skip(1), std::span(four).first(3), "x"); },
              refused("overlaps an input"));
  EXPECT_THAT([&] { inclusive_scan(engine, from(four).filter("x"), four); }, refused("filter"));
  EXPECT_THAT([&] { (void)from(four).filter("x").skip(1); }, refused("before the filter"));
  EXPECT_THAT([&] { reduce(engine, zip(four, counts)); }, refused("has 2 values"));
  EXPECT_THAT([&] { reduce(engine, four, Reduction::bit_or); }, refused("integers"));
  EXPECT_THAT([&] { reduce(engine, counts, Operator("x", infinity)); }, refused("does not fit"));
  EXPECT_THAT([&] { fill(engine, {.host = [](auto&) {}}, four, 0); }, refused("take none"));
  EXPECT_THAT([&] { (void)from(pairs); }, refused("8 bytes"));
  EXPECT_THAT([&] { (void)indices(-1); }, refused("limit"));
  EXPECT_THAT([&] { transform(engine, four, four, "a, b => a"); }, refused("names 2"));
  EXPECT_THAT([&] { transform(engine, four, four, " "); }, refused("empty"));
  EXPECT_THAT([&] { transform(engine, four, four, Function("x").with("x", 1)); },
              refused("as 'x'"));
  EXPECT_THAT([&] { histogram(engine, four, counts, 1, 1); }, refused("the lower first"));
  EXPECT_THAT([&] { histogram(engine, four, three, 0, 1); }, refused("integer counts"));
  EXPECT_THAT([&] { random_normal(engine, counts, 1); }, refused("floating-point"));
}

TEST_F(BadInput, ThatDoesNotCompileIsQuotedWithTheLog) {
  std::vector<float> values(3);
  EXPECT_THAT([&] { transform(engine, values, values, "x + nowhere"); },
              ThrowsMessage<BuildError>(
                  AllOf(HasSubstr("function 1: x + nowhere"), HasSubstr("'nowhere'"))));
}

}  // namespace
}  // namespace tandem::test
