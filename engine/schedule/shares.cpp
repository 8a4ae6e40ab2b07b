#include "schedule/shares.hpp"

#include <utility>

namespace tandem::schedule {
namespace {

/// Shares that follow what the devices hold, or none if that leaves a gap. Units that two devices
/// hold, as in a halo, are divided between them.
Shares held_shares(const Job& job, Team usable) {
  Shares shares(job.devices.size());
  Range* last = nullptr;
  for (const std::size_t device : usable) {
    const Range held{job.devices[device].held.begin,
                     std::min(job.devices[device].held.end, job.units)};
    const std::uint64_t covered = last == nullptr ? 0 : last->end;
    if (held.end <= covered || held.begin >= held.end) continue;
    if (held.begin > covered) return {};
    std::uint64_t cut = 0;
    if (last != nullptr) {
      const std::uint64_t overlap = covered - std::max(held.begin, last->begin);
      cut = last->end = covered - overlap / 2;
    }
    last = &(shares[device] = {cut, held.end});
  }
  if (last == nullptr || last->end < job.units) return {};
  return shares;
}

double slowest_share_seconds(const Forecast& forecast, const Shares& shares) {
  double seconds = 0;
  for (const std::size_t device : holders(shares)) {
    const Pace& pace = forecast.pace(device);
    const auto units = static_cast<double>(shares[device].size());
    seconds = std::max(seconds, pace.fixed_shared + pace.stream_seconds(units));
  }
  return seconds;
}

double move_seconds(const Job& job, const Shares& shares) {
  double units = 0;
  for (const std::size_t device : holders(shares)) {
    const Range share = shares[device];
    const Range held = job.devices[device].held;
    const std::uint64_t kept = std::clamp(held.end, share.begin, share.end) -
                               std::clamp(held.begin, share.begin, share.end);
    units += static_cast<double>(share.size() - kept);
  }
  if (units == 0) return 0;
  return units * job.move_bytes_per_unit * usual_seconds_per_byte + 8 * piece_overhead_seconds;
}

/// The part of a launch's time that a trial of `rival` might save. What it will save is the thing
/// unknown, so its new devices are taken to be as fast as they could turn out.
double hoped_gain(const Forecast& forecast, Team holding, Team rival) {
  constexpr double most = 0.5;
  constexpr double error_of_a_guess = 4;
  if (rival.within(holding)) return most;
  const auto best_guess = [&](Team team) {
    double best = 0;
    for (const std::size_t device : team)
      best = std::max(best, forecast.profile().hardware(device).speed_guess);
    return best;
  };
  const bool is_better = best_guess(rival) > best_guess(holding);
  // A short launch is nearly all overhead, which neither one more device nor a weaker one reduces.
  if (forecast.expected(holding) < 2 * piece_overhead_seconds &&
      (!is_better || holding.within(rival)))
    return 0;
  // A timing carried over from small launches says little of a device that is built to be faster.
  if (is_better) return most;
  double speed = 0;
  double hoped_speed = 0;
  for (const std::size_t device : holding | rival) {
    const double alone = 1 / forecast.modelled(Team::of(device));
    if (holding.has(device)) speed += alone;
    if (rival.has(device)) hoped_speed += holding.has(device) ? alone : error_of_a_guess * alone;
  }
  // A trial moves the data there and back, which a gain near the margin would never repay.
  const double gain = 1 - speed / hoped_speed;
  return gain < 2 * worthwhile_gain ? 0 : std::min(gain, most);
}

/// What a GPU's launches would wait for a CPU's driver, the first time that it is tried beside
/// them.
double first_compilation(const Forecast& forecast, Team holding, Team rival) {
  const auto is_cpu = [&](std::size_t d) { return forecast.profile().hardware(d).cpu; };
  const Team untried =
      rival.where([&](std::size_t d) { return is_cpu(d) && !forecast.pace(d).known; });
  return holding.where(is_cpu).empty() && !untried.empty() ? recompile_seconds : 0;
}

}  // namespace

Shares proportional_shares(std::uint64_t units, std::span<const double> weights) {
  const double largest = *std::ranges::max_element(weights);
  Team weighted;
  double total = 0;
  for (std::size_t device = 0; device < weights.size(); ++device) {
    if (weights[device] <= 0) continue;
    weighted.add(device);
    total += weights[device] / largest;
  }
  const auto exact = [&](std::size_t d) {
    return static_cast<double>(units) * (weights[d] / largest) / total;
  };

  // Each `end` holds a size until the shares are laid out.
  Shares shares(weights.size());
  std::uint64_t left = units;
  for (const std::size_t device : weighted) {
    if (exact(device) >= 1 && left > 0) shares[device].end = whole_units(exact(device), left);
    left -= shares[device].end;
  }
  for (; left > 0; --left) {
    const auto surplus = [&](std::size_t d) {
      return static_cast<double>(shares[d].end) - exact(d);
    };
    ++shares[weighted.lowest(surplus)].end;
  }
  std::uint64_t begin = 0;
  for (Range& share : shares) {
    if (share.empty()) continue;
    share = {begin, begin + share.end};
    begin = share.end;
  }
  return shares;
}

Shares balanced_shares(const Forecast& forecast, Team team, Team probing) {
  const auto supply = [&](std::size_t d) {
    const Pace& pace = forecast.pace(d);
    return Supply{pace.fixed_shared + pace.latency, pace.per_unit()};
  };
  const double units = forecast.units();
  const double finish = common_finish(team, units, supply);
  std::vector<double> weights(forecast.job().devices.size());
  for (const std::size_t device : team) {
    const Pace& pace = forecast.pace(device);
    double share = (finish - supply(device).start) / pace.per_unit();
    if (!pace.known) share /= 8;  // Specifications are often that far out.
    const double least = probing.has(device) ? std::min(pace.fill, units / 8) : 0;
    weights[device] = std::max({share, least, 1.0});
  }
  return proportional_shares(forecast.job().units, weights);
}

Team holders(const Shares& shares) {
  Team team;
  for (std::size_t device = 0; device < shares.size(); ++device)
    if (!shares[device].empty()) team.add(device);
  return team;
}

Partition partition_resident(const Forecast& forecast, const Choice& choice, Team usable) {
  const Job& job = forecast.job();
  Partition stay{.shares = held_shares(job, usable)};
  const Team team = holders(stay.shares);
  if (team.single() && team == choice.team) return stay;

  Shares target = balanced_shares(forecast, choice.team, choice.probing);
  const double copy = move_seconds(job, target);
  if (team.empty() || copy == 0) return {.shares = std::move(target)};
  if (team.where([&](std::size_t d) { return forecast.trusted(d); }) != team) {
    stay.balance = 0;  // Not yet known.
    return stay;
  }

  if (!team.single())
    stay.balance =
        std::min(1.0, slowest_share_seconds(forecast, balanced_shares(forecast, team, {})) /
                          slowest_share_seconds(forecast, stay.shares));
  const double seconds = forecast.expected(team) / stay.balance;
  const bool exploring = choice.team != team && (choice.trial || !choice.probing.empty());
  const double gain = exploring ? seconds * hoped_gain(forecast, team, choice.team)
                                : seconds - forecast.expected(choice.team);
  if (gain < 0.025 * seconds) return stay;

  // A move also disturbs its launch, and that keeps noise from shifting a boundary.
  const Record& record = forecast.record();
  const double price =
      (copy + seconds / 2) * record.move_threshold + first_compilation(forecast, team, choice.team);
  if (record.regret > 0 && record.regret >= price)
    return {.shares = std::move(target), .moves = true};
  stay.regret = gain * (1 + job.repeated_seconds / seconds);
  constexpr double few_launches = 64;
  stay.moves_soon = record.regret + few_launches * gain >= price;
  return stay;
}

}  // namespace tandem::schedule
