#pragma once
// What the operating system says of the GPUs and their drivers. Gathering it runs no driver's code.
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platform/identity.hpp"

namespace tandem::platform::doctor {

/// A file under /dev through which a driver reaches a GPU.
struct DeviceNode {
  enum class Access { granted, denied, absent };

  std::string path;
  Access access = Access::absent;
  std::string group;  ///< The group whose members may use it, if there is one.
};

/// A GPU on the PCI bus, or a DXGI adapter.
struct Gpu {
  Vendor vendor = Vendor::other;
  std::uint32_t vendor_id = 0;
  std::uint32_t device_id = 0;
  std::string name;  ///< Empty if the system does not know.
  std::optional<PciAddress> pci;
  std::string luid;
  std::string kernel_driver;  ///< Linux only; empty if none is bound.
  std::vector<DeviceNode> nodes;
};

/// An OpenCL driver that is, or may be, installed.
struct Driver {
  enum class Standing {
    registered,
    unregistered,  ///< In a place that Tandem looks in by itself.
    overridden,    ///< Left out by one of the loader's variables.
    disabled,      ///< Switched off in the registry.
  };

  std::string library;
  std::string registration;  ///< The .icd file, registry key or variable that names it.
  Standing standing = Standing::registered;
  std::string flaw;  ///< Why the loader cannot use its .icd file.

  /// Whether an Engine tries to load it.
  [[nodiscard]] bool is_wanted() const {
    return standing == Standing::registered || standing == Standing::unregistered;
  }
};

using Variables = std::map<std::string, std::string, std::less<>>;

/// Variables with which a vendor's driver shows only some of its GPUs.
struct HidingVariable {
  Vendor vendor;
  const char* name;
};
inline constexpr std::array hiding_variables{HidingVariable{Vendor::nvidia, "CUDA_VISIBLE_DEVICES"},
                                             HidingVariable{Vendor::amd, "ROCR_VISIBLE_DEVICES"},
                                             HidingVariable{Vendor::amd, "GPU_DEVICE_ORDINAL"},
                                             HidingVariable{Vendor::intel, "ZE_AFFINITY_MASK"}};

struct Machine {
  /// Decides which packages and commands a remedy names.
  enum class Family { debian, fedora, arch, other_unix, windows };

  std::string system;  ///< Its name and version.
  Family family = Family::other_unix;
  bool in_container = false;
  bool in_wsl = false;
  bool has_wsl_gpu = false;  ///< /dev/dxg exists.
  /// The program uses conda's loader, which looks for drivers in its own environment.
  bool has_conda_loader = false;
  std::string loader_error;  ///< Why the ICD loader cannot be used; empty if it can.
  Variables variables;       ///< Those that bear on OpenCL and are set.
  std::vector<Gpu> gpus;
  std::vector<Driver> drivers;
  std::string nvidia_module_version;
  std::string nvidia_library_version;
  /// How long Windows lets a kernel run before it resets the GPU; none if it never does.
  std::optional<unsigned> watchdog_seconds;
};

/// Implemented once for each operating system.
[[nodiscard]] Machine survey_machine(Variables variables);

}  // namespace tandem::platform::doctor
