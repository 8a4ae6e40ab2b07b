#pragma once
// Drivers that are installed, but that no .icd file tells the loader about. Containers that are
// given an NVIDIA GPU are usually in this state.
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "platform/discovery.hpp"

namespace tandem::platform {

/// With any of these set, the user has chosen the drivers, and Tandem adds none.
inline constexpr std::array loader_variables{"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES",
                                             "OPENCL_VENDOR_PATH"};

/// Lists libraries to load as drivers, beside those that the loader has. `tandem exec` sets it.
inline constexpr const char* drivers_variable = "TANDEM_DRIVERS";
inline constexpr char drivers_separator = ';';

/// That of Tandem's own driver, whose device is never a member of an engine.
inline constexpr const char* own_platform_name = "Tandem";

struct KnownDriver {
  /// Part of its platform's name, in lower case. A driver that is present already is not looked
  /// for, since two copies of one do not share a process well.
  std::string platform;
  std::vector<std::string> libraries;  ///< Where its packages put it, likeliest first.
};

/// The vendors' GPU drivers for Linux. On Windows the display driver registers its own.
[[nodiscard]] std::vector<KnownDriver> known_drivers();

struct LoadedDriver {
  std::vector<cl_platform_id> platforms;
  std::string error;    ///< Why the library did not load, or is no OpenCL driver.
  bool absent = false;  ///< There is no such library.
};

/// Loads a driver as the ICD loader would. Calls on its platforms can then go through the loader,
/// which finds a driver's functions through the handle that it is passed.
[[nodiscard]] LoadedDriver load_driver(const std::string& library);

/// `discover()`, looking for `unregistered` whatever the loader's variables say.
[[nodiscard]] Inventory discover(std::span<const KnownDriver> unregistered);

/// The devices of one driver, as if it were the only one.
[[nodiscard]] Inventory discover(const LoadedDriver& driver);

}  // namespace tandem::platform
