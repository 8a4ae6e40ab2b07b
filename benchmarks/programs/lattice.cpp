// A resident lattice Boltzmann fluid, whose edges wrap around. A step is 200 time steps.
#include <utility>

#include "harness/cases.hpp"
#include "lattice.cl.hpp"

namespace programs::lattice {

constexpr int time_steps = 200;
constexpr float omega = 1.2f;

struct Input {
  int n;
  std::size_t values = 9 * n * n;
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Program program = engine.build(tandem::cl_source::lattice);
  tandem::Kernel shear = program.kernel("shear");
  tandem::Kernel update = program.kernel("stream_and_collide");
  Grid grid{input.n, input.n};
  Array<float> now{engine, input.values};
  Array<float> next{engine, input.values};

  [[nodiscard]] Memory planes(Memory array, int halo = 0) const {
    return with(std::move(array), [&](const Memory& f) {
      return f.per_row(input.n).wrapping_halo(halo).planes(9, input.values / 9);
    });
  }

  void step() override {
    for (int t = 0; t < time_steps; ++t) {
      engine.enqueue(update, grid, planes(in(now), 1), planes(out(next)), input.n, omega);
      std::swap(now, next);
    }
    engine.finish();
  }
  void restart() override { engine.enqueue(shear, grid, planes(out(now)), input.n); }
  Result result() override { return to_vector(now.read()); }
};

struct WithOpenCl : OpenClVersion<Input> {
  using OpenClVersion::OpenClVersion;

  cl::Program program = device.build(tandem::cl_source::lattice);
  cl::NDRange grid = cl::NDRange(input.n, input.n);
  cl::Buffer even = device.buffer<float>(input.values);
  cl::Buffer odd = device.buffer<float>(input.values);
  cl::Kernel shear = kernel_with(program, "shear", even, input.n);
  cl::Kernel update[2] = {kernel_with(program, "stream_and_collide", even, odd, input.n, omega),
                          kernel_with(program, "stream_and_collide", odd, even, input.n, omega)};

  void step() override {
    for (int t = 0; t < time_steps; ++t) device.launch(update[t % 2], grid, tile());
    device.queue.finish();
  }
  void restart() override { device.launch(shear, grid, tile()); }
  Result result() override { return device.download<float>(even); }
};

}  // namespace programs::lattice

programs::Row programs::measure_lattice(Machine& machine, Size size) {
  return compare_program<lattice::WithTandem, lattice::WithOpenCl>(
      machine, lattice::Input{pick(size, 32, 256, 512, 1024)}, {.tolerance = 1e-4});
}
