#pragma once
// A machine as its JSON file describes it. README.md gives the meaning of each field.
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "control.hpp"

namespace emulated {

inline constexpr double never = std::numeric_limits<double>::infinity();

struct SpeedStep {
  double after_seconds = 0;
  double speed = 1;
};

struct DeviceSpec {
  std::string label;
  std::string name;
  std::string vendor = "Emulated";
  std::uint32_t vendor_id = 0;
  std::string version = "OpenCL 1.2 ";
  std::string c_version = "OpenCL C 1.2 ";
  std::string driver_version = "1.0";
  std::string board_name;
  std::uint64_t type = 0;  ///< A `CL_DEVICE_TYPE_` bit.
  std::string extensions;
  std::array<std::uint8_t, 16> uuid{};
  std::array<std::uint8_t, 8> luid{};
  std::array<std::uint32_t, 4> pci{};  ///< Domain, bus, device, function.

  std::uint32_t compute_units = 8;
  std::uint32_t clock_mhz = 1000;
  std::size_t max_group_items = 256;
  std::array<std::size_t, 3> max_group_extent{};
  std::uint64_t local_memory_bytes = 32 << 10;
  std::uint64_t max_constant_bytes = 64 << 10;
  bool images = true;
  std::uint64_t memory_bytes = 1 << 30;
  std::uint64_t free_memory_bytes = 0;
  std::uint64_t max_allocation_bytes = 0;
  std::size_t in_place_alignment = 0;
  bool claims_unified_memory = false;
  bool caches_writes = false;
  bool refuses_read_only_pages = false;
  std::uint64_t max_shared_bytes = std::numeric_limits<std::uint64_t>::max();
  std::uint32_t address_bits = 64;

  double items_per_second = 1e9;
  double fill_items = 1;
  double launch_seconds = 1e-5;
  double link_bytes_per_second = 1e10;
  double pageable_bytes_per_second = 0;
  double link_seconds = 5e-6;
  std::string bus;
  double wake_seconds = 0;
  double sleep_after_seconds = never;
  double build_seconds = 0;
  std::vector<SpeedStep> throttle;

  [[nodiscard]] bool has(std::string_view extension) const {
    return extensions.find(extension) != std::string::npos;
  }
  [[nodiscard]] bool shares_memory() const { return in_place_alignment != 0; }
};

struct PlatformSpec {
  std::string name = "Empty";
  std::string vendor = "Emulated";
  std::string version = "OpenCL 1.2 ";
  int list_status = 0;
  std::vector<DeviceSpec> devices;
};

struct KernelSpec {
  double cost = 1;
  std::vector<double> curve;
  std::size_t extent = 1;
  std::size_t dimension = 0;
  std::string offset_parameter;
  double bytes_per_item = 0;

  /// The mean cost of the items whose ids along `dimension` are `[first, first + count)`.
  [[nodiscard]] double mean_cost(std::size_t first, std::size_t count) const;
};

struct MachineSpec {
  std::vector<PlatformSpec> platforms;
  std::map<std::string, double> buses;
  std::map<std::string, KernelSpec> kernels;
  std::vector<Fault> faults;
};

/// `machine` is a name in `machines/`, a path, or JSON text. Throws std::invalid_argument.
[[nodiscard]] MachineSpec read_machine(const std::string& machine);

}  // namespace emulated
