#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/table.hpp"
#include "platform/discovery.hpp"
#include "platform/doctor/diagnosis.hpp"
#include "tandem/error.hpp"

namespace tandem::cli {

void devices_command(bool as_json) {
  const std::vector<Device> devices = list_devices();
  if (as_json) fmt::print("{}", to_json(devices));
  if (devices.empty())
    throw DeviceError(platform::doctor::explain_no_device(platform::discover().problems));
  if (as_json) return;

  std::vector<Row> rows{{"#", "name", "vendor", "kind", "memory", "double", "platform", "id", ""}};
  for (const Device& device : devices) {
    rows.push_back({std::to_string(device.index), device.name,
                    std::string(to_string(device.vendor)), std::string(to_string(device.kind)),
                    fmt::format("{:.1f} GiB", device.memory_bytes / 0x1p30),
                    device.has_double ? "yes" : "no", device.platform, device.id,
                    device.duplicate_of.empty() ? "" : "same hardware as " + device.duplicate_of});
  }
  print_table(rows);
}

}  // namespace tandem::cli
