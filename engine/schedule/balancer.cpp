// Who takes part in a launch, and what becomes of their work when they come and go.
#include "schedule/balancer.hpp"

#include <ranges>

namespace tandem::schedule {

Balancer::Balancer(Job job, const Profile& profile) : forecast_(std::move(job), profile) {
  using enum Candidate::State;
  ready_ = forecast_.devices(ready);
  pending_ = forecast_.devices(asleep) | forecast_.devices(building);
  plan(ready_);
  members_ = choice_.team;
  outlook_ = expected_seconds_;
  workers_.reserve(job_.devices.size());
  for (std::size_t d = 0; d < job_.devices.size(); ++d)
    workers_.emplace_back(forecast_, d, alone());
  if (!has_shares()) {
    map_ = forecast_.record.cost_map;
    backlog_.add(Backlog::anyone, {0, job_.units});
    return;
  }
  for (const std::size_t device : members_) {
    const std::vector<Range> pieces = pieces_of_share(device, /*queued=*/false);
    for (const Range piece : std::views::reverse(pieces)) backlog_.add(device, piece);
  }
}

void Balancer::plan(Team usable) {
  const bool known = forecast_.pace(0).known();
  const Team weighted = (usable | pending_).where([&](std::size_t d) {
    return d < job_.split.size() && job_.split[d] > 0;
  });
  fixed_ = job_.divisible && job_.units > 0 && !weighted.empty();
  if (fixed_) {
    std::vector<double> weights(job_.devices.size());
    for (const std::size_t d : weighted) weights[d] = job_.split[d];
    partition_.shares = proportional_shares(job_.units, weights);
    choice_ = {holders(partition_.shares), "The split was fixed by the caller."};
    for (const std::size_t d : known ? choice_.team : Team{})
      expected_seconds_ = std::max(expected_seconds_, forecast_.modelled(Team::of(d)) *
                                                          share(d).count() / forecast_.units());
    return;
  }
  const auto fits = [&](std::size_t d) { return job_.devices[d].max_units >= job_.units; };
  for (const Team preferred : {usable.where(fits), weighted})
    if (!job_.divisible && !(usable & preferred).empty()) usable = usable & preferred;
  // An indivisible job cannot follow data that is spread out.
  const auto can_follow = [&](std::size_t d) {
    return job_.divisible || job_.devices[d].held == Range{0, job_.units};
  };
  const Shares held = job_.resident ? held_shares(job_, usable.where(can_follow)) : Shares();
  choice_ = job_.keeps_every_device ? Choice{usable, "Each works on the data that it holds."}
                                    : choose_team(forecast_, usable, holders(held));
  const Team chosen = choice_.team;
  if (job_.resident && job_.units > 0) {
    partition_ = partition_resident(forecast_, held, chosen, usable);
    choice_.team = choice_.usual = holders(partition_.shares);
    if (choice_.team != chosen)
      choice_.reason = partition_.moves
                           ? "The data is moving to other devices."
                           : "The data is on these devices, and moving it would not pay yet.";
  } else if (!alone() && job_.units >= max_devices &&
             forecast_.modelled(chosen) < tuning.brief_seconds && !chosen.any([&](std::size_t d) {
               return !predictable(d) || job_.devices[d].busy_seconds > 0 ||
                      (!choice_.usual.has(d) &&
                       forecast_.compile_seconds(d, forecast_.units()) > 0);
             })) {
    partition_.shares = balanced_shares(forecast_, chosen);  // One piece each is cheapest.
  }
  expected_seconds_ = known ? forecast_.seconds(choice_.team) : 0;
  welcome_ = pending_.where([&](std::size_t d) {
    return !known || forecast_.seconds(Team::of(d), -2) < expected_seconds_ ||
           (job_.divisible && forecast_.may_help(Team::of(d), choice_.team));
  });
  if (choice_.team != choice_.usual && !has_shares() &&
      has_fallback(forecast_, chosen, choice_.usual) &&
      (forecast_.seconds(chosen, 2) >
           (1 + tuning.fallback_loss) * forecast_.seconds(choice_.usual) ||
       chosen.any([&](std::size_t d) {
         return !predictable(d) &&
                choice_.usual.any([&](std::size_t other) { return forecast_.lead(other, d) > 1; });
       })))
    fallback_seconds_ = forecast_.seconds(choice_.usual);
}

/// Puts the interior first where the two extra pieces cost little beside it. In a single launch its
/// kernel then hides the halo's transfer. In a queue of them it also hides the wait for neighbours.
std::vector<Range> Balancer::pieces_of_share(std::size_t device, bool queued) const {
  const Range whole = share(device);
  const Pace& pace = workers_[device].pace();
  const double edges =
      2 * (pace.piece_seconds(static_cast<double>(job_.halo_units)) + tuning.piece_seconds);
  const double seconds = pace.kernel * whole.count();
  const bool pays = queued ? seconds > edges
                           : job_.resident && pace.pipelined && edges < 2 * tuning.margin * seconds;
  Range interior = whole;
  if (pays && !fixed_ && job_.halo_units < whole.size() / 4) {
    if (whole.begin > 0) interior.begin += job_.halo_units;
    if (whole.end < job_.units) interior.end -= job_.halo_units;
  }
  std::vector<Range> pieces{interior, {whole.begin, interior.begin}, {interior.end, whole.end}};
  std::erase_if(pieces, [](Range piece) { return piece.empty(); });
  return pieces;
}

Range Balancer::share(std::size_t device) const {
  return has_shares() ? partition_.shares[device] : Range{};
}

bool Balancer::is_stable() const {
  const auto was_disturbed = [&](std::size_t d) {
    // What a shadow run finds has to wait for its end, however often the choice is made meanwhile.
    return (job_.devices[d].busy_seconds > 0 &&
            (members_.has(d) || !job_.devices[d].in_shadow_run)) ||
           workers_[d].findings().warm_pieces < workers_[d].findings().pieces;
  };
  return as_planned_ && members_ == choice_.usual && choice_.team == choice_.usual &&
         !choice_.shadow && (alone() || has_shares()) && !partition_.moves &&
         !partition_.moves_soon && !ready_.any(was_disturbed);
}

std::string_view Balancer::reason() const {
  if (given_up_) return "The devices on trial fell behind, so the usual ones took over.";
  if (!(members_ - choice_.team).any([&](std::size_t d) {
        return workers_[d].findings().pieces > 0;
      }))
    return choice_.reason;
  return choice_.team.within(members_)
             ? "More devices joined the job as they became ready."
             : "A device that was chosen had to leave, and others took over.";
}

bool Balancer::wants(std::size_t device) const {
  return (members_ | (pending_ & welcome_)).has(device) && outlook_ >= threshold(device);
}

double Balancer::threshold(std::size_t device) const {
  if (!members_.has(device)) {
    if (ready_.empty()) return 0;  // The first to be ready takes over.
    return (forecast_.hardware(device).has_own_memory ? tuning.wake_card_seconds
                                                      : tuning.wake_seconds) -
           forecast_.spent_seconds;
  }
  // With nothing measured, a device that must first copy whole arrays waits for the job to prove
  // long enough for that, unless no other device is at work.
  const double copy = workers_[device].pace().fixed_shared;
  if (!open_to_newcomers() || workers_[device].started() || expected_seconds_ > 0 ||
      copy < tuning.timed_seconds || active().empty())
    return 0;
  const std::size_t lead = active().lowest([&](std::size_t d) {
    return std::pair(!workers_[d].started(), -forecast_.hardware(d).speed_guess);
  });
  return device == lead ? 0 : tuning.growth * copy;
}

double Balancer::review(double now) {
  outlook_ = std::max(outlook_, now);
  double next = review_trial(now);
  for (const std::size_t device : members_ | (pending_ & welcome_))
    if (!wants(device)) next = std::min(next, threshold(device));
  return next;
}

/// Hands the job to the usual team once the one on trial is behind, and returns when that would be.
double Balancer::review_trial(double now) {
  if (fallback_seconds_ == never) return never;
  double waiting = backlog_.units(Backlog::anyone) * density(shared_units());
  for (const Worker& worker : workers_)
    for (const Worker::Flight& flight : worker.flights() | std::views::drop(1))
      waiting += flight.piece.units.count() * flight.density;
  const double begun = std::clamp(1 - waiting / forecast_.units(), tuning.venture_part, 1.0);
  const double limit = fallback_seconds_ * begun +
                       std::max(tuning.fallback_grace * fallback_seconds_, tuning.slack_seconds);
  if (now < limit) return limit;
  if (begun < 1) given_up_ = {now, begun};
  resting_ = members_ - choice_.usual;
  members_ = members_ | (choice_.usual & ready_);
  fallback_seconds_ = never;
  return never;
}

void Balancer::finished(std::size_t device, Piece piece, const Timing& timing, double now) {
  std::erase_if(readings_,
                [&](const Reading& r) { return r.device == device && r.units == piece.units; });
  readings_.push_back(workers_[device].observe(piece, timing, density(piece.units)));
  if (!workers_[device].finish(piece, now)) return;
  finished_units_ += piece.units.size();
  if (job_.deferred) unmerged_.emplace_back(device, piece.units);
  if (!has_shares() && crowds_others(device)) resting_.add(device);
  outlook_ = timed().empty() || done() ? now : finish_time(timed(), now);
}

bool Balancer::shrink(std::size_t device, Piece piece) {
  if (!members_.has(device)) return true;  // Dropped meanwhile: the piece has already returned.
  if (!job_.divisible || piece.units.size() < 2) return false;
  Worker& worker = workers_[device];
  worker.max_units = std::min(worker.max_units, piece.units.size() / 2);
  worker.finish(piece, worker.flights().front().since);
  const Range own = share(device);
  const bool owned = own.begin <= piece.units.begin && piece.units.end <= own.end;
  backlog_.add(owned ? device : Backlog::anyone, piece.units);
  return true;
}

void Balancer::joined(std::size_t device, double /*now*/) {
  if (ready_.has(device)) return;
  pending_.remove(device);
  ready_.add(device);
  if (open_to_newcomers() && welcome_.has(device)) {
    members_.add(device);
    as_planned_ = false;
  }
  if (active().empty()) call_in_replacements();
}

void Balancer::dropped(std::size_t device, double now) {
  const bool was_member = members_.has(device);
  const bool was_late = can_take_back(device);
  for (Team* team : {&members_, &ready_, &pending_}) team->remove(device);
  if (!was_member) return;

  Worker& worker = workers_[device];
  backlog_.release(device);
  for (const Worker::Flight& flight : worker.flights())
    backlog_.add(Backlog::anyone, flight.piece.units);
  const bool was_probe = was_late && worker.flights().front().piece.probe;
  if (!worker.idle()) {
    const Reading overdue = worker.abandon(now);
    if (was_late && overdue.seconds.low > 0) readings_.push_back(overdue);
  }
  for (const auto& [owner, range] : unmerged_) {
    if (owner != device) continue;
    backlog_.add(Backlog::anyone, range);
    finished_units_ -= range.size();
  }
  std::erase_if(unmerged_, [&](const auto& entry) { return entry.first == device; });
  as_planned_ = as_planned_ && (was_probe || taken_back_.has(device));
  if (active().empty() || (!as_planned_ && open_to_newcomers())) call_in_replacements();
  outlook_ = timed().empty() || done() ? now : finish_time(timed(), now);
}

void Balancer::call_in_replacements() {
  as_planned_ = false;
  fallback_seconds_ = never;
  resting_ = {};
  if (fixed_ && !members_.empty()) return;  // A device with a weight is on its way.
  if (ready_.empty()) {
    welcome_ = pending_;
  } else if (exclusive()) {
    members_.add(ready_.lowest([&](std::size_t d) {
      return std::pair(workers_[d].pace().piece_seconds(forecast_.units()),
                       -forecast_.hardware(d).speed_guess);
    }));
  } else {
    members_ = members_ | ready_;
  }
}

}  // namespace tandem::schedule
