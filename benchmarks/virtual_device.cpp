// Times one plain OpenCL program on the best device's own driver, and on Tandem's, in turns.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <functional>
#include <regex>
#include <vector>

#include "devices.hpp"
#include "platform/doctor/process.hpp"
#include "resident_memory.hpp"
#include "tandem/error.hpp"

namespace {

namespace platform = tandem::platform;

constexpr const char* source = R"(
  __kernel void scale(__global const float* x, __global float* y, float factor) {
    y[get_global_id(0)] = factor * x[get_global_id(0)];
  })";
constexpr std::size_t small_items = 1 << 14;

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// PyOpenCL asks for an event with every launch, and darktable and clpeak for a profiled one.
enum class Events { none, plain, profiled };

struct Options {
  std::size_t mib = 512;
  int rounds = 9;
  std::string filter;
};

/// The program. Each public method returns the seconds that one of its operations takes.
class Client {
 public:
  explicit Client(const cl::Device& device)
      : context_(device),
        queue_(context_, device),
        profiling_queue_(context_, device, CL_QUEUE_PROFILING_ENABLE),
        kernel_(cl::Program(context_, source, /*build=*/true), "scale"),
        small_{buffer(small_items), buffer(small_items)} {
    queue_.enqueueFillBuffer(small_[0], 1.0F, 0, small_items * sizeof(float));
    queue_.finish();
  }

  /// Launches so many kernels for each wait.
  double launches(int waits, int each, Events events) {
    const cl::CommandQueue& queue = events == Events::profiled ? profiling_queue_ : queue_;
    return seconds_of([&] {
             for (int wait = 0; wait < waits; ++wait) {
               for (int i = 0; i < each; ++i) {
                 cl::Event event;
                 set_arguments(small_[i % 2], small_[1 - i % 2], 1);
                 queue.enqueueNDRangeKernel(kernel_, cl::NullRange, small_items, cl::NullRange,
                                            nullptr, events == Events::none ? nullptr : &event);
               }
               queue.finish();
             }
           }) /
           waits / each;
  }

  /// PyOpenCL's `to_device` and `get` make new buffers and block. A tuned program does neither.
  double round_trip(const std::vector<float>& from, std::vector<float>& to, bool like_pyopencl) {
    const std::size_t bytes = from.size() * sizeof(float);
    const double seconds = seconds_of([&] {
      if (like_pyopencl || large_[0]() == nullptr)
        large_ = {buffer(from.size()), buffer(from.size())};
      queue_.enqueueWriteBuffer(large_[0], like_pyopencl, 0, bytes, from.data());
      set_arguments(large_[0], large_[1], ++factor_);
      queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, from.size());
      queue_.enqueueReadBuffer(large_[1], CL_TRUE, 0, bytes, to.data());
    });
    if (!std::ranges::equal(from, to, [&](float x, float y) { return y == factor_ * x; }))
      throw tandem::Error("the round trip gave a wrong result");
    return seconds;
  }

  /// Unlike the others, returns the MiB of host memory that two more buffers take once they are
  /// used.
  double host_memory(const std::vector<float>& from) {
    const double before = bench::resident_mib("VmRSS:");
    const std::array buffers{buffer(from.size()), buffer(from.size())};
    queue_.enqueueWriteBuffer(buffers[0], CL_FALSE, 0, from.size() * sizeof(float), from.data());
    set_arguments(buffers[0], buffers[1], 1);
    queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, from.size());
    queue_.finish();
    return bench::resident_mib("VmRSS:") - before;
  }

 private:
  [[nodiscard]] cl::Buffer buffer(std::size_t items) const {
    return {context_, CL_MEM_READ_WRITE, items * sizeof(float)};
  }

  void set_arguments(const cl::Buffer& x, const cl::Buffer& y, float factor) {
    kernel_.setArg(0, x);
    kernel_.setArg(1, y);
    kernel_.setArg(2, factor);
  }

  cl::Context context_;
  cl::CommandQueue queue_;
  cl::CommandQueue profiling_queue_;
  cl::Kernel kernel_;
  std::array<cl::Buffer, 2> small_;
  std::array<cl::Buffer, 2> large_;
  float factor_ = 1;
};

cl::Device best_device() { return bench::devices_by_rank("").front().handle; }

