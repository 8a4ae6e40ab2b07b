// How well the engine balances and recovers on emulated machines, as JSON on standard output.
// Kernels are light and their time is modelled, so the ideal time of each run is known exactly.
// It needs only the test driver's library and PoCL, wherever it is moved to.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <tandem/tandem.hpp>
#include <thread>
#include <vector>

#include "driver/control.hpp"
#include "jobs.cl.hpp"
#include "machines/machines.hpp"
#include "machines/system_limits.hpp"

namespace {

using Seconds = std::chrono::duration<double>;

constexpr int repeats = 3;

struct Setup {
  std::string name;
  std::vector<double> speeds;  ///< Relative. The first device shares memory unless all are equal.
  bool ramp = false;           ///< The last items cost fifteen times as much as the first.
  std::size_t items = 1 << 20;
};

/// A fresh engine, built but with no profile, whose job takes `ideal_seconds` at best.
class Trial {
 public:
  Trial(const Setup& setup, double ideal_seconds)
      : engine_(open(setup, ideal_seconds)),
        kernel_(engine_.compile(tandem::cl_source::jobs, "job_bump")),
        values_(setup.items) {
    kernel_.wait_until_built();
  }

  tandem::Report run(const tandem::RunOptions& options = {}) {
    std::ranges::fill(values_, 1);
    const auto begun = std::chrono::steady_clock::now();
    tandem::Report report = engine_.run(kernel_, options, tandem::Grid{values_.size()},
                                        tandem::inout(values_).per_item());
    report.seconds = Seconds(std::chrono::steady_clock::now() - begun).count();
    if (std::ranges::count(values_, 4) != std::ssize(values_))
      throw tandem::Error("The result is wrong.");
    return report;
  }

 private:
  static tandem::Engine open(const Setup& setup, double ideal_seconds) {
    std::vector<std::string> devices;
    for (const double speed : setup.speeds) {
      const auto make =
          devices.empty() && speed != setup.speeds.back() ? machines::in_place : machines::discrete;
      devices.push_back(make(fmt::format("d{}", devices.size()),
                             fmt::format(R"("items_per_second": {}e9)", speed)));
    }
    const double total_speed = std::reduce(setup.speeds.begin(), setup.speeds.end());
    const std::string curve =
        fmt::format(R"("extent": {}, "offset_parameter": "tandem_id_base_0", )"
                    R"("curve": [0.125, 0.375, 0.625, 0.875, 1.125, 1.375, 1.625, 1.875])",
                    setup.items);
    emulated::use_machine(machines::machine_of(
        devices, ideal_seconds * total_speed * 1e9 / static_cast<double>(setup.items),
        setup.ramp ? curve : ""));
    return tandem::Engine({.devices = "all", .disk_cache = false});
  }

