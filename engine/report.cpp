#include "tandem/report.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tandem {
namespace {

std::string in_bytes(std::uint64_t bytes) {
  if (bytes < 10'000) return fmt::format("{} B", bytes);
  const auto value = static_cast<double>(bytes);
  if (bytes < 10'000'000) return fmt::format("{:.0f} kB", value / 1e3);
  return bytes < 10'000'000'000 ? fmt::format("{:.0f} MB", value / 1e6)
                                : fmt::format("{:.0f} GB", value / 1e9);
}

std::string in_time(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.0f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.1f} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

}  // namespace

std::string to_string(const Report& report) {
  std::size_t width = 6;
  std::uint64_t items = 0;
  for (const DeviceReport& device : report.devices) {
    width = std::max(width, device.name.size());
    items += device.items;
  }
  std::string text;
  const auto add_row = [&](auto name, auto count, auto share, auto in, auto out, auto busy) {
    text += fmt::format("{:<{}}  {:>12}  {:>6}  {:>8}  {:>8}  {:>9}\n", name, width, count, share,
                        in, out, busy);
  };
  add_row("device", "items", "share", "in", "out", "busy");
  for (const DeviceReport& device : report.devices) {
    const double share =
        static_cast<double>(device.items) / static_cast<double>(std::max<std::uint64_t>(items, 1));
    add_row(device.name, device.items, fmt::format("{:.1f}%", 100 * share),
            in_bytes(device.bytes_in), in_bytes(device.bytes_out), in_time(device.busy_seconds));
    if (!device.error.empty()) text += fmt::format("  ! {}\n", device.error);
  }
  return text + fmt::format("{} in all. {}\n", in_time(report.seconds), report.reason);
}

}  // namespace tandem
