// Devices, engines and kernels.
#include <fmt/format.h>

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
    const tandem_engine_options given = options ? *options : tandem_engine_options{};
    const EngineOptions chosen{.devices = std::string(optional_text(given.devices)),
                               .max_cpu_threads = given.max_cpu_threads,
                               .spare_battery = given.spare_battery,
                               .device_memory_budget = given.device_memory_budget,
                               .disk_cache = !given.no_disk_cache};
    result = new tandem_engine(chosen);
  });
}

tandem_status tandem_engine_devices(const tandem_engine* engine, tandem_devices** devices) {
  return guarded([&] {
    tandem_devices*& result = required(devices, "devices");
    result = new DeviceList(required(engine, "engine").devices());
  });
}

void tandem_engine_free(tandem_engine* engine) { delete engine; }

tandem_status tandem_compile(tandem_engine* engine, const char* source, const char* name,
                             const char* build_options, tandem_kernel** kernel) {
  return guarded([&] {
    tandem_kernel*& result = required(kernel, "kernel");
    Engine& compiler = required(engine, "engine");
    result = new tandem_kernel{compiler.compile(required_text(source, "source"),
                                                required_text(name, "name"),
                                                optional_text(build_options))};
  });
}

void tandem_kernel_free(tandem_kernel* kernel) { delete kernel; }

tandem_status tandem_check_fields(const tandem_kernel* kernel, size_t position,
                                  const tandem_field* fields, size_t field_count) {
  return guarded([&] {
    const std::vector<Parameter>& parameters = required(kernel, "kernel").parameters();
    std::vector<Field> given;
    for (const tandem_field& field : list_of(fields, field_count, "fields")) {
      given.push_back({std::string(optional_text(field.name)), field.offset,
                       to_host_type(field.type, 0).scalar, field.count});
    }
    try {
      if (position >= parameters.size())
        throw ArgumentError("there is no such parameter. Pass fewer arguments.");
      check_fields(given, parameters[position].type);
    } catch (const ArgumentError& error) {
      throw ArgumentError(
          fmt::format("Kernel '{}': argument {}: {}", kernel->name(), position + 1, error.what()));
    }
  });
}
