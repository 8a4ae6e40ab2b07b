// What the queue itself costs and gains: launches, memory, overlap and streaming.
#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <stdexcept>

#include "harness/cases.hpp"
#include "queue.cl.hpp"
#include "resident_memory.hpp"

namespace programs {
namespace {

constexpr std::size_t light_items = 1 << 14;
constexpr std::size_t light_group = 256;

/// A light kernel goes back and forth between two resident arrays.
struct Launches {
  Call call;
  bool with_scalar;
  int count;  ///< In one step. It is even.
  Floats start = random_floats(light_items);

  [[nodiscard]] const char* kernel() const { return with_scalar ? "add" : "increment"; }
};

struct TandemLaunches : TandemVersion<Launches> {
  using TandemVersion::TandemVersion;

  tandem::Kernel kernel = engine.compile(tandem::cl_source::queue, input.kernel());
  Array<float> arrays[2] = {{engine, light_items}, {engine, light_items}};

  template <class... Args>
  void launch(Args&&... args) {
    const Grid grid{light_items};
    if (input.call == Call::enqueue) {
      engine.enqueue(kernel, grid, std::forward<Args>(args)...);
    } else if (input.call == Call::run) {
      engine.run(kernel, grid, std::forward<Args>(args)...);
    } else {
      engine.submit(kernel, grid, std::forward<Args>(args)...).get();
    }
  }

  void step() override {
    for (int i = 0; i < input.count; ++i) {
      if (input.with_scalar) {
        launch(items(in(arrays[i % 2])), items(out(arrays[1 - i % 2])), 0.001f * i);
      } else {
        launch(items(in(arrays[i % 2])), items(out(arrays[1 - i % 2])));
      }
    }
    engine.finish();
  }
  void restart() override { engine.enqueue_copy(input.start, arrays[0]); }
  Result result() override { return to_vector(arrays[0].read()); }
};

struct DriverLaunches : OpenClVersion<Launches> {
  using OpenClVersion::OpenClVersion;

  cl::Program program = device.build(tandem::cl_source::queue);
  cl::Buffer even = device.buffer<float>(light_items);
  cl::Buffer odd = device.buffer<float>(light_items);
  cl::Kernel kernels[2] = {kernel_with(program, input.kernel(), even, odd),
                           kernel_with(program, input.kernel(), odd, even)};

  void step() override {
    for (int i = 0; i < input.count; ++i) {
      if (input.with_scalar) kernels[i % 2].setArg(2, 0.001f * i);
      device.launch(kernels[i % 2], light_items, light_group);
      if (input.call != Call::enqueue) device.queue.finish();
    }
    device.queue.finish();
  }
  void restart() override { device.write(even, input.start); }
  Result result() override { return device.download<float>(even); }
};

/// Slow kernels of one work-group each, which share no memory.
struct NarrowKernels : Version {
  static constexpr std::size_t items = 32;

  NarrowKernels(RecordingEngine& given, int count, int churn_rounds)
      : engine(given), rounds(churn_rounds) {
    for (int i = 0; i < count; ++i) outputs.emplace_back(engine, items);
  }

  RecordingEngine& engine;
  int rounds;
  tandem::Kernel churn = engine.compile(tandem::cl_source::queue, "churn");
  std::vector<Array<float>> outputs;

  void step() override {
    for (Array<float>& output : outputs) {
      engine.enqueue(churn, Grid{items}.local(items), out(output), rounds);
    }
    engine.finish();
  }
  void restart() override {
    for (Array<float>& output : outputs) std::ranges::fill(output.overwrite(), 0);
  }
  Result result() override {
    if (!std::ranges::equal(outputs.front().read(), outputs.back().read())) {
      throw std::runtime_error("the two kernels' results differ");
    }
    return to_vector(outputs.back().read());
  }
};

/// Four kernels on three Arrays, each of which is larger than the device may hold.
template <bool together>
struct Chain : Version {
  Chain(Machine& machine, const Floats& start)
      : engine(machine.recording, {.devices = machine.best_id,
                                   .device_memory_budget = start.size() * sizeof(float) * 3 / 4,
                                   .in_place = false}),
        a(engine, start) {}

  RecordingEngine engine;
  tandem::Kernel increment = engine.compile(tandem::cl_source::queue, "increment");
  Array<float> a;
  Array<float> b{engine, a.size()};
  Array<float> c{engine, a.size()};

  void launch(const Array<float>& from, Array<float>& to) {
    const tandem::Event event = engine.enqueue(increment, Grid{a.size()}, in(from), out(to));
    if (!together) event.wait();
  }

