// Resident bodies that attract each other. A step is a frame: four time steps, after which the
// positions are read back to be drawn.
#include <algorithm>

#include "harness/cases.hpp"
#include "nbody.cl.hpp"

namespace programs::nbody {

constexpr int time_steps = 4;
constexpr int group = 128;
constexpr float dt = 0.02f;

struct Input {
  int count;
  Floats bodies = random_floats(4 * count);
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Program program = engine.build(tandem::cl_source::nbody);
  tandem::Kernel accelerate = program.kernel("accelerate");
  tandem::Kernel drift = program.kernel("drift");
  Array<float> bodies{engine, input.bodies.size()};
  Array<float> velocities{engine, input.bodies.size()};
  Floats frame = Floats(input.bodies.size());

  void step() override {
    const Grid grid{input.count};
    for (int t = 0; t < time_steps; ++t) {
      engine.enqueue(accelerate, grid.local(group), in(bodies), items(inout(velocities)),
                     input.count, dt);
      engine.enqueue(drift, grid, items(in(velocities)), items(inout(bodies)), dt);
    }
    engine.enqueue_copy(bodies, frame).wait();
  }
  void restart() override {
    engine.enqueue_copy(input.bodies, bodies);
    std::ranges::fill(velocities.overwrite(), 0);
  }
  Result result() override { return frame; }
};

struct WithOpenCl : OpenClVersion<Input> {
  using OpenClVersion::OpenClVersion;

  cl::Program program = device.build(tandem::cl_source::nbody);
  cl::Buffer bodies = device.buffer<cl_float4>(input.count);
  cl::Buffer velocities = device.buffer<cl_float4>(input.count);
  cl::Kernel accelerate = kernel_with(program, "accelerate", bodies, velocities, input.count, dt);
  cl::Kernel drift = kernel_with(program, "drift", velocities, bodies, dt);
  Floats frame = Floats(input.bodies.size());

  void step() override {
    for (int t = 0; t < time_steps; ++t) {
      device.launch(accelerate, input.count, group);
      device.launch(drift, input.count, group);
    }
    device.read(bodies, frame);
  }
  void restart() override {
    device.write(bodies, input.bodies);
    device.queue.enqueueFillBuffer(velocities, 0.0f, 0, input.count * sizeof(cl_float4));
  }
  Result result() override { return frame; }
};

}  // namespace programs::nbody

programs::Row programs::measure_nbody(Machine& machine, Size size) {
  return compare_program<nbody::WithTandem, nbody::WithOpenCl>(
      machine, nbody::Input{pick(size, 256, 1024, 8192, 65536)},
      {.tolerance = 1e-5, .is_compute_bound = true});
}
