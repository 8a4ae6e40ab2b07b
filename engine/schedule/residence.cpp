#include "schedule/residence.hpp"

namespace tandem::schedule {
namespace {

const Residence& residence_of(const Job& job) {
  static const Residence unused;
  return job.residence ? *job.residence : unused;
}

/// A kernel that is no longer launched fades away.
double launch_rate(const Residence::Use& use, double clock) {
  return use.launches / std::max(use.interval, clock - use.at);
}

/// The sum of `term` over the launches of other kernels that go with one of the job's.
template <class Term>
double sum_over_others(const Job& job, Term term) {
  const Residence& residence = residence_of(job);
  const auto own = std::ranges::find(residence.uses, job.kernel, &Residence::Use::kernel);
  if (own == residence.uses.end()) return 0;
  const double own_rate =
      (1 + job.repeats.count) / std::max(own->interval, residence.clock - own->at);
  double total = 0;
  for (const Residence::Use& use : residence.uses)
    if (use.kernel != job.kernel) total += term(use) * launch_rate(use, residence.clock) / own_rate;
  return total;
}

Supply supply_of(const Forecast& forecast, std::size_t d) {
  const Pace& pace = forecast.pace(d);
  const double others = sum_over_others(
      forecast.job, [&](auto& use) { return use.gather_seconds > 0 ? 0 : use.alone[d]; });
  return {pace.fixed_shared + pace.latency, pace.per_unit() + others / forecast.units()};
}

double slowest_share_seconds(const Forecast& forecast, const Shares& shares) {
  double seconds = 0;
  for (const std::size_t d : holders(shares)) {
    const Supply supply = supply_of(forecast, d);
    seconds = std::max(seconds, supply.start + supply.per_unit * shares[d].count());
  }
  return seconds;
}

/// What a device gains comes over its link, and what it loses goes back over it.
double move_seconds(const Forecast& forecast, const Shares& shares) {
  const Job& job = forecast.job;
  return job.move_bytes_per_unit * Team::all(shares.size()).sum([&](std::size_t d) {
    const Range held = job.devices[d].held;
    const auto within = [&](std::uint64_t unit) {
      return std::clamp(unit, shares[d].begin, shares[d].end);
    };
    const double kept = Range{within(held.begin), within(held.end)}.count();
    const Cost& cost = forecast.record.costs[d];
    if (job.devices[d].depth == 1) return (shares[d].count() - kept) * tuning.link_seconds_per_byte;
    return (shares[d].count() - kept) * cost.upload.at() +
           (held.count() - kept) * cost.download.at();
  });
}

}  // namespace

double seconds_of_other_kernels(const Forecast& forecast, Team team) {
  return sum_over_others(forecast.job, [&](const Residence::Use& use) {
    const auto timed = std::ranges::find(use.teams, team, &TeamTime::team);
    if (timed != use.teams.end()) return timed->seconds.at();
    const double fastest = use.alone[team.lowest([&](std::size_t d) { return use.alone[d]; })];
    if (team.single()) return fastest;
    if (use.gather_seconds > 0) return fastest + use.gather_seconds;
    return 1 / team.sum([&](std::size_t d) { return 1 / use.alone[d]; }) + 2 * tuning.piece_seconds;
  });
}

Shares balanced_shares(const Forecast& forecast, Team team) {
  const auto supply = [&](std::size_t d) { return supply_of(forecast, d); };
  const double finish = common_finish(team, forecast.units(), supply);
  std::vector<double> weights(forecast.job.devices.size());
  for (const std::size_t d : team)
    weights[d] = forecast.pace(d).known()
                     ? std::max((finish - supply(d).start) / supply(d).per_unit, 1.0)
                     : forecast.hardware(d).speed_guess;
  return proportional_shares(forecast.job.units, weights);
}

Partition partition_resident(const Forecast& forecast, const Shares& held, Team chosen,
                             Team usable) {
  const Job& job = forecast.job;
  const Residence& residence = residence_of(job);
  const Team holding = holders(held);
  const bool under_way =
      job.divisible && !residence.heading.empty() && residence.heading.within(usable);
  const Team team = under_way ? residence.heading : chosen;
  Partition partition{.shares = held};
  if (holding.single() && holding == team) return partition;
  const Shares target = balanced_shares(forecast, team);
  const double copy = move_seconds(forecast, target);
  if (holding.empty() || copy == 0) return {.shares = target};
  if (!forecast.pace(holding.first()).known()) return partition;

  if (!holding.any([&](std::size_t d) { return !forecast.established(d); }))
    partition.balance =
        std::min(1.0, slowest_share_seconds(forecast, balanced_shares(forecast, holding)) /
                          slowest_share_seconds(forecast, held));
  const auto step_seconds = [&](Team of) {
    return forecast.seconds(of) + seconds_of_other_kernels(forecast, of);
  };
  const double step = step_seconds(holding) / partition.balance;
  const double gain = step - step_seconds(team);
  // In a queue a short launch is nearly all overhead, which only a better device could reduce.
  const auto best_of = [&](Team of) {
    return forecast
        .hardware(of.lowest([&](std::size_t d) { return -forecast.hardware(d).speed_guess; }))
        .speed_guess;
  };
  const double least_gain = best_of(team) > best_of(holding) ? 0 : tuning.piece_seconds;
  if (!under_way && gain < std::max(tuning.margin * step, least_gain)) return partition;

  // A move also disturbs its launch, and that keeps noise from shifting a boundary.
  const double stalls = sum_over_others(job, [&](auto& use) {
    return (team - holding).sum([&](std::size_t d) { return use.stalls[d]; });
  });
  const double price =
      (copy + tuning.wake_up_seconds + step / 2) * residence.move_threshold + stalls;
  if (!under_way && residence.regret < price) {
    partition.loss = gain / step;
    partition.moves_soon = residence.regret + tuning.horizon * gain >= price;
    return partition;
  }
  // No launch waits long for the copy, or for a device that a sample made seem faster than it is.
  double part =
      job.divisible ? ((tuning.max_slowdown - 1) * step + tuning.slack_seconds) / 2 / copy : 1;
  for (const std::size_t d : job.divisible ? team : Team()) {
    const double most =
        std::max(tuning.growth * held[d].count(), forecast.units() * tuning.first_share);
    if (target[d].count() > most && forecast.lead(holding.first(), d) > tuning.clear_lead)
      part = std::min(part, (most - held[d].count()) / (target[d].count() - held[d].count()));
  }
  if (part >= 1) return {.shares = target, .moves = true};
  std::vector<double> weights(held.size());
  for (std::size_t d = 0; d < held.size(); ++d)
    weights[d] = std::lerp(held[d].count(), target[d].count(), part);
  Shares shares = proportional_shares(job.units, weights);
  return {.shares = shares == held ? target : shares,
          .moves = true,
          .heading = team,
          .limit_seconds = tuning.max_slowdown * step + tuning.stall_seconds};
}

Residence residence_after(const Forecast& forecast, const Partition& partition, double seconds) {
  const Job& job = forecast.job;
  Residence after = residence_of(job);
  after.clock += seconds + job.repeats.seconds;
  // A loss within the margin may be noise, and so wears the regret away.
  const double loss = partition.loss > 0 ? partition.loss : -tuning.margin;
  after.regret =
      partition.moves ? 0 : std::max(0.0, after.regret + loss * (seconds + job.repeats.seconds));
  if (partition.moves && partition.heading.empty())
    after.move_threshold =
        std::min(after.move_threshold * tuning.move_threshold_growth, tuning.max_move_threshold);
  // If a launch on the way is far too slow, the rest of the move waits for a second look.
  after.heading = seconds < partition.limit_seconds ? partition.heading : Team();

  const auto earlier = std::ranges::find(after.uses, job.kernel, &Residence::Use::kernel);
  Residence::Use use{.kernel = job.kernel, .launches = 1 + job.repeats.count, .at = after.clock};
  use.interval =
      std::max(after.clock - (earlier == after.uses.end() ? 0 : earlier->at), tuning.gpu_latency);
  if (!job.divisible)
    use.gather_seconds = tuning.piece_seconds + 2 * forecast.units() * job.move_bytes_per_unit *
                                                    tuning.link_seconds_per_byte;
  for (std::size_t d = 0; d < job.devices.size(); ++d) {
    use.alone.push_back(forecast.modelled(Team::of(d)));
    use.stalls.push_back(
        std::max(forecast.compile_seconds(d, 0), forecast.compile_seconds(d, forecast.units())));
  }
  for (const TeamTime& timed : forecast.record.teams)
    use.teams.push_back({timed.team, {forecast.seconds(timed.team), 0}});
  std::erase_if(after.uses, [&](const Residence::Use& other) {
    return other.kernel == job.kernel || after.clock - other.at > tuning.horizon * other.interval;
  });
  after.uses.push_back(std::move(use));
  return after;
}

}  // namespace tandem::schedule
