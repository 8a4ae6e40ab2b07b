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
  const Team others = plan_.choice.team | plan_.choice.reserve | members_ | plan_.welcome;
  return others.where([&](std::size_t other) {
    const Pace theirs = workers_[other].usual_pace();
    return guessed_lead(other, device) > 1.5 ||
           (guessed_lead(device, other) <= class_ratio && pace.known && theirs.known &&
            pace.kernel > class_ratio * theirs.kernel);
  });
}

/// One piece of dear work could take it longer than the whole job takes others.
bool Balancer::exposed(std::size_t device) const {
  return !workers_[device].predictable() && !exclusive() &&
         !(betters(device) & (members_ | reserve_ | pending_)).empty();
}

/// Whether its next piece should be a probe. Where work looks even, the copying is kept small.
bool Balancer::insured(std::size_t device, double now) const {
  if (!job_.repeatable || !exposed(device)) return false;
  if (steep() || !((betters(device) & active()) - timed()).empty()) return true;
  const double expected = plan_.expected_seconds;
  const double premium =
      std::max(worthwhile_gain * std::max(now, expected), expected > 0 ? 0 : blind_premium_seconds);
  return workers_[device].copying_seconds() < premium;
}

/// Its specifications and its timings agree that it would only take cores and bus from the others.
bool Balancer::negligible(std::size_t device) const {
  const Worker& worker = workers_[device];
  if (worker.warm().pieces < 2 || !worker.doubted()) return false;
  return !timed()
              .where([&](std::size_t other) {
                return guessed_lead(other, device) > class_ratio &&
                       worker.usual_pace().per_unit() >
                           100 * workers_[other].usual_pace().per_unit();
              })
              .empty();
}

/// With nothing left to hand out, a probe is taken back if it is due later than redoing it would
/// end, or has overrun by twice as long as that takes.
Step Balancer::take_back_or_wait(std::size_t device, double now) const {
  const Worker& worker = workers_[device];
  if (!worker.idle() || !worker.pace().known) return {};
  const auto seconds_for = [&](Range range) {
    const Pace pace = worker.pace().at(density(range));
    return pace.piece_seconds(static_cast<double>(range.size()));
  };

  Step step;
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
      return {.action = Step::Action::take_back, .other = other};
    step.until = std::min(step.until, limit);
  }
  return step;
}

/// The part of all work that is finished or in flight.
double Balancer::handed_out() const {
  const auto left = static_cast<double>(backlog_.units(Backlog::anyone));
  return std::clamp(1 - left * density(shared_units()) / static_cast<double>(job_.units), 0.0, 1.0);
}

/// Calls the reserve back once the team is well behind its pace, and returns when that would be.
double Balancer::review_reserve(double now) {
  if (reserve_.empty()) return never;
  const double part = handed_out();
  const double limit = plan_.choice.reserve_seconds * (0.2 + 1.3 * part);
  if (now < limit) return limit;
  if (part < 1) given_up_ = std::max(plan_.expected_seconds, 1.25 * plan_.choice.reserve_seconds);
  members_ = members_ | std::exchange(reserve_, {});
  return never;
}

}  // namespace tandem::schedule
