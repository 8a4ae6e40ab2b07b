// What piece a device gets when it asks for one.
#include <cmath>

#include "schedule/balancer.hpp"

namespace tandem::schedule {
namespace {

/// While another device may still join, work is held back for it in pieces this long.
constexpr double awaiting_piece_seconds = 0.05;

}  // namespace

Team Balancer::timed() const {
  return (active() - skipped_).where([&](std::size_t d) { return workers_[d].pace().known; });
}

double Balancer::capped(double units, double least) const {
  return std::max(
      least, std::min(units, strategy_.cost_map.extent(shared_units().begin, units, job_.units)));
}

/// When the team would finish the units that anyone may run, after those that are its own.
double Balancer::finish_time(Team team, double now, Pace (Worker::*pace_of)() const) const {
  const double ahead = density(shared_units());
  return common_finish(
      team, static_cast<double>(backlog_.units(Backlog::anyone)), [&](std::size_t d) {
        const Pace pace = (workers_[d].*pace_of)().at(ahead);
        const double own = static_cast<double>(backlog_.units(d)) * pace.per_unit();
        return Supply{workers_[d].free_at(now) + own + pace.latency, pace.per_unit()};
      });
}

void Balancer::update_outlook(double now) {
  const Team team = timed();
  outlook_ = team.empty() || done() ? now : finish_time(team, now);
}

Instruction Balancer::next(std::size_t device, double now) {
  const Worker& worker = workers_[device];
  if (!(active() - skipped_).has(device) || !wants(device) || !worker.has_room()) return {};

  if (const auto own = static_cast<double>(backlog_.units(device)); own > 0)
    return hand_out(device, device, worker.streaming_units(own), now);
  if (backlog_.units(Backlog::anyone) == 0) return take_back_or_wait(device, now);
  return help(device, active()) < worthwhile_gain ? next_alone(device, now)
                                                  : next_shared(device, now);
}

/// The throughput that `others` add, as a part of the device's own. One that is not yet timed, or
/// may have seen only cheap work, is taken to be somewhat faster than its specifications say.
double Balancer::help(std::size_t device, Team others) const {
  Pace pace = workers_[device].usual_pace();
  if (workers_[device].doubted())
    pace.kernel = std::max(pace.kernel, workers_[device].pace().kernel);
  double sum = 0;
  for (const std::size_t other : others - skipped_ - Team::of(device)) {
    if (!pace.known) return never;
    const Worker& worker = workers_[other];
    Pace theirs = worker.usual_pace();
    const double guess = pace.kernel * guessed_lead(device, other) / 2;
    if (worker.unproven() && worker.finished_pieces() < 2)
      theirs.kernel = guess;
    else if (worker.doubted() && steep())
      theirs.kernel = std::max(theirs.kernel, guess);
    sum += pace.per_unit() / theirs.per_unit();
  }
  return sum;
}

/// The next piece for a device when no other is worth leaving work for.
Instruction Balancer::next_alone(std::size_t device, double now) {
  const Worker& worker = workers_[device];
  const Pace pace = worker.pace();
  double units = worker.streaming_units(static_cast<double>(backlog_.units(Backlog::anyone)));
  const auto last_at_most = [&](double seconds) {
    units = std::min(units, capped(seconds / pace.per_unit(), pace.fill));
  };
  if (open_to_newcomers() && help(device, strategy_.welcome & pending_) >= worthwhile_gain) {
    units = std::min(units, worker.ventured_units());
    last_at_most(awaiting_piece_seconds);
  }
  // Leaves work for the reserve to come back to.
  if (help(device, reserve_) >= worthwhile_gain || !(betters(device) & reserve_).empty()) {
    const double whole = std::min(strategy_.choice.reserve_seconds, strategy_.expected_seconds);
    last_at_most(std::max(whole / 8, worker.predictable() ? brief_launch_seconds : 0));
    if (worker.first_time_alone()) {
      const auto all = static_cast<double>(job_.units);
      const double telling =
          std::clamp(min_timed_piece_seconds / pace.per_unit(), all / 16, all / 4);
      units = std::min(units, std::max(pace.fill, telling));
    }
  }
  return hand_out(device, Backlog::anyone, units, now);
}

Instruction Balancer::hand_out(std::size_t device, std::size_t owner, double units, double now,
                               bool probe) {
  Worker& worker = workers_[device];
  std::uint64_t size = job_.units;
  if (job_.divisible) {
    const Pace pace = worker.pace();
    units = std::min(units, capped(worker.safe_units(), pace.fill));
    if (owner == Backlog::anyone && exposed(device))
      units = std::min(units, capped(worker.cautious_units(), pace.fill));
    // A CPU's cores take whole work-groups, so a part of a load takes as long as a full one.
    const bool long_loads = worker.cpu() && pace.fill * pace.kernel > min_timed_piece_seconds;
    if (owner == Backlog::anyone && long_loads && units > pace.fill && units < never)
      units -= std::fmod(units, pace.fill);
    // A sliver left over would cost a whole piece's time.
    if (static_cast<double>(backlog_.units(owner)) < 1.25 * units) units = never;
    size = whole_units(units, worker.max_units());
  }
  if (!probe && owner == Backlog::anyone && size < job_.units && insured(device, now))
    probe = insured_ = true;
  const Piece piece{backlog_.take(owner, size), probe};
  worker.start(piece, density(piece.units), now);
  return {.action = Instruction::Action::run, .piece = piece};
}

double Balancer::roughness() const {
  double most = 0;
  for (const Worker& worker : workers_) most = std::max(most, worker.roughness());
  return most;
}

/// About half of the device's share at a common finish; less where the work is uneven, since a
/// piece that turns out expensive must still end in time.
double Balancer::shared_piece_units(std::size_t device, double now) const {
  const Worker& worker = workers_[device];
  const Pace pace = worker.pace();
  const auto left = static_cast<double>(backlog_.units(Backlog::anyone));
  // Another device's expensive piece must not make this one's share look large.
  const double finish =
      std::min(finish_time(timed(), now), finish_time(timed(), now, &Worker::usual_pace));
  const double per_unit = std::max(pace.per_unit(), worker.usual_pace().per_unit());
  const double share_seconds = std::max(0.0, finish - worker.free_at(now));

  // Pieces of this length balance the cost of cutting them against the risk that one overruns the
  // finish, which matters the less, the less the others can do meanwhile.
  const double rough = std::max(strategy_.cost_map.measured() ? 1.0 : 4.0, roughness());
  const double risk = std::clamp(rough - 1, 0.5, 16.0);
  const double others = help(device, active());
  const double lead = std::max(1.0, (1 + 1 / others) / 2);
  const double cut = lead * pace.at(density(shared_units(4 * pace.fill))).cut_seconds();
  const double seconds =
      std::min({share_seconds / 2, std::max(lead * share_seconds / 4, brief_launch_seconds),
                std::sqrt(25 * share_seconds * cut / risk)});
  const double least =
      std::max(2 * piece_overhead_seconds,
               std::min(std::max(2 * cut, 2 * min_timed_piece_seconds), share_seconds));
  double units = std::min(std::max(seconds, least) / per_unit,
                          worker.streaming_units(share_seconds / per_unit));
  // Cheap stretches are crossed in pieces that are still worth their overhead.
  const auto all = static_cast<double>(job_.units);
  const double crossing = strategy_.cost_map.extent(shared_units().begin,
                                                    std::min(units, least / per_unit), job_.units);
  units = std::max(capped(units, pace.least_units()), std::min(crossing, all / 16));
  // Until its timings cover the grid, any one piece is a small part of a device's share.
  if (const double ventured = worker.ventured_units(); ventured < never) {
    const double grown = std::max(ventured, 3 * worker.finished_units());
    units = std::min(
        units, std::max(pace.fill, std::min(grown, all * lead / std::min(1 + others, 5.0) / 12)));
  }
  return std::min(left, units);
}

/// The next piece for one of several devices that draw on the same units.
Instruction Balancer::next_shared(std::size_t device, double now) {
  const Worker& worker = workers_[device];
  const Pace pace = worker.pace();
  // Pieces that only queue behind a kernel are better kept for whoever is free first.
  if (worker.in_flight() >= (pace.hidden_per_unit() > 0.5 * pace.per_unit() ? 3U : 2U)) return {};
  const bool may_probe = job_.repeatable && worker.idle() && worker.unproven() &&
                         worker.finished_pieces() < (job_.deferred ? 1U : 3U);
  const double probe_units = std::min(pace.fill, static_cast<double>(job_.units) / 8);
  if (!pace.known || (worker.unproven() && !worker.started()))
    return hand_out(device, Backlog::anyone, probe_units, now, may_probe);

  const double units = shared_piece_units(device, now);

  const auto piece_done = [&](std::size_t d, double size) {
    const Range piece = shared_units(size);
    return workers_[d].free_at(now) +
           workers_[d].pace().at(density(piece)).added_seconds(static_cast<double>(piece.size()));
  };
  // Whoever could finish a single unit first never refuses, so the job always advances.
  const double late = piece_done(device, units);
  if (late > finish_time(timed() - Team::of(device), now) &&
      device != timed().lowest([&](std::size_t d) { return piece_done(d, 1); })) {
    if (may_probe) return hand_out(device, Backlog::anyone, probe_units, now, true);
    return {.until = std::max(late, now + 1e-3)};  // In case the others stall.
  }
  return hand_out(device, Backlog::anyone, units, now);
}

}  // namespace tandem::schedule
