// A resident matrix is transposed, with no local size stated. A step is eight launches.
#include "harness/cases.hpp"
#include "transpose.cl.hpp"

namespace programs::transpose {

constexpr int launches = 8;

struct Input {
  int n;
  Floats matrix = random_floats(static_cast<std::size_t>(n) * n);
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Kernel kernel = engine.build(tandem::cl_source::transpose).kernel("transpose");
  Array<float> a{engine, input.matrix};
  Array<float> b{engine, a.size()};

  void step() override {
    for (int i = 0; i < launches; ++i)
      engine.enqueue(kernel, Grid{input.n, input.n}, in(a), out(b), input.n);
    engine.finish();
  }
  void restart() override { std::ranges::fill(b.overwrite(), 0); }
  Result result() override { return to_vector(b.read()); }
};

struct WithOpenCl : OpenClVersion<Input> {
  using OpenClVersion::OpenClVersion;

  cl::Buffer a = device.buffer<float>(input.matrix.size());
  cl::Buffer b = device.buffer<float>(input.matrix.size());
  cl::Kernel kernel =
      kernel_with(device.build(tandem::cl_source::transpose), "transpose", a, b, input.n);

  void step() override {
    for (int i = 0; i < launches; ++i)
      device.launch(kernel, cl::NDRange(input.n, input.n), cl::NullRange);
    device.queue.finish();
  }
  void restart() override {
    device.write(a, input.matrix);
    device.queue.enqueueFillBuffer(b, 0.0f, 0, input.matrix.size() * sizeof(float));
  }
  Result result() override { return device.download<float>(b); }
};

}  // namespace programs::transpose

programs::Row programs::measure_transpose(Machine& machine, Size size) {
  return compare_program<transpose::WithTandem, transpose::WithOpenCl>(
      machine, transpose::Input{pick(size, 64, 512, 2048, 4096)},
      {.target = {Measure::speed, 3}, .warm_up_seconds = 1});
}
