// How long the analysis takes on a 5,000-line source, for which the target is 20 ms, and at a
// kernel's first launch with some grid and scalars. Needs no device.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <string>

#include "analysis/inference.hpp"

namespace {

/// Twenty-five lines, with the usual mix of comments, macros, a struct, a helper and a kernel.
constexpr const char* section =
    R"(// Section {0}: a weighted sum of neighbours, scaled for each work-group.
#ifndef RADIUS_{0}
#define RADIUS_{0} 3
#endif
#define AT_{0}(p, x, y) p[(y) * width + (x)]
typedef struct {{ float4 colour; float weight; int count; }} Sample{0};

float weigh_{0}(__global const Sample{0}* samples, int x, int y, int width) {{
  const Sample{0} sample = AT_{0}(samples, x, y);
  return dot(sample.colour, (float4)(0.3f, 0.6f, 0.1f, 0.0f)) * sample.weight;
}}

__kernel void blur_{0}(__global Sample{0}* samples, __global float* result, int width) {{
  __local float scale;
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (get_local_id(0) == 0) scale = 1.0f / (get_group_id(0) + 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0.0f;  /* Edges are clamped. */
  for (int i = -RADIUS_{0}; i <= RADIUS_{0}; ++i) {{
    sum += weigh_{0}(samples, clamp(x + i, 0, width - 1), y, width);
  }}
  AT_{0}(result, x, y) = sum * scale;
}}

)";

void analyse_5000_lines(benchmark::State& state) {
  constexpr std::size_t sections = 200;
  std::string source;
  for (std::size_t i = 0; i < sections; ++i) source += fmt::format(fmt::runtime(section), i);
  const auto predefined = tandem::analysis::predefined_macros(120, {"cl_khr_fp64"}, true);
  while (state.KeepRunning()) {
    const auto analysis = tandem::analysis::analyse(source, "", predefined);
    if (analysis.kernels.size() != sections) state.SkipWithError("the source was not understood");
  }
}

BENCHMARK(analyse_5000_lines)->Unit(benchmark::kMillisecond);

/// Infers both arrays' footprints, for a kernel with this body over 1024 x 1024 items.
void infer_first_launch(benchmark::State& state, const char* body) {
  using namespace tandem::analysis;
  constexpr int side = 1024;
  const Analysis analysis = analyse(fmt::format(R"(
    constant int dx[] = {{0, 1, 0, -1, 0, 1, -1, -1, 1}}, dy[] = {{0, 0, 1, 0, -1, 1, 1, -1, -1}};
    kernel void k(global const float* a, global float* b, int n) {{
      const int x = get_global_id(0), y = get_global_id(1);
      {}
    }})",
                                                body),
                                    "", {});
  const tandem::Argument arguments[] = {nullptr, nullptr, tandem::to_argument(side)};
  const Invocation launch{analysis.kernels.at(0), {2, {side, side, 1}}, arguments};
  while (state.KeepRunning()) {
    for (const std::size_t array : {0, 1}) {
      if (!infer(launch, {array, sizeof(float), 9 * side * side}).why_whole(1).obstacle.empty())
        state.SkipWithError("an array is not sliced");
    }
  }
}

BENCHMARK_CAPTURE(infer_first_launch, copy, "b[y * n + x] = a[y * n + x];")
    ->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(infer_first_launch, lattice,
                  "for (int q = 0; q < 9; ++q) b[(q * n + y) * n + x] = "
                  "a[(q * n + (y - dy[q] + n) % n) * n + (x - dx[q] + n) % n];")
    ->Unit(benchmark::kMicrosecond);

}  // namespace

BENCHMARK_MAIN();
