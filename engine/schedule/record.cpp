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

const Outcome* Record::find(Team team) const {
  const auto found = std::ranges::find(outcomes, team, &Outcome::team);
  return found == outcomes.end() ? nullptr : &*found;
}

bool Record::has_timed(Team team) const {
  const Outcome* outcome = find(team);
  return outcome != nullptr && outcome->seconds.samples() > 0;
}

void Record::add_outcome(Team team, double seconds, bool cold, bool trial) {
  auto outcome = std::ranges::find(outcomes, team, &Outcome::team);
  if (outcome == outcomes.end()) {
    if (outcomes.size() == max_outcomes)
      outcomes.erase(std::ranges::min_element(outcomes, {}, &Outcome::last_at));
    outcome = outcomes.insert(outcomes.end(), {.team = team});
  }

  Estimate& estimate = outcome->seconds;
  if (trial && estimate.samples() > 1 && seconds < estimate.value())
    estimate = Estimate(seconds, 2);  // Trials are too rare to wait for a second one.
  else if (cold)
    estimate.add_bound(seconds);
  else if (estimate.samples() == 3 && std::abs(seconds / estimate.value() - 1) < 0.3)
    estimate.add(std::lerp(estimate.value(), seconds, 0.3));  // Jitter must not change the team.
  else
    estimate.add(seconds);

  const bool afresh = trial || estimate.samples() < 3;
  outcome->lowest = afresh ? estimate.value() : std::min(outcome->lowest, estimate.value());
  outcome->last_at = clock;
  outcome->tries = std::min(outcome->tries + 1, 100U);
}

void Record::doubt(double factor) {
  for (Cost& cost : costs) cost.doubt(factor);
  outcomes.clear();
  terrain = {};
}

double scale_launch(double seconds, double ratio) {
  const double start_up = std::min(seconds, piece_overhead_seconds);
  return start_up + (seconds - start_up) * ratio;
}

}  // namespace tandem::schedule
