#include <tandem/gemm.hpp>

#include "algorithms/support.hpp"

namespace tandem::test {
namespace {

using Products = OnEveryDevice;

/// Small enough that every sum of products is exact.
std::vector<float> small_integers(std::size_t count) {
  const std::vector<std::int8_t> integers = noise<std::int8_t>(count);
  return {integers.begin(), integers.end()};
}

TEST_F(Products, AreSharedByRowsAndReadTheOldValuesOnlyForABeta) {
  const auto a = small_integers(300 * 21);
  const auto b = small_integers(21 * 37);
  std::vector<float> product(300 * 37);
  for (std::size_t i = 0; i < product.size(); ++i) {
    for (std::size_t k = 0; k < 21; ++k) product[i] += a[i / 37 * 21 + k] * b[k * 37 + i % 37];
  }
  std::vector<float> c(product.size());

  gemm(engine, {.device = 0}, a, b, c, {.m = 300, .n = 37, .k = 21});  // Compiles for both.
  std::fill(c.begin(), c.end(), not_a_number);
  const Report report = gemm(engine, shared, a, b, c, {.m = 300, .n = 37, .k = 21});
  EXPECT_EQ(c, product);
  for (const DeviceReport& device : report.devices) EXPECT_GT(device.items, 0U);

  gemm(engine, shared, a, b, c, {.m = 300, .n = 37, .k = 21, .alpha = 3, .beta = -2});
  EXPECT_EQ(c, product);
}

TEST_F(Products, OfNoTermsOnlyScale) {
  const std::vector<float> none;
  std::vector<float> c{1, 2};
  gemm(engine, none, none, c, {.m = 1, .n = 2, .k = 0, .beta = 3});
  EXPECT_THAT(c, ElementsAre(3, 6));
}

TEST_F(Products, OfTheWrongShapeOrTypeAreRefused) {
  std::vector<float> a(4);
  std::vector<float> c(4);
  const std::vector<double> wide(4);
  const auto refusal = [&](const auto& b, std::vector<float>& to, std::uint64_t k) {
    return [&, k] { gemm(engine, a, b, to, {.m = 2, .n = 2, .k = k}); };
  };
  EXPECT_THAT(refusal(a, c, 3), ThrowsMessage<ArgumentError>(HasSubstr("'a' should be 2 x 3")));
  EXPECT_THAT(refusal(wide, c, 2), ThrowsMessage<ArgumentError>(HasSubstr("three of double")));
  EXPECT_THAT(refusal(a, a, 2), ThrowsMessage<ArgumentError>(HasSubstr("overlaps")));
}

// On a machine whose first device is a CPU, and whose second is a GPU with no double precision.
using Objections = OnEveryDevice;

TEST_F(Objections, LeaveFloatsToTheGpuAndDoublesToTheCpu) {
  // A device raises its objection only once it is open, and a small job does not wait for that.
  engine.run(Routine{.name = "open", .enqueue = [](const auto&) {}}, shared, Grid{2});
  const auto objections_to = [&]<class T>(T) {
    const std::vector<T> a{1, 2, 3, 4};
    std::vector<T> c(4);
    const Report report = gemm(engine, a, a, c, {.m = 2, .n = 2, .k = 2});
    EXPECT_THAT(c, ElementsAre(7, 10, 15, 22));
    return std::pair(report.devices[0].error, report.devices[1].error);
  };

  EXPECT_THAT(objections_to(float{}), testing::Pair(HasSubstr("left to the GPUs"), ""));
  EXPECT_THAT(objections_to(double{}), testing::Pair("", HasSubstr("no double precision")));
}

TEST_F(Objections, AreAnErrorOnTheOneDeviceAskedFor) {
  const std::vector<double> a(4);
  std::vector<double> c(4, 9);

  EXPECT_THAT([&] { gemm(engine, {.device = 1}, a, a, c, {.m = 2, .n = 2, .k = 2}); },
              ThrowsMessage<Error>(HasSubstr("no double precision")));
  EXPECT_THAT(c, ElementsAre(9, 9, 9, 9));
}

}  // namespace
}  // namespace tandem::test