  void step() override {
    (void)a.write();  // Drops the device's copy, as new input would.
    launch(a, b);
    launch(b, c);
    launch(c, b);
    launch(b, c);
    (void)c.read();
  }
  void restart() override { std::ranges::fill(c.overwrite(), 0); }
  Result result() override { return to_vector(c.read()); }
};

}  // namespace

Row measure_launch(Machine& machine, Size size, Call call, bool with_scalar) {
  const int count = size == Size::tiny ? 20 : call == Call::enqueue ? 1200 : 100;
  const Launches input{call, with_scalar, count};
  // Fused, these launches would no longer show what one costs.
  std::list<RecordingEngine> engines;
  const auto with_tandem = [&](bool declared) -> MakeVersion {
    RecordingEngine& engine = engines.emplace_back(machine.recording, machine.members,
                                                   !machine.copies, /*optimise=*/false);
    engine.run_options.split = machine.split;
    engine.compile(tandem::cl_source::queue, input.kernel()).wait_until_built();
    return [&engine, &input, declared] {
      return std::make_unique<TandemLaunches>(engine, input, declared);
    };
  };
  if (machine.against == Against::declared) {
    return compare(machine, with_tandem(false), {with_tandem(true)},
                   {.target = {Measure::extra_us, 1}, .launches = count});
  }
  const Target target = call == Call::enqueue ? Target{Measure::cost, 1.25}
                        : call == Call::run   ? Target{Measure::extra_us, 4}
                                              : Target{Measure::extra_us};
  return compare(machine, with_tandem(false),
                 {[&] { return std::make_unique<DriverLaunches>(machine, input); }},
                 {.target = target, .launches = count});
}

Row measure_memory(Machine& machine, Size size) {
  RecordingEngine engine(machine.recording, {.devices = machine.selector, .optimise = false});
  const tandem::Kernel increment = engine.compile(tandem::cl_source::queue, "increment");
  increment.wait_until_built();  // A build that went on meanwhile would count as growth.
  Array<float> arrays[2] = {{engine, light_items}, {engine, light_items}};

  // The peak is sampled, since the system's own high-water mark includes the compilers'.
  const auto peak_mib = [&](int launches) {
    double peak = 0;
    for (int i = 0; i < launches; ++i) {
      engine.enqueue(increment, Grid{light_items}, in(arrays[i % 2]), out(arrays[1 - i % 2]));
      if (i % 5000 == 0 || i == launches - 1) peak = std::max(peak, bench::resident_mib("VmRSS:"));
    }
    engine.finish();
    return std::max(peak, bench::resident_mib("VmRSS:"));
  };
  const int few = size == Size::tiny ? 20 : 10'000;
  const int many = 100 * few;
  const double after_few = peak_mib(few);
  const double after_many = peak_mib(many);
  if (!std::ranges::all_of(arrays[0].read(), [&](float x) { return x == few + many; })) {
    throw std::runtime_error("the Array does not count every launch");
  }
  return {.target = {Measure::extra_mib, 8},
          .value = after_many - after_few,
          .note = fmt::format("{:.1f} MiB for {} launches, {:.1f} for {}", after_few, few,
                              after_many, many)};
}

Row measure_overlap(Machine& machine, Size size) {
  RecordingEngine engine(machine.recording, {.devices = machine.best_id});
  const int rounds = size == Size::tiny ? 1000 : 200'000;
  const auto kernels = [&](int count) -> MakeVersion {
    return [&, count] { return std::make_unique<NarrowKernels>(engine, count, rounds); };
  };
  Row row = compare(machine, kernels(2), {kernels(1)}, {.target = {Measure::cost, 1.25}});
  row.note = "two kernels against one";
  return row;
}

Row measure_streaming(Machine& machine, Size size) {
  const Floats start = random_floats(size == Size::tiny ? 1 << 20 : 1 << 24);
  Row row = compare<Chain<true>, Chain<false>>(machine, start, {.target = {Measure::speed}});
  row.note = fmt::format("{} MiB moved together, {} one by one", row.subject->bytes_moved() >> 20,
                         row.baseline->bytes_moved() >> 20);
  return row;
}

void start_drivers(Machine& machine) {
  const Launches two{Call::run, false, 2};
  TandemLaunches with_tandem(machine, two);
  DriverLaunches with_opencl(machine, two);
  for (Version* version : std::initializer_list<Version*>{&with_tandem, &with_opencl}) {
    version->restart();
    version->step();
  }
}

}  // namespace programs
