// A resident matrix is transposed, with no local size stated. A step is nine launches, each of
// which reads the result of the one before.
#include <utility>

#include "harness/cases.hpp"
#include "transpose.cl.hpp"

namespace programs::transpose {

constexpr int launches = 9;

struct Input {
  int n;
  Floats matrix = random_floats(static_cast<std::size_t>(n) * n);
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Kernel kernel = engine.build(tandem::cl_source::transpose).kernel("transpose");
  Array<float> a{engine, input.matrix.size()};
  Array<float> b{engine, a.size()};

  void step() override {
    for (int i = 0; i < launches; ++i) {
      engine.enqueue(kernel, Grid{input.n, input.n}, in(a), out(b), input.n);
      std::swap(a, b);
    }
    engine.finish();
  }
  void restart() override { engine.enqueue_copy(input.matrix, a); }
  Result result() override { return to_vector(a.read()); }
};

struct WithOpenCl : OpenClVersion<Input> {
  using OpenClVersion::OpenClVersion;

  cl::Buffer a = device.buffer<float>(input.matrix.size());
  cl::Buffer b = device.buffer<float>(input.matrix.size());
  cl::Program program = device.build(tandem::cl_source::transpose);
  cl::Kernel there = kernel_with(program, "transpose", a, b, input.n);
  cl::Kernel back = kernel_with(program, "transpose", b, a, input.n);

  void step() override {
    for (int i = 0; i < launches; ++i) {
      device.launch(there, cl::NDRange(input.n, input.n), cl::NullRange);
      std::swap(there, back);
      std::swap(a, b);
    }
    device.queue.finish();
  }
  void restart() override { device.write(a, input.matrix); }
  Result result() override { return device.download<float>(a); }
};

}  // namespace programs::transpose

programs::Row programs::measure_transpose(Machine& machine, Size size) {
  return compare_program<transpose::WithTandem, transpose::WithOpenCl>(
      machine, transpose::Input{pick(size, 64, 512, 2048, 4096)},
      {.target = {Measure::speed, 3}, .warm_up_seconds = 1});
}
