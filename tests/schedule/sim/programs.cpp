#include "schedule/sim/programs.hpp"

#include <numeric>

#include "schedule/sim/cases.hpp"
#include "schedule/sim/session.hpp"
#include "schedule/sim/study.hpp"

namespace tandem::sim {
namespace {

constexpr std::ptrdiff_t early_steps = 100;
constexpr std::ptrdiff_t warm_steps = 40;

Machine everyday_machine(Random& random, bool held_out) {
  Machine machine = workstation();
  Device& card = machine.devices[0];
  Device& cpu = machine.devices[1];
  card.guess = 130;
  card.compile_seconds = 2e-3;
  card.rest_seconds = 200e-6;
  card.delays = trace("gpu", held_out);
  cpu.compile_seconds = random.uniform(0.03, 0.09);
  cpu.rest_seconds = 100e-6;
  cpu.delays = trace(random.chance(0.2) ? "busy_cpu" : "cpu", held_out);
  if (random.chance(0.15)) card.rival_seconds = random.log_uniform(0.05, 2);
  machine.crowding_seconds = random.chance(0.5) ? 3e-3 : 0;

  Device second = card;
  second.rival_seconds = 0;
  switch (random.below(4)) {
    case 0:  // A second card.
      second.speed /= random.log_uniform(1, 3);
      machine.devices.push_back(second);
      break;
    case 1:  // A laptop, whose iGPU, CPU and copies share a narrow bus and a power budget.
    case 2:
      cpu.speed = 2e9;
      second.speed = random.log_uniform(3e9, 2e10);
      second.guess = 8;
      second.link = 0;
      second.fill_units = 48;
      card.speed = random.log_uniform(2e10, 1e11);
      card.guess = 40;
      card.link = 6e9;
      card.fill_units = 192;
      machine.bus = random.uniform(20e9, 50e9);
      machine.shared_power = random.uniform(0.5, 0.9);
      if (random.chance(0.5))
        machine.devices.push_back(second);
      else
        card = second;
      break;
    default:
      break;
  }
  return machine;
}

std::vector<double> time_steps(const Program& program, std::uint64_t seed) {
  Session session(program.machine, seed);
  std::vector<double> steps(early_steps + warm_steps);
  for (double& seconds : steps)
    for (const Work& kernel : program.kernels) seconds += session.run(kernel).seconds;
  return steps;
}

double warm_median(const std::vector<double>& steps) {
  return Sample{{steps.begin() + early_steps, steps.end()}}.quantile(0.5);
}

double early_total(const std::vector<double>& steps) {
  return std::reduce(steps.begin() + 1, steps.begin() + early_steps);
}

std::vector<double> time_best_device(const Program& program, std::uint64_t seed) {
  std::vector<double> best;
  for (std::size_t d = 0; d < program.machine.devices.size(); ++d) {
    Program alone = program;
    alone.machine.devices = {program.machine.devices[d]};
    for (Work& kernel : alone.kernels) kernel.handicaps = {kernel.handicaps[d]};
    std::vector<double> steps = time_steps(alone, seed);
    if (best.empty() || early_total(steps) < early_total(best)) best = std::move(steps);
  }
  return best;
}

}  // namespace

Program make_program(std::uint64_t seed) {
  Random random(seed);
  Program program{everyday_machine(random, seed >= first_held_out_seed)};
  const std::vector<Device>& devices = program.machine.devices;
  const bool resident = random.chance(0.4) && devices[0].link > 0;
  const auto items = static_cast<std::uint64_t>(random.log_uniform(1e3, 3e7));
  for (std::uint64_t count = resident ? 1 + random.below(3) : 1; count > 0; --count) {
    const double most = std::min(0.1 * devices[0].speed / static_cast<double>(items), 5000.0);
    Work& work = program.kernels.emplace_back(streaming_work(items, random.log_uniform(1, most)));
    work.kernel = count;
    work.resident = resident;
    work.divisible = random.chance(0.8);
    for (const Device& device : devices)
      work.handicaps.push_back(random.log_uniform(1, device.cpu && random.chance(0.2) ? 100 : 2));
  }
  return program;
}

Steps run_program(const Program& program, std::uint64_t seed) {
  const std::vector<double> best = time_best_device(program, seed);
  const std::vector<double> steps = time_steps(program, seed);
  Program calm = program;
  calm.machine.crowding_seconds = 0;
  for (Device& device : calm.machine.devices) {
    device.delays = {};
    device.rival_seconds = 0;
  }
  const std::vector<double> calm_steps = time_steps(calm, seed);
  return {.warm = (warm_median(steps) - 10e-6 * static_cast<double>(program.kernels.size())) /
                  warm_median(best),
          .total = early_total(steps) / early_total(best),
          .worst = *std::max_element(calm_steps.begin() + 1, calm_steps.end()) /
                   (2 * warm_median(time_best_device(calm, seed)) + 1e-3)};
}

}  // namespace tandem::sim
