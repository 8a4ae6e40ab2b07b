// Gives the matrix product of interop.md the variables that it names, and checks it.
#include <tandem/gemm.hpp>

#include "algorithms/support.hpp"

namespace manual {
namespace {

using GemmPage = tandem::test::OnEveryDevice;

TEST_F(GemmPage, MultipliesRowMajorMatrices) {
  const std::uint64_t rows = 1;
  const std::uint64_t columns = 3;
  const std::uint64_t depth = 2;
  const std::vector<float> a{1, 10};
  const std::vector<float> b{1, 2, 3, 4, 5, 6};
  std::vector<float> c(rows * columns);

#include "manual/interop/matrix_products.cpp.inc"

  EXPECT_THAT(c, testing::ElementsAre(41, 52, 63));
}

}  // namespace
}  // namespace manual
