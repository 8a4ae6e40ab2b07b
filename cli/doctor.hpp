#pragma once
#include <string>

namespace tandem::cli {

struct DoctorRequest {
  bool as_json = false;
  double timeout_seconds = 30;  ///< For each driver or device.
  std::string check;            ///< Set when the doctor runs this program as its child.
};

/// Prints the diagnosis, and then throws DeviceError if it holds a problem.
void doctor_command(const DoctorRequest& request);

}  // namespace tandem::cli
