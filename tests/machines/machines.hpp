#pragma once
// Small emulated machines, described in code. A device's name is also its label.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>
#include <vector>

namespace machines {

/// `more` is further JSON members, such as `"memory_bytes": 4096`.
inline std::string discrete(std::string_view name, std::string_view more = {}) {
  return fmt::format(R"({{"name": "{}"{}{}}})", name, more.empty() ? "" : ", ", more);
}

/// A device that works on page-aligned host memory where it lies.
inline std::string in_place(std::string_view name, std::string_view more = {}) {
  return discrete(name,
                  fmt::format(R"("in_place_alignment": 4096{}{})", more.empty() ? "" : ", ", more));
}

/// An item of a kernel in jobs.cl takes `cost` nanoseconds on a device of the default speed.
/// Devices are as narrow as one compute unit of a real GPU, so that small grids make many pieces.
inline std::string machine_of(const std::vector<std::string>& devices, double cost = 1,
                              std::string_view curve = {}) {
  return fmt::format(R"({{"kernels": {{"job_": {{"cost": {}{}{}}}}},
                          "platforms": [{{"name": "Emulated", "devices": [{}],
                            "each": {{"compute_units": 1, "fill_items": 2048}}}}]}})",
                     cost, curve.empty() ? "" : ", ", curve, fmt::join(devices, ", "));
}

}  // namespace machines
