// What piece a device gets when it asks for one.
#include "schedule/balancer.hpp"

namespace tandem::schedule {

Team Balancer::timed() const {
  return working().where([&](std::size_t d) { return workers_[d].pace().known(); });
}

double Balancer::capped(double units, double least) const {
  return std::max(least, std::min(units, map_.extent(shared_units().begin, units, job_.units)));
}

/// When the team would finish the units that anyone may run, after those that are its own.
double Balancer::finish_time(Team team, double now, bool at_usual_pace) const {
  const double ahead = density(shared_units());
  return common_finish(team, backlog_.units(Backlog::anyone), [&](std::size_t d) {
    const Pace pace = (at_usual_pace ? workers_[d].usual_pace() : workers_[d].pace()).at(ahead);
    return Supply{workers_[d].free_at(now) + backlog_.units(d) * pace.per_unit() + pace.latency,
                  pace.per_unit()};
  });
}

/// How many times as much as expected a piece may well cost.
double Balancer::roughness() const {
  double most = 1;
  for (const Worker& worker : workers_) most = std::max(most, worker.roughness());
  return most;
}

/// The throughput that `others` add, as a part of the device's own. One that is not yet timed, or
/// may have seen only cheap work, is taken to be somewhat faster than its specifications say.
double Balancer::help(std::size_t device, Team others) const {
  const Pace own = workers_[device].usual_pace();
  return (others - (active() - working()) - Team::of(device)).sum([&](std::size_t other) {
    Pace theirs = workers_[other].usual_pace();
    const double guess = own.kernel * forecast_.lead(device, other) / 2;
    if (workers_[other].unproven() && workers_[other].findings().pieces < 2)
      theirs.kernel = guess;
    else if (!forecast_.established(other) && steep())
      theirs.kernel = std::max(theirs.kernel, guess);
    return own.known() ? own.per_unit() / theirs.per_unit() : never;
  });
}

Team Balancer::waiting_for_copies() const {
  return members_.where([&](std::size_t d) {
    const Pace pace = workers_[d].usual_pace();
    return pace.pipelined && pace.per_unit() > pace.kernel && workers_[d].started();
  });
}

/// It takes cores from the threads that copy for a device which waits for them, and adds little.
bool Balancer::crowds_others(std::size_t device) const {
  return forecast_.hardware(device).shares_host_cores &&
         workers_[device].findings().warm_pieces > 1 &&
         (waiting_for_copies() - Team::of(device)).any([&](std::size_t other) {
           return job_.devices[other].warm_up_seconds > 0 &&
                  forecast_.hardware(other).has_own_memory &&
                  help(other, Team::of(device)) < tuning.crowding_margin;
         });
}

/// Whichever units it gets, they will take it about as long as expected.
bool Balancer::predictable(std::size_t device) const {
  return forecast_.established(device) && !forecast_.record.cost_map.steep() &&
         (forecast_.familiar || forecast_.ignores_scalars);
}

/// One piece of expensive work could take it longer than the whole job takes a better device. Only
/// specifications can say which is better, since a timing may come from cheap work.
bool Balancer::exposed(std::size_t device) const {
  const auto is_better = [&](std::size_t other) {
    return forecast_.lead(other, device) > tuning.clear_lead;
  };
  return !predictable(device) && !exclusive() &&
         (members_ | choice_.usual | (pending_ & welcome_)).any(is_better);
}

Instruction Balancer::next(std::size_t device, double now) {
  const Worker& worker = workers_[device];
  const bool has_room =
      worker.idle() ||
      (worker.flights().size() < job_.devices[device].depth && worker.pace().known() &&
       !(worker.unproven() && worker.flights().front().piece.probe));
  if (!working().has(device) || !wants(device) || !has_room) return {};

  if (const double own = backlog_.units(device); own > 0)
    return hand_out(device, device, worker.streaming_units(own, fixed_), now);
  if (backlog_.units(Backlog::anyone) == 0) {
    const Instruction step = take_back_or_wait(device, now);
    if (step.action == Instruction::Action::take_back) taken_back_.add(step.other);
    return step;
  }
  if (help(device, active()) >= tuning.margin) return next_shared(device, now);
  return hand_out(device, Backlog::anyone, lone_piece_units(device), now);
}

/// The next piece for a device when no other that is at work is worth leaving any for.
double Balancer::lone_piece_units(std::size_t device) const {
  const Worker& worker = workers_[device];
  const double units = worker.streaming_units(backlog_.units(Backlog::anyone), fixed_);
  if (!open_to_newcomers() || help(device, welcome_ & pending_) < tuning.margin) return units;
  return std::min({units, worker.ventured_units(),
                   capped(tuning.waiting_seconds / worker.pace().per_unit(), worker.pace().fill)});
}

/// Factoring: about half of the device's share at a common finish. Less where the work is uneven,
/// since a piece that turns out expensive must still end in time.
double Balancer::shared_piece_units(std::size_t device, double now) const {
  const Worker& worker = workers_[device];
  const Pace& pace = worker.pace();
  // Another device's expensive piece must not make this one's share look large.
  const double finish = std::min(finish_time(timed(), now), finish_time(timed(), now, true));
  const double per_unit = std::max(pace.per_unit(), worker.usual_pace().per_unit());
  const double share = std::max(0.0, finish - worker.free_at(now));

  // Pieces of this length balance the cost of cutting them against the risk that one overruns the
  // finish, which matters the less, the less the others can do meanwhile.
  const double rough =
      std::max(map_.measured() ? tuning.flat_ratio : tuning.unmapped_roughness, roughness());
  const double risk = std::min(rough, 2 * tuning.unmapped_roughness) - 1;
  const double others = help(device, active());
  const double lead = std::max(1.0, (1 + 1 / others) / 2);
  const double cut = lead * pace.cut_seconds();
  const double seconds = std::min({share / 2, std::max(lead * share / 4, tuning.brief_seconds),
                                   std::sqrt(tuning.cut_weight * share * cut / risk)});
  const double least =
      std::max(2 * tuning.piece_seconds, std::min(2 * std::max(cut, tuning.timed_seconds), share));
  double units = std::min(std::max(seconds, least) / per_unit,
                          worker.streaming_units(share / per_unit, fixed_));
  // Until its timings cover the grid, any one piece is a small part of it.
  if (!predictable(device))
    units = std::min(
        units, tuning.first_share * forecast_.units() * lead / std::min(1 + others, tuning.growth));
  return capped(units, std::max(pace.least_units(), worker.usual_pace().least_units()));
}

/// The next piece for one of several devices that draw on the same units.
Instruction Balancer::next_shared(std::size_t device, double now) {
  const Worker& worker = workers_[device];
  const Pace& pace = worker.pace();
  // Pieces that only queue behind a kernel are better kept for whoever is free first.
  if (worker.flights().size() >= (2 * pace.hidden_per_unit() > pace.per_unit() ? 3U : 2U))
    return {};
  const double least = std::min(pace.fill, forecast_.units() / 8);
  if (!pace.known() || (worker.unproven() && !worker.started()))
    return hand_out(device, Backlog::anyone, least, now);

  const double units = shared_piece_units(device, now);
  const auto piece_done = [&](std::size_t d, double size) {
    const Range piece = shared_units(size);
    return workers_[d].free_at(now) +
           workers_[d].pace().at(density(piece)).added_seconds(piece.count());
  };
  // Whoever could finish a single unit first never refuses, so the job always advances.
  const double late = piece_done(device, units);
  // On steep work the others' pace may be only that of cheap units, so the best never does either.
  if (late <= finish_time(timed() - Team::of(device), now) ||
      (steep() && !exposed(device) && timed().any([&](std::size_t d) { return exposed(d); })) ||
      device == timed().lowest([&](std::size_t d) { return piece_done(d, 1); }))
    return hand_out(device, Backlog::anyone, units, now);
  return {.until = std::max(late, now + tuning.slack_seconds)};  // In case the others stall.
}

Instruction Balancer::hand_out(std::size_t device, std::size_t owner, double units, double now) {
  Worker& worker = workers_[device];
  const Pace& pace = worker.pace();
  const bool shared = owner == Backlog::anyone;
  std::uint64_t size = job_.units;
  if (job_.divisible) {
    const double timed_units = tuning.timed_seconds / pace.per_unit();
    double most = worker.safe_units();
    // Short pieces are slow, so a device on trial would lose by them though it is the faster.
    const bool is_proven = alone() && worker.findings().warm_pieces >= tuning.proving_pieces &&
                           forecast_.familiar && map_.measured() && !steep();
    if (shared && exposed(device) && !is_proven) {
      most = std::min(most, std::max(forecast_.units() * tuning.venture_part, timed_units));
      if (!forecast_.established(device))
        most = std::min(most, tuning.growth * worker.findings().units);
    }
    // A trial leaves work for the usual team to take over, and shows early whether it is behind.
    if (fallback_seconds_ < never)
      most = std::min(
          most, std::max({std::min(tuning.fallback_grace * fallback_seconds_ / pace.per_unit(),
                                   tuning.first_share * forecast_.units()),
                          timed_units, worker.findings().units}));
    // A piece that may have to wait for a compiler is a probe, and so should be small.
    if (shared && worker.may_compile(units) && has_backup(device))
      most = std::min(most, static_cast<double>(job_.wide_units) + pace.fill);
    units = std::min(units, capped(most, pace.fill));
    // Cores take whole work-groups, so a part of a load takes them as long as a full one.
    if (shared && !forecast_.hardware(device).has_watchdog &&
        pace.fill * pace.kernel > tuning.timed_seconds && units > pace.fill && units < never)
      units -= std::fmod(units, pace.fill);
    // A sliver left over would cost a whole piece's time.
    size = whole_units(backlog_.units(owner) < tuning.sliver_ratio * units ? never : units,
                       worker.max_units);
  }
  const Range range = backlog_.take(owner, size);
  const Piece piece{range,
                    shared && range.size() < job_.units && needs_probe(device, range.count(), now)};
  worker.start(piece, density(range), now);
  return {.action = Instruction::Action::run, .piece = piece};
}

bool Balancer::has_backup(std::size_t device) const {
  return job_.repeatable && !((active() | (choice_.usual & ready_)) - Team::of(device)).empty();
}

/// A piece that may be very late is a probe, if another device could take over. Where work has so
/// far been even, a device spends only a little on copying for them.
bool Balancer::needs_probe(std::size_t device, double units, double now) const {
  const Worker& worker = workers_[device];
  if (!job_.repeatable || exclusive()) return false;
  const bool outlasts_trial = worker.pace().piece_seconds(units) >
                              tuning.fallback_loss * fallback_seconds_ + tuning.slack_seconds;
  if (has_backup(device) &&
      (worker.may_compile(units) || (outlasts_trial && !worker.started()) ||
       (worker.unproven() && worker.idle() && (!worker.started() || !job_.deferred))))
    return true;
  const double seconds = std::max(now, std::min(expected_seconds_, fallback_seconds_));
  const double premium =
      std::max(tuning.margin * seconds, expected_seconds_ == 0 ? tuning.stall_seconds / 2 : 0);
  return !worker.pace().pipelined && exposed(device) &&
         (steep() || (expected_seconds_ == 0 && has_backup(device)) ||
          worker.findings().copying_seconds < premium);
}

/// All of its pieces in flight run on copies, as probes do and all that cross a link.
bool Balancer::can_take_back(std::size_t device) const {
  const Worker& worker = workers_[device];
  return !worker.idle() && job_.repeatable && !has_shares() &&
         std::ranges::all_of(worker.flights(), [&](const Worker::Flight& flight) {
           return flight.piece.probe || worker.pace().pipelined;
         });
}

/// With nothing left to hand out, a device's pieces are taken back if they are due much later than
/// redoing them would end, or have overrun by that much.
Instruction Balancer::take_back_or_wait(std::size_t device, double now) const {
  const Worker& worker = workers_[device];
  if (!worker.idle() || !worker.pace().known() || (worker.unproven() && !choice_.usual.has(device)))
    return {};
  const auto seconds_for = [&](Range range) {
    return worker.usual_pace().at(density(range)).piece_seconds(range.count());
  };
  Instruction step;
  for (const std::size_t other : active().where([&](std::size_t d) { return can_take_back(d); })) {
    const Worker& late = workers_[other];
    double redo = 0;
    for (const Worker::Flight& flight : late.flights()) redo += seconds_for(flight.piece.units);
    for (const auto& [owner, range] : unmerged_) redo += owner == other ? seconds_for(range) : 0;
    const bool in_doubt =
        late.unproven() || late.may_compile(late.flights().front().piece.units.count());
    // The work may be what makes it late, and then only a much faster device would do better.
    const bool outclasses =
        forecast_.lead(other, device) < tuning.clear_lead &&
        late.usual_pace().kernel > tuning.flat_ratio * worker.usual_pace().kernel;
    if (!in_doubt && !outclasses && forecast_.lead(device, other) < tuning.clear_lead) continue;
    const double due = in_doubt ? late.flights().front().since : late.due();
    const double patience =
        2 * redo +
        (late.flights().front().piece.probe ? 0 : tuning.slack_seconds + tuning.margin * due);
    if (now >= due + patience || due > now + patience)
      return {.action = Instruction::Action::take_back, .other = other};
    step.until = std::min(step.until, due + patience);
  }
  return step;
}

}  // namespace tandem::schedule
