#include "schedule/forecast.hpp"

#include <bit>
#include <utility>

namespace tandem::schedule {

Key Job::key() const {
  if (shadow_of) return *shadow_of;
  const auto power_of_two = [](double amount) {
    return static_cast<int>(std::bit_width(whole_units(amount, std::uint64_t{1} << 63)));
  };
  const auto count = static_cast<double>(units);
  double bytes = 0;
  for (const Candidate& device : devices)
    bytes = std::max(bytes, device.fixed_bytes_alone +
                                count * (device.bytes_in_per_unit + device.bytes_out_per_unit));
  // Less than a megabyte is lost in a launch's latency.
  const auto traffic = static_cast<std::uint64_t>(power_of_two(bytes / 1e6));
  return {power_of_two(count * items_per_unit), variant ^ (traffic << 56)};
}

Forecast::Forecast(Job of_job, const Profile& profile)
    : job(std::move(of_job)),
      familiar(profile.has(job.key())),
      ignores_scalars(profile.harmless_variants >= tuning.harmless_variants),
      spent_seconds(profile.spent_seconds + job.repeats.seconds),
      record(profile.recall(job.key(), std::max(items(), 1.0))),
      hardware_(profile.hardware),
      devices_(profile.devices) {
  paces_.reserve(devices_.size());
  for (std::size_t d = 0; d < devices_.size(); ++d) {
    record.costs[d] = believed(record, d);
    paces_.push_back(pace(d, record.costs[d], 0));
  }
  double best = never;
  for (const TeamTime& timed : record.teams) {
    if (timed.team.single() || timed.seconds.at() >= best) continue;
    best = timed.seconds.at();
    friction_ = std::max(1.0, scaled(best, items() / record.items) / modelled(timed.team));
  }
}

Team Forecast::devices(Candidate::State state) const {
  return Team::all(devices_.size()).where([&](std::size_t d) {
    return job.devices[d].state == state;
  });
}

Cost Forecast::believed(const Record& of, std::size_t device) const {
  Cost cost = of.costs[device];
  // A device that works in place has no link, and copies only within memory.
  const double link = tuning.link_seconds_per_byte / (job.devices[device].depth > 1 ? 1 : 3);
  for (Estimate* stage : {&cost.upload, &cost.download, &cost.fixed})
    if (!stage->known()) *stage = {link, tuning.link_spread};
  if (cost.kernel.known()) return cost;
  const std::size_t peer = Team::all(devices_.size()).lowest([&](std::size_t d) {
    return of.costs[d].kernel.known() ? of.costs[d].kernel.spread() : never;
  });
  cost.kernel = of.costs[peer].kernel;
  cost.kernel.widen(tuning.specification_spread, lead(peer, device));
  return cost;
}

Pace Forecast::pace(std::size_t device, const Cost& cost, double z) const {
  const Candidate& candidate = job.devices[device];
  // Only a very short piece is mostly latency. Until one comes, a typical empty launch stands in.
  const double shortest = devices_[device].shortest_piece;
  const double typical =
      hardware(device).shares_host_cores ? tuning.cpu_latency : tuning.gpu_latency;
  const auto seconds_for = [&](const Estimate& link, double bytes) {
    return bytes > 0 ? link.at(z) * bytes : 0;
  };
  return {.latency = shortest > 0 && shortest < tuning.timed_seconds / 2
                         ? tuning.latency_part * shortest
                         : typical,
          .kernel = cost.kernel.at(z) * job.items_per_unit,
          .upload = seconds_for(cost.upload, candidate.bytes_in_per_unit),
          .download = seconds_for(cost.download, candidate.bytes_out_per_unit),
          .fixed_alone = seconds_for(cost.fixed, candidate.fixed_bytes_alone),
          .fixed_shared = seconds_for(cost.fixed, candidate.fixed_bytes_shared),
          .fill = std::max(1.0, static_cast<double>(candidate.fill_units)),
          .pipelined = candidate.depth > 1};
}

bool Forecast::established(std::size_t device) const {
  const Cost& cost = record.costs[device];
  return cost.kernel.known() &&
         pace(device).at(cost.kernel.at(1) / cost.kernel.at()).added_seconds(units()) <
             std::exp(tuning.established_spread) * pace(device).added_seconds(units());
}

bool Forecast::may_help(Team others, Team team) const {
  return others.sum([&](std::size_t d) { return 1 / pace(d, record.costs[d], -2).per_unit(); }) >
         tuning.margin * team.sum([&](std::size_t d) { return 1 / pace(d).per_unit(); });
}

double Forecast::compile_seconds(std::size_t device, double piece_units) const {
  const auto& compiled = devices_[device].compiled;
  if (hardware(device).may_recompile)
    return compiled[job.is_wide(piece_units)] ? 0 : tuning.compile_seconds;
  return compiled[0] || compiled[1] ? 0 : tuning.stall_seconds;
}

double Forecast::waking_seconds(std::size_t device) const {
  if (job.shadow_of) return 0;
  return std::ldexp(tuning.wake_up_seconds, -record.costs[device].streak);
}

double Forecast::overhead(Team team) const {
  const std::size_t slowest = team.lowest([&](std::size_t d) { return -pace(d).latency; });
  return pace(slowest).latency + (team.single() ? 0 : 2 * tuning.piece_seconds);
}

double Forecast::solve(Team team, double z, bool waits) const {
  // Members were timed beside devices that this team lacks, so at best they gain all of the relief.
  const double relief =
      std::min(1.0, team.sum([&](std::size_t d) { return record.costs[d].relief; }));
  const double speed_up = z < 0 ? std::pow(relief, std::min(1.0, -z / 1.5)) : 1;
  const auto pace_of = [&](std::size_t d) {
    Pace chosen = z == 0 ? paces_[d] : pace(d, record.costs[d], z);
    if (z >= 0) return chosen;
    chosen.upload = std::min(chosen.upload, paces_[d].upload * speed_up);
    chosen.download = std::min(chosen.download, paces_[d].download * speed_up);
    if (!hardware(d).has_own_memory)
      chosen.kernel = std::min(chosen.kernel, paces_[d].kernel * speed_up);
    return chosen;
  };
  const auto wait = [&](std::size_t d) { return waits ? job.devices[d].busy_seconds : 0; };
  if (team.single()) {
    const Pace only = pace_of(team.first());
    return wait(team.first()) + only.fixed_alone +
           (job.divisible ? only.stream_seconds(units()) : only.piece_seconds(units()));
  }
  double last_start = 0;
  const double common = common_finish(team, units(), [&](std::size_t d) {
    const Pace member = pace_of(d);
    last_start = std::max(last_start, wait(d) + member.fixed_shared + member.piece_seconds(1));
    return Supply{wait(d) + member.fixed_shared + member.latency, member.per_unit()};
  });
  // Threads to wake, a few pieces each, and a finish that is never quite common.
  const int pieces = job.resident || common < tuning.brief_seconds ? 2 : 6;
  return std::max(common, last_start) + pieces * tuning.piece_seconds;
}

double Forecast::scaled(double seconds, double ratio) {
  const double start_up = std::min(seconds, tuning.piece_seconds);
  return start_up + (seconds - start_up) * ratio;
}

double Forecast::seconds(Team team, double z) const {
  const bool waits = team.any([&](std::size_t d) { return job.devices[d].busy_seconds > 0; });
  const double wait = waits ? solve(team, 0, true) - modelled(team) : 0;
  if (const TeamTime* const timed = record.find(team)) {
    const double as_timed = scaled(timed->seconds.at(z), items() / record.items);
    // Members that share everything take turns. Beyond that, a single timing may have been
    // disturbed.
    const bool is_suspect = z < 0 && timed->only_once && as_timed > team.size() * modelled(team);
    return wait + (is_suspect ? modelled(team) : as_timed);
  }
  return wait + modelled(team, z) *
                    (team.single() ? 1 : friction_ * (1 + tuning.team_spread * std::max(z, 0.0)));
}

Estimate Forecast::team_time(Team team) const {
  if (const TeamTime* const timed = record.find(team)) return timed->seconds;
  if (!pace(team.first()).known()) return {};
  const double spread = std::log(seconds(team, 1) / seconds(team, -1)) / 2;
  Estimate prior(scaled(seconds(team), record.items / items()), spread);
  prior.widen(tuning.established_spread);
  return prior;
}

}  // namespace tandem::schedule
