// Counts 64-bit fixed-point operations per second, on each device alone and on all together.
#include <fmt/format.h>

#include <cstdint>
#include <tandem/tandem.hpp>
#include <vector>

#include "fixed_point.cl.hpp"
#include "reference.hpp"
#include "sample.hpp"

using tandem::out, tandem::Grid;

constexpr std::uint32_t steps = 256;
constexpr double operations_per_step = 3;  // Two products and a difference.

static void fixed_point(std::size_t n) {
  tandem::Engine engine;
  const tandem::Kernel kernel = engine.compile(tandem::cl_source::fixed_point, "fixed_point");
  kernel.wait_until_built();

  std::vector<std::uint64_t> result(n);
  const auto measure = [&](std::string_view name, const tandem::RunOptions& options) {
    tandem::Report report;
    for (int run = 0; run < 3; ++run) {  // The first runs wake the devices.
      result.assign(n, 0);
      report = engine.run(kernel, options, Grid{n}, out(result).per_item(), steps);
    }
    fmt::print("{:10.2f} billion operations a second on {}\n",
               operations_per_step * steps * n / report.seconds / 1e9, name);
    return report;
  };

  for (std::size_t d = 0; d < engine.devices().size(); ++d) {
    measure(engine.devices()[d].name, {.device = d});
  }
  fmt::print("\n{}\n", to_string(measure("all together", {})));

  // Integer results are the same to the last bit, whichever device made them.
  sample::check(n, [&](std::size_t i) { return result[i] == reference::fixed_point(i, steps); });
}

int main(int argc, char** argv) { return sample::start(argc, argv, "ITEMS", 1 << 20, fixed_point); }
