// How a launch limits what it can lose to a device that is slower than it seemed.
#include "schedule/balancer.hpp"

namespace tandem::schedule {
namespace {

/// Specifications can be wrong by this factor, and so can a timing from other parts of the grid.
constexpr double class_ratio = 4;
/// What a device may spend on copying for probes when nothing says how long the job is.
constexpr double blind_premium_seconds = 5e-3;

}  // namespace

/// The devices that outclass it. A timing may come from cheap work, so it can add to what the
/// specifications say, but not overturn it.
Team Balancer::betters(std::size_t device) const {
  const Pace pace = workers_[device].usual_pace();
  const Team others =
      strategy_.choice.team | strategy_.choice.reserve | members_ | strategy_.welcome;
  return others.where([&](std::size_t other) {
    const Pace theirs = workers_[other].usual_pace();
    return guessed_lead(other, device) > 1.5 ||
           (guessed_lead(device, other) <= class_ratio && pace.known && theirs.known &&
            pace.kernel > class_ratio * theirs.kernel);
  });
}

/// One piece of expensive work could take it longer than the whole job takes others.
bool Balancer::exposed(std::size_t device) const {
  return !workers_[device].predictable() && !exclusive() &&
         !(betters(device) & (members_ | reserve_ | pending_)).empty();
}

/// Whether its next piece should be a probe. Where work has so far been even, or there is no
/// one yet to take over, it spends only a little on copying for them.
bool Balancer::insured(std::size_t device, double now) const {
  if (!job_.repeatable || !exposed(device)) return false;
  const bool blind = strategy_.expected_seconds == 0;
  if (steep() || (blind && !(betters(device) & active()).empty())) return true;
  const double premium = std::max(worthwhile_gain * std::max(now, strategy_.expected_seconds),
                                  blind ? blind_premium_seconds : 0);
  return workers_[device].copying_seconds() < premium;
}

/// It was tried alone in case it had only stalled, and is too slow for that. Short pieces are
/// mostly overhead, so they have to be far too slow.
bool Balancer::failed_to_clear(std::size_t device) const {
  if (!strategy_.choice.clearing || !strategy_.choice.team.has(device) || given_up_ == 0)
    return false;
  const Worker& worker = workers_[device];
  const bool warm = worker.warm().pieces > 0;
  const Tally& timed = warm ? worker.warm() : worker.bounding();
  return timed.pieces > 0 &&
         timed.seconds_per_item() * items() > (warm ? 1.5 : 8) * strategy_.choice.reserve_seconds;
}

/// Whether a device that is still being measured should get no more for now. Beside one that far
/// outclasses it, it waits until that one has seen a good part of the grid, and then must matter.
/// One that failed to clear itself gives way to any other.
bool Balancer::negligible(std::size_t device) const {
  const Worker& worker = workers_[device];
  if (failed_to_clear(device) && !(active() - Team::of(device)).empty()) return true;
  if (!worker.doubted() || worker.finished_pieces() == 0) return false;
  const bool early = strategy_.expected_seconds == 0 && finished_units_ < job_.units / 4;
  const bool measured = worker.finished_pieces() > 1 || steep();
  const auto overshadows = [&](std::size_t other) {
    return guessed_lead(other, device) * worthwhile_gain > 2 &&
           (early || (measured && help(other, Team::of(device)) < worthwhile_gain));
  };
  return !active().where(overshadows).empty();
}

/// With nothing left to hand out, a probe is taken back if it is due later than redoing it would
/// end, or has overrun by twice as long as that takes.
Instruction Balancer::take_back_or_wait(std::size_t device, double now) const {
  const Worker& worker = workers_[device];
  if (!worker.idle() || !worker.pace().known) return {};
  const auto seconds_for = [&](Range range) {
    const Pace pace = worker.pace().at(density(range));
    return pace.piece_seconds(static_cast<double>(range.size()));
  };

  Instruction step;
  for (const std::size_t other : active()) {
    const Worker& late = workers_[other];
    if (!late.on_probe()) continue;
    // Only a device that has shown its speed, or outclasses the other, may take over.
    if (worker.finished_pieces() == 0 && !betters(other).has(device)) continue;
    double redo = 0;
    for (const Worker::Flight& flight : late.flights()) redo += seconds_for(flight.piece.units);
    for (const auto& [owner, range] : unmerged_)
      if (owner == other) redo += seconds_for(range);
    const double due = late.unproven() ? late.flights().front().since : late.due();
    const double limit = due + 2 * redo;
    if (now >= limit || due > now + 2 * redo)
      return {.action = Instruction::Action::take_back, .other = other};
    step.until = std::min(step.until, limit);
  }
  return step;
}

/// The part of all work that is finished or running.
double Balancer::handed_out() const {
  double waiting = static_cast<double>(backlog_.units(Backlog::anyone)) * density(shared_units());
  for (const Worker& worker : workers_)
    for (std::size_t i = 1; i < worker.in_flight(); ++i)
      waiting +=
          static_cast<double>(worker.flights()[i].piece.units.size()) * worker.flights()[i].density;
  return std::clamp(1 - waiting / static_cast<double>(job_.units), 0.0, 1.0);
}

/// Calls the reserve back once the team is well behind its pace, and returns when that would be.
double Balancer::review_reserve(double now) {
  if (reserve_.empty()) return never;
  const double part = handed_out();
  const double limit = strategy_.choice.reserve_seconds * (0.2 + 1.3 * part);
  if (now < limit) return limit;
  if (part < 1)
    given_up_ = std::max(strategy_.expected_seconds, 1.25 * strategy_.choice.reserve_seconds);
  members_ = members_ | std::exchange(reserve_, {});
  return never;
}

}  // namespace tandem::schedule
