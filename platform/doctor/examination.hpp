#pragma once
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "platform/doctor/checks.hpp"
#include "platform/doctor/machine.hpp"

namespace tandem::platform::doctor {

struct CheckedDriver {
  Driver driver;
  Answer answer;  ///< From loading it alone.
};

struct TestedDevice {
  SeenDevice device;
  Answer self_test;
};

/// The evidence that a diagnosis is made from.
struct Examination {
  Machine machine;
  std::vector<CheckedDriver> drivers;  ///< Those of `machine.drivers` that are really there.
  Answer listing;                      ///< From loading all the drivers, as an Engine does.
  /// The devices of `listing`. If that did not end well, those of each driver that works alone.
  std::vector<TestedDevice> devices;
};

/// The vendor whose GPUs a driver is for, by its library's name; `other` for Mesa, PoCL and such.
[[nodiscard]] Vendor vendor_served_by(const Driver& driver);

[[nodiscard]] Examination examine(Machine machine, const std::function<Answer(const Check&)>& ask);

/// Runs each check as `THIS_PROGRAM arguments... WORD`, which must pass WORD to `answer_check`.
/// No driver's code runs in this process. Throws std::system_error if a child cannot be started.
[[nodiscard]] TANDEM_API Examination examine_this_machine(
    const std::vector<std::string>& arguments, std::chrono::milliseconds limit_per_check);

/// For a process in which discovery found no device, and only `problems`. It starts no child, and
/// opens only the libraries that discovery would.
[[nodiscard]] Examination examine_after_discovery(const std::vector<std::string>& problems);

/// Those that bear on OpenCL. Only these are read, since the result goes into public bug reports.
[[nodiscard]] Variables opencl_variables();

}  // namespace tandem::platform::doctor
