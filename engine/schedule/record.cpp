#include "schedule/record.hpp"

#include <bit>
#include <cmath>

namespace tandem::schedule {
namespace {

int power_of_two(double amount) {
  return static_cast<int>(std::bit_width(whole_units(amount, std::uint64_t{1} << 63)));
}

}  // namespace

double bytes_moved(const Job& job) {
  const auto units = static_cast<double>(job.units);
  double bytes = 0;
  for (const Candidate& device : job.devices)
    bytes = std::max(bytes, device.fixed_bytes_alone +
                                units * (device.bytes_in_per_unit + device.bytes_out_per_unit));
  return bytes;
}

Key Key::of(const Job& job) {
  const double items = static_cast<double>(job.units) * job.items_per_unit;
  // Less than a megabyte is lost in a launch's latency.
  const auto traffic = static_cast<std::uint64_t>(power_of_two(bytes_moved(job) / 1e6));
  return {power_of_two(items), job.variant ^ (traffic << 56)};
}

const TeamTiming* Record::find(Team team) const {
  const auto found = std::ranges::find(team_timings, team, &TeamTiming::team);
  return found == team_timings.end() ? nullptr : &*found;
}

bool Record::has_timed(Team team) const {
  const TeamTiming* timing = find(team);
  return timing != nullptr && timing->seconds.samples() > 0;
}

void Record::add_team_timing(Team team, double seconds, bool cold, bool trial) {
  auto timing = std::ranges::find(team_timings, team, &TeamTiming::team);
  if (timing == team_timings.end()) {
    if (team_timings.size() == max_team_timings)
      team_timings.erase(std::ranges::min_element(team_timings, {}, &TeamTiming::last_at));
    timing = team_timings.insert(team_timings.end(), {.team = team});
  }

  Estimate& estimate = timing->seconds;
  if (trial && estimate.samples() > 1 && seconds < estimate.value())
    estimate = Estimate(seconds, 2);  // Trials are too rare to wait for a second one.
  else if (cold)
    estimate.add_bound(seconds);
  else if (estimate.samples() == 3 && std::abs(seconds / estimate.value() - 1) < 0.3)
    estimate.add(std::lerp(estimate.value(), seconds, 0.3));  // Jitter must not change the team.
  else
    estimate.add(seconds);

  const bool afresh = trial || estimate.samples() < 3;
  timing->lowest = afresh ? estimate.value() : std::min(timing->lowest, estimate.value());
  timing->last_at = clock;
  timing->tries = std::min(timing->tries + 1, 100U);
}

void Record::doubt(double factor) {
  for (Cost& cost : costs) cost.doubt(factor);
  team_timings.clear();
  cost_map = {};
}

double scale_launch(double seconds, double ratio) {
  const double start_up = std::min(seconds, piece_overhead_seconds);
  return start_up + (seconds - start_up) * ratio;
}

}  // namespace tandem::schedule
