// Conjugate gradients on resident vectors. Two inner products return to the host in each iteration.
// A step is one call of the solver, of 50 iterations.
#include <algorithm>
#include <numeric>

#include "cg.cl.hpp"
#include "harness/cases.hpp"

namespace programs::cg {

constexpr int iterations = 50;
constexpr int group = 256;

struct Input {
  int n;
  int cells = n * n;
  int groups = std::min(cells / group, 1024);
  Floats b = random_floats(cells);
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  tandem::Program program = engine.build(tandem::cl_source::cg);
  tandem::Kernel start = program.kernel("start");
  tandem::Kernel laplacian = program.kernel("laplacian");
  tandem::Kernel inner_product = program.kernel("inner_product");
  tandem::Kernel advance = program.kernel("advance");
  tandem::Kernel redirect = program.kernel("redirect");
  Array<float> b{engine, input.b};
  Array<float> x{engine, b.size()};
  Array<float> r{engine, b.size()};
  Array<float> p{engine, b.size()};
  Array<float> q{engine, b.size()};
  Floats sums = Floats(input.groups);

  float dot(const Array<float>& u, const Array<float>& v) {
    const Grid grid = Grid{input.groups * group}.local(group);
    const auto strides = [&](const Memory& vector) {
      const int stride = input.groups * group;
      return vector.per_item().planes(input.cells / stride, stride);
    };
    engine
        .enqueue(inner_product, grid, with(in(u), strides), with(in(v), strides),
                 with(out(sums), [](const Memory& each) { return each.per_group(); }), input.cells)
        .wait();
    return std::reduce(sums.begin(), sums.end(), 0.0);
  }

  void step() override {
    const Grid cells{input.cells};
    engine.enqueue(start, cells, items(in(b)), items(out(x)), items(out(r)), items(out(p)));
    float residual = dot(r, r);
    for (int i = 0; i < iterations; ++i) {
      engine.enqueue(laplacian, Grid{input.n, input.n}, rows(in(p), input.n, 1),
                     rows(out(q), input.n), input.n);
      engine.enqueue(advance, cells, items(in(p)), items(in(q)), items(inout(x)), items(inout(r)),
                     residual / dot(p, q));
      const float previous = std::exchange(residual, dot(r, r));
      engine.enqueue(redirect, cells, items(in(r)), items(inout(p)), residual / previous);
    }
    engine.finish();
  }
  void restart() override { std::ranges::fill(x.overwrite(), 0); }
  Result result() override { return to_vector(x.read()); }
};

struct WithOpenCl : OpenClVersion<Input> {
  WithOpenCl(const OpenCl& on, const Input& given) : OpenClVersion(on, given) {
    device.write(b, input.b);
  }

  cl::Program program = device.build(tandem::cl_source::cg);
  cl::Buffer b = device.buffer<float>(input.cells);
  cl::Buffer x = device.buffer<float>(input.cells);
  cl::Buffer r = device.buffer<float>(input.cells);
  cl::Buffer p = device.buffer<float>(input.cells);
  cl::Buffer q = device.buffer<float>(input.cells);
  cl::Buffer partial = device.buffer<float>(input.groups);
  cl::Kernel start = kernel_with(program, "start", b, x, r, p);
  cl::Kernel laplacian = kernel_with(program, "laplacian", p, q, input.n);
  cl::Kernel r_dot_r = kernel_with(program, "inner_product", r, r, partial, input.cells);
  cl::Kernel p_dot_q = kernel_with(program, "inner_product", p, q, partial, input.cells);
  cl::Kernel advance = kernel_with(program, "advance", p, q, x, r);
  cl::Kernel redirect = kernel_with(program, "redirect", r, p);
  Floats sums = Floats(input.groups);

  float evaluate(const cl::Kernel& inner_product) {
    device.launch(inner_product, input.groups * group, group);
    device.read(partial, sums);
    return std::reduce(sums.begin(), sums.end(), 0.0);
  }

  void step() override {
    device.launch(start, input.cells, group);
    float residual = evaluate(r_dot_r);
    for (int i = 0; i < iterations; ++i) {
      device.launch(laplacian, cl::NDRange(input.n, input.n), tile());
      advance.setArg(4, residual / evaluate(p_dot_q));
      device.launch(advance, input.cells, group);
      const float previous = std::exchange(residual, evaluate(r_dot_r));
      redirect.setArg(2, residual / previous);
      device.launch(redirect, input.cells, group);
    }
    device.queue.finish();
  }
  void restart() override {
    device.queue.enqueueFillBuffer(x, 0.0f, 0, input.cells * sizeof(float));
  }
  Result result() override { return device.download<float>(x); }
};

}  // namespace programs::cg

programs::Row programs::measure_cg(Machine& machine, Size size) {
  return compare_program<cg::WithTandem, cg::WithOpenCl>(
      machine, cg::Input{pick(size, 64, 256, 1024, 2048)}, {.tolerance = 1e-3});
}
