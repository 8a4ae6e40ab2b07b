// A progressive path tracer, whose light accumulates on the device. A step is a frame: one more
// path for each pixel, after which the picture is read back.
#include "harness/cases.hpp"
#include "raytracer.cl.hpp"

namespace programs::raytracer {

constexpr int sphere_count = 65;

/// The ground, and rows of balls on it.
Floats make_scene() {
  Floats scene{0, -50, 0, 50};
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 8; ++column) {
      scene.insert(scene.end(), {column - 3.5f, 0.3f, row - 2.0f, 0.35f});
    }
  }
  return scene;
}

struct Input {
  int n;
  std::size_t channels = 4 * n * n;
  Floats scene = make_scene();
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Program program = engine.build(tandem::cl_source::raytracer);
  tandem::Kernel trace = program.kernel("trace");
  tandem::Kernel develop = program.kernel("develop");
  Array<float> spheres{engine, input.scene};
  Array<float> light{engine, input.channels};
  Bytes pixels = Bytes(input.channels);
  int frame = 0;

  void step() override {
    const Grid grid{input.n, input.n};
    engine.enqueue(trace, grid, in(spheres), rows(inout(light), input.n), sphere_count, input.n,
                   frame++);
    engine.enqueue(develop, grid, rows(in(light), input.n), rows(out(pixels), input.n), input.n)
        .wait();
  }
  void restart() override { frame = 0; }
  Result result() override { return pixels; }
};

struct WithOpenCl : OpenClVersion<Input> {
  WithOpenCl(const OpenCl& on, const Input& given) : OpenClVersion(on, given) {
    device.write(spheres, input.scene);
  }

  cl::Program program = device.build(tandem::cl_source::raytracer);
  cl::Buffer spheres = device.buffer<cl_float4>(sphere_count);
  cl::Buffer light = device.buffer<float>(input.channels);
  cl::Buffer developed = device.buffer<cl_uchar>(input.channels);
  cl::Kernel trace = kernel_with(program, "trace", spheres, light, sphere_count, input.n);
  cl::Kernel develop = kernel_with(program, "develop", light, developed, input.n);
  Bytes pixels = Bytes(input.channels);
  int frame = 0;

  void step() override {
    const cl::NDRange grid(input.n, input.n);
    trace.setArg(4, frame++);
    device.launch(trace, grid, tile());
    device.launch(develop, grid, tile());
    device.read(developed, pixels);
  }
  void restart() override { frame = 0; }
  Result result() override { return pixels; }
};

}  // namespace programs::raytracer

programs::Row programs::measure_raytracer(Machine& machine, Size size) {
  // Rounding decides whether a ray that grazes a sphere hits it, which changes the whole path.
  return compare_program<raytracer::WithTandem, raytracer::WithOpenCl>(
      machine, raytracer::Input{pick(size, 64, 256, 512, 2048)},
      {.tolerance = 0.01, .outliers = 0.005, .is_compute_bound = true});
}