/// A whole process that builds, launches once and exits.
double start_up(bool under_tandem) {
  const std::string self = platform::doctor::this_program().string();
  const std::vector<std::string> plain{"--start-on", "driver"};
  const std::vector<std::string> wrapped{"exec", "--", self, "--start-on", "tandem"};
  return seconds_of([&] {
    const auto run = platform::doctor::run_child(under_tandem ? TANDEM_PROGRAM : self,
                                                 under_tandem ? wrapped : plain,
                                                 {.limit = std::chrono::minutes(1)});
    if (run.end != platform::doctor::ChildRun::End::exited) throw tandem::Error(run.output);
  });
}

/// Prints the medians. The first rounds, in which Tandem measures and drivers compile, are dropped.
void compare(const Options& options, const std::string& name, std::string_view target,
             const std::function<double(bool)>& time) {
  if (!std::regex_search(name, std::regex(options.filter))) return;
  constexpr int dropped_rounds = 2;
  std::array<std::vector<double>, 2> samples;
  for (int round = -dropped_rounds; round < options.rounds; ++round) {
    for (const bool on_tandem : {false, true}) {
      if (const double seconds = time(on_tandem); round >= 0) samples[on_tandem].push_back(seconds);
    }
  }
  for (std::vector<double>& one : samples) std::ranges::sort(one);
  const double driver = samples[0][options.rounds / 2];
  const double tandem = samples[1][options.rounds / 2];
  fmt::print("{:<42}{:>12.1f}{:>12.1f}{:>+12.1f}{:>8.2f}x  {}\n", name, 1e6 * driver, 1e6 * tandem,
             1e6 * (tandem - driver), driver / tandem, target);
  std::fflush(stdout);
}

void run_all(const Options& options) {
  const std::array devices{best_device(), bench::virtual_device_of(TANDEM_ICD_PATH)};
  fmt::print("{} against {}\n{:<42}{:>12}{:>12}{:>12}{:>9}  Target on a GPU\n",
             devices[1].getInfo<CL_DEVICE_NAME>(), devices[0].getInfo<CL_DEVICE_NAME>(),
             "Microseconds", "Driver", "Tandem", "Added", "Speed");
  compare(options, "Start-up, with warm caches", "under 100000 added", start_up);

  std::array clients{Client(devices[0]), Client(devices[1])};
  for (const auto& kind : {std::pair(Events::none, ""), std::pair(Events::plain, ", with an event"),
                           std::pair(Events::profiled, ", profiled")}) {
    compare(options, fmt::format("Queued launch{}", kind.second), "0.95x",
            [&](bool on) { return clients[on].launches(1, 2000, kind.first); });
    compare(options, fmt::format("Launch and clFinish{}", kind.second), "3 added",
            [&](bool on) { return clients[on].launches(300, 1, kind.first); });
  }

  std::vector<float> from;
  std::vector<float> to;
  for (const bool like_pyopencl : {true, false}) {
    const std::string name =
        fmt::format("{} MiB up and down, {} buffers", options.mib, like_pyopencl ? "new" : "kept");
    compare(options, name, "2.5x", [&](bool on) {
      for (to.resize((options.mib << 20) / sizeof(float)); from.size() < to.size();)
        from.push_back(static_cast<float>(from.size() % 4093));
      return clients[on].round_trip(from, to, like_pyopencl);
    });
  }
  if (from.empty()) return;
  const std::array taken{clients[0].host_memory(from), clients[1].host_memory(from)};
  fmt::print("{:<42}{:>12.1f}{:>12.1f}{:>+12.1f}{:>9}  none added\n",
             "MiB of host memory for two such buffers", taken[0], taken[1], taken[1] - taken[0],
             "");
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app(
      "Times the virtual device beside the best device's own driver. TANDEM_DEVICES selects the "
      "members.");
  Options options;
  std::string start_on;
  app.add_option("--mib", options.mib, "The size of the round trip's arrays")
      ->check(CLI::Range(1, 1 << 16));
  app.add_option("--rounds", options.rounds, "How many times to time each")
      ->check(CLI::Range(1, 1000));
  app.add_option("--filter", options.filter, "Only the rows whose names this expression finds");
  app.add_option("--start-on", start_on)->group("");
  CLI11_PARSE(app, argc, argv);
  if (start_on.empty()) {
    run_all(options);
  } else {
    Client(start_on == "tandem" ? cl::Device::getDefault() : best_device())
        .launches(1, 1, Events::none);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
