// Six element-wise kernels go back and forth between two resident arrays. A step is some rounds of
// the six, and one wait.
#include <array>

#include "chain.cl.hpp"
#include "harness/cases.hpp"

namespace programs::chain {

constexpr std::array names{"scale", "raise", "bend", "invert", "limit", "fold"};
constexpr float k = 0.999f;
constexpr int group = 256;

struct Input {
  int items;
  int rounds;
  Floats start = random_floats(items);
};

struct WithTandem : TandemVersion<Input> {
  using TandemVersion::TandemVersion;

  std::vector<tandem::Kernel> kernels = [program = engine.build(tandem::cl_source::chain)] {
    std::vector<tandem::Kernel> all;
    all.reserve(names.size());
    for (const char* name : names) all.push_back(program.kernel(name));
    return all;
  }();
  Array<float> arrays[2] = {{engine, input.start.size()}, {engine, input.start.size()}};

  void step() override {
    for (int round = 0; round < input.rounds; ++round) {
      for (std::size_t i = 0; i < kernels.size(); ++i) {
        engine.enqueue(kernels[i], Grid{input.items}, items(in(arrays[i % 2])),
                       items(out(arrays[1 - i % 2])), k);
      }
    }
    engine.finish();
  }
  void restart() override { engine.enqueue_copy(input.start, arrays[0]); }
  Result result() override { return to_vector(arrays[0].read()); }
};

struct WithOpenCl : OpenClVersion<Input> {
  using OpenClVersion::OpenClVersion;

  cl::Buffer arrays[2] = {device.buffer<float>(input.items), device.buffer<float>(input.items)};
  std::vector<cl::Kernel> kernels = [this, program = device.build(tandem::cl_source::chain)] {
    std::vector<cl::Kernel> all;
    all.reserve(names.size());
    for (std::size_t i = 0; i < names.size(); ++i)
      all.push_back(kernel_with(program, names[i], arrays[i % 2], arrays[1 - i % 2], k));
    return all;
  }();

  void step() override {
    for (int round = 0; round < input.rounds; ++round) {
      for (const cl::Kernel& kernel : kernels) device.launch(kernel, input.items, group);
    }
    device.queue.finish();
  }
  void restart() override { device.write(arrays[0], input.start); }
  Result result() override { return device.download<float>(arrays[0]); }
};

}  // namespace programs::chain

programs::Row programs::measure_chain(Machine& machine, Size size, int rounds) {
  const chain::Input input{pick(size, 1 << 10, 1 << 14, 1 << 22, 1 << 26), rounds};
  return compare_program<chain::WithTandem, chain::WithOpenCl>(
      machine, input, {.target = {Measure::speed, 4}, .warm_up_seconds = 3});
}
