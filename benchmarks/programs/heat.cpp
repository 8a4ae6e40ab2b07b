// Heat spreads over a resident plate. A step is 200 time steps.
#include <utility>

#include "harness/cases.hpp"
#include "heat.cl.hpp"

namespace programs::heat {

constexpr int time_steps = 200;

struct Input {
  int n;
  Floats plate = random_floats(n * n);
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Kernel diffuse = engine.build(tandem::cl_source::heat).kernel("diffuse");
  Array<float> now{engine, input.plate.size()};
  Array<float> next{engine, input.plate.size()};

  void step() override {
    for (int t = 0; t < time_steps; ++t) {
      engine.enqueue(diffuse, Grid{input.n, input.n}, rows(in(now), input.n, 1),
                     rows(out(next), input.n), input.n);
      std::swap(now, next);
    }
    engine.finish();
  }
  void restart() override { engine.enqueue_copy(input.plate, now); }
  Result result() override { return to_vector(now.read()); }
};

struct WithOpenCl : OpenClVersion<Input> {
  using OpenClVersion::OpenClVersion;

  cl::Program program = device.build(tandem::cl_source::heat);
  cl::Buffer even = device.buffer<float>(input.plate.size());
  cl::Buffer odd = device.buffer<float>(input.plate.size());
  cl::Kernel diffuse[2] = {kernel_with(program, "diffuse", even, odd, input.n),
                           kernel_with(program, "diffuse", odd, even, input.n)};

  void step() override {
    for (int t = 0; t < time_steps; ++t) {
      device.launch(diffuse[t % 2], cl::NDRange(input.n, input.n), tile());
    }
    device.queue.finish();
  }
  void restart() override { device.write(even, input.plate); }
  Result result() override { return device.download<float>(even); }
};

}  // namespace programs::heat

programs::Row programs::measure_heat(Machine& machine, Size size) {
  return compare_program<heat::WithTandem, heat::WithOpenCl>(
      machine, heat::Input{pick(size, 64, 256, 1024, 4096)}, {.tolerance = 2e-5});
}
