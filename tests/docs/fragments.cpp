// Gives the manual's fragments the variables that they name, and checks what they do.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <tandem/tandem.hpp>
#include <vector>

namespace manual {
namespace {

using tandem::Grid, tandem::in, tandem::inout, tandem::out;

TEST(Manual, ItsBlurIsRightAtTheSeamAndOnTheEdges) {
  tandem::Engine engine;
  const char* const source =
#include "manual/kernels/an_image_filter.opencl.inc"
      ;
  const int w = 67;
  const int h = 41;
  std::vector<std::uint8_t> image(w * h);
  std::vector<std::uint8_t> result(w * h);
  std::vector<std::uint8_t> expected(w * h);
  for (int i = 0; i < w * h; ++i) {
    image[i] = 5 * (i / w);
    expected[i] = image[i] + (i < w ? 1 : i >= w * (h - 1) ? -2 : 0);
  }

#include "manual/kernels/an_image_filter.cpp.inc"

  EXPECT_EQ(result, expected);
}

TEST(Manual, ItsLatticeWrapsInEachPlane) {
  tandem::Engine engine;
  const char* const source = R"(
    __kernel void stream(__global const int* f, __global int* g, int w, int h) {
      const int x = get_global_id(0), y = get_global_id(1);
      for (int q = 0; q < 9; ++q) g[(q * h + y) * w + x] = f[(q * h + (y + 1) % h) * w + x];
    })";
  const tandem::Kernel stream = engine.compile(source, "stream");
  const int w = 8;
  const int h = 30;
  std::vector<int> f(9 * w * h);
  std::vector<int> g(f.size());
  f[w * h] = 5;

#include "manual/kernels/planes_and_periodic_edges.cpp.inc"

  EXPECT_EQ(g[n + (h - 1) * w], 5);
}

TEST(Manual, ItsVerifiedAndHostLaunchesEachApplyTheKernelOnce) {
  tandem::Engine engine;
  const char* const source = R"(
    __kernel void saxpy(float a, __global const float* x, __global float* y) {
      const size_t i = get_global_id(0);
      y[i] += a * x[i];
    })";
  const tandem::Kernel saxpy = engine.compile(source, "saxpy");
  const std::vector<float> x(4000, 1);
  std::vector<float> y(x.size(), 2);

#include "manual/guide/launching.cpp.inc"
#include "manual/guide/the_host_as_a_device.cpp.inc"

  EXPECT_THAT(y, testing::Each(8));
}

TEST(Manual, ItsConvergenceTestFindsTheLargestChange) {
  tandem::Engine engine;
  const tandem::Array now(engine, std::vector<float>{1, 2, 3});
  const tandem::Array next(engine, std::vector<float>{2, 7, 1});

#include "manual/arrays/arrays.cpp.inc"

  EXPECT_EQ(change, 5);
}

}  // namespace
}  // namespace manual
