// Streams arrays through devices that can hold only a quarter of them. The call is the same as for
// arrays that fit: the declared reaches tell Tandem what to bring in and what to write back.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tandem/tandem.hpp>

#include "sample.hpp"
#include "vector_add.cl.hpp"

using tandem::in, tandem::out, tandem::Grid;

static void larger_than_memory(std::size_t mebibytes) {
  const std::size_t bytes = mebibytes << 20;
  const std::size_t n = bytes / 3 / sizeof(float);

  // These options make any machine play one with small discrete GPUs. Real use needs neither.
  tandem::Engine engine(
      tandem::EngineOptions{.device_memory_budget = bytes / 4, .in_place = false});
  const tandem::Kernel add = engine.compile(tandem::cl_source::vector_add, "vector_add");
  add.wait_until_built();

  tandem::Array<float> a(engine, n);
  tandem::Array<float> b(engine, n);
  tandem::Array<float> c(engine, n);
  {
    const auto view = a.overwrite();
    std::iota(view.begin(), view.end(), std::size_t{0});
  }
  std::fill_n(b.overwrite().begin(), n, 0.5F);

  const tandem::Report report =
      engine.run(add, Grid{n}, in(a).per_item(), in(b).per_item(), out(c).per_item());
  fmt::print("{} MiB through at most {} MiB on each device, at {:.1f} GB/s:\n{}\n", mebibytes,
             mebibytes / 4.0, 1e-9 * bytes / report.seconds, to_string(report));

  const auto sums = c.read();
  sample::check(n, [&](std::size_t i) { return sums[i] == static_cast<float>(i) + 0.5F; });
}

int main(int argc, char** argv) {
  return sample::start(argc, argv, "MEBIBYTES", 768, larger_than_memory);
}
