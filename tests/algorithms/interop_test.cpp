#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/functional/operator.hpp>
#include <boost/compute/system.hpp>
#include <numeric>
#include <tandem/boost_compute.hpp>
#include <tandem/clhpp.hpp>

#include "algorithms/support.hpp"

namespace tandem::test {
namespace {

namespace compute = boost::compute;
using compute::lambda::_1;
using compute::lambda::_2;

class Interop : public OnEveryDevice {
 protected:
  void SetUp() override {
    ASSERT_EQ(engine.devices().size(), 2U) << "Set POCL_DEVICES='pthread basic'";
    std::iota(values.begin(), values.end(), 0);
  }

  template <class F>
  [[nodiscard]] std::vector<int> mapped(F function) const {
    std::vector<int> expected(values.size());
    std::transform(values.begin(), values.end(), expected.begin(), function);
    return expected;
  }

  std::vector<int> values = std::vector<int>(20001);
  std::vector<int> result = values;
};

TEST_F(Interop, BoostFunctionsClosuresAndLambdasAreFunctions) {
  BOOST_COMPUTE_FUNCTION(int, triple, (int v), { return 3 * v; });
  int bias = 4;
  BOOST_COMPUTE_CLOSURE(int, biased, (int v), (bias), { return v + bias; });
  const auto pipeline = zip(from(values).map(triple), from(values).map(biased).map(triple))
                            .map(_2 - _1 + _1 / 3)
                            .filter(_1 < 100);

  EXPECT_EQ(reduce(engine, shared, pipeline, Operator(compute::plus<int>(), 0)),
            (12 + 99) * 88 / 2);
}

TEST_F(Interop, BoostConstantsKeepAllTheirDigits) {
  const std::vector<double> one{1};
  float third = 1.0F / 3;
  BOOST_COMPUTE_CLOSURE(double, scaled, (double v), (third), { return v * third; });

  EXPECT_EQ(transform_reduce(engine, one, scaled), third);
  EXPECT_EQ(transform_reduce(engine, one, _1 * (1.0 / 3)), 1.0 / 3);
}

TEST_F(Interop, ABoostAlgorithmIsSharedAmongDevices) {
  const Routine doubling = boost_compute::routine("double", [](boost_compute::Piece& piece) {
    compute::transform(piece.begin<int>(0), piece.end<int>(0), piece.begin<int>(1), _1 * 2,
                       piece.queue);
  });

  const Report report = engine.run(doubling, shared, Grid{values.size()}, in(values).per_item(),
                                   out(result).per_item());

  EXPECT_TRUE(identical(result, mapped([](int x) { return 2 * x; })));
  for (const DeviceReport& device : report.devices) EXPECT_GT(device.items, 0U);
}

TEST_F(Interop, ABoostVectorIsUsedWhereItLies) {
  const compute::context context(compute::system::devices().back());
  compute::command_queue queue(context, context.get_device());
  compute::vector<int> vector(values.begin(), values.end(), queue);
  Engine adopter = boost_compute::engine_on(context, {.in_place = false});
  Array<int> array = boost_compute::adopt(adopter, vector, queue);

  const Report report = transform(adopter, array, array, _1 + 1);
  array.settle();

  compute::copy(vector.begin(), vector.end(), result.begin(), queue);
  EXPECT_TRUE(identical(result, mapped([](int x) { return x + 1; })));
  EXPECT_EQ(report.devices[0].bytes_in + report.devices[0].bytes_out, 0U);
}

TEST_F(Interop, AClhppErrorHandsThePieceToAnotherDevice) {
  Engine own;
  const Routine copying = clhpp::routine("copy", [](const clhpp::Piece& piece) {
    if (piece.plain().device() == 1) throw cl::Error(CL_OUT_OF_RESOURCES, "clSomething");
    piece.queue().enqueueCopyBuffer(piece.buffer(0), piece.buffer(1),
                                    piece.index<int>(0, piece.begin()) * sizeof(int),
                                    piece.index<int>(1, piece.begin()) * sizeof(int),
                                    (piece.end() - piece.begin()) * sizeof(int));
  });

  const Report report =
      own.run(copying, shared, Grid{values.size()}, in(values).per_item(), out(result).per_item());

  EXPECT_TRUE(identical(result, values));
  EXPECT_THAT(report.devices[1].error, HasSubstr("clSomething"));
}

}  // namespace
}  // namespace tandem::test
