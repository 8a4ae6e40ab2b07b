// Times one plain OpenCL program on the best device's own driver, and on Tandem's, in turns.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

#include "platform/doctor/process.hpp"
#include "platform/drivers.hpp"
#include "platform/selector.hpp"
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

/// The program. Each public method returns the seconds that one of its operations takes.
class Client {
 public:
  explicit Client(const cl::Device& device)
      : context_(device),
        queue_(context_, device),
        kernel_(cl::Program(context_, source, /*build=*/true), "scale"),
        small_{buffer(small_items), buffer(small_items)} {
    queue_.enqueueFillBuffer(small_[0], 1.0F, 0, small_items * sizeof(float));
    queue_.finish();
  }

  /// Launches so many kernels for each wait.
  double launches(int waits, int each) {
    return seconds_of([&] {
             for (int wait = 0; wait < waits; ++wait) {
               for (int i = 0; i < each; ++i)
                 launch(small_[i % 2], small_[1 - i % 2], small_items, 1);
               queue_.finish();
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
      launch(large_[0], large_[1], from.size(), ++factor_);
      queue_.enqueueReadBuffer(large_[1], CL_TRUE, 0, bytes, to.data());
    });
    if (!std::ranges::equal(from, to, [&](float x, float y) { return y == factor_ * x; }))
      throw tandem::Error("the round trip gave a wrong result");
    return seconds;
  }

 private:
  [[nodiscard]] cl::Buffer buffer(std::size_t items) const {
    return {context_, CL_MEM_READ_WRITE, items * sizeof(float)};
  }

  void launch(const cl::Buffer& x, const cl::Buffer& y, std::size_t items, float factor) {
    kernel_.setArg(0, x);
    kernel_.setArg(1, y);
    kernel_.setArg(2, factor);
    queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, items);
  }

  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Kernel kernel_;
  std::array<cl::Buffer, 2> small_;
  std::array<cl::Buffer, 2> large_;
  float factor_ = 1;
};

cl::Device device_of(cl_platform_id tandem) {
  std::vector<cl::Device> devices;
  cl::Platform(tandem).getDevices(CL_DEVICE_TYPE_GPU, &devices);
  return devices.at(0);
}

platform::Device best_device() {
  return std::ranges::max(platform::select(platform::discover(), ""), {},
                          [](const platform::Device& one) {
                            return std::pair(one.claims_gpu, one.info.compute_units);
                          });
}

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
void compare(std::string_view name, std::string_view target, int rounds,
             const std::function<double(bool)>& time) {
  constexpr int dropped_rounds = 3;
  std::array<std::vector<double>, 2> samples;
  for (int round = -dropped_rounds; round < rounds; ++round) {
    for (const bool on_tandem : {false, true}) {
      if (const double seconds = time(on_tandem); round >= 0) samples[on_tandem].push_back(seconds);
    }
  }
  for (std::vector<double>& one : samples) std::ranges::sort(one);
  const double driver = samples[0][rounds / 2];
  const double tandem = samples[1][rounds / 2];
  fmt::print("{:<34}{:>12.1f}{:>12.1f}{:>+12.1f}{:>8.2f}x  {}\n", name, 1e6 * driver, 1e6 * tandem,
             1e6 * (tandem - driver), driver / tandem, target);
}

void run_all(std::size_t mib, int rounds) {
  const platform::Device best = best_device();
  const cl::Device virtual_device =
      device_of(platform::load_driver(TANDEM_ICD_PATH).platforms.at(0));
  fmt::print("{} against {}\n{:<34}{:>12}{:>12}{:>12}{:>9}  Target on a GPU\n",
             virtual_device.getInfo<CL_DEVICE_NAME>(), best.info.name, "Microseconds", "Driver",
             "Tandem", "Added", "Speed");
  compare("Start-up, with warm caches", "under 100000 added", rounds, start_up);

  std::array clients{Client(best.handle), Client(virtual_device)};
  compare("Queued launch", "0.95x", rounds, [&](bool on) { return clients[on].launches(1, 2000); });
  compare("Launch and clFinish", "3 added", rounds,
          [&](bool on) { return clients[on].launches(300, 1); });

  std::vector<float> from((mib << 20) / sizeof(float));
  std::ranges::generate(from, [n = 0U]() mutable { return static_cast<float>(n++ % 4093); });
  std::vector<float> to(from.size());
  for (const bool like_pyopencl : {true, false}) {
    compare(
        fmt::format("{} MiB up and down, {}", mib, like_pyopencl ? "new buffers" : "kept buffers"),
        "2.5x", rounds, [&](bool on) { return clients[on].round_trip(from, to, like_pyopencl); });
  }
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app(
      "Times the virtual device beside the best device's own driver. TANDEM_DEVICES selects the "
      "members.");
  std::size_t mib = 512;
  int rounds = 9;
  std::string start_on;
  app.add_option("--mib", mib, "The size of the round trip's arrays")
      ->check(CLI::Range(1, 1 << 16));
  app.add_option("--rounds", rounds, "How many times to time each")->check(CLI::Range(1, 1000));
  app.add_option("--start-on", start_on)->group("");
  CLI11_PARSE(app, argc, argv);
  if (start_on.empty()) {
    run_all(mib, rounds);
  } else {
    Client(start_on == "tandem" ? device_of(cl::Platform::getDefault()()) : best_device().handle)
        .launches(1, 1);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
