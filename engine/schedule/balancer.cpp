// Who takes part in a launch, and what becomes of their work when they come and go.
#include "schedule/balancer.hpp"

#include <algorithm>

namespace tandem::schedule {
namespace {

/// The time in a kernel that justifies opening another device, and powering up a discrete one.
constexpr double wake_seconds = 0.02;
constexpr double wake_discrete_seconds = 0.1;

}  // namespace

Balancer::Balancer(Job job, const Profile& profile) : job_(std::move(job)) {
  using enum Candidate::State;
  const Forecast forecast(job_, profile);
  strategy_ = choose_strategy(forecast);
  members_ = strategy_.choice.team;
  reserve_ = strategy_.choice.reserve;
  ready_ = devices_that_are(ready, job_);
  pending_ = devices_that_are(asleep, job_) | devices_that_are(building, job_);
  outlook_ = strategy_.expected_seconds;

  workers_.reserve(job_.devices.size());
  for (std::size_t device = 0; device < job_.devices.size(); ++device)
    workers_.emplace_back(forecast, strategy_, device);
  if (strategy_.partition.shares.empty()) {
    backlog_.add(Backlog::anyone, {0, job_.units});
    return;
  }
  for (const std::size_t device : members_) {
    std::vector<Range> pieces = pieces_of_share(device, /*queued=*/false);
    std::ranges::reverse(pieces);
    for (const Range piece : pieces) backlog_.add(device, piece);
  }
}

/// Puts the interior first where the two extra pieces cost little beside it. In a single launch its
/// kernel then hides the halo's transfer. In a queue of them it also hides the wait for neighbours.
std::vector<Range> Balancer::pieces_of_share(std::size_t device, bool queued) const {
  const Range whole = share(device);
  const Pace pace = workers_[device].pace();
  const double seconds = pace.kernel * static_cast<double>(whole.size());
  const double edge_seconds =
      pace.piece_seconds(static_cast<double>(job_.halo_units)) + piece_overhead_seconds;
  const bool pays = queued ? seconds > 2 * edge_seconds
                           : job_.resident && pace.pipelined && seconds > 40 * edge_seconds;
  Range interior = whole;
  if (pays && !strategy_.fixed && pace.known && job_.halo_units < whole.size() / 4) {
    if (whole.begin > 0) interior.begin += job_.halo_units;
    if (whole.end < job_.units) interior.end -= job_.halo_units;
  }
  std::vector<Range> pieces{interior};
  if (whole.begin < interior.begin) pieces.push_back({whole.begin, interior.begin});
  if (interior.end < whole.end) pieces.push_back({interior.end, whole.end});
  return pieces;
}

bool Balancer::is_stable() const {
  const Choice& choice = strategy_.choice;
  const Partition& partition = strategy_.partition;
  const auto was_disturbed = [&](std::size_t d) {
    return job_.devices[d].busy_seconds > 0 || workers_[d].ran_cold();
  };
  return as_planned_ && members_ == choice.team && (alone() || !partition.shares.empty()) &&
         !choice.trial && choice.probing.empty() && !partition.moves && !partition.moves_soon &&
         ready_.where(was_disturbed).empty();
}

bool Balancer::wants(std::size_t device) const {
  return (members_ | (pending_ & strategy_.welcome)).has(device) && outlook_ >= threshold(device);
}

double Balancer::review(double now) {
  outlook_ = std::max(outlook_, now);
  double next = review_reserve(now);
  for (const std::size_t device : members_ | (pending_ & strategy_.welcome))
    if (!wants(device)) next = std::min(next, threshold(device));
  return next;
}

bool Balancer::alone() const { return strategy_.choice.team.single(); }

std::string_view Balancer::reason() const {
  const Team newcomers = (members_ - strategy_.choice.team).where([&](std::size_t d) {
    return workers_[d].finished_pieces() > 0;
  });
  if (newcomers.empty()) return strategy_.choice.reason;
  if (given_up_ > 0) return "The devices that were chosen fell behind, so others came back.";
  return strategy_.choice.team.within(members_)
             ? "More devices joined the job as they became ready."
             : "A device that was chosen had to leave, and others took over.";
}

double Balancer::expected_seconds() const { return strategy_.expected_seconds; }

Range Balancer::share(std::size_t device) const {
  return strategy_.partition.shares.empty() ? Range{} : strategy_.partition.shares[device];
}

bool Balancer::open_to_newcomers() const {
  return strategy_.partition.shares.empty() && !exclusive();
}

double Balancer::threshold(std::size_t device) const {
  const Worker& worker = workers_[device];
  if (!members_.has(device))
    return (worker.discrete() ? wake_discrete_seconds : wake_seconds) - strategy_.spent_seconds;

  // With nothing measured, a device that must first copy whole arrays waits for the job to prove
  // long enough for that, unless no other device is at work.
  const double copy = worker.pace().fixed_shared;
  if (!open_to_newcomers() || worker.started() || strategy_.expected_seconds > 0 || copy < 500e-6)
    return 0;
  const std::size_t lead = active().empty() ? device : active().lowest([&](std::size_t d) {
    return std::pair(!workers_[d].started(), -workers_[d].speed_guess());
  });
  return device == lead ? 0 : 3 * copy;
}

void Balancer::finished(std::size_t device, Piece piece, const Timing& timing, double now) {
  const auto reading = workers_[device].observe(piece, timing, density(piece.units));
  if (reading && strategy_.partition.shares.empty() && piece.units.size() < job_.units)
    readings_.push_back(*reading);
  if (!workers_[device].finish(piece, now)) return;
  finished_units_ += piece.units.size();
  skipped_ = {};
  if (strategy_.partition.shares.empty())
    skipped_ = active().where([&](std::size_t d) { return negligible(d); });
  if (job_.deferred) unmerged_.emplace_back(device, piece.units);
  update_outlook(now);
}

bool Balancer::shrink(std::size_t device, Piece piece) {
  if (!members_.has(device)) return true;  // Dropped meanwhile: the piece has already returned.
  if (!job_.divisible || !workers_[device].shrink(piece)) return false;
  const Range own = share(device);
  const bool owned = own.begin <= piece.units.begin && piece.units.end <= own.end;
  backlog_.add(owned ? device : Backlog::anyone, piece.units);
  return true;
}

void Balancer::joined(std::size_t device, double now) {
  if (ready_.has(device)) return;
  pending_.remove(device);
  ready_.add(device);
  if (open_to_newcomers() && strategy_.welcome.has(device)) {
    members_.add(device);
    as_planned_ = false;
  }
  if (active().empty()) call_in_replacements();
  update_outlook(now);
}

void Balancer::dropped(std::size_t device, double now) {
  const bool was_member = members_.has(device);
  const bool was_probe = workers_[device].on_probe();
  members_.remove(device);
  ready_.remove(device);
  pending_.remove(device);
  reserve_.remove(device);
  skipped_ = {};
  if (!was_member) return;

  if (was_probe)
    readings_.push_back(
        {device, workers_[device].flights().front().piece.units, 0, Reading::Kind::at_least});
  backlog_.release(device);
  for (const Range range : workers_[device].abandon(now)) backlog_.add(Backlog::anyone, range);
  for (const auto& [owner, range] : unmerged_) {
    if (owner != device) continue;
    backlog_.add(Backlog::anyone, range);
    finished_units_ -= range.size();
  }
  std::erase_if(unmerged_, [&](const auto& entry) { return entry.first == device; });
  if (!was_probe) as_planned_ = false;
  if (active().empty() || (!was_probe && open_to_newcomers())) call_in_replacements();
  update_outlook(now);
}

void Balancer::call_in_replacements() {
  as_planned_ = false;
  reserve_ = {};
  if (strategy_.fixed && !members_.empty()) return;  // A device with a weight is on its way.
  if (ready_.empty()) {
    // The first to be ready takes over.
    strategy_.welcome = pending_;
    strategy_.spent_seconds = never;
  } else if (exclusive()) {
    members_.add(ready_.lowest([&](std::size_t d) {
      const Pace pace = workers_[d].pace();
      return std::pair(pace.piece_seconds(static_cast<double>(job_.units)),
                       -workers_[d].speed_guess());
    }));
  } else {
    members_ = members_ | ready_;
  }
}

double Balancer::deadline(std::size_t device) const { return workers_[device].deadline(); }

std::uint64_t Balancer::finished_units() const { return finished_units_; }

bool Balancer::done() const { return finished_units_ == job_.units; }

}  // namespace tandem::schedule
