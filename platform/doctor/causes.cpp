#include "platform/doctor/causes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/drivers.hpp"
#include "platform/text.hpp"

namespace tandem::platform::doctor {
namespace {

using Cause = std::optional<Finding>;

constexpr const char* how_to_reach_system_drivers =
    "This program uses conda's OpenCL loader. To show it the system's drivers, install "
    "conda-forge's ocl-icd-system in the same environment.";

Finding because(std::string cause, std::string explanation, std::string remedy) {
  return {.cause = std::move(cause),
          .explanation = std::move(explanation),
          .remedy = std::move(remedy)};
}

bool is_windows(const Machine& machine) { return machine.family == Machine::Family::windows; }

const DeviceNode* first_node(const Gpu& gpu, DeviceNode::Access access) {
  const auto node = std::ranges::find(gpu.nodes, access, &DeviceNode::access);
  return node != gpu.nodes.end() ? &*node : nullptr;
}

bool lacks_node(const Gpu& gpu, std::string_view path) {
  return std::ranges::any_of(gpu.nodes, [&](const DeviceNode& node) {
    return node.path == path && node.access == DeviceNode::Access::absent;
  });
}

std::string how_to_pass_to_container(Vendor vendor) {
  if (vendor == Vendor::nvidia) {
    return "Install the NVIDIA Container Toolkit on the host, and start the container with "
           "'--gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility'.";
  }
  return fmt::format("Start the container with '--device /dev/dri{}'.",
                     vendor == Vendor::amd ? " --device /dev/kfd" : "");
}

std::string how_to_use_mesa(Vendor vendor) {
  return fmt::format("set RUSTICL_ENABLE={} to use Mesa's driver",
                     vendor == Vendor::amd ? "radeonsi" : "iris");
}

Cause kernel_cause(const Examination& examination, const Gpu& gpu) {
  const Machine& machine = examination.machine;
  if (is_windows(machine)) {
    if (gpu.vendor != Vendor::other) return std::nullopt;
    return because("no_kernel_driver", "Windows is using its basic display driver for it.",
                   "Install the graphics driver from the GPU's maker.");
  }
  if (gpu.kernel_driver == "vfio-pci" || gpu.kernel_driver == "pci-stub") {
    return because(
        "reserved_for_vm",
        fmt::format("It is bound to {}, which keeps it for a virtual machine.", gpu.kernel_driver),
        "To use it here, take it out of the vfio settings in /etc/modprobe.d and on the "
        "kernel's command line, then restart.");
  }
  if (gpu.kernel_driver == "nouveau") {
    return because("wrong_kernel_driver", "It is run by nouveau, which NVIDIA's OpenCL cannot use.",
                   how_to_install(machine, gpu.vendor));
  }
  if (!gpu.kernel_driver.empty()) return std::nullopt;
  return because(
      "no_kernel_driver", "No kernel driver is bound to it.",
      gpu.vendor == Vendor::nvidia
          ? how_to_install(machine, gpu.vendor) +
                " If it is installed, 'sudo modprobe nvidia' says why it does not load: usually "
                "Secure Boot refuses the module, or it was not built for this kernel."
          : "Install a newer kernel and GPU firmware, and take 'nomodeset' off the kernel's "
            "command line; 'sudo dmesg' says why the driver gave up.");
}

Cause access_cause(const Examination& examination, const Gpu& gpu) {
  const bool in_container = examination.machine.in_container;
  if (const auto* node = first_node(gpu, DeviceNode::Access::absent); node && in_container) {
    return because("not_in_container", fmt::format("This container was not given {}.", node->path),
                   how_to_pass_to_container(gpu.vendor));
  }
  const DeviceNode* node = first_node(gpu, DeviceNode::Access::denied);
  if (node == nullptr) return std::nullopt;
  std::string remedy = fmt::format(
      "Run 'sudo usermod -aG {} $USER', then log out and in again. Under a job scheduler, ask it "
      "for the GPU.",
      node->group);
  if (node->group.empty()) {
    remedy = "Give your user access with a udev rule. Under a job scheduler, ask it for the GPU.";
  }
  if (in_container) {
    remedy = fmt::format("Start the container with '--group-add $(stat -c %g {})'.", node->path);
  }
  return because("no_permission", fmt::format("You may not read and write {}.", node->path),
                 remedy);
}

Cause variable_cause(const Examination& examination, const Gpu& gpu) {
  for (const auto& [vendor, name] : hiding_variables) {
    const auto variable = examination.machine.variables.find(name);
    if (vendor != gpu.vendor || variable == examination.machine.variables.end()) continue;
    return because("hidden_by_variable",
                   fmt::format("{} is set to '{}', and the driver shows only the GPUs named there.",
                               name, variable->second),
                   fmt::format("Unset {}, or add this GPU to it.", name));
  }
  return std::nullopt;
}

Cause version_cause(const Examination& examination, const Gpu& gpu) {
  const std::string& module = examination.machine.nvidia_module_version;
  const std::string& library = examination.machine.nvidia_library_version;
  if (gpu.vendor != Vendor::nvidia || module.empty() || library.empty() || module == library) {
    return std::nullopt;
  }
  return because(
      "version_mismatch",
      fmt::format("NVIDIA's kernel module is version {}, but its OpenCL library is {}.", module,
                  library),
      examination.machine.in_container
          ? "Remove NVIDIA's driver packages from the image: the host supplies the libraries."
          : "Restart, to finish the driver's update. If that does not help, install it again.");
}

Cause registration_cause(const Machine& machine, const Driver& driver) {
  if (driver.standing == Driver::Standing::disabled) {
    return because("driver_disabled",
                   fmt::format("{} is switched off in {}.", driver.library, driver.registration),
                   "Make that value a DWORD of 0.");
  }
  if (driver.standing != Driver::Standing::overridden) return std::nullopt;
  for (const char* name : loader_variables) {
    const auto variable = machine.variables.find(name);
    if (variable == machine.variables.end() || variable->second.empty()) continue;
    return because("hidden_by_variable",
                   fmt::format("{} is set to '{}', which leaves out {}.", name, variable->second,
                               driver.library),
                   fmt::format("Unset {}, or add the driver to what it names.", name));
  }
  return std::nullopt;
}

/// Nothing if one of the vendor's drivers is loaded and answers.
Cause driver_cause(const Examination& examination, const Gpu& gpu) {
  const Machine& machine = examination.machine;
  Cause first;
  bool has_rusticl = false;
  for (const CheckedDriver& checked : examination.drivers) {
    has_rusticl = has_rusticl || (mentions(checked.driver.library, {"rusticl"}) &&
                                  checked.answer.outcome == Answer::Outcome::passed);
    if (vendor_served_by(checked.driver) != gpu.vendor) continue;
    Cause cause = fault_of_driver(machine, checked);
    if (!cause) cause = registration_cause(machine, checked.driver);
    if (!cause) return std::nullopt;
    if (!first) first = cause;
  }
  if (first) return first;

  const std::string explanation =
      fmt::format("{}'s OpenCL driver is not installed.", to_string(gpu.vendor));
  if (gpu.vendor == Vendor::nvidia && machine.in_container) {
    return because("no_driver", "The host did not put NVIDIA's OpenCL library in this container.",
                   how_to_pass_to_container(gpu.vendor));
  }
  if (gpu.vendor != Vendor::nvidia && has_rusticl &&
      !machine.variables.contains("RUSTICL_ENABLE")) {
    return because(
        "rusticl_not_enabled", explanation + " Mesa's is, but it is off by default.",
        fmt::format("{} Or {}.", how_to_install(machine, gpu.vendor), how_to_use_mesa(gpu.vendor)));
  }
  return because("no_driver", explanation, how_to_install(machine, gpu.vendor));
}

Cause compute_node_cause(const Examination& /*examination*/, const Gpu& gpu) {
  if (lacks_node(gpu, "/dev/nvidia-uvm")) {
    return because("no_compute_module",
                   "/dev/nvidia-uvm is missing: graphics work without it, OpenCL does not.",
                   "Install nvidia-modprobe, and run 'sudo nvidia-modprobe -u -c 0'.");
  }
  if (lacks_node(gpu, "/dev/kfd")) {
    return because(
        "no_compute_module", "/dev/kfd is missing, and ROCm needs it.",
        fmt::format("Use a kernel built with CONFIG_HSA_AMD, or install Mesa's OpenCL and {}.",
                    how_to_use_mesa(gpu.vendor)));
  }
  return std::nullopt;
}

std::string how_to_get_support(const Machine& machine, Vendor vendor) {
  if (is_windows(machine)) return how_to_install(machine, vendor);
  if (vendor == Vendor::nvidia) {
    return "If it worked before the machine slept, run 'sudo modprobe -r nvidia_uvm && sudo "
           "modprobe nvidia_uvm'. Otherwise see whether 'nvidia-smi' lists it: an old card needs "
           "one of NVIDIA's legacy drivers.";
  }
  return fmt::format(
      "{} Or install Mesa's OpenCL and {}.",
      vendor == Vendor::amd
          ? "ROCm supports only recent GPUs, and a new one needs a new ROCm: see AMD's list."
          : "A new GPU or kernel needs a newer compute runtime; Gen8 to Gen11 graphics need its "
            "'legacy1' packages.",
      how_to_use_mesa(vendor));
}

}  // namespace

std::string how_to_register(const Machine& machine, const Driver& driver) {
  if (machine.has_conda_loader) return how_to_reach_system_drivers;
  return fmt::format(
      "Run 'sudo mkdir -p /etc/OpenCL/vendors && echo {} | sudo tee /etc/OpenCL/vendors/{}.icd'.",
      driver.library, lower_case(to_string(vendor_served_by(driver))));
}

std::string how_to_install(const Machine& machine, Vendor vendor) {
  if (machine.has_conda_loader && vendor == Vendor::other) {
    return fmt::format("{} To run on the CPU, install pocl-cpu there.",
                       how_to_reach_system_drivers);
  }
  if (is_windows(machine)) {
    return vendor == Vendor::other
               ? "Install the graphics driver from the GPU's maker, or Intel's CPU Runtime for "
                 "OpenCL."
               : fmt::format("Install the current graphics driver from {}'s own site.",
                             to_string(vendor));
  }
  struct Packages {
    Vendor vendor;
    std::string_view what, debian, fedora, arch;
  };
  constexpr std::array table{
      Packages{Vendor::intel, "Intel's compute runtime", "'sudo apt install intel-opencl-icd'",
               "'sudo dnf install intel-opencl'", "'sudo pacman -S intel-compute-runtime'"},
      Packages{Vendor::nvidia, "NVIDIA's driver with its OpenCL library",
               "'sudo ubuntu-drivers install' on Ubuntu, or 'sudo apt install nvidia-driver "
               "nvidia-opencl-icd' from Debian's non-free",
               "'sudo dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda' from RPM Fusion",
               "'sudo pacman -S nvidia-open opencl-nvidia'"},
      Packages{Vendor::amd, "ROCm's OpenCL runtime",
               "'sudo amdgpu-install --usecase=opencl' with AMD's installer",
               "'sudo dnf install rocm-opencl'", "'sudo pacman -S rocm-opencl-runtime'"},
      Packages{Vendor::other, "PoCL to run on the CPU", "'sudo apt install pocl-opencl-icd'",
               "'sudo dnf install pocl'", "'sudo pacman -S pocl'"}};
  const Packages packages = *std::ranges::find(table, vendor, &Packages::vendor);
  switch (machine.family) {
    case Machine::Family::debian:
      return fmt::format("Install {}: {}.", packages.what, packages.debian);
    case Machine::Family::fedora:
      return fmt::format("Install {}: {}.", packages.what, packages.fedora);
    case Machine::Family::arch:
      return fmt::format("Install {}: {}.", packages.what, packages.arch);
    default:
      return fmt::format("Install {}.", packages.what);
  }
}

std::optional<Finding> fault_of_driver(const Machine& machine, const CheckedDriver& checked) {
  const auto& [driver, answer] = checked;
  if (!driver.flaw.empty()) {
    return because("bad_icd_file", fmt::format("{} {}.", driver.registration, driver.flaw),
                   "Make it readable by all, with the library's name alone on one line.");
  }
  const Vendor vendor = vendor_served_by(driver);
  std::string reinstall =
      vendor == Vendor::other ? "Install that driver again." : how_to_install(machine, vendor);
  if (vendor == Vendor::nvidia && machine.in_container)
    reinstall = how_to_pass_to_container(vendor);
  const std::string remove =
      driver.registration.empty()
          ? "remove the library"
          : fmt::format("remove {}{}", is_windows(machine) ? "its entry from " : "",
                        driver.registration);
  switch (answer.outcome) {
    case Answer::Outcome::passed:
      return std::nullopt;
    case Answer::Outcome::absent:
      return because(
          "library_missing",
          fmt::format("{} names {}, which does not exist.", driver.registration, driver.library),
          fmt::format("{} If you do not need it, {}.", reinstall, remove));
    case Answer::Outcome::unloadable:
      return because("library_unloadable",
                     fmt::format("{} does not load: {}.", driver.library, answer.detail),
                     fmt::format("{} If it then still fails, a library that it needs is missing or "
                                 "is shadowed by another version on the library path.",
                                 reinstall));
    default:
      return because(answer.outcome == Answer::Outcome::hung ? "driver_hangs" : "driver_crashes",
                     fmt::format("{} {}.", driver.library, answer.detail),
                     fmt::format("Restart, and update that driver. Until it works, {}: it can stop "
                                 "every OpenCL program.",
                                 remove));
  }
}

bool is_out_of_reach(const Examination& examination, const Gpu& gpu) {
  return kernel_cause(examination, gpu) || access_cause(examination, gpu);
}

Finding cause_of_missing(const Examination& examination, const Gpu& gpu) {
  for (const auto look : {kernel_cause, access_cause, version_cause, driver_cause, variable_cause,
                          compute_node_cause}) {
    if (Cause cause = look(examination, gpu)) return *std::move(cause);
  }
  if (!examination.machine.loader_error.empty()) return cause_without_loader(examination.machine);
  return because(
      "unsupported",
      fmt::format("{}'s OpenCL driver loads, but does not offer it.", to_string(gpu.vendor)),
      how_to_get_support(examination.machine, gpu.vendor));
}

Finding cause_without_loader(const Machine& machine) {
  // In the order of Machine::Family.
  constexpr std::array remedies{
      "Install it: 'sudo apt install ocl-icd-libopencl1'.",
      "Install it: 'sudo dnf install ocl-icd'.", "Install it: 'sudo pacman -S ocl-icd'.",
      "Install your system's package of it, which is usually named ocl-icd.",
      "It comes with the graphics driver from the GPU's maker, and with Intel's CPU Runtime for "
      "OpenCL. Install one of those."};
  return because("no_loader",
                 fmt::format("The ICD loader, through which programs reach the drivers, does not "
                             "load ({}).",
                             trimmed(machine.loader_error)),
                 remedies.at(static_cast<std::size_t>(machine.family)));
}

Finding cause_under_wsl(const Machine& machine) {
  if (!machine.has_wsl_gpu) {
    return because(
        "wsl_no_gpu", "/dev/dxg is missing, so Windows shares no GPU with this system.",
        machine.in_container
            ? "Start the container with '--device /dev/dxg -v /usr/lib/wsl:/usr/lib/wsl'."
            : "Use WSL 2, run 'wsl --update', and update the Windows graphics driver.");
  }
  return because("wsl_no_driver", "Windows shares its GPUs, but no OpenCL driver here uses them.",
                 "For Intel graphics: " + how_to_install(machine, Vendor::intel) +
                     " NVIDIA has no OpenCL driver for WSL: use Tandem on Windows itself, or PoCL "
                     "built with CUDA. For AMD, see which cards ROCm supports under WSL.");
}

}  // namespace tandem::platform::doctor
