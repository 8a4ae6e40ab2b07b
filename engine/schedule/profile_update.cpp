// What a finished launch adds to its kernel's profile.
#include <cmath>
#include <utility>

#include "schedule/balancer.hpp"

namespace tandem::schedule {
namespace {

bool differs(double ratio, double tolerance) { return std::max(ratio, 1 / ratio) > tolerance; }

/// Ski rental: data moves once staying has cost about as much as the copy. Each move raises the
/// bar, so that two kernels which want different boundaries do not keep trading it.
void learn_partition(Record& record, const Partition& partition) {
  if (partition.moves) {
    record.regret = 0;
    record.move_threshold = std::min(1.6 * record.move_threshold, 64.0);
  } else if (partition.regret > 0) {
    record.regret += partition.regret;
  } else {
    record.regret *= 0.5;
    record.move_threshold =
        std::max(0.99 * record.move_threshold, std::min(record.move_threshold, 1.0));
  }
}

}  // namespace

void Balancer::update_profile(Profile& profile, double seconds) const {
  if (job_.units == 0) return;
  Record& record = profile.open(strategy_.key, items());
  if (!strategy_.familiar) notice_changed_scalars(profile, record);
  profile.note_launch(seconds + job_.repeated_seconds);
  record.clock += seconds + job_.repeated_seconds;
  if (strategy_.choice.clearing) record.clearing_budget /= 2;

  const Team team = strategy_.choice.team;
  const double before =
      team == std::exchange(record.last_team, team) ? record.gaining_trial_seconds : 0;
  const bool gaining = strategy_.choice.trial && (before == 0 || seconds < 0.9 * before);
  record.gaining_trial_seconds = gaining ? seconds : 0;
  if (!readings_.empty()) update_cost_map(record);
  // Only on steep work will the next launch pay for probes too.
  bool cold = (!strategy_.choice.probing.empty() && !strategy_.choice.trial) ||
              (insured_ && !record.cost_map.steep());
  bool comparable = as_planned_ && done() && seconds > 0 && (!strategy_.fixed || team.single());
  for (const std::size_t device : team) {
    cold = cold || workers_[device].ran_cold() || !record.costs[device].kernel.known();
    comparable = comparable && job_.devices[device].busy_seconds == 0;
  }
  for (std::size_t device = 0; device < workers_.size(); ++device)
    update_device_cost(profile, record, device);

  const Partition& partition = strategy_.partition;
  if (job_.resident && !strategy_.fixed) learn_partition(record, partition);
  seconds = std::max(seconds, given_up_);
  if (comparable && !partition.moves && partition.balance > 0.75)
    record.add_team_timing(team, scale_launch(seconds * partition.balance, record.items / items()),
                           cold, strategy_.choice.trial);
}

void Balancer::add_late_probe(Profile& profile, std::size_t device) const {
  Record& record = profile.open(strategy_.key, items());
  // All that `update_profile` could store was the time at which the probe was taken back.
  if (Cost& cost = record.costs[device]; cost.kernel.samples() == 0) cost.kernel = {};
  update_device_cost(profile, record, device);
}

/// If new scalars changed the cost on the devices that ran, it has changed on the others too.
void Balancer::notice_changed_scalars(Profile& profile, Record& record) const {
  double measured = 0;
  double expected = 0;
  for (std::size_t device = 0; device < workers_.size(); ++device) {
    const Tally& warm = workers_[device].warm();
    const Cost& cost = record.costs[device];
    if (warm.pieces == 0 || cost.evidence == 0 || !cost.kernel.known()) continue;
    measured += warm.kernel_seconds;
    expected += warm.kernel_seconds / cost.kernel.surprise(warm.seconds_per_item());
  }
  if (expected == 0) return;
  // In another team, a device can be several times slower for no other reason.
  const double tolerance = strategy_.choice.team == record.last_team ? 1.4 : 4;
  const bool changed =
      differs(measured / expected, tolerance) && std::abs(measured - expected) > 100e-6;
  profile.note_new_variant(changed);
  if (changed) record.doubt(measured / expected);
}

void Balancer::update_cost_map(Record& record) const {
  std::vector<Reading> readings = readings_;
  bool any_dear = false;
  const bool copying = std::ranges::any_of(workers_, &Worker::transfer_bound);
  for (Reading& reading : readings) {
    const Worker& worker = workers_[reading.device];
    // A CPU may only have been waiting for the cores that copy.
    const double seconds = reading.seconds_per_unit * static_cast<double>(reading.units.size());
    const bool crowded = copying && worker.cpu() && seconds < stall_seconds / 2;
    if (reading.kind == Reading::Kind::exact && (crowded || worker.transfer_bound()))
      reading.kind = Reading::Kind::at_most;
    any_dear = any_dear || reading.kind != Reading::Kind::at_most;
  }
  // A stall can pass for expensive work, until a device with no link to hide it finds none there.
  const auto crossed_it = [&](std::size_t d) {
    return !workers_[d].pace().pipelined && workers_[d].finished_pieces() >= 3 &&
           density_met(strategy_.cost_map, d) > 0.5;
  };
  const bool refuted = !any_dear && !members_.where(crossed_it).empty();
  record.cost_map =
      refuted ? CostMap({1}) : strategy_.cost_map.updated(std::move(readings), job_.units);
  // Those launches paid for probes, which later ones will not.
  if (strategy_.cost_map.steep() && refuted) record.team_timings.clear();
}

/// The average density of the device's pieces.
double Balancer::density_met(const CostMap& cost_map, std::size_t device) const {
  double units = 0;
  double work = 0;
  for (const Reading& reading : readings_) {
    if (reading.device != device) continue;
    const auto size = static_cast<double>(reading.units.size());
    units += size;
    work += size * cost_map.density(reading.units, job_.units);
  }
  return units > 0 ? work / units : 1;
}

/// Its kernel's seconds per item, going by its specifications and the pace of its betters.
double Balancer::guessed_cost(const Record& record, std::size_t device) const {
  double most = 0;
  for (std::size_t other = 0; other < workers_.size(); ++other) {
    if (guessed_lead(other, device) <= 1 ||
        (workers_[other].transfer_bound() && !record.cost_map.steep()))
      continue;
    const Tally& warm = workers_[other].warm();
    const double cost =
        warm.pieces > 0 ? warm.seconds_per_item() : record.costs[other].kernel.value();
    most = std::max(most, cost * guessed_lead(other, device));
  }
  return most;
}

void Balancer::update_device_cost(Profile& profile, Record& record, std::size_t device) const {
  const Worker& worker = workers_[device];
  Cost& cost = record.costs[device];
  if (worker.finished_pieces() == 0 && worker.overdue().pieces == 0) {
    if (strategy_.choice.probing.has(device)) cost.inherited = false;
    return;
  }
  if (worker.shortest_piece() < never) profile.note_piece(device, worker.shortest_piece());

  // Its pace beside other devices is what matters. A better one would get it chosen for teams that
  // it slows down.
  if (failed_to_clear(device)) return;

  const double met = density_met(record.cost_map, device);
  const double correction = met / density_met(strategy_.cost_map, device);
  // A probe that never reported took at least this long, and likely twice as long.
  // On even work it has only stalled, if its other pieces were quick.
  Tally warm = record.cost_map.steep() || worker.warm().pieces == 0 ? worker.overdue() : Tally{};
  warm.kernel_seconds *= 2;
  warm += worker.warm();
  warm.items *= correction;

  // Where work may be uneven, a device is measured only if it took turns with others on typical
  // pieces. A speed far beyond its specifications is a sign of that too.
  const double guess = guessed_cost(record, device);
  const Tally& timed = warm.pieces > 0 ? warm : worker.bounding();
  const bool uneven =
      record.cost_map.steep() || (!record.cost_map.flat() && 16 * timed.seconds_per_item() < guess);
  const bool compared = met >= 0.25 && meetings(readings_, device) >= 3;
  const bool unfair = uneven && !compared && !betters(device).empty() &&
                      worker.finished_units() < static_cast<double>(job_.units);
  if (unfair || (worker.warm().pieces == 0 && warm.pieces > 0)) {
    const double measured = warm.pieces > 0 ? warm.seconds_per_item() : 0;
    cost.assume(std::max({measured, unfair ? guess : 0, 1e-18}));
    return;
  }

  // Scalars can change one device's cost and leave another's hidden behind its transfers.
  if (cost.inherited && strategy_.familiar && warm.pieces > 0 &&
      differs(warm.seconds_per_item() / cost.kernel.value(), 1.4)) {
    cost.doubt(1);
    std::erase_if(record.team_timings, [&](const TeamTiming& o) { return o.team.has(device); });
  }
  cost.learn(warm, worker.bounding());
}

}  // namespace tandem::schedule
