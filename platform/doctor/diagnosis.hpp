#pragma once
#include <string>
#include <vector>

#include "platform/doctor/examination.hpp"

namespace tandem::platform::doctor {

struct Finding {
  /// A problem costs the user a device. A note does not, or was probably meant.
  enum class Severity { problem, note };

  Severity severity = Severity::problem;
  std::string cause;  ///< A fixed word for programs, such as "no_permission".
  std::string subject;
  std::string explanation;
  std::string remedy;
};

/// "NVIDIA GPU 10de:2684 at 0000:01:00.0", with its name where the system knows it.
[[nodiscard]] TANDEM_API std::string describe_gpu(const Gpu& gpu);

/// For each of `machine.gpus`, the id of the OpenCL device that it is; empty if it is missing.
[[nodiscard]] TANDEM_API std::vector<std::string> match_gpus(const Examination& examination);

/// What is wrong and what to do about it, problems first. A pure function of the evidence.
[[nodiscard]] TANDEM_API std::vector<Finding> diagnose(const Examination& examination);

/// The diagnosis of this machine as an error's text, once discovery has found only `problems`.
[[nodiscard]] std::string explain_no_device(const std::vector<std::string>& problems);

}  // namespace tandem::platform::doctor
