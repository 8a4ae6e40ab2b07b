#include "schedule/forecast.hpp"

namespace tandem::schedule {
namespace {

const Record no_record;

}  // namespace

Forecast::Forecast(const Job& job, const Profile& profile)
    : job_(job), profile_(profile), key_(Key::of(job)), record_(&no_record) {
  const Record* nearest = profile.nearest(key_);
  if (nearest != nullptr && nearest->key.size_class == key_.size_class) record_ = nearest;

  const Cost unmeasured;
  paces_.reserve(job.devices.size());
  for (std::size_t device = 0; device < job.devices.size(); ++device) {
    paces_.emplace_back(nearest == nullptr ? unmeasured : nearest->costs[device],
                        profile.latency(device), job.devices[device], job.items_per_unit);
    if (job.devices[device].busy_seconds > 0) busy_.add(device);
  }
  guess_unmeasured();
}

void Forecast::guess_unmeasured() {
  const auto speed = [&](std::size_t device) {
    return std::max(profile_.hardware(device).speed_guess, 1e-9);
  };
  double work = never;
  for (std::size_t device = 0; device < paces_.size(); ++device)
    if (paces_[device].known) work = std::min(work, paces_[device].kernel * speed(device));
  if (work == never) return;
  for (std::size_t device = 0; device < paces_.size(); ++device)
    if (!paces_[device].known) paces_[device].kernel = work / speed(device);
}

bool Forecast::trusted(std::size_t device) const {
  return record_ != &no_record && record_->costs[device].trusted();
}

bool Forecast::predictable(std::size_t device) const {
  return trusted(device) && !record_->cost_map.steep() &&
         (familiar() || profile_.ignores_scalars());
}

double Forecast::solve(Team team, bool wait_for_busy) const {
  const auto wait = [&](std::size_t d) { return wait_for_busy ? job_.devices[d].busy_seconds : 0; };
  if (team.single()) {
    const Pace& only = paces_[team.first()];
    return wait(team.first()) + only.fixed_alone +
           (job_.divisible ? only.stream_seconds(units()) : only.piece_seconds(units()));
  }

  const auto start = [&](std::size_t d) { return wait(d) + paces_[d].fixed_shared; };
  double finish = common_finish(team, units(), [&](std::size_t d) {
    return Supply{start(d) + paces_[d].latency, paces_[d].per_unit()};
  });
  for (const std::size_t d : team) finish = std::max(finish, start(d) + paces_[d].piece_seconds(1));
  // Threads to wake, a few pieces each, and a finish that is never quite common.
  return finish + (job_.resident || finish < brief_launch_seconds ? 2 : 6) * piece_overhead_seconds;
}

double Forecast::scaled(double recorded_seconds) const {
  return scale_launch(recorded_seconds, units() * job_.items_per_unit / record_->items);
}

/// How far the best team fell short of the model. Without it, every untried team would look better.
double Forecast::friction() const {
  const TeamTiming* best = nullptr;
  for (const TeamTiming& timing : record_->team_timings) {
    if (timing.team.single() || timing.seconds.samples() == 0) continue;
    if (best == nullptr || timing.seconds.value() < best->seconds.value()) best = &timing;
  }
  if (best == nullptr) return 1;
  return std::max(scaled(best->seconds.value()) / modelled(best->team), 1.0);
}

double Forecast::expected(Team team) const {
  const double wait = (team & busy_).empty() ? 0 : solve(team, true) - modelled(team);
  const TeamTiming* timing = record_->find(team);
  // A team whose launches are all flagged cold is in the end judged by them.
  if (timing != nullptr && (timing->seconds.samples() > 0 || timing->tries >= 3))
    return wait + scaled(timing->seconds.value());
  const double model = modelled(team) * (team.single() ? 1 : friction());
  return wait + (timing == nullptr ? model : std::min(model, scaled(timing->seconds.value())));
}

bool Forecast::could_help(std::size_t device, Team team) const {
  if (!trusted(device)) return true;
  const double now = expected(team);
  return expected(Team::of(device)) < now ||
         (job_.divisible && expected(team | Team::of(device)) * (1 + worthwhile_gain / 2) < now);
}

}  // namespace tandem::schedule