  tandem::Engine engine_;
  tandem::Kernel kernel_;
  std::vector<std::uint32_t> values_;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double median_of(int count, const std::function<double()>& measure) {
  std::vector<double> values(count);
  std::ranges::generate(values, measure);
  return median(values);
}

/// Starts from the true speeds, and moves work away from the devices that were busy longest.
double best_fixed_split_seconds(const Setup& setup, double ideal_seconds) {
  Trial trial(setup, ideal_seconds);
  std::vector<double> weights(setup.speeds.size());
  double best = HUGE_VAL;
  for (int step = 0; step < (setup.ramp ? 7 : 3); ++step) {
    const tandem::Report report = trial.run({.split = step == 0 ? setup.speeds : weights});
    best = std::min(best, report.seconds);
    for (std::size_t d = 0; d < weights.size(); ++d) {
      const tandem::DeviceReport& device = report.devices[d];
      weights[d] =
          static_cast<double>(device.items) * std::pow(ideal_seconds / device.busy_seconds, 0.7);
    }
  }
  return best;
}

std::string balance(const Setup& setup) {
  constexpr double ideal = 0.12;
  std::vector<double> first;
  std::vector<double> second;
  double warm = 0;
  for (int i = 0; i < repeats; ++i) {
    Trial trial(setup, ideal);
    first.push_back(trial.run().seconds);
    second.push_back(trial.run().seconds);
    if (i == 0) warm = median_of(5, [&] { return trial.run().seconds; });
  }
  if (warm < ideal) throw tandem::Error("A run beat the ideal, so its cost curve did not apply.");
  return fmt::format(
      R"({{"machine": "{}", "work": "{}", "ideal_seconds": {}, "warm_efficiency": {:.3f}, )"
      R"("first_run_efficiency": {:.3f}, "second_call_over_best_fixed_split": {:.3f}}})",
      setup.name, setup.ramp ? "ramp" : "even", ideal, ideal / warm, ideal / median(first),
      median(second) / best_fixed_split_seconds(setup, ideal));
}

constexpr double undisturbed_seconds = 0.2;
constexpr double halfway = undisturbed_seconds / 2;

/// The median time of a warm run in which `disturb` is called halfway.
double disturbed_seconds(const Setup& setup, const std::function<void()>& disturb) {
  return median_of(repeats, [&] {
    Trial trial(setup, undisturbed_seconds);
    trial.run();
    const std::jthread timer([&] { disturb(); });
    return trial.run().seconds;
  });
}

/// The ideal time if `lost_share` of the machine's speed goes halfway.
double ideal_after_losing(double lost_share) { return halfway + halfway / (1 - lost_share); }

std::string halving(const Setup& setup) {
  const std::string fastest = fmt::format("d{}", setup.speeds.size() - 1);
  const double share = setup.speeds.back() / std::reduce(setup.speeds.begin(), setup.speeds.end());
  const double seconds =
      disturbed_seconds(setup, [&] { emulated::set_speed(fastest, 0.5, halfway); });
  const double ideal = ideal_after_losing(share / 2);
  return fmt::format(R"({{"machine": "{}", "ideal_seconds": {:.3f}, "efficiency": {:.3f}}})",
                     setup.name, ideal, ideal / seconds);
}

std::string lost_halfway(const Setup& equal_pair) {
  const double seconds = disturbed_seconds(equal_pair, [] {
    std::this_thread::sleep_for(Seconds(halfway));
    emulated::lose("d1", emulated::Effect::lose_device);
  });
  const double ideal = ideal_after_losing(0.5);
  return fmt::format(R"({{"machine": "{}", "ideal_seconds": {:.3f}, "time_over_ideal": {:.3f}}})",
                     equal_pair.name, ideal, seconds / ideal);
}

/// What Windows' timer costs a launch. Launches with and without it alternate.
std::string coarse_timer(Setup setup, double ideal_seconds) {
  setup.items = 1 << 15;
  const auto seconds_of = [](Trial& trial, bool coarse) {
    std::optional<machines::CoarseTimer> timer;
    if (coarse) timer.emplace(machines::CoarseTimer::windows_tick_seconds);
    return trial.run().seconds;
  };
  std::array<std::vector<double>, 2> first;
  std::array<std::vector<double>, 2> warm;
  for (int i = 0; i < 6 * repeats; ++i) {
    Trial trial(setup, ideal_seconds);
    first.at(i % 2).push_back(seconds_of(trial, i % 2 == 1));
    for (int j = 0; j < 6; ++j) warm.at(j % 2).push_back(seconds_of(trial, j % 2 == 1));
  }
  return fmt::format(R"({{"machine": "{}", "seconds": {:.6f}, "warm_over_fine_timer": {:.3f}, )"
                     R"("first_run_over_fine_timer": {:.3f}}})",
                     setup.name, median(warm[0]), median(warm[1]) / median(warm[0]),
                     median(first[1]) / median(first[0]));
}

/// Makes the loader list only the test driver, which it finds by name since this program links it.
void load_test_driver() {
  const auto vendors =
      std::filesystem::temp_directory_path() / fmt::format("tandem-emulated-{}", getpid());
  std::filesystem::create_directory(vendors);
  std::ofstream(vendors / "emulated.icd") << EMULATED_DRIVER_FILE "\n";
  setenv("OCL_ICD_VENDORS", (vendors / "").c_str(), 1);
  unsetenv("OCL_ICD_FILENAMES");
  unsetenv("EMULATED_MACHINE");
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 1);
  (void)tandem::list_devices();
  std::filesystem::remove_all(vendors);
}

}  // namespace

int main() try {
  load_test_driver();
  const Setup pair{"two equal GPUs", {1, 1}};
  const Setup laptop{"iGPU and dGPU, 1:5", {1, 5}};
  const Setup desktop{"iGPU and two dGPUs, 1:8:15", {1, 8, 15}};
  const Setup server{"four equal GPUs", {1, 1, 1, 1}};
  const auto ramped = [](const Setup& setup) { return Setup{setup.name, setup.speeds, true}; };

  std::vector<std::string> balanced;
  for (const Setup& setup : {pair, laptop, desktop, server, ramped(laptop), ramped(server)})
    balanced.push_back(balance(setup));
  const std::vector halved{halving(pair), halving(laptop)};
  std::vector<std::string> coarse;
  for (const Setup& setup : {Setup{"one GPU", {1}}, pair, laptop}) {
    for (const double seconds : {1e-4, 1e-3, 8e-3, 50e-3})
      coarse.push_back(coarse_timer(setup, seconds));
  }

  fmt::print(
      "{{\n  \"kind\": \"emulated\",\n  \"host_threads\": {},\n  \"balance\": [\n    {}\n  ],\n"
      "  \"speed_halves_mid_run\": [\n    {}\n  ],\n  \"lost_halfway\": {},\n"
      "  \"timer_of_15_6_ms\": [\n    {}\n  ]\n}}\n",
      std::thread::hardware_concurrency(), fmt::join(balanced, ",\n    "),
      fmt::join(halved, ",\n    "), lost_halfway(pair), fmt::join(coarse, ",\n    "));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
