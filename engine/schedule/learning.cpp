// What a finished launch adds to its kernel's profile.
#include "schedule/balancer.hpp"

namespace tandem::schedule {

std::shared_ptr<const Residence> Balancer::update_profile(Profile& profile, double seconds) const {
  if (job_.units == 0) return job_.residence;
  Key learned_for = key();
  // Later launches may have had other scalars, and the next will start from the latest of those.
  if (job_.shadow_of && profile.harmless_variants > 0 && !profile.records.empty() &&
      profile.records.back().key.size_class == learned_for.size_class)
    learned_for = profile.records.back().key;
  Record record = profile.recall(learned_for, forecast_.items());
  if (!job_.shadow_of) {
    const bool has_changed = !forecast_.familiar && learn_scalars(profile, record);
    profile.spent_seconds += seconds + job_.repeats.seconds;
    record.seconds += seconds + job_.repeats.seconds;
    if (choice_.shadow) record.regret += choice_.shadow->copy_seconds;
    if (choice_.team != choice_.usual)
      record.regret += switch_seconds(job_) + std::max(seconds - forecast_.seconds(choice_.usual),
                                                       tuning.margin * seconds);
    for (Cost& cost : record.costs)
      for (const auto stage : Cost::stages) (cost.*stage).widen(tuning.ageing);
    for (TeamTime& timed : record.teams) timed.seconds.widen(tuning.ageing);
    if (!has_shares()) learn_cost_map(record);
    learn_team(record, has_changed ? Estimate() : forecast_.team_time(choice_.team), seconds);
  }
  // The device that did most comes first, so that it is the measure for any other that is new.
  for (Team rest = Team::all(workers_.size()); !rest.empty();) {
    const std::size_t device =
        rest.lowest([&](std::size_t d) { return -workers_[d].findings().units; });
    rest.remove(device);
    learn_cost(profile, record, device);
  }
  profile.keep(std::move(record));
  if (!job_.resident) return nullptr;
  return std::make_shared<const Residence>(
      residence_after(Forecast(job_, profile), partition_, seconds));
}

void Balancer::add_late_piece(Profile& profile, std::size_t device) const {
  Record record = profile.recall(key(), forecast_.items());
  learn_cost(profile, record, device);
  profile.keep(std::move(record));
}

/// If new scalars changed the cost on the device that did most, they have on the others too.
bool Balancer::learn_scalars(Profile& profile, Record& record) const {
  const std::size_t device = Team::all(workers_.size()).lowest([&](std::size_t d) {
    return -workers_[d].findings().units;
  });
  const Worker::Findings& findings = workers_[device].findings();
  const Estimate& before = record.costs[device].kernel;
  if (findings.warm_pieces == 0 || record.seconds == 0 || !before.known()) return false;
  const Bounds ratio = findings.stages[0].bounds() / before.at();
  const double factor = std::clamp(1.0, ratio.low, ratio.high);
  // In another team, a device can be several times slower for no other reason.
  const double tolerance =
      (choice_.team == record.last_team ? tuning.flat_ratio : tuning.steep_ratio) *
      std::exp(before.spread());
  const double seconds = before.at() * findings.units * job_.items_per_unit;
  const bool has_changed = std::max(factor, 1 / factor) > tolerance &&
                           std::abs(factor - 1) * seconds > 2 * tuning.piece_seconds;
  profile.harmless_variants =
      has_changed ? 0 : std::min(profile.harmless_variants + 1, tuning.harmless_variants);
  if (has_changed) record.doubt(std::abs(std::log(factor)) / 4, factor);
  return has_changed;
}

/// A device alone may gain the others' use of the memory bus if that was busy, the cores that
/// copied for them, and their power.
double Balancer::relief(std::size_t device) const {
  const Team company = Team::all(workers_.size()).where([&](std::size_t d) {
    return workers_[d].findings().pieces > 0;
  });
  if (!company.has(device) || company.single()) return 1;
  const Team waiting = waiting_for_copies();
  const auto traffic = [&](std::size_t d) {
    const Pace pace = workers_[d].usual_pace();
    const Candidate& candidate = job_.devices[d];
    const double staged =
        tuning.staged_crossings * (candidate.bytes_in_per_unit + candidate.bytes_out_per_unit);

    return (pace.pipelined ? (waiting.has(d) ? staged : 0)
                           : job_.bytes_per_unit + job_.whole_bytes / forecast_.units()) /
           pace.per_unit();
  };
  const double total = company.sum(traffic);
  const double part =
      total > tuning.busy_bus_bytes_per_second && traffic(device) > 0 ? traffic(device) / total : 1;
  const bool has_cpu =
      company.any([&](std::size_t d) { return forecast_.hardware(d).shares_host_cores; });
  const Worker::Findings& findings = workers_[device].findings();
  const bool waited = forecast_.hardware(device).shares_host_cores && !waiting.empty();
  const double waits = waited ? findings.pieces * tuning.core_wait_seconds /
                                    (findings.units * workers_[device].usual_pace().kernel)
                              : 0;
  return std::max(
      std::min({part, 1 - waits,
                forecast_.hardware(device).has_own_memory && !has_cpu ? 1 : tuning.shared_power}),
      1 / tuning.largest_slowdown);
}

void Balancer::learn_cost_map(Record& record) const {
  const Team waiting = waiting_for_copies();
  std::vector<Reading> readings = readings_;
  for (Reading& reading : waiting.empty() ? std::span<Reading>() : readings) {
    // A device that works in place may only have been waiting for the bus, or for a core. And
    // NVIDIA's kernels wait for the next piece's upload, which may be several times as long.
    const double upload = workers_[reading.device].usual_pace().upload;
    if (!forecast_.hardware(reading.device).has_own_memory ||
        reading.seconds.high < tuning.growth * upload)
      reading.seconds.low = 0;
  }
  record.cost_map = map_.updated(std::move(readings), job_.units);
  // On a crowded bus, pieces differ that much for no other reason.
  if (!waiting.empty() && !record.cost_map.steep()) record.cost_map = CostMap({1});
}

void Balancer::learn_cost(Profile& profile, Record& record, std::size_t device) const {
  const Worker::Findings& findings = workers_[device].findings();
  // Each piece's time is set against what the work there is now thought to cost.
  const CostMap& map = has_shares() ? map_ : record.cost_map;
  Average kernel;
  double overdue = 0;
  double work = 0;
  for (const Reading& reading : readings_) {
    if (reading.device != device) continue;
    const double density = job_.shadow_of ? 1 : map.density(reading.units, job_.units);
    const Bounds seconds = reading.seconds / (density * job_.items_per_unit);
    if (seconds.high == never) {
      overdue = seconds.low;
    } else {
      kernel.add(seconds, density * reading.units.count());
      work += density * reading.units.count();
    }
  }
  if (kernel.empty() && overdue == 0) return;

  Cost& cost = record.costs[device];
  cost = forecast_.believed(record, device);
  const double before = cost.kernel.at();
  Bounds bounds = kernel.empty() || (map.steep() && overdue > kernel.bounds().high)
                      ? Bounds{overdue, never}
                      : kernel.bounds();
  // Cheap stretches of steep work are mostly overhead, and say only that the rest costs more.
  // So a device is measured there only by taking turns with a better one on typical pieces.
  const bool took_turns = meetings(readings_, device) >= 3;
  const bool is_compared =
      (!exposed(device) && !job_.shadow_of) || (4 * work > findings.units && took_turns);
  if (map.steep() && !is_compared) bounds.high = never;
  // A small part of an uneven grid, or of data that outgrows the caches, says less of the whole.
  const double unseen = job_.shadow_of ? 1 : std::max(0.0, 1 - work / forecast_.units());
  const double unevenness = job_.shadow_of ? tuning.other_size_spread
                            : map.steep() || (exposed(device) && !took_turns && !has_shares())
                                ? 1
                                : tuning.noise;
  if (cost.kernel.known()) cost.kernel.widen(std::log(relief(device) / cost.relief) / 3);
  cost.kernel.observe(bounds, tuning.noise + unseen * unevenness / std::max(findings.pieces, 1U),
                      tuning.compile_seconds / (work * job_.items_per_unit));
  for (std::size_t link = 1; link < Cost::stages.size(); ++link)
    if (!findings.stages[link].empty())
      (cost.*Cost::stages[link])
          .observe(findings.stages[link].bounds(), tuning.noise,
                   tuning.flat_ratio * findings.stages[link].bounds().low);
  // The times of its teams are then out of date, or come from shares that no longer suit it.
  const bool has_changed =
      std::max(before / cost.kernel.at(), cost.kernel.at() / before) > tuning.flat_ratio;
  if (job_.shadow_of || (has_changed && job_.resident && !alone()))
    std::erase_if(record.teams, [&](const TeamTime& timed) { return timed.team.has(device); });
  // An early fall that running alone does not explain shows that the last launch was disturbed, and
  // so were the other devices' timings in it. A sharp one explains any work that seemed steep.
  const double fall = before * cost.relief / cost.kernel.at();
  if (fall > tuning.flat_ratio && forecast_.established(device) &&
      record.seconds < tuning.horizon * before * forecast_.items()) {
    for (const std::size_t other : forecast_.record.last_team - members_)
      record.costs[other].kernel.widen(std::log(fall) / 2, 1 / fall);
    if (fall > tuning.steep_ratio && findings.units == forecast_.units()) record.cost_map = {};
  }
  if (findings.pieces == 0) return;
  cost.relief = relief(device);
  cost.cold_launches = findings.warm_pieces == 0 ? cost.cold_launches + 1 : 0;
  profile.devices[device] = findings.device;
}

void Balancer::learn_team(Record& record, const Estimate& prior, double seconds) const {
  const Team team = choice_.team;
  record.last_team = team;
  for (std::size_t d = 0; d < workers_.size(); ++d)
    record.costs[d].streak = workers_[d].started() ? std::min(record.costs[d].streak + 1, 64) : 0;
  const bool was_busy = team.any([&](std::size_t d) { return job_.devices[d].busy_seconds > 0; });
  if ((!as_planned_ && !given_up_) || !done() || seconds <= 0 || was_busy || (fixed_ && !alone()) ||
      partition_.moves || partition_.balance < tuning.least_balance)
    return;

  // The launch may have paid for one-off work, and after a rest for waking up.
  double warm_up = 0;
  for (const std::size_t d : team) {
    const double caches =
        std::min(tuning.cold_cache_seconds, seconds * (1 - 1 / tuning.cold_cache_ratio));
    const double part = workers_[d].findings().units / forecast_.units();
    warm_up = std::max(warm_up, (workers_[d].started() ? forecast_.waking_seconds(d) : 0) *
                                    (1 + (forecast_.hardware(d).shares_host_cores
                                              ? part * caches / tuning.wake_up_seconds
                                              : 0)));
  }
  const double one_off = team.sum([&](std::size_t d) {
    return workers_[d].findings().one_off_seconds +
           (record.cost_map.steep()
                ? 0
                : std::min(workers_[d].findings().copying_seconds, seconds / 2));
  });
  // A stall can end one trial, but is no excuse for the next.
  const double excused = given_up_ && record.find(team) != nullptr ? 0 : warm_up + one_off;
  const auto [taken, part] = given_up_.value_or(std::pair(seconds * partition_.balance, 1.0));
  Bounds bounds{std::max(taken - excused, taken / tuning.unknown_overrun) / part, taken / part};
  // A trial that was cut short is judged by its start, when pieces are small and mostly overhead.
  if (given_up_)
    bounds.low = std::min(bounds.low, std::max(bounds.low / 2, forecast_.seconds(choice_.usual) *
                                                                   (1 + tuning.fallback_grace)));
  // It did not know where the expensive work lies, and later launches will.
  if (!alone() && !map_.measured() && !record.cost_map.flat() && !record.cost_map.steep())
    bounds.low /= tuning.flat_ratio;
  // In a queue, launches follow each other faster than one that is waited for.
  if (job_.repeats.count > 0 && team == choice_.usual)
    bounds.low = std::min(bounds.low, job_.repeats.seconds / job_.repeats.count);
  const double ratio = record.items / forecast_.items();
  // A mere bound is no estimate. What the members' pieces took says more of such a team.
  if (!prior.known() && !alone() && bounds.sharpness() < 1 / tuning.steep_ratio) return;

  // If a member got no piece, the time is also that of the others, and only they can be relied on.
  const Team worked =
      given_up_ ? team : team.where([&](std::size_t d) { return workers_[d].started(); });
  for (const Team one : {team, worked}) {
    const TeamTime* const timed = record.find(one);
    const bool finished = one == worked && !given_up_;
    const bool only_once = timed == nullptr && finished && !one.single();
    Estimate estimate = timed != nullptr ? timed->seconds : prior;
    estimate.observe({Forecast::scaled(bounds.low, ratio), Forecast::scaled(bounds.high, ratio)},
                     tuning.noise, tuning.compile_seconds);
    // What slows a team all at once may end as suddenly, which only another look would show.
    if (timed != nullptr && estimate.at() > timed->seconds.at(tuning.outlier_deviations))
      estimate.widen(std::log(estimate.at() / timed->seconds.at()) / 3);
    std::erase_if(record.teams, [&](const TeamTime& other) { return other.team == one; });
    if (record.teams.size() == Record::max_teams) record.teams.erase(record.teams.begin());
    record.teams.push_back({one, estimate, finished, only_once});
    if (worked == team || worked.empty()) break;
  }
}

}  // namespace tandem::schedule
