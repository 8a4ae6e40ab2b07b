#include "schedule/balancer.hpp"

namespace tandem::schedule {
namespace {

/// The time in a kernel that justifies opening another device, and powering up a discrete one.
constexpr double wake_seconds = 0.02;
constexpr double wake_discrete_seconds = 0.1;
/// While another device may still join, work is held back for it in pieces this long.
constexpr double awaiting_piece_seconds = 0.05;

}  // namespace

Balancer::Balancer(Job job, const Profile& profile) : job_(std::move(job)) {
  using enum Candidate::State;
  const Forecast forecast(job_, profile);
  plan_ = make_plan(forecast);
  members_ = plan_.choice.team;
  ready_ = devices_that_are(ready, job_);
  pending_ = devices_that_are(asleep, job_) | devices_that_are(building, job_);
  outlook_ = plan_.expected_seconds;

  workers_.reserve(job_.devices.size());
  for (std::size_t device = 0; device < job_.devices.size(); ++device)
    workers_.emplace_back(forecast, plan_, device);
  if (plan_.placement.shares.empty())
    backlog_.add(Backlog::anyone, {0, job_.units});
  else
    for (const std::size_t device : members_) queue_share(device);
}

/// Puts the interior first where its kernel can hide the halo's transfer, and the two extra pieces
/// cost little beside it.
void Balancer::queue_share(std::size_t device) {
  const Range whole = share(device);
  const Pace& pace = workers_[device].pace();
  const double edge_seconds =
      pace.piece_seconds(static_cast<double>(job_.halo_units)) + piece_overhead_seconds;
  Range interior = whole;
  if (job_.resident && !plan_.fixed && pace.pipelined && pace.known &&
      job_.halo_units < whole.size() / 4 &&
      pace.kernel * static_cast<double>(whole.size()) > 40 * edge_seconds) {
    if (whole.begin > 0) interior.begin += job_.halo_units;
    if (whole.end < job_.units) interior.end -= job_.halo_units;
  }
  backlog_.add(device, {interior.end, whole.end});
  backlog_.add(device, {whole.begin, interior.begin});
  backlog_.add(device, interior);
}

bool Balancer::wants(std::size_t device) const {
  if (members_.has(device)) return !held_back(device);
  return pending_.has(device) && worth_waking(device);
}

bool Balancer::alone() const { return plan_.choice.team.single(); }

std::string_view Balancer::reason() const { return plan_.choice.reason; }

double Balancer::expected_seconds() const { return plan_.expected_seconds; }

Range Balancer::share(std::size_t device) const {
  return plan_.placement.shares.empty() ? Range{} : plan_.placement.shares[device];
}

bool Balancer::open_to_newcomers() const { return plan_.placement.shares.empty() && !exclusive(); }

bool Balancer::worth_waking(std::size_t device) const {
  return plan_.welcome.has(device) &&
         plan_.spent_seconds + outlook_ >=
             (workers_[device].discrete() ? wake_discrete_seconds : wake_seconds);
}

/// A device that must first copy whole arrays waits for the job to prove long enough for that,
/// unless no other device is at work.
bool Balancer::held_back(std::size_t device) const {
  const Worker& worker = workers_[device];
  const double copy = worker.pace().fixed_shared;
  if (!open_to_newcomers() || worker.started() || worker.pace().known || copy < 500e-6)
    return false;
  const std::size_t lead = active().empty() ? device : active().lowest([&](std::size_t d) {
    return std::pair(!workers_[d].started(), -workers_[d].speed_guess());
  });
  return device != lead && outlook_ < 3 * copy;
}

Team Balancer::timed() const {
  return active().where([&](std::size_t d) { return workers_[d].pace().known; });
}

Supply Balancer::supply(std::size_t device, double now) const {
  const Pace& pace = workers_[device].pace();
  const double own = static_cast<double>(backlog_.units(device)) * pace.per_unit();
  return {workers_[device].free_at(now) + own + pace.latency, pace.per_unit()};
}

double Balancer::finish_time(Team team, double units, double now) const {
  return common_finish(team, units, [&](std::size_t d) { return supply(d, now); });
}

void Balancer::update_outlook(double now) {
  const Team team = timed();
  outlook_ = team.empty() || done()
                 ? now
                 : finish_time(team, static_cast<double>(backlog_.units(Backlog::anyone)), now);
}

Step Balancer::next(std::size_t device, double now) {
  const Worker& worker = workers_[device];
  if (!active().has(device) || held_back(device) || !worker.has_room()) return {};

  if (const auto own = static_cast<double>(backlog_.units(device)); own > 0)
    return hand_out(device, device, worker.streaming_units(own), now);
  const auto left = static_cast<double>(backlog_.units(Backlog::anyone));
  if (left == 0) return take_back_or_wait(device, now);
  if (!active().single()) return next_shared(device, now);

  double units = worker.streaming_units(left);
  if (open_to_newcomers() && !(plan_.welcome & pending_).empty())
    units =
        std::min({units, worker.ventured_units(),
                  std::max(worker.pace().fill, awaiting_piece_seconds / worker.pace().per_unit())});
  return hand_out(device, Backlog::anyone, units, now);
}

Step Balancer::hand_out(std::size_t device, std::size_t owner, double units, double now,
                        bool probe) {
  Worker& worker = workers_[device];
  std::uint64_t size = job_.units;
  if (job_.divisible) {
    units = std::min(units, worker.safe_units());
    // A sliver left over would cost a whole piece's time.
    if (static_cast<double>(backlog_.units(owner)) < 1.25 * units) units = never;
    size = whole_units(units, worker.max_units());
  }
  const Piece piece{backlog_.take(owner, size), probe};
  worker.start(piece, now);
  return {.action = Step::Action::run, .piece = piece};
}

/// The next piece for one of several devices that draw on the same units.
Step Balancer::next_shared(std::size_t device, double now) {
  const Worker& worker = workers_[device];
  const Pace& pace = worker.pace();
  const auto left = static_cast<double>(backlog_.units(Backlog::anyone));
  const bool may_probe = job_.repeatable && worker.idle() && worker.unproven() &&
                         worker.finished_pieces() < (job_.deferred ? 1U : 3U);
  const double probe_units = std::min(pace.fill, static_cast<double>(job_.units) / 8);
  if (!pace.known || (worker.unproven() && !worker.started()))
    return hand_out(device, Backlog::anyone, probe_units, now, may_probe);

  const double finish = finish_time(timed(), left, now);
  const double share = std::max(0.0, finish - supply(device, now).start) / pace.per_unit();
  const double least_seconds = std::max(2 * piece_overhead_seconds, finish / 400);
  const double least =
      std::min(left, std::max(pace.least_units(), least_seconds / pace.per_unit()));
  const double units =
      std::max(least, std::min({share / (pace.pipelined ? 4 : 2), finish / 10 / pace.per_unit(),
                                worker.streaming_units(share), worker.ventured_units()}));

  // The device that would finish the piece first never refuses it, so the job always advances.
  const auto piece_done = [&](std::size_t d) {
    const Supply offer = supply(d, now);
    return offer.start + std::max(units, workers_[d].pace().least_units()) * offer.per_unit;
  };
  const Team others = timed() - Team::of(device);
  if (!others.empty() && piece_done(device) > finish_time(others, left, now) &&
      piece_done(device) > piece_done(others.lowest(piece_done))) {
    if (may_probe) return hand_out(device, Backlog::anyone, probe_units, now, true);
    return {.until = std::max(piece_done(device), now + 1e-3)};  // In case the others stall.
  }
  return hand_out(device, Backlog::anyone, units, now);
}

/// With nothing left to hand out, a probe gets as long as redoing it would take.
Step Balancer::take_back_or_wait(std::size_t device, double now) const {
  const Worker& worker = workers_[device];
  if (!worker.idle() || worker.finished_pieces() == 0) return {};
  Step step;
  for (const std::size_t other : active()) {
    if (!workers_[other].on_probe()) continue;
    const auto [piece, since] = workers_[other].oldest();
    const double limit =
        since + 2 * worker.pace().piece_seconds(static_cast<double>(piece.units.size()));
    if (now >= limit) return {.action = Step::Action::take_back, .other = other};
    step.until = std::min(step.until, limit);
  }
  return step;
}

void Balancer::finished(std::size_t device, Piece piece, const Timing& timing, double now) {
  if (!workers_[device].finish(piece, timing, now)) return;
  finished_units_ += piece.units.size();
  if (job_.deferred) unmerged_.emplace_back(device, piece.units);
  update_outlook(now);
}

bool Balancer::shrink(std::size_t device, Piece piece) {
  if (!members_.has(device)) return true;  // Dropped meanwhile: the piece has already returned.
  if (!job_.divisible || !workers_[device].shrink(piece)) return false;
  const Range own = share(device);
  const bool owned = own.begin <= piece.units.begin && piece.units.end <= own.end;
  backlog_.add(owned ? device : Backlog::anyone, piece.units);
  as_planned_ = false;
  return true;
}

void Balancer::joined(std::size_t device, double now) {
  if (!pending_.has(device)) return;
  pending_.remove(device);
  ready_.add(device);
  as_planned_ = false;
  if (open_to_newcomers() && plan_.welcome.has(device)) members_.add(device);
  if (active().empty()) call_in_replacements();
  update_outlook(now);
}

void Balancer::dropped(std::size_t device, double now) {
  const bool was_member = members_.has(device);
  const bool was_probe = workers_[device].on_probe();
  members_.remove(device);
  ready_.remove(device);
  pending_.remove(device);
  if (!was_member) return;

  backlog_.release(device);
  for (const Range range : workers_[device].abandon(now)) backlog_.add(Backlog::anyone, range);
  for (const auto& [owner, range] : unmerged_) {
    if (owner != device) continue;
    backlog_.add(Backlog::anyone, range);
    finished_units_ -= range.size();
  }
  if (!was_probe) as_planned_ = false;
  if (active().empty() || (!was_probe && open_to_newcomers())) call_in_replacements();
  update_outlook(now);
}

void Balancer::call_in_replacements() {
  as_planned_ = false;
  if (plan_.fixed && !members_.empty()) return;  // A device with a weight is on its way.
  if (ready_.empty()) {
    // The first to be ready takes over.
    plan_.welcome = pending_;
    plan_.spent_seconds = never;
  } else if (exclusive()) {
    members_.add(ready_.lowest([&](std::size_t d) {
      const Pace& pace = workers_[d].pace();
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
