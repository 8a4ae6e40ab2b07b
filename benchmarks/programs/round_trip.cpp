// How close a program from and to ordinary memory comes to the speed of the link itself.
#include <algorithm>
#include <span>

#include "harness/cases.hpp"
#include "queue.cl.hpp"

namespace programs::round_trip {

struct WithTandem : TandemVersion<Floats> {
  using TandemVersion::TandemVersion;

  tandem::Kernel increment = engine.compile(tandem::cl_source::queue, "increment");
  Floats output = Floats(input.size());

  void step() override {
    engine.enqueue(increment, Grid{input.size()}, in(input), out(output));
    engine.finish();
  }
  void restart() override { std::ranges::fill(output, 0); }
  Result result() override { return output; }
};

/// The same bytes from and to pinned memory, both ways at once. Its kernel is not timed.
struct LinkAlone : OpenClVersion<Floats> {
  LinkAlone(Machine& machine, const Floats& given) : OpenClVersion(machine, given) {
    std::ranges::copy(input, up.begin());
    device.write(a, up);
    const cl::Kernel increment =
        kernel_with(device.build(tandem::cl_source::queue), "increment", a, b);
    device.launch(increment, input.size(), cl::NullRange);
    device.queue.finish();
  }
  ~LinkAlone() override {
    clEnqueueUnmapMemObject(device.queue(), pinned(), up.data(), 0, nullptr, nullptr);
    clFinish(device.queue());
  }

  std::size_t bytes = input.size() * sizeof(float);
  cl::CommandQueue downloads{device.context, device.queue.getInfo<CL_QUEUE_DEVICE>()};
  cl::Buffer a = device.buffer<float>(input.size());
  cl::Buffer b = device.buffer<float>(input.size());
  cl::Buffer pinned{device.context, CL_MEM_ALLOC_HOST_PTR, 2 * bytes};
  std::span<float> up{static_cast<float*>(device.queue.enqueueMapBuffer(
                          pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, 2 * bytes)),
                      input.size()};
  std::span<float> down{up.data() + up.size(), up.size()};

  void step() override {
    device.write(a, up);
    device.queue.flush();
    downloads.enqueueReadBuffer(b, CL_TRUE, 0, bytes, down.data());
    device.queue.finish();
  }
  void restart() override { std::ranges::fill(down, 0); }
  Result result() override { return Floats(down.begin(), down.end()); }
};

}  // namespace programs::round_trip

programs::Row programs::measure_round_trip(Machine& machine, Size size) {
  const Floats input = random_floats(size == Size::tiny ? 1 << 16 : 1 << 24);
  RecordingEngine engine(machine.recording, {.devices = machine.best_id});
  const MakeVersion with_tandem = [&] {
    return std::make_unique<round_trip::WithTandem>(engine, input, /*declared=*/false);
  };
  const MakeVersion link = [&] { return std::make_unique<round_trip::LinkAlone>(machine, input); };
  Row row = compare(machine, with_tandem, {link}, {.target = {Measure::cost}});
  row.note = "ordinary memory against the pinned link alone";
  return row;
}
