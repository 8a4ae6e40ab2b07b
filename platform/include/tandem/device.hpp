#pragma once
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/export.hpp"

namespace tandem {

enum class Vendor { intel, nvidia, amd, other };
enum class DeviceKind { igpu, dgpu, cpu, other };

/// "Intel", "NVIDIA", "AMD" or "other".
[[nodiscard]] TANDEM_API std::string_view to_string(Vendor vendor);
/// "iGPU", "dGPU", "CPU" or "other".
[[nodiscard]] TANDEM_API std::string_view to_string(DeviceKind kind);

struct Device {
  std::size_t index = 0;  ///< Position in `list_devices()`; what a number in a selector means.
  std::string id;         ///< The same in every process, and distinct for identical cards.
  std::string name;
  Vendor vendor = Vendor::other;
  DeviceKind kind = DeviceKind::other;
  std::string platform;
  std::string driver_version;
  std::uint64_t memory_bytes = 0;
  unsigned compute_units = 0;
  bool has_double = false;
  bool has_half = false;
  /// Id of the entry that stands for the same hardware, or empty. A duplicate is used only when a
  /// selector singles it out.
  std::string duplicate_of;
};

/// Every OpenCL device in the machine, duplicates last. Opens none of them.
[[nodiscard]] TANDEM_API std::vector<Device> list_devices();

}  // namespace tandem
