// Devices and engines.
#include <utility>
#include <vector>

#include "bindings/c/boundary.hpp"

using namespace tandem;
using namespace tandem::c;

namespace {

/// Owns what its C part points to.
class DeviceList : public tandem_devices {
 public:
  explicit DeviceList(std::vector<Device> originals) : originals_(std::move(originals)) {
    for (const Device& device : originals_) {
      entries_.push_back({.index = device.index,
                          .id = device.id.c_str(),
                          .name = device.name.c_str(),
                          .vendor = to_string(device.vendor).data(),  // Both are literals.
                          .kind = to_string(device.kind).data(),
                          .platform = device.platform.c_str(),
                          .driver_version = device.driver_version.c_str(),
                          .duplicate_of = device.duplicate_of.c_str(),
                          .memory_bytes = device.memory_bytes,
                          .compute_units = device.compute_units,
                          .has_double = device.has_double,
                          .has_half = device.has_half});
    }
    devices = entries_.data();
    count = entries_.size();
  }

 private:
  std::vector<Device> originals_;
  std::vector<tandem_device> entries_;
};

}  // namespace

EngineOptions tandem::c::to_engine_options(const tandem_engine_options* options) {
  if (!options) return {};
  return {.devices = std::string(optional_text(options->devices)),
          .max_cpu_threads = options->max_cpu_threads,
          .spare_battery = options->spare_battery,
          .device_memory_budget = options->device_memory_budget,
          .in_place = !options->no_in_place,
          .disk_cache = !options->no_disk_cache,
          .infer_reaches = !options->no_inferred_reaches,
          .lenient = options->lenient,
          .optimise = !options->no_optimise};
}

tandem_status tandem_list_devices(tandem_devices** devices) {
  return guarded([&] {
    tandem_devices*& result = required(devices, "devices");
    result = new DeviceList(list_devices());
  });
}

void tandem_devices_free(tandem_devices* devices) { delete static_cast<DeviceList*>(devices); }

tandem_status tandem_engine_create(const tandem_engine_options* options, tandem_engine** engine) {
  return guarded([&] {
    tandem_engine*& result = required(engine, "engine");
    result = new tandem_engine(to_engine_options(options));
  });
}

tandem_status tandem_engine_devices(const tandem_engine* engine, tandem_devices** devices) {
  return guarded([&] {
    tandem_devices*& result = required(devices, "devices");
    result = new DeviceList(required(engine, "engine").devices());
  });
}

void tandem_engine_free(tandem_engine* engine) { delete engine; }
