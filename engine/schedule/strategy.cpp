#include "schedule/strategy.hpp"

namespace tandem::schedule {
namespace {

/// After this long, a stored profile is no longer a reason to leave a device asleep.
constexpr double recheck_sleepers_seconds = 30;

Team narrowed(Team team, Team preferred) { return preferred.empty() ? team : preferred; }

Shares fixed_shares(const Job& job, Team weighted) {
  std::vector<double> weights(job.devices.size());
  for (const std::size_t device : weighted) weights[device] = job.split[device];
  return proportional_shares(job.units, weights);
}

double fixed_seconds(const Forecast& forecast, const Shares& shares) {
  double seconds = 0;
  for (const std::size_t device : holders(shares)) {
    const double part = static_cast<double>(shares[device].size()) / forecast.units();
    seconds = std::max(seconds, forecast.modelled(Team::of(device)) * part);
  }
  return seconds;
}

/// One piece each is then both cheapest and safe.
bool is_brief_and_predictable(const Forecast& forecast, Team team) {
  return !team.single() && forecast.modelled(team) < brief_launch_seconds &&
         team == team.where([&](std::size_t d) {
           return forecast.predictable(d) && forecast.job().devices[d].busy_seconds == 0;
         });
}

}  // namespace

Team devices_that_are(Candidate::State state, const Job& job) {
  Team team;
  for (std::size_t device = 0; device < job.devices.size(); ++device)
    if (job.devices[device].state == state) team.add(device);
  return team;
}

Strategy choose_strategy(const Forecast& forecast) {
  using enum Candidate::State;
  const Job& job = forecast.job();
  Strategy strategy{.key = forecast.key(),
                    .familiar = forecast.familiar(),
                    .spent_seconds = forecast.profile().spent_seconds()};
  Team usable = devices_that_are(ready, job);
  const Team later = devices_that_are(asleep, job) | devices_that_are(building, job);
  const Team weighted = (usable | later).where([&](std::size_t d) {
    return d < job.split.size() && job.split[d] > 0;
  });
  Shares& shares = strategy.partition.shares;

  strategy.fixed = job.divisible && job.units > 0 && !weighted.empty();
  if (strategy.fixed) {
    shares = fixed_shares(job, weighted);
    strategy.choice = {holders(shares), "The split was fixed by the caller."};
  } else {
    if (!job.divisible) {
      const auto fits = [&](std::size_t d) { return job.devices[d].max_units >= job.units; };
      usable = narrowed(usable, usable.where(fits));
      usable = narrowed(usable, usable & weighted);
    }
    strategy.choice = job.keeps_every_device
                          ? Choice{usable, "Each works on the data that it holds."}
                          : choose_team(forecast, usable);
    if (job.resident && job.units > 0) {
      // An indivisible job cannot follow data that is spread out.
      const auto whole = [&](std::size_t d) { return job.devices[d].held == Range{0, job.units}; };
      strategy.partition = partition_resident(forecast, strategy.choice,
                                              job.divisible ? usable : usable.where(whole));
      if (const Team team = holders(shares); team != strategy.choice.team)
        strategy.choice = {team, "The data is on these devices, and moving it would not pay yet."};
    } else if (job.units >= max_devices &&
               is_brief_and_predictable(forecast, strategy.choice.team)) {
      shares = balanced_shares(forecast, strategy.choice.team, {});
    }
    strategy.welcome = later.where([&](std::size_t d) {
      return strategy.spent_seconds > recheck_sleepers_seconds ||
             forecast.could_help(d, strategy.choice.team);
    });
  }

  if (shares.empty()) strategy.cost_map = forecast.record().cost_map;
  const Team team = strategy.choice.team;
  if (!shares.empty() || !job.divisible || (job.deferred && team.single()))
    strategy.choice.reserve = {};
  const Team known = team.where([&](std::size_t d) { return forecast.pace(d).known; });
  if (!known.empty())
    strategy.expected_seconds =
        strategy.fixed ? fixed_seconds(forecast, shares) : forecast.expected(known);
  return strategy;
}

}  // namespace tandem::schedule
