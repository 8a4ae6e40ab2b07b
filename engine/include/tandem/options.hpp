#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tandem/device.hpp"
#include "tandem/reach.hpp"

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
  /// Works out from the kernel's source the reaches that a launch does not declare, where it can.
  bool infer_reaches = true;
  /// A launch that fails a check, such as of its types or for an access outside an array, is not
  /// refused: it runs whole on one device, as a driver would run it. The caller must still pass
  /// one argument of the right kind for each parameter.
  bool lenient = false;
  /// Fuses launches that repeat, and chooses work-group shapes by measurement. Neither changes a
  /// result. `TANDEM_OPTIMISE=0` turns it off too.
  bool optimise = true;
};

/// Gives each device its own build options.
using OptionsPerDevice = std::function<std::string(const Device&)>;

/// A part of the grid, for the host's own function.
struct HostPiece : Piece {
  void* const* arrays = nullptr;

  /// The first element of the array passed at this position, from 0. This is how to reach an Array.
  template <class T>
  [[nodiscard]] T* data(std::size_t position) const {
    return static_cast<T*>(arrays[position]);
  }
};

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
  /// Does in C++ what the kernel does, for any part of the grid, and is called from many threads.
  /// The host is then a device, in place of the CPU's OpenCL one, and last in the report. In a
  /// `split` it takes that device's weight, or an extra one at the end.
  std::function<void(const HostPiece&)> host;
};

}  // namespace tandem
