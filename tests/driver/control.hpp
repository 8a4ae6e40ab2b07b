#pragma once
// How a test steers the test driver. Every function may be called from any thread. A `device` is a
// label from the machine's description; an unknown one throws std::invalid_argument.
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "emulated_driver_export.h"

namespace emulated {

/// The `fail_` effects and `garble` let an enqueue succeed and its command fail. On any other call
/// they refuse it.
enum class Effect {
  refuse,        ///< The call returns the status and does nothing.
  fail_unrun,    ///< The command does nothing.
  fail_halfway,  ///< It runs half its work-groups, or moves half its bytes.
  fail_after,    ///< It runs to its end.
  garble,        ///< A transfer fills its destination with garbage; a kernel runs to its end.
  hang,          ///< The command, or other call, waits for `release_hangs` and then goes ahead.
  lose_context,  ///< The command stops halfway, and the device's contexts fail from then on.
  lose_device,   ///< The same, and no new context opens.
  /// On a command: `lose_context`, which shows only once the program makes a blocking wait. Until
  /// then the command seems to be running, as on Intel's driver after a reset of the GPU.
  reset,
  crash,  ///< The process aborts.
};

inline constexpr std::uint64_t forever = std::numeric_limits<std::uint64_t>::max();

struct Fault {
  std::string device;  ///< Empty for any.
  /// Such as "clCreateContext". Empty for any call that `Counters::calls` counts.
  std::string call;
  std::uint64_t nth = 1;    ///< Which of the matching calls from now on is the first to be hit.
  std::uint64_t times = 1;  ///< How many in a row are.
  Effect effect = Effect::refuse;
  int status = -5;  ///< CL_OUT_OF_RESOURCES.
};

struct Counters {
  /// Calls that open or use a context. Retains, releases and repeated polls of an event are left
  /// out, and so is clGetDeviceInfo, which a fault can hit only by name.
  std::uint64_t calls = 0;
  std::map<std::string, std::uint64_t, std::less<>> calls_by_name;
  std::uint64_t faults_fired = 0;
  std::uint64_t contexts_opened = 0;
  std::uint64_t source_builds = 0;
  std::uint64_t binary_builds = 0;
  std::vector<std::string> sources;  ///< Those that it has built with success, in order.
  std::uint64_t kernels = 0;         ///< Launches that began to run.
  std::map<std::string, std::uint64_t, std::less<>> kernels_by_name;
  std::uint64_t bytes_uploaded = 0;
  std::uint64_t bytes_downloaded = 0;
  std::uint64_t peak_memory_bytes = 0;  ///< Neither pinned nor in-place buffers count.
  double longest_kernel_seconds = 0;    ///< As modelled, so the host's load does not show in it.
};

/// Replaces the machine, and with it all faults and counters. `machine` is a name in `machines/`, a
/// path, or JSON text. Devices of the old one keep working. Throws std::invalid_argument.
EMULATED_DRIVER_EXPORT void use_machine(const std::string& machine);

EMULATED_DRIVER_EXPORT void arm(const Fault& fault);
/// Drops every armed fault, and lets lost devices open again.
EMULATED_DRIVER_EXPORT void disarm();
/// `Effect::lose_context` or `Effect::lose_device`, now, whatever the device is doing.
EMULATED_DRIVER_EXPORT void lose(const std::string& device, Effect effect);
/// Scales the speed of the device's kernels from `after_seconds` on, in place of any throttling so
/// far. A kernel that has already begun keeps its time.
EMULATED_DRIVER_EXPORT void set_speed(const std::string& device, double speed,
                                      double after_seconds = 0);

/// Lets everything that hangs now go ahead.
EMULATED_DRIVER_EXPORT void release_hangs();
/// Waits until every flushed command has ended, so release hangs first.
EMULATED_DRIVER_EXPORT void wait_until_idle();

/// One device's counters, or with no label the sums (and maxima) over the machine.
[[nodiscard]] EMULATED_DRIVER_EXPORT Counters counters(const std::string& device = {});
EMULATED_DRIVER_EXPORT void reset_counters();
/// Objects, of this machine or an earlier one, that the program has yet to release.
[[nodiscard]] EMULATED_DRIVER_EXPORT std::uint64_t live_handles();

}  // namespace emulated
