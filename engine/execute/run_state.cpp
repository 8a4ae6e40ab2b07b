#include "execute/run_state.hpp"

#include <algorithm>
#include <utility>

namespace tandem::runtime {
namespace {

/// A surviving marker means running the piece again, which must do no harm.
bool can_run_twice(const Launch& launch) {
  return !launch.signature->facts.prints && !launch.routine &&
         std::all_of(launch.bindings.begin(), launch.bindings.end(), [&](const Binding& binding) {
           return binding.role == Binding::Role::input || binding.role == Binding::Role::output;
         });
}

Participation::Stage first_stage(schedule::Candidate::State state) {
  using State = schedule::Candidate::State;
  if (state == State::ready) return Participation::Stage::ready;
  return state == State::absent ? Participation::Stage::gone : Participation::Stage::pending;
}

}  // namespace

RunState::RunState(std::shared_ptr<const Launch> to_run, ProfileEntry& entry, double launch_began,
                   const Sampling& sampling)
    : launch(std::move(to_run)),
      machine(launch->machine()),
      profile_entry(entry),
      origin(launch_began),
      traffic(machine.descriptions),
      candidates(*launch),
      participants(launch->members()),
      balancer(make_balancer(sampling)) {
  for (std::size_t d = 0; d < participants.size(); ++d)
    participants[d].timeline.open(origin, machine.hardware[d].shares_host_cores);
}

schedule::Balancer RunState::make_balancer(const Sampling& sampling) {
  if (profile_entry.unmarked_launches > 0) {
    if (!launch->only_measures) --profile_entry.unmarked_launches;
  } else {
    may_mark = can_run_twice(*launch);
  }
  schedule::Job job = candidates.job(may_mark);
  job.repeats = sampling.repeats;
  job.shadow_of = sampling.shadow_of;
  resident = job.resident;
  for (std::size_t d = 0; d < participants.size(); ++d) {
    participants[d].max_feeders = job.devices[d].depth;
    participants[d].state = Participation(first_stage(job.devices[d].state));
  }
  const std::lock_guard lock(profile_entry.mutex);
  return {std::move(job), profile_entry.profile};
}

bool RunState::others_available(std::size_t device) const {
  // Nothing depends on a shadow run, so it needs no other device to take its work over.
  return launch->only_measures || std::ranges::any_of(participants, [&](const Participant& other) {
           return &other != &participants[device] && other.state.available();
         });
}

bool RunState::others_ready(std::size_t device) const {
  return std::ranges::any_of(participants, [&](const Participant& other) {
    return &other != &participants[device] && other.state.ready();
  });
}

bool RunState::is_only_piece(std::size_t device, schedule::Piece piece) const {
  return piece.units == balancer.share(device) || piece.units.size() == launch->units.size();
}

void RunState::announce_change() {
  wake_feeders.notify_all();
  machine.changes.raise();
}

void RunState::wait_for_change(std::uint64_t seen, double deadline, RunLock& lock) const {
  const double seconds = deadline - elapsed();
  lock.unlock();
  machine.changes.wait(seen, seconds);
  lock.lock();
}

}  // namespace tandem::runtime
