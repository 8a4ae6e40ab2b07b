#include "device/machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "platform/host.hpp"
#include "platform/sub_devices.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"
#include "schedule/team.hpp"
#include "tandem/error.hpp"

namespace tandem::runtime {
namespace {

constexpr double battery_check_seconds = 2;

unsigned host_threads(const EngineOptions& options) {
  const unsigned usable = platform::usable_threads();
  return options.max_cpu_threads != 0 ? std::min(usable, options.max_cpu_threads) : usable;
}

/// The threads that feed devices need cores too, and more than a dozen threads copy no faster than
/// the memory bus.
unsigned copy_threads(const EngineOptions& options) {
  const unsigned threads = host_threads(options);
  return threads <= 4 ? threads : std::min(threads - threads / 4, 12U);
}

/// Leaves the CPU devices at most `threads` cores between them, dropping those that get none.
void cap_cpu_devices(std::vector<platform::Device>& devices, unsigned threads) {
  std::vector<platform::Device> kept;
  for (platform::Device& device : devices) {
    if (device.info.kind == DeviceKind::cpu) {
      if (device.info.compute_units > threads &&
          (threads == 0 || !platform::narrow(device, threads)))
        continue;
      threads -= device.info.compute_units;
    }
    kept.push_back(std::move(device));
  }
  if (kept.empty()) {
    throw ArgumentError(
        "max_cpu_threads leaves no device: this CPU's driver cannot be confined to fewer cores. "
        "Raise the limit, or select a GPU.");
  }
  devices = std::move(kept);
}

schedule::Hardware hardware_of(const Device& device) {
  const bool cpu = device.kind == DeviceKind::cpu;
  const bool discrete = device.kind == DeviceKind::dgpu;
  // Vendors mean different things by a compute unit: Intel counts execution units of 8 lanes,
  // which is also about what a CPU core has.
  const double lanes = cpu || device.vendor == Vendor::intel ? 8 : 64;
  return {.key = fmt::format("{} {} {}", device.id, device.compute_units, device.driver_version),
          .speed_guess = std::max(device.compute_units, 1U) * lanes * (discrete ? 2 : 1),
          .has_own_memory = discrete,
          .shares_host_cores = cpu,
          .has_watchdog = !cpu,
          .may_recompile = cpu};
}

}  // namespace

Machine::Machine(std::vector<platform::Device> chosen, EngineOptions engine_options)
    : options(std::move(engine_options)),
      optimises(options.optimise && platform::environment("TANDEM_OPTIMISE") != "0"),
      host(std::make_shared<memory::Host>(copy_threads(options))),
      cache(options.disk_cache
                ? std::make_shared<const platform::Cache>(platform::Cache::default_folder())
                : nullptr),
      trace(reporting::TraceFile::of_process()) {
  if (chosen.size() >= schedule::max_devices) {
    throw ArgumentError(
        fmt::format("An engine drives at most {} devices, and {} are selected. Select fewer, or "
                    "use several engines.",
                    schedule::max_devices - 1, chosen.size()));
  }
  if (options.max_cpu_threads != 0) cap_cpu_devices(chosen, options.max_cpu_threads);
  // Beside an integrated GPU, a discrete one is usually powered down until something opens it.
  const bool hybrid = std::any_of(chosen.begin(), chosen.end(), [](const platform::Device& device) {
    return device.info.kind == DeviceKind::igpu;
  });
  for (platform::Device& device : chosen) {
    // NVIDIA's driver states a quarter of the memory, and programs know that it grants more.
    if (options.lenient && platform::mentions(device.info.platform, {"nvidia cuda"}))
      device.max_allocation_bytes = device.info.memory_bytes;
    descriptions.push_back(device.info);
    hardware.push_back(hardware_of(device.info));
    devices.emplace_back(std::move(device), options, hybrid && hardware.back().has_own_memory, host,
                         cache, changes);
  }
  host_device = {.index = devices.size(),
                 .id = "host",
                 .name = "host",
                 .kind = DeviceKind::cpu,
                 .compute_units = host_threads(options)};
  hardware.push_back(hardware_of(host_device));
  hardware.back().may_recompile = false;
}

bool Machine::has_working_device_besides(const DeviceState& device) {
  return std::ranges::any_of(devices, [&](DeviceState& other) {
    try {
      return &other != &device && (!other.recovering() || other.context());
    } catch (const cl::Error&) {
      return false;
    }
  });
}

std::uint64_t Machine::room_for_copies() const {
  std::uint64_t room = 0;
  for (std::size_t d = 0; d < devices.size(); ++d) {
    if (!hardware[d].shares_host_cores || !options.in_place) room += devices[d].budget();
  }
  return room;
}

bool Machine::holds_back(std::size_t device) {
  if (devices[device].resting()) return true;
  if (!options.spare_battery || !hardware[device].has_own_memory) return false;
  if (const double time = memory::now(); time > battery_checked_at_ + battery_check_seconds) {
    on_battery_ = platform::on_battery();
    battery_checked_at_ = time;
  }
  return on_battery_;
}

std::shared_ptr<memory::DeviceContext> Machine::context_for_pinning() {
  for (std::size_t d = 0; d < devices.size(); ++d) {
    const bool staged = hardware[d].has_own_memory || !options.in_place;
    if (!staged || devices[d].asleep() || holds_back(d)) continue;
    try {
      return devices[d].context();
    } catch (const cl::Error& error) {
      devices[d].failed(platform::describe(error));
    }
  }
  return nullptr;
}

}  // namespace tandem::runtime
