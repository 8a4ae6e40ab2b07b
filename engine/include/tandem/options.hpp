#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tandem/device.hpp"

namespace tandem {

struct EngineOptions {
  std::string devices;  ///< A selector; empty means `TANDEM_DEVICES`, or else every device.
  /// Most threads to keep busy on the CPU, as a device and for copying; zero means all.
  unsigned max_cpu_threads = 0;
  /// Leaves discrete GPUs asleep while the machine runs on battery and another device can work.
  bool spare_battery = false;
  /// Most bytes to allocate on each device; zero leaves a tenth of its memory for the display.
  std::uint64_t device_memory_budget = 0;
  /// Lets devices that share the host's memory work on the caller's arrays where they lie.
  /// Without it, every device is fed as a discrete one is.
  bool in_place = true;
  /// Keeps binaries and profiles on disk between processes.
  bool disk_cache = true;
};

/// Gives each device its own build options.
using OptionsPerDevice = std::function<std::string(const Device&)>;

struct RunOptions {
  /// One fixed weight for each of `Engine::devices()`; empty means measured.
  std::vector<double> split;
  /// Checks the declared reaches against an undeclared run first; throws VerifyError. Slow.
  bool verify = false;
  /// Told the finished fraction, from 0 to 1, on the thread that called `run`.
  std::function<void(double)> progress;
  /// Ends the run within one piece, with Cancelled.
  std::stop_token stop;
  /// Lets no device touch the caller's memory, so that any that hangs can be abandoned.
  bool isolate = false;
  /// Runs on this one of `Engine::devices()` and no other, even if it fails.
  std::optional<std::size_t> device;
};

}  // namespace tandem
