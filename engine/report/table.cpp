#include <fmt/format.h>

#include <algorithm>

#include "report/words.hpp"

namespace tandem {

std::string to_string(const Report& report) {
  using reporting::in_bytes, reporting::in_time;
  std::size_t width = 6;
  for (const DeviceReport& device : report.devices) width = std::max(width, device.name.size());
  std::string text;
  const auto add_row = [&](auto name, auto count, auto share, auto in, auto out, auto busy) {
    text += fmt::format("{:<{}}  {:>12}  {:>6}  {:>8}  {:>8}  {:>9}\n", name, width, count, share,
                        in, out, busy);
  };
  add_row("device", "items", "share", "in", "out", "busy");
  for (const DeviceReport& device : report.devices) {
    add_row(device.name, device.items, reporting::share_of(device, report),
            in_bytes(device.bytes_in), in_bytes(device.bytes_out), in_time(device.busy_seconds));
    if (!device.error.empty()) text += fmt::format("  ! {}\n", device.error);
  }
  return text + fmt::format("{} in all. {}\n{}\n", in_time(report.seconds), report.reason,
                            reporting::verdict(report));
}

}  // namespace tandem
