#include "schedule/cost_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "schedule/team.hpp"

namespace tandem::schedule {
namespace {

double median_of(std::vector<double>& values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Each device's relative slowness. Neighbouring pieces mostly cost the same, so where two devices
/// meet, the step between their readings is due to the devices.
std::array<double, max_devices> device_slowness(std::vector<Reading> in_order) {
  std::erase_if(in_order, [](const Reading& reading) { return !reading.exact(); });
  Team devices;
  for (const Reading& reading : in_order) devices.add(reading.device);
  std::array<double, max_devices> slowness{};
  std::vector<double> votes;
  for (int round = 0; round < 4; ++round) {
    for (const std::size_t device : devices) {
      votes.clear();
      for (std::size_t i = 0; i < in_order.size(); ++i) {
        if (in_order[i].device != device) continue;
        if (round == 0) votes.push_back(in_order[i].seconds.high);
        for (const std::size_t j : {i - 1, i + 1}) {
          if (round == 0 || j >= in_order.size() || in_order[j].device == device) continue;
          votes.push_back(in_order[i].seconds.high / in_order[j].seconds.high *
                          slowness[in_order[j].device]);
        }
      }
      if (!votes.empty()) slowness[device] = median_of(votes);
    }
  }
  return slowness;
}

}  // namespace

int meetings(const std::vector<Reading>& readings, std::size_t device) {
  int count = 0;
  for (const Reading& a : readings)
    for (const Reading& b : readings)
      count += a.units.end == b.units.begin && a.exact() && b.exact() &&
               (a.device == device) != (b.device == device);
  return count;
}

CostMap::CostMap(const std::vector<double>& costs) {
  if (costs.empty()) return;
  const auto [cheapest, highest] = std::ranges::minmax(costs);
  flat_ = highest < tuning.flat_ratio * cheapest;
  const double typical = std::inner_product(costs.begin(), costs.end(), costs.begin(), 0.0) /
                         std::accumulate(costs.begin(), costs.end(), 0.0);
  steep_ = typical > tuning.steep_ratio * cheapest;
  if (flat_) return;
  // A floor under the cost keeps every stretch's extent finite.
  before_.push_back(0);
  for (const double cost : costs) before_.push_back(before_.back() + std::max(cost, highest / 1e4));
  const double total = before_.back();
  for (double& part : before_) part /= total;
}

std::vector<double> CostMap::costs() const {
  if (flat_) return {1};
  std::vector<double> costs;
  for (std::size_t i = 1; i < before_.size(); ++i)
    costs.push_back((before_[i] - before_[i - 1]) * static_cast<double>(before_.size() - 1));
  return costs;
}

double CostMap::cost_before(std::uint64_t unit, std::uint64_t units) const {
  const std::size_t stretches = before_.size() - 1;
  const double at =
      static_cast<double>(unit) / static_cast<double>(units) * static_cast<double>(stretches);
  const std::size_t i = std::min(static_cast<std::size_t>(at), stretches - 1);
  return before_[i] + (before_[i + 1] - before_[i]) * (at - static_cast<double>(i));
}

double CostMap::density(Range range, std::uint64_t units) const {
  if (flat() || range.empty()) return 1;
  const double part = cost_before(range.end, units) - cost_before(range.begin, units);
  return std::max(part * static_cast<double>(units) / static_cast<double>(range.size()), 1e-4);
}

double CostMap::extent(std::uint64_t begin, double average_units, std::uint64_t units) const {
  if (flat()) return average_units;
  const auto all = static_cast<double>(units);
  const double goal = cost_before(begin, units) + average_units / all;
  if (goal >= 1) return std::max(average_units, all);
  const auto above = std::ranges::upper_bound(before_, goal);
  const double stretches =
      static_cast<double>(above - before_.begin()) - (*above - goal) / (*above - *(above - 1));
  return stretches / static_cast<double>(before_.size() - 1) * all - static_cast<double>(begin);
}

CostMap CostMap::updated(std::vector<Reading> readings, std::uint64_t units) const {
  if (readings.size() < 3) return *this;
  // Only the surprises are applied, which keeps detail finer than this launch's pieces.
  for (Reading& reading : readings)
    reading.seconds = reading.seconds / density(reading.units, units);
  std::ranges::sort(readings, {}, [](const Reading& reading) { return reading.units.begin; });
  const auto slowness = device_slowness(readings);
  std::erase_if(readings, [&](const Reading& reading) { return slowness[reading.device] == 0; });
  double seconds = 0;
  for (const Reading& reading : readings)
    seconds += reading.exact()
                   ? reading.seconds.high * reading.units.count() * density(reading.units, units)
                   : 0;
  if (seconds < tuning.slack_seconds) return CostMap({1});  // Too short to tell, or to matter.
  const auto surprise_in = [&](const Reading& reading, Range stretch) {
    const Bounds bounds = reading.seconds / slowness[reading.device];
    const double ratio = reading.exact() ? bounds.high : std::clamp(1.0, bounds.low, bounds.high);
    // A peak that was not found again is levelled, however narrow.
    return ratio < 0.5 ? ratio * density(reading.units, units) / density(stretch, units) : ratio;
  };

  const auto stretches = static_cast<std::size_t>(std::min<std::uint64_t>(max_stretches, units));
  const auto edge = [&](std::size_t i) {
    return units / stretches * i + units % stretches * i / stretches;
  };
  std::vector<double> costs(stretches);
  auto first = readings.begin();
  for (std::size_t i = 0; i < stretches; ++i) {
    const Range stretch{edge(i), edge(i + 1)};
    while (first + 1 != readings.end() && first->units.end <= stretch.begin) ++first;
    double surprise = 0;
    double covered = 0;
    for (auto it = first; it != readings.end() && it->units.begin < stretch.end; ++it) {
      const auto overlap =
          static_cast<double>(std::clamp(it->units.end, stretch.begin, stretch.end) -
                              std::max(it->units.begin, stretch.begin));
      surprise += overlap * surprise_in(*it, stretch);
      covered += overlap;
    }
    surprise = covered > 0 ? surprise / covered : surprise_in(*first, stretch);
    // Once there is a map, one launch's noise moves it only part of the way.
    costs[i] =
        density(stretch, units) * (measured() ? std::pow(surprise, tuning.map_weight) : surprise);
  }
  return CostMap(costs);
}

}  // namespace tandem::schedule
