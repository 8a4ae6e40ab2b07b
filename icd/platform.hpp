#pragma once
#include "icd/object.hpp"

namespace tandem::icd {

inline constexpr const char* version_text = "OpenCL 3.0 Tandem " TANDEM_VERSION;
inline constexpr cl_version version_number = CL_MAKE_VERSION(3, 0, 0);

// There is one of each, and naming it starts nothing.
[[nodiscard]] cl_platform_id the_platform();
[[nodiscard]] cl_device_id the_device();

/// Throws unless a search for this type finds the device.
void match_device_type(cl_device_type type);
/// Checks a call's list of devices, which may be absent.
void check_devices(cl_uint count, const cl_device_id* devices);

[[nodiscard]] cl_name_version named_version(const std::string& name, cl_version version);

}  // namespace tandem::icd
