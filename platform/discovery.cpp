#include "platform/discovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "platform/drivers.hpp"
#include "platform/fork.hpp"
#include "platform/loader.hpp"
#include "platform/query.hpp"
#include "platform/signals.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"
#include "tandem/error.hpp"

namespace tandem::platform {
namespace {

/// Runs `ask`, and returns why it failed, or nothing.
template <class Ask>
std::optional<std::string> failure_of(Ask ask) {
  try {
    ask();
    return std::nullopt;
  } catch (const cl::Error& error) {
    return describe(error);
  } catch (const DeviceError& error) {
    return error.what();
  }
}

std::vector<cl_platform_id> registered_platforms() {
  cl_uint count = 0;
  const cl_int status = clGetPlatformIDs(0, nullptr, &count);
  if (status != CL_PLATFORM_NOT_FOUND_KHR) check_status(status, "clGetPlatformIDs");
  std::vector<cl_platform_id> platforms(count);
  if (count != 0) {
    check_status(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  }
  return platforms;
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  cl_uint count = 0;
  const cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (status == CL_DEVICE_NOT_FOUND) return {};
  check_status(status, "clGetDeviceIDs");
  std::vector<cl_device_id> devices(count);
  if (count != 0) {
    check_status(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
                 "clGetDeviceIDs");
  }
  return devices;
}

/// Gathers the devices of one platform after another.
class Census {
 public:
  void add(cl_platform_id platform) {
    if (std::ranges::count(platforms_, platform) != 0) return;  // Two .icd files, one library.
    platforms_.push_back(platform);
    std::string& name = names_.emplace_back(fmt::format("number {}", platforms_.size()));
    std::vector<cl_device_id> handles;
    const auto failure = failure_of([&] {
      name = platform_text(platform, CL_PLATFORM_NAME);
      if (name != own_platform_name) handles = devices_of(platform);
    });
    if (failure) inventory.problems.push_back(fmt::format("platform {}: {}", name, *failure));

    for (std::size_t i = 0; i < handles.size(); ++i) {
      if (const auto why =
              failure_of([&] { inventory.devices.push_back(query_device(handles[i])); })) {
        inventory.problems.push_back(fmt::format("platform {}, device {}: {}", name, i, *why));
      } else {
        inventory.devices.back().claims.platform_number = platforms_.size();
      }
    }
  }

  [[nodiscard]] bool has(const KnownDriver& driver) const {
    return std::ranges::any_of(
        names_, [&](const std::string& name) { return mentions(name, {driver.platform}); });
  }

  Inventory inventory;

 private:
  std::vector<cl_platform_id> platforms_;
  std::vector<std::string> names_;
};

void add_all_drivers(Census& census, std::span<const KnownDriver> unregistered) {
  const auto failure = failure_of([&] {
    for (cl_platform_id platform : registered_platforms()) census.add(platform);
  });
  if (failure) census.inventory.problems.push_back("the OpenCL loader: " + *failure);

  for (const std::string& library :
       split(environment(drivers_variable).value_or(""), drivers_separator)) {
    for (cl_platform_id platform : load_driver(library).platforms) census.add(platform);
  }
  for (const KnownDriver& driver : unregistered) {
    for (const std::string& library : driver.libraries) {
      if (census.has(driver)) break;
      const LoadedDriver loaded = load_driver(library);
      for (cl_platform_id platform : loaded.platforms) census.add(platform);
      if (loaded.error.empty()) break;
    }
  }
}

std::vector<Claims> claims_of(const std::vector<Device>& devices) {
  std::vector<Claims> claims(devices.size());
  std::ranges::transform(devices, claims.begin(), &Device::claims);
  return claims;
}

void assign_ids(std::vector<Device>& devices) {
  const std::vector<std::string> ids = stable_ids(claims_of(devices));
  for (std::size_t i = 0; i < devices.size(); ++i) devices[i].info.id = ids[i];
}

void assign_indices(std::vector<Device>& devices) {
  for (std::size_t i = 0; i < devices.size(); ++i) devices[i].info.index = i;
}

void move_duplicates_last(std::vector<Device>& devices) {
  const std::vector<std::size_t> preferred = preferred_entries(claims_of(devices));
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (preferred[i] == i) continue;
    const tandem::Device& original = devices[preferred[i]].info;
    devices[i].info.duplicate_of = original.id;
    devices[i].info.kind = original.kind;  // The better driver knows better.
  }
  std::stable_partition(devices.begin(), devices.end(),
                        [](const Device& device) { return device.info.duplicate_of.empty(); });
}

Inventory finished(Inventory inventory) {
  assign_ids(inventory.devices);
  move_duplicates_last(inventory.devices);
  assign_indices(inventory.devices);
  return inventory;
}

}  // namespace

Inventory discover(const LoadedDriver& driver) {
  Census census;
  for (cl_platform_id platform : driver.platforms) census.add(platform);
  return finished(std::move(census.inventory));
}

Inventory discover(std::span<const KnownDriver> unregistered) {
  if (!loader_error().empty()) return {};
  watch_for_fork();
  // Drivers set themselves up when first asked, and PoCL tells a thread that asks meanwhile that
  // it has no devices. The lock guards their state; Tandem keeps none.
  static std::mutex drivers_starting;
  const std::scoped_lock lock(drivers_starting);

  Census census;
  keeping_signal_handlers([&] { add_all_drivers(census, unregistered); });
  return finished(std::move(census.inventory));
}

Inventory discover() {
  const bool user_chose = std::ranges::any_of(
      loader_variables, [](const char* name) { return !environment(name).value_or("").empty(); });
  return discover(user_chose ? std::vector<KnownDriver>{} : known_drivers());
}

std::vector<Device> adopt(std::span<const cl_device_id> handles) {
  watch_for_fork();
  if (handles.empty()) {
    throw ArgumentError("the list of devices is empty. Pass at least one cl_device_id.");
  }
  std::vector<Device> devices;
  for (cl_device_id handle : handles) {
    const auto failure = handle == nullptr
                             ? "it is null"
                             : failure_of([&] { devices.push_back(query_device(handle)); });
    if (failure) {
      throw ArgumentError(fmt::format(
          "device {} of the list cannot be used: {}. Pass handles from clGetDeviceIDs or "
          "clCreateSubDevices.",
          devices.size(), *failure));
    }
  }
  assign_ids(devices);
  assign_indices(devices);
  return devices;
}

}  // namespace tandem::platform
