#include "execute/device_tasks.hpp"

#include <utility>

#include "execute/host_device.hpp"
#include "execute/membership.hpp"
#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

/// A collection that takes longer than these allow has hung.
constexpr double collection_grace_seconds = 3;
constexpr double slowest_bytes_per_second = 50e6;

}  // namespace

void DeviceTasks::begin() {
  if (participant_.state.tasks() == 0) participant_.busy_since = memory::now();
  participant_.state.begin_task();
}

void DeviceTasks::end() {
  const bool was_straggling = participant_.state.straggling();
  participant_.state.end_task();
  run_.last_task_end = run_.elapsed();
  if (participant_.state.tasks() == 0) {
    participant_.timeline.report.busy_seconds += memory::now() - participant_.busy_since;
    if (participant_.runner) {
      memory::DeviceContext& context = participant_.runner->context();
      context.busy_until = 0;
      if (was_straggling) {
        if (run_.over) participant_.runner.reset();  // Another launch may need its memory.
        --context.stragglers;
      }
    }
  }
  run_.announce_change();
}

/// While the supervisor's thread does a task it cannot watch for a hang, so the gate has to.
template <class Work>
void DeviceTasks::with_gate_deadline(double deadline, Work work) {
  if (run_.others_available(device_)) participant_.gate.set_deadline(run_.start + deadline);
  work();
  if (participant_.state.ready()) participant_.gate.set_deadline(memory::never);
}

void DeviceTasks::run_piece_unsupervised(schedule::Piece piece, RunLock& lock) {
  with_gate_deadline(run_.balancer.deadline(device_), [&] {
    begin();
    run_piece(piece, lock);
  });
}

void DeviceTasks::run_piece(schedule::Piece piece, RunLock& lock) {
  schedule::Balancer& balancer = run_.balancer;
  Timeline& timeline = participant_.timeline;
  const Piece box = run_.launch->box(piece.units);
  timeline.note_decision(piece.probe ? Decision::Kind::probe : Decision::Kind::piece, memory::now(),
                         items_in(box));
  if (participant_.runner) {
    participant_.runner->context().busy_until =
        run_.others_available(device_) ? run_.start + balancer.deadline(device_) : memory::never;
  }
  StageTimes timing;
  PieceResult result;
  for (bool again = true; again;) {
    const unsigned ended_before = participant_.state.tasks_ended();
    const bool had_stragglers =
        participant_.runner && participant_.runner->context().stragglers > 0;
    lock.unlock();
    result = try_piece(piece, timing);
    lock.lock();
    again = result.lacks_memory && wait_for_memory(ended_before, had_stragglers, lock);
  }

  if (!result.failure) {
    balancer.finished(device_, piece, timing, run_.elapsed());
    timeline.note_piece(box, run_.launch->shape.cut, timing);
  } else if (participant_.state.gone() && participant_.state.recallable() &&
             timing.kernel_seconds > 0) {
    // The piece was taken back, so its results are not used. It still shows how slow the device is.
    balancer.finished(device_, piece, timing, run_.elapsed());
    const std::lock_guard profile_lock(run_.profile_entry.mutex);
    if (run_.profile_updated) balancer.add_late_piece(run_.profile_entry.profile, device_);
  } else if (result.too_large && balancer.shrink(device_, piece)) {
    timeline.note_decision(Decision::Kind::shrunk, memory::now(), items_in(box));
  } else {
    Membership(run_, device_).handle_failure(result.failure);
  }
  end();
}

DeviceTasks::PieceResult DeviceTasks::try_piece(schedule::Piece piece, StageTimes& timing) {
  try {
    if (participant_.runner) return {.pass = participant_.runner->run(piece, timing)};
    const double began = memory::now();
    run_.outputs_touched = true;
    memory::Gate::Pass pass =
        run_on_host(*run_.launch, piece.units, participant_.gate, run_.traffic);
    timing.kernel_end = memory::now();
    timing.kernel_seconds = timing.kernel_end - began;
    return {.pass = std::move(pass)};
  } catch (const PieceRunner::PieceTooLarge&) {
    return {.failure = std::current_exception(), .too_large = true, .lacks_memory = true};
  } catch (const memory::OutOfMemory&) {
    // A routine may have begun, and so cannot be tried again.
    return {.failure = std::current_exception(), .lacks_memory = !run_.launch->routine};
  } catch (...) {
    return {.failure = std::current_exception()};
  }
}

/// A piece may lack memory only because other pieces on its device hold it. Waits for one of them
/// to end, and returns false if there is none.
bool DeviceTasks::wait_for_memory(unsigned ended_before, bool had_stragglers, RunLock& lock) {
  const Participation& state = participant_.state;
  const auto others_hold_memory = [&] {
    return state.tasks() - participant_.tasks_waiting_for_memory > 1 ||
           participant_.runner->context().stragglers > 0;
  };
  bool waited = had_stragglers;
  while (state.ready() && state.tasks_ended() == ended_before) {
    const std::uint64_t seen = run_.machine.changes.count();
    if (!others_hold_memory()) break;
    ++participant_.tasks_waiting_for_memory;
    run_.wait_for_change(seen, memory::never, lock);
    --participant_.tasks_waiting_for_memory;
    waited = true;
  }
  return state.ready() && (waited || state.tasks_ended() != ended_before);
}

void DeviceTasks::start_collection(RunLock& lock) {
  std::uint64_t bytes = 0;
  for (const Binding& binding : run_.launch->bindings) bytes += binding.bytes;
  participant_.collect_deadline = run_.elapsed() + collection_grace_seconds +
                                  static_cast<double>(bytes) / slowest_bytes_per_second;
  const bool started =
      run_.machine.threads.start([run = run_.shared_from_this(), device = device_] {
        RunLock own_lock(run->mutex);
        DeviceTasks(*run, device).collect(own_lock);
      });
  begin();
  participant_.collecting = true;
  if (!started) with_gate_deadline(participant_.collect_deadline, [&] { collect(lock); });
}

/// Ends the task that `start_collection` has begun.
void DeviceTasks::collect(RunLock& lock) {
  memory::Gate::Pass pass;
  std::exception_ptr failure;
  const double began = memory::now();
  lock.unlock();
  try {
    pass = participant_.runner->launch_buffers().collect();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  pass.reset();
  participant_.collecting = false;
  participant_.timeline.note_stage(Activity::Stage::download, began, memory::now());
  if (failure) Membership(run_, device_).handle_failure(failure);
  end();
}

}  // namespace tandem::runtime
