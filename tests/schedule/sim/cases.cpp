#include "schedule/sim/cases.hpp"

#include <cmath>

namespace tandem::sim {
namespace {

Machine random_machine(Random& random) {
  Machine machine{.noise = random.chance(0.25) ? 0 : random.uniform(0, 0.1)};
  const auto count = static_cast<std::size_t>(random.log_uniform(2, 17));
  const double spread = random.log_uniform(1, 1000);
  const std::size_t fastest = random.below(count);
  const std::size_t slowest = (fastest + 1 + random.below(count - 1)) % count;
  for (std::size_t index = 0; index < count; ++index) {
    const double slower = index == fastest   ? 1
                          : index == slowest ? spread
                                             : random.log_uniform(1, spread);
    Device device{.speed = 1e11 / slower};
    device.guess = device.speed * random.log_uniform(0.25, 4);
    device.cpu = index == 0 && random.chance(0.6);
    const bool in_place = device.cpu || (index < 2 && random.chance(0.5));
    device.link = in_place ? 0 : random.log_uniform(6e9, 50e9);
    device.latency = device.cpu ? random.uniform(40e-6, 100e-6) : random.uniform(10e-6, 50e-6);
    // Faster devices are wider: up to 260,000 items at once.
    device.fill_units =
        4 + static_cast<std::uint64_t>(random.log_uniform(128, 1024) / std::sqrt(slower));
    machine.devices.push_back(device);
  }
  return machine;
}

std::vector<double> random_density(Family family, Random& random) {
  std::vector<double> density(331, 1);
  if (family == Family::ramped) {
    const double steepness = random.log_uniform(2, 100);
    for (std::size_t i = 0; i < density.size(); ++i)
      density[i] = std::lerp(1.0, steepness, static_cast<double>(i) / 330);
    if (random.chance(0.5)) std::ranges::reverse(density);
  } else if (family == Family::spiky) {
    for (std::uint64_t spikes = 1 + random.below(8); spikes > 0; --spikes) {
      const std::uint64_t width = 1 + random.below(16);
      const auto at = static_cast<std::ptrdiff_t>(random.below(density.size() - width + 1));
      std::fill_n(density.begin() + at, width, random.log_uniform(3, 30));
    }
  }
  return density;
}

/// Raises a dome of this height between two places, given as parts of the grid.
void add_dome(std::vector<double>& density, double from, double to, double height) {
  for (std::size_t i = 0; i < density.size(); ++i) {
    const double at =
        (static_cast<double>(i) / static_cast<double>(density.size()) - from) / (to - from);
    density[i] += std::max(0.0, 4 * height * at * (1 - at));
  }
}

}  // namespace

Case make_case(std::uint64_t seed) {
  Random random(seed);
  Case made{static_cast<Family>(seed % family_names.size()), random_machine(random)};
  auto& [family, machine, work] = made;
  double speed = 0;
  for (const Device& device : machine.devices) speed += device.speed;

  work.units = static_cast<std::uint64_t>(random.log_uniform(1 << 16, 1 << 20));
  work.shape(random_density(family, random));
  if (family == Family::contended) {
    // The devices could together move up to four times what the bus can.
    work.bytes_in = 8;
    work.bytes_out = 4;
    work.cost = speed * 12 / random.log_uniform(20e9, 200e9);
    machine.bus = work.items() * 12 / ideal_seconds(machine, work) / random.log_uniform(1, 4);
    machine.crossings = random.chance(0.5) ? 1 : 3;
    return made;
  }

  const double seconds = random.log_uniform(0.1, 5);
  work.cost = seconds * speed / work.items();
  // Transfers take up to half as long as the kernel, on the device where they matter most.
  double bytes = 8;
  for (const Device& device : machine.devices)
    if (device.link > 0) bytes = std::min(bytes, 0.5 * device.link * work.cost / device.speed);
  work.bytes_in = bytes * random.uniform();
  work.bytes_out = bytes * random.uniform();
  if (family == Family::throttled) {
    Device& device = random.chance(0.5)
                         ? *std::ranges::max_element(machine.devices, {}, &Device::speed)
                         : machine.devices[random.below(machine.devices.size())];
    device.slows_at = seconds * random.uniform(0.1, 0.9);
  }
  return made;
}

Case mandelbrot_case() {
  Case made{Family::spiky, workstation(), {.units = 1024, .items_per_unit = 16384, .bytes_out = 4}};
  made.machine.devices = {
      {.speed = 5e11, .guess = 132, .fill_units = 17, .link = 25e9, .tail = 0.7},
      {.speed = 1e9, .guess = 1, .latency = 65e-6, .cpu = true, .compile_seconds = 0.077}};
  made.work.cost = 0.065 * 5e11 / made.work.items();
  std::vector<double> density(331, 1);
  add_dome(density, 0.2, 0.8, 5000);
  made.work.shape(density);
  return made;
}

Case make_steep_case(std::uint64_t seed) {
  Random random(seed);
  Case made = mandelbrot_case();
  Device& gpu = made.machine.devices[0];
  Device& cpu = made.machine.devices[1];
  const double slower = random.log_uniform(4, 1000);
  cpu.speed = gpu.speed / slower;
  gpu.guess = slower * random.log_uniform(0.25, 4);
  cpu.compile_seconds = random.chance(0.3) ? 0 : random.uniform(0.02, 0.08);
  made.machine.noise = random.uniform(0, 0.1);

  made.work.units = static_cast<std::uint64_t>(random.log_uniform(1024, 16384));
  made.work.cost = random.log_uniform(0.1, 2) * gpu.speed / made.work.items();
  std::vector<double> density(331, 1);
  const double height = random.log_uniform(100, 10'000);
  for (std::uint64_t domes = 1 + random.below(3); domes > 0; --domes) {
    const double width = random.uniform(0.15, 0.7);
    const double from = random.uniform(0, 1 - width);
    add_dome(density, from, from + width, height);
  }
  made.work.shape(density);
  return made;
}

Machine workstation() {
  return {
      .devices = {{.speed = 4e11, .guess = 30, .latency = 16e-6, .fill_units = 1056, .link = 25e9},
                  {.speed = 5e9, .guess = 1, .latency = 65e-6, .fill_units = 64, .cpu = true}},
      .bus = 75e9,
      .crossings = 3,
      .noise = 0.03};
}

Work streaming_work(std::uint64_t items, double cost) {
  return {.units = (items + 255) / 256, .cost = cost, .bytes_in = 8, .bytes_out = 4};
}

}  // namespace tandem::sim
