// The part of BalancedRun that runs pieces, and deals with devices that fail.
#include <algorithm>
#include <utility>

#include "execute/balanced_run.hpp"
#include "execute/host_device.hpp"
#include "execute/routine_piece.hpp"
#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

/// How long a device that has left is still waited for, so that its buffers can be reused.
constexpr double probe_grace_seconds = 10;
constexpr double failure_grace_seconds = 1;
/// A collection that takes longer than these allow has hung.
constexpr double collection_grace_seconds = 3;
constexpr double hopeless_bytes_per_second = 50e6;

}  // namespace

bool BalancedRun::start_lane(std::size_t device, std::optional<schedule::Piece> first) {
  const auto lane = [self = shared_from_this(), device, first] { self->run_lane(device, first); };
  if (!machine_.threads.start(lane)) return false;
  ++members_[device].lanes;
  if (first) begin_task(members_[device]);
  return true;
}

void BalancedRun::run_lane(std::size_t device, std::optional<schedule::Piece> first) {
  using Action = schedule::Instruction::Action;
  Member& member = members_[device];
  Lock lock(mutex_);
  const auto take = [&](schedule::Piece piece) {
    if (member.tasks == member.lanes && member.lanes < member.depth && !is_all_for(device, piece) &&
        !over_) {
      (void)start_lane(device);  // Fewer lanes only overlap less.
    }
    perform(device, piece, lock);
  };
  if (first) take(*first);

  while (!over_ && !ending_ && member.stage == Member::Stage::ready) {
    schedule::Instruction step;
    if (!member.collecting && !launch_->options.stop.stop_requested())
      step = balancer_.next(device, elapsed());
    if (step.action == Action::run) {
      begin_task(member);
      // The supervisor has a new deadline to watch.
      if (member.tasks == 1) machine_.changes.raise();
      take(step.piece);
    } else if (step.action == Action::take_back) {
      Member& laggard = members_[step.other];
      laggard.benched = laggard.log.report.error.empty();
      dismiss(step.other, Decision::Kind::taken_back, probe_grace_seconds);
      if (laggard.stage != Member::Stage::gone) lanes_wake_.wait(lock);
    } else {
      lanes_wake_.wait_for(lock, memory::timeout(step.until - elapsed()));
    }
  }
  --member.lanes;
  machine_.changes.raise();
}

/// A piece may lack memory only because other pieces on its device hold it. Waits for one of them
/// to end, and returns false if there is none.
bool BalancedRun::wait_for_room(Member& member, unsigned ended_before, bool had_stragglers,
                                Lock& lock) {
  const auto in_the_way = [&] {
    return member.tasks - member.starved > 1 || member.runner->context().stragglers > 0;
  };
  bool waited = had_stragglers;
  while (member.stage == Member::Stage::ready && member.tasks_ended == ended_before) {
    const std::uint64_t seen = machine_.changes.count();
    if (!in_the_way()) break;
    ++member.starved;
    wait_for_change(seen, memory::never, lock);
    --member.starved;
    waited = true;
  }
  return member.stage == Member::Stage::ready && (waited || member.tasks_ended != ended_before);
}

BalancedRun::Outcome BalancedRun::try_piece(Member& member, schedule::Piece piece,
                                            StageTimes& timing) {
  try {
    if (member.runner) return {.pass = member.runner->run(piece, timing)};
    const double begin = memory::now();
    memory::Gate::Pass pass = run_on_host(*launch_, piece.units, member.gate, traffic_);
    timing.kernel_end = memory::now();
    timing.kernel_seconds = timing.kernel_end - begin;
    return {.pass = std::move(pass)};
  } catch (const PieceRunner::PieceTooLarge&) {
    return {.failure = std::current_exception(), .too_large = true, .lacks_room = true};
  } catch (const memory::OutOfMemory&) {
    // A routine may have begun.
    return {.failure = std::current_exception(), .lacks_room = !launch_->routine};
  } catch (...) {
    return {.failure = std::current_exception()};
  }
}

/// Ends the task that the caller has begun.
void BalancedRun::perform(std::size_t device, schedule::Piece piece, Lock& lock) {
  Member& member = members_[device];
  const Piece box = launch_->box(piece.units);
  member.log.note_decision(piece.probe ? Decision::Kind::probe : Decision::Kind::piece,
                           memory::now(), items_in(box));
  if (member.runner) {
    member.runner->context().busy_until =
        has_company(device) ? start_ + balancer_.deadline(device) : memory::never;
  }
  StageTimes timing;
  Outcome outcome;
  for (bool again = true; again;) {
    const unsigned ended_before = member.tasks_ended;
    const bool had_stragglers = member.runner && member.runner->context().stragglers > 0;
    lock.unlock();
    outcome = try_piece(member, piece, timing);
    lock.lock();
    again = outcome.lacks_room && wait_for_room(member, ended_before, had_stragglers, lock);
  }

  if (!outcome.failure) {
    balancer_.finished(device, piece, timing, elapsed());
    member.log.note_piece(box, launch_->shape.cut, timing);
  } else if (member.stage == Member::Stage::gone && piece.probe && timing.kernel_seconds > 0) {
    // Too late to count, but it shows how slow the device is.
    balancer_.finished(device, piece, timing, elapsed());
    const std::lock_guard profile_lock(profile_entry_.mutex);
    if (taught_) balancer_.add_late_probe(profile_entry_.profile, device);
  } else if (outcome.too_large && balancer_.shrink(device, piece)) {
    member.log.note_decision(Decision::Kind::shrunk, memory::now(), items_in(box));
  } else {
    handle_failure(device, outcome.failure);
  }
  end_task(member);
}

