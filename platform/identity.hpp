#pragma once
// Who made a device, what kind it is, and which entries are the same hardware: pure functions of
// what the drivers claim.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tandem/device.hpp"

namespace tandem::platform {

struct PciAddress {
  std::optional<unsigned> domain;  ///< The older vendor queries do not give it.
  unsigned bus = 0;
  unsigned device = 0;
  unsigned function = 0;
};

[[nodiscard]] bool same_slot(const PciAddress& a, const PciAddress& b);
/// As lspci has it: "0000:01:00.0".
[[nodiscard]] TANDEM_API std::string format_address(const PciAddress& address);
[[nodiscard]] std::optional<PciAddress> parse_address(const std::string& text);

/// What a driver says of a device. Any of it can be missing, and some of it wrong.
struct Claims {
  enum class Type { cpu, gpu, other };

  std::size_t platform_number = 0;  ///< Tells apart two platforms of one name.
  std::string platform;
  std::string name;
  std::string vendor;
  std::uint32_t vendor_id = 0;
  Type type = Type::gpu;
  bool unified_memory = false;
  std::optional<PciAddress> pci;
  std::string uuid;               ///< Raw bytes; empty if unknown.
  std::string luid;               ///< Raw bytes; empty if unknown. Changes when Windows restarts.
  unsigned sub_device_units = 0;  ///< Compute units of a sub-device; zero for a whole device.
};

[[nodiscard]] Vendor vendor_of_pci_id(std::uint32_t vendor_id);
[[nodiscard]] Vendor vendor_of(const Claims& claims);
[[nodiscard]] DeviceKind kind_of(const Claims& claims);
[[nodiscard]] bool is_pocl(const Claims& claims);
/// Mesa's llvmpipe ends a work-item's loops after 65,535 turns in all, and reports nothing.
[[nodiscard]] bool cuts_loops_short(const Claims& claims);

/// A name without what drivers add to it, in lower case: "Mesa Intel(R) UHD Graphics 620 (KBL GT2)"
/// and "Intel(R) UHD Graphics 620 [0x5917]" are both "intel uhd graphics 620".
[[nodiscard]] std::string model_of(std::string_view name);

/// An id for each device, such as "nvidia-5c1e09ab". It outlasts restarts and driver updates.
/// Devices that nothing tells apart are numbered in order: "nvidia-5c1e09ab-2".
[[nodiscard]] std::vector<std::string> stable_ids(std::span<const Claims> devices);

/// For each device, the position of the entry to use for its hardware: its own, or that of the same
/// hardware under a better driver. Devices of one platform are never each other's duplicates.
[[nodiscard]] std::vector<std::size_t> preferred_entries(std::span<const Claims> devices);

}  // namespace tandem::platform
