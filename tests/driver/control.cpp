#include "control.hpp"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <stdexcept>

#include "objects.hpp"

namespace emulated {
namespace {

constexpr std::size_t spare_platforms = 4;

/// Every machine and device so far, since their handles stay valid. The last machine is current.
struct World {
  std::list<Machine> machines;
  std::vector<std::shared_ptr<Device>> devices;
  std::vector<Platform> platforms;

  void install(MachineSpec spec) {
    if (spec.platforms.size() > platforms.size())
      throw std::invalid_argument("the machine has more platforms than the loader was told of");
    Machine& machine = machines.emplace_back(std::move(spec));
    auto hardware = machine.hardware.begin();
    for (std::size_t i = 0; i < platforms.size(); ++i) {
      Platform& platform = platforms[i];
      const auto& described = machine.spec.platforms;
      platform.spec = i < described.size() ? described[i] : PlatformSpec{};
      platform.devices.clear();
      for (const DeviceSpec& device_spec : platform.spec.devices) {
        const auto device = std::make_shared<Device>();
        device->platform = &platform;
        device->hardware = &*hardware++;
        device->compute_units = device_spec.compute_units;
        platform.devices.push_back(device);
        devices.push_back(device);
      }
    }
  }
};

World* create_world() try {
  const char* named = std::getenv("EMULATED_MACHINE");
  MachineSpec spec = named != nullptr ? read_machine(named) : MachineSpec{};
  auto world = std::make_unique<World>();
  world->platforms.resize(named != nullptr ? spec.platforms.size() : spare_platforms);
  world->install(std::move(spec));
  return world.release();
} catch (const std::invalid_argument& error) {
  die(std::string("EMULATED_MACHINE: ") + error.what());
}

World& world() {
  static World* const instance = create_world();
  return *instance;
}

Machine& current_machine() { return world().machines.back(); }

void add_counters(Counters& sum, const Counters& part) {
  sum.calls += part.calls;
  for (const auto& [name, count] : part.calls_by_name) sum.calls_by_name[name] += count;
  sum.faults_fired += part.faults_fired;
  sum.contexts_opened += part.contexts_opened;
  sum.source_builds += part.source_builds;
  sum.binary_builds += part.binary_builds;
  sum.sources.insert(sum.sources.end(), part.sources.begin(), part.sources.end());
  sum.kernels += part.kernels;
  for (const auto& [name, count] : part.kernels_by_name) sum.kernels_by_name[name] += count;
  sum.bytes_uploaded += part.bytes_uploaded;
  sum.bytes_downloaded += part.bytes_downloaded;
  sum.peak_memory_bytes = std::max(sum.peak_memory_bytes, part.peak_memory_bytes);
  sum.longest_kernel_seconds = std::max(sum.longest_kernel_seconds, part.longest_kernel_seconds);
}

}  // namespace

std::span<Platform> platforms() { return world().platforms; }

void use_machine(const std::string& machine) {
  MachineSpec spec = read_machine(machine);
  disarm();
  release_hangs();
  const Lock held = lock();
  world().install(std::move(spec));
}

void arm(const Fault& fault) {
  const Lock held = lock();
  current_machine().labelled(fault.device);
  current_machine().faults.push_back(fault);
}

void disarm() {
  const Lock held = lock();
  current_machine().faults.clear();
  for (Hardware& hardware : current_machine().hardware) hardware.gone = false;
}

void lose(const std::string& device, Effect effect) {
  const Lock held = lock();
  for (Hardware* hardware : current_machine().labelled(device))
    hardware->lose(effect, CL_OUT_OF_RESOURCES);
}

void set_speed(const std::string& device, double speed, double after_seconds) {
  const Lock held = lock();
  for (Hardware* hardware : current_machine().labelled(device)) {
    hardware->throttle = {{after_seconds, speed}};
    hardware->throttle_origin = now();
  }
}

void release_hangs() {
  const Lock held = lock();
  for (Hardware& hardware : current_machine().hardware) {
    ++hardware.hang_releases;
    hardware.changed.notify_all();
  }
}

void wait_until_idle() {
  Lock held = lock();
  for (Hardware& hardware : current_machine().hardware)
    hardware.changed.wait(held, [&] { return hardware.commands_pending == 0; });
}

Counters counters(const std::string& device) {
  const Lock held = lock();
  Counters sum;
  for (const Hardware* hardware : current_machine().labelled(device))
    add_counters(sum, hardware->counters);
  return sum;
}

void reset_counters() {
  const Lock held = lock();
  for (Hardware& hardware : current_machine().hardware)
    hardware.counters = {.peak_memory_bytes = hardware.memory_used};
}

std::uint64_t live_handles() { return handles_held; }

}  // namespace emulated