void BalancedRun::start_collection(std::size_t device, Lock& lock) {
  Member& member = members_[device];
  std::uint64_t bytes = 0;
  for (const Binding& binding : launch_->bindings) bytes += binding.bytes;
  member.collect_deadline =
      elapsed() + collection_grace_seconds + static_cast<double>(bytes) / hopeless_bytes_per_second;
  const bool started = machine_.threads.start([self = shared_from_this(), device] {
    Lock own_lock(self->mutex_);
    self->collect(device, own_lock);
  });
  begin_task(member);
  member.collecting = true;
  if (started) return;
  if (has_company(device)) member.gate.set_deadline(start_ + member.collect_deadline);
  collect(device, lock);
  if (member.stage == Member::Stage::ready) member.gate.set_deadline(memory::never);
}

/// Ends the task that `start_collection` has begun.
void BalancedRun::collect(std::size_t device, Lock& lock) {
  Member& member = members_[device];
  memory::Gate::Pass pass;
  std::exception_ptr failure;
  const double begin = memory::now();
  lock.unlock();
  try {
    pass = member.runner->launch_buffers().collect();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  pass.reset();
  member.collecting = false;
  member.log.note_stage(Activity::Stage::download, begin, memory::now());
  if (failure) handle_failure(device, failure);
  end_task(member);
}

void BalancedRun::begin_task(Member& member) {
  if (member.tasks++ == 0) member.busy_since = memory::now();
}

void BalancedRun::end_task(Member& member) {
  ++member.tasks_ended;
  last_task_end_ = elapsed();
  if (--member.tasks == 0) {
    if (member.runner) member.runner->context().busy_until = 0;
    member.log.report.busy_seconds += memory::now() - member.busy_since;
    if (std::exchange(member.straggling, false)) {
      memory::DeviceContext& context = member.runner->context();
      if (over_) member.runner.reset();  // Another launch may be waiting for its memory.
      --context.stragglers;
    }
  }
  announce_change();
}

void BalancedRun::handle_failure(std::size_t device, const std::exception_ptr& failure) {
  using Health = memory::DeviceContext::Health;
  try {
    std::rethrow_exception(failure);
  } catch (const memory::Dismissed&) {
    return;
  } catch (const memory::TimedOut& error) {
    fail(device, error.what(), Health::hung);
  } catch (const PieceRunner::PieceTooLarge& error) {
    fail(device, error.what(), error.by_driver ? Health::failed : Health::working);
  } catch (const memory::OutOfMemory& error) {
    fail(device, error.what(), Health::working);
  } catch (const RoutineFault& error) {
    fail(device, error.what(), Health::failed);
  } catch (const cl::Error& error) {
    fail(device, platform::describe(error), Health::failed);
  } catch (...) {
    // Not the device's fault, and no other would fare better: lost data, or the caller's callback.
    if (!ending_ && !over_) ending_ = failure;
  }
}

void BalancedRun::fail(std::size_t device, std::string cause,
                       memory::DeviceContext::Health health) {
  Member& member = members_[device];
  member.benched = false;
  if (health != memory::DeviceContext::Health::working) {
    candidates_.offer(device).build->context->retire(health);
    if (member.log.report.error.empty()) machine_.devices[device].failed(cause);
  }
  if (member.log.report.error.empty()) member.log.report.error = std::move(cause);
  dismiss(device, Decision::Kind::failed,
          health == memory::DeviceContext::Health::hung ? 0 : failure_grace_seconds);
}

void BalancedRun::dismiss(std::size_t device, Decision::Kind why, double grace_seconds) {
  Member& member = members_[device];
  if (member.stage != Member::Stage::ready) return;
  member.log.note_decision(why, memory::now());
  member.stage = Member::Stage::leaving;
  member.gate.shut(&machine_.changes);
  member.gate.set_deadline(memory::now() + grace_seconds);
  drop_if_out(device);
  machine_.changes.raise();
}

void BalancedRun::drop_if_out(std::size_t device) {
  Member& member = members_[device];
  if (!member.gate.empty()) return;
  member.stage = Member::Stage::gone;
  disturbed_ = true;
  if (member.runner && !member.runner->roll_back() && !ending_) ending_ = total_failure();
  if (launch_->deferred()) {
    member.log.report.items = 0;
    member.log.report.pieces.clear();
  }
  if (member.runner && member.tasks > 0) {
    member.straggling = true;
    ++member.runner->context().stragglers;
  }
  member.hold.reset();
  balancer_.dropped(device, elapsed());
  announce_change();
}

void BalancedRun::announce_change() {
  lanes_wake_.notify_all();
  machine_.changes.raise();
}

void BalancedRun::wait_for_change(std::uint64_t seen, double deadline, Lock& lock) const {
  const double seconds = deadline - elapsed();
  lock.unlock();
  machine_.changes.wait(seen, seconds);
  lock.lock();
}

}  // namespace tandem::runtime
