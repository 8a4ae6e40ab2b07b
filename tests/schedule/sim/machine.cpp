#include "schedule/sim/machine.hpp"

#include <cmath>
#include <fstream>
#include <iterator>
#include <map>
#include <numeric>
#include <string>

namespace tandem::sim {

double Random::uniform(double low, double high) {
  return low + (high - low) * static_cast<double>(bits_()) / 4294967296.0;
}

double Random::log_uniform(double low, double high) {
  return low * std::pow(high / low, uniform());
}

std::uint64_t Random::below(std::uint64_t count) {
  return static_cast<std::uint64_t>(uniform() * static_cast<double>(count));
}

std::span<const double> trace(const std::string& name, bool held_out) {
  static std::map<std::string, std::vector<double>> traces;
  std::vector<double>& delays = traces[name];
  if (delays.empty()) {
    std::ifstream file(TRACES + name + ".txt");
    delays.assign(std::istream_iterator<double>(file), {});
    std::vector<double> sorted = delays;
    std::ranges::sort(sorted);
    const double usual = sorted.at(sorted.size() / 20);
    for (double& delay : delays) delay = std::max(0.0, delay - usual) * 1e-6;
  }
  return std::span(delays).subspan(held_out ? delays.size() / 2 : 0, delays.size() / 2);
}

std::vector<schedule::Hardware> Machine::hardware() const {
  std::vector<schedule::Hardware> list;
  list.reserve(devices.size());
  for (const Device& device : devices)
    list.push_back({.key = "device " + std::to_string(list.size()),
                    .speed_guess = device.guess > 0 ? device.guess : device.speed,
                    .has_own_memory = device.link > 0,
                    .shares_host_cores = device.cpu,
                    .has_watchdog = !device.cpu,
                    .may_recompile = device.cpu});
  return list;
}

void Work::shape(const std::vector<double>& density) {
  cumulative.assign(density.size() + 1, 0);
  std::partial_sum(density.begin(), density.end(), cumulative.begin() + 1);
  const double total = cumulative.back();
  for (double& part : cumulative) part /= total;
}

double Work::weight(Range range) const {
  const auto before = [&](std::uint64_t unit) {
    const std::size_t stretches = cumulative.size() - 1;
    const double at = static_cast<double>(unit * stretches) / static_cast<double>(units);
    const std::size_t index = std::min(static_cast<std::size_t>(at), stretches - 1);
    return std::lerp(cumulative[index], cumulative[index + 1], at - static_cast<double>(index));
  };
  return (before(range.end) - before(range.begin)) * static_cast<double>(units);
}

double Work::peak(Range range) const {
  const std::size_t stretches = cumulative.size() - 1;
  double most = 0;
  for (auto i = range.begin * stretches / units; i <= (range.end - 1) * stretches / units; ++i)
    most = std::max(most, cumulative[i + 1] - cumulative[i]);
  return most * static_cast<double>(stretches);
}

schedule::Job Work::job(const Machine& machine) const {
  using enum schedule::Candidate::State;
  const double bytes_per_unit = (bytes_in + bytes_out) * items_per_unit;
  schedule::Job job{.kernel = kernel,
                    .units = units,
                    .items_per_unit = items_per_unit,
                    .variant = variant,
                    .bytes_per_unit = bytes_per_unit,
                    .wide_units = static_cast<std::uint64_t>(std::ceil(65536 / items_per_unit)),
                    .divisible = divisible,
                    .shadows = schedule::Job::Shadows::parts,
                    .resident = resident,
                    .move_bytes_per_unit = resident ? bytes_per_unit : 0};
  for (const Device& device : machine.devices) {
    const bool linked = device.link > 0 && !resident;
    job.devices.push_back({.state = device.asleep ? asleep : ready,
                           .fill_units = device.fill_units,
                           .depth = linked            ? pipeline_depth
                                    : device.link > 0 ? 2U
                                                      : 1U,
                           .bytes_in_per_unit = linked ? bytes_in * items_per_unit : 0,
                           .bytes_out_per_unit = linked ? bytes_out * items_per_unit : 0});
  }
  return job;
}

schedule::Timing stage_times(const Device& device, const Work& work, Range range) {
  const auto units = static_cast<double>(range.size());
  const auto fill = static_cast<double>(device.fill_units);
  double weight = work.weight(range) * std::max(1.0, fill / units);
  if (device.tail > 0) weight += device.tail * fill * work.peak(range);
  const auto transfer = [&](double bytes) {
    return device.link > 0 && bytes > 0 && !work.resident
               ? 10e-6 + units * work.items_per_unit * bytes / device.link
               : 0;
  };
  return {
      .upload_seconds = transfer(work.bytes_in),
      .kernel_seconds = device.latency + weight * work.items_per_unit * work.cost / device.speed,
      .download_seconds = transfer(work.bytes_out)};
}

double ideal_seconds(const Machine& machine, const Work& work) {
  const auto items_by = [&](double time) {
    double in_place = 0;
    double linked = 0;
    for (const Device& device : machine.devices) {
      const double alive = std::min(time, device.lost_at);
      const double full_speed = std::min(alive, device.slows_at);
      const double computed = (full_speed + alive) / 2 * device.speed / work.cost;
      const double bytes = work.resident ? 0 : std::max(work.bytes_in, work.bytes_out);
      if (device.link == 0)
        in_place += computed;
      else
        linked += bytes > 0 ? std::min(computed, alive * device.link / bytes) : computed;
    }
    if (machine.bus == never) return in_place + linked;
    const double carried = time * machine.bus / (work.bytes_in + work.bytes_out);
    in_place = std::min(in_place, carried);
    return in_place + std::min(linked, (carried - in_place) / machine.crossings);
  };
  double low = 1e-9;
  double high = 1e9;
  for (int step = 0; step < 40; ++step) {
    const double middle = std::sqrt(low * high);
    (items_by(middle) < work.items() ? low : high) = middle;
  }
  return high;
}

}  // namespace tandem::sim
