#include "platform/doctor/linux_survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "platform/drivers.hpp"
#include "platform/sysfs.hpp"
#include "platform/text.hpp"

namespace tandem::platform::doctor {
namespace {

namespace fs = std::filesystem;
using sysfs::read_text;

bool is_present(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

/// What follows `label` on the line that starts with it, without quotes.
std::string labelled_value(const std::string& text, std::string_view label) {
  for (const std::string& line : split(text, '\n')) {
    if (!line.starts_with(label)) continue;
    std::string value(trimmed(std::string_view(line).substr(label.size())));
    std::erase(value, '"');
    return value;
  }
  return {};
}

std::uint32_t read_hex(const fs::path& file) {
  return static_cast<std::uint32_t>(std::strtoul(read_text(file).c_str(), nullptr, 16));
}

void survey_system(const fs::path& root, Machine& machine) {
  const std::string release = read_text(root / "etc/os-release");
  const std::string kernel = read_text(root / "proc/sys/kernel/osrelease");
  machine.system =
      trimmed(fmt::format("{} (kernel {})", labelled_value(release, "PRETTY_NAME="), kernel));
  const std::string kin =
      labelled_value(release, "ID=") + " " + labelled_value(release, "ID_LIKE=");
  if (mentions(kin, {"debian", "ubuntu"})) machine.family = Machine::Family::debian;
  if (mentions(kin, {"fedora", "rhel"})) machine.family = Machine::Family::fedora;
  if (mentions(kin, {"arch"})) machine.family = Machine::Family::arch;

  machine.in_wsl = mentions(kernel, {"microsoft"});
  machine.has_wsl_gpu = is_present(root / "dev/dxg");
  for (const char* mark :
       {".dockerenv", "run/.containerenv", ".singularity.d", "run/secrets/kubernetes.io"}) {
    machine.in_container = machine.in_container || is_present(root / mark);
  }
}

std::vector<Gpu> survey_gpus(const fs::path& root, const InspectNode& inspect) {
  constexpr std::uint32_t display_class = 0x03;
  constexpr std::uint32_t accelerator_class = 0x12;  // AMD Instinct, but also everyone's NPUs.
  std::vector<Gpu> gpus;
  for (const fs::path& folder : sysfs::list(root / "sys/bus/pci/devices")) {
    std::error_code unbound;
    Gpu gpu{.vendor_id = read_hex(folder / "vendor"),
            .device_id = read_hex(folder / "device"),
            .pci = parse_address(to_utf8(folder.filename())),
            .kernel_driver = to_utf8(fs::read_symlink(folder / "driver", unbound).filename())};
    gpu.vendor = vendor_of_pci_id(gpu.vendor_id);
    const std::uint32_t kind = read_hex(folder / "class") >> 16U;
    const bool is_gpu =
        kind == display_class || (kind == accelerator_class && gpu.vendor_id == 0x1002);
    // Other makers' display adapters are servers' consoles and virtual machines' screens.
    if (!is_gpu || gpu.vendor == Vendor::other) continue;

    if (gpu.kernel_driver == "nvidia") {
      const std::string facts =
          read_text(root / "proc/driver/nvidia/gpus" / folder.filename() / "information");
      gpu.name = labelled_value(facts, "Model:");
      gpu.nodes = {inspect("/dev/nvidiactl"),
                   inspect("/dev/nvidia" + labelled_value(facts, "Device Minor:")),
                   inspect("/dev/nvidia-uvm")};
      // A container is not told the number of a GPU that it was not given.
      if (facts.empty()) gpu.nodes[1] = {.path = "/dev/nvidiaN"};
    } else {
      for (const fs::path& node : sysfs::list(folder / "drm")) {
        const std::string name = to_utf8(node.filename());
        if (name.starts_with("renderD")) gpu.nodes.push_back(inspect("/dev/dri/" + name));
      }
      if (gpu.kernel_driver == "amdgpu") gpu.nodes.push_back(inspect("/dev/kfd"));
    }
    gpus.push_back(std::move(gpu));
  }
  return gpus;
}

/// The version in the name of the file that libnvidia-opencl.so.1 links to.
std::string nvidia_library_version(const fs::path& root) {
  constexpr std::string_view stem = "libnvidia-opencl.so.";
  for (const char* folder :
       {"usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib64", "usr/lib"}) {
    std::error_code absent;
    const std::string name =
        to_utf8(fs::canonical(root / folder / "libnvidia-opencl.so.1", absent).filename());
    if (name.starts_with(stem) && name.size() > stem.size() + 1) return name.substr(stem.size());
  }
  return {};
}

/// The loader takes everything but a final line feed for the library's name.
Driver read_icd_file(const fs::path& root, const fs::path& file, Driver::Standing standing) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  Driver driver{.registration = to_utf8(file), .standing = standing};
  std::ifstream stream(file.is_absolute() ? root / file.relative_path() : file, std::ios::binary);
  if (!stream) {
    driver.flaw = "cannot be read";
    return driver;
  }
  std::string text(4096, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  text.resize(static_cast<std::size_t>(stream.gcount()));
  const auto lines =
      split(text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0), '\n');
  if (lines.empty()) {
    driver.flaw = "is empty";
    return driver;
  }
  driver.library = lines.front();
  if (text != driver.library && text != driver.library + "\n") {
    driver.flaw =
        "holds more than the library's name: a byte-order mark, carriage return, space or second "
        "line";
  }
  return driver;
}

/// The conda environment that this process's loader comes from; empty if it is the system's.
fs::path conda_environment(const fs::path& root) {
  std::ifstream maps(root / "proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const fs::path library = from_utf8(line.substr(std::min(line.find('/'), line.size())));
    if (!to_utf8(library.filename()).starts_with("libOpenCL.so")) continue;
    fs::path prefix = library.parent_path().parent_path();
    if (is_present(root / prefix.relative_path() / "conda-meta")) return prefix;
  }
  return {};
}

/// Follows the rules of libOpenCL(7), and adds OCL_ICD_FILENAMES, which Khronos's loader reads.
std::vector<Driver> survey_drivers(const fs::path& root, const Variables& variables,
                                   const fs::path& conda) {
  const auto value_of = [&](const char* name) {
    return variables.contains(name) ? variables.at(name) : "";
  };
  const auto rooted = [&](const fs::path& path) {
    return path.is_absolute() ? root / path.relative_path() : path;
  };
  std::vector<Driver> drivers;
  const auto add = [&](Driver driver) {
    const bool named_already = driver.standing != Driver::Standing::registered &&
                               std::ranges::count(drivers, driver.library, &Driver::library) != 0;
    if (!named_already) drivers.push_back(std::move(driver));
  };
  const auto add_files = [&](const fs::path& folder, Driver::Standing standing) {
    for (const fs::path& file : sysfs::list(rooted(folder))) {
      if (file.extension() == ".icd") add(read_icd_file(root, folder / file.filename(), standing));
    }
  };
  const auto add_folder = [&](const fs::path& folder, Driver::Standing standing) {
    add_files(folder, standing);
    if (conda.empty()) return;
    // Conda's loader also looks in subfolders. Its ocl-icd-system links the system's there.
    for (const fs::path& entry : sysfs::list(rooted(folder)))
      add_files(folder / entry.filename(), standing);
  };

  const fs::path standard = (conda.empty() ? "/" : conda) / "etc/OpenCL/vendors";
  const fs::path folder =
      value_of("OPENCL_VENDOR_PATH").empty() ? standard : from_utf8(value_of("OPENCL_VENDOR_PATH"));
  const fs::path chosen = from_utf8(value_of("OCL_ICD_VENDORS"));
  std::error_code absent;
  if (chosen.empty() || fs::is_directory(rooted(chosen), absent)) {
    add_folder(chosen.empty() ? folder : chosen, Driver::Standing::registered);
  } else if (chosen.extension() == ".icd") {
    const bool in_folder = !chosen.has_parent_path() && is_present(rooted(folder / chosen));
    add(read_icd_file(root, in_folder ? folder / chosen : chosen, Driver::Standing::registered));
  } else {
    add({.library = to_utf8(chosen), .registration = "OCL_ICD_VENDORS"});
  }
  for (const std::string& library : split(value_of("OCL_ICD_FILENAMES"), ':')) {
    add({.library = library, .registration = "OCL_ICD_FILENAMES"});
  }

  const bool user_chose = std::ranges::any_of(
      loader_variables, [&](const char* name) { return !value_of(name).empty(); });
  if (user_chose) add_folder(standard, Driver::Standing::overridden);
  for (const KnownDriver& known : known_drivers()) {
    for (const std::string& library : known.libraries) {
      const fs::path path = from_utf8(library);
      const auto is_another_copy = [&](const Driver& driver) {
        return !driver.registration.empty() && driver.flaw.empty() &&
               from_utf8(driver.library).filename() == path.filename() &&
               (!from_utf8(driver.library).is_absolute() || is_present(rooted(driver.library)));
      };
      if (path.is_absolute() && !is_present(rooted(path))) continue;
      if (std::ranges::any_of(drivers, is_another_copy)) continue;
      add({.library = library,
           .standing = user_chose ? Driver::Standing::overridden : Driver::Standing::unregistered});
    }
  }
  return drivers;
}

}  // namespace

Machine survey_linux(const fs::path& root, Variables variables, const InspectNode& inspect) {
  Machine machine{.variables = std::move(variables)};
  survey_system(root, machine);
  machine.gpus = survey_gpus(root, inspect);
  const fs::path conda = conda_environment(root);
  machine.has_conda_loader = !conda.empty();
  machine.drivers = survey_drivers(root, machine.variables, conda);
  machine.nvidia_module_version = read_text(root / "sys/module/nvidia/version");
  machine.nvidia_library_version = nvidia_library_version(root);
  return machine;
}

}  // namespace tandem::platform::doctor
