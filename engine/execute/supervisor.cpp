#include "execute/supervisor.hpp"

#include <algorithm>

#include "execute/device_setup.hpp"
#include "execute/device_tasks.hpp"
#include "execute/feeder.hpp"
#include "execute/membership.hpp"
#include "execute/run_report.hpp"

namespace tandem::runtime {
namespace {

/// How often to try again to abandon an overdue device that is using the caller's memory.
constexpr double overdue_check_seconds = 0.01;
/// How long a run's devices stand idle before it stops waiting for one that another launch holds.
constexpr double max_idle_seconds = 0.05;

}  // namespace

void Supervisor::supervise() {
  try {
    start_devices();
  } catch (...) {
    run_.error = std::current_exception();
  }
  const auto gone_for_good = [](const Participant& one) { return one.state.gone_for_good(); };
  while (true) {
    // Any change from here on ends the wait below, even one that this thread makes.
    const std::uint64_t seen = run_.machine.changes.count();
    double next_check = 0;
    try {
      next_check = check_run();
    } catch (...) {
      if (!run_.error) run_.error = std::current_exception();
    }
    if (!run_.error && std::ranges::all_of(run_.participants, gone_for_good))
      run_.error = unfinished_error(run_);
    if (can_return()) return;
    run_.wait_for_change(seen, next_check, lock_);
  }
}

void Supervisor::start_devices() {
  const std::size_t devices = run_.participants.size();
  // Every launch takes its devices in the same order, so launches cannot deadlock.
  for (std::size_t d = 0; d < devices; ++d) {
    if (run_.participants[d].state.ready() && run_.balancer.wants(d))
      wait_for_device(run_, d, lock_);
  }
  run_.start = memory::now();
  // This thread may be busy until the launch is over, so any device to be woken is woken now.
  for (std::size_t d = 0; d < devices; ++d) {
    if (run_.candidates.offer(d).state == schedule::Candidate::State::asleep &&
        run_.balancer.wants(d))
      Membership(run_, d).admit();
  }
  const std::optional<std::size_t> own = device_for_this_thread();
  if (!own) return;  // `check_device` starts the feeders.

  for (std::size_t d = 0; d < devices; ++d) {
    if (d == *own || !run_.participants[d].hold) continue;
    open_runner(run_, d);
    (void)start_feeder(run_, d);  // If this fails, `check_device` tries again.
  }
  open_runner(run_, *own);
  const schedule::Instruction first = run_.balancer.next(*own, 0);
  if (first.action != schedule::Instruction::Action::run) return;
  if (run_.is_only_piece(*own, first.piece) || !start_feeder(run_, *own, first.piece))
    DeviceTasks(run_, *own).run_piece_unsupervised(first.piece, lock_);
}

/// Feeding a device from this thread saves waking a feeder and being woken by it. That suits the
/// only device, or in a brief launch a CPU that works in place, which is waited for in any case.
std::optional<std::size_t> Supervisor::device_for_this_thread() const {
  const RunOptions& options = run_.launch->options;
  // A driver call that blocks would take this thread with it, which `isolate` must not allow.
  if (options.isolate || options.stop.stop_requested()) return std::nullopt;
  const double seconds = run_.balancer.expected_seconds();
  const bool brief = seconds > 0 && seconds < schedule::tuning.brief_seconds;
  for (std::size_t d = run_.participants.size(); d-- > 0;) {
    if (!run_.participants[d].hold) continue;
    if (run_.balancer.alone() ||
        (brief && run_.machine.hardware[d].shares_host_cores && run_.candidates.offer(d).in_place &&
         !run_.balancer.share(d).empty()))
      return d;
  }
  return std::nullopt;
}

double Supervisor::check_run() {
  report_progress();
  double next_check = memory::never;
  if (run_.has_work_left()) {
    if (run_.launch->options.stop.stop_requested()) throw_cancelled(*run_.launch);
    next_check = run_.balancer.review(run_.elapsed());
  }
  for (std::size_t d = 0; d < run_.participants.size(); ++d)
    next_check = std::min(next_check, check_device(d));
  return next_check;
}

double Supervisor::check_device(std::size_t device) {
  const Participant& participant = run_.participants[device];
  const Participation& state = participant.state;
  Membership membership(run_, device);
  const bool work_left = run_.has_work_left();
  if (state.pending() && work_left) membership.admit();
  if (state.leaving()) membership.try_finish_leaving();
  if (state.recallable() && work_left && participant.feeders == 0 && !run_.others_ready(device))
    membership.recall();

  if (!state.ready()) return memory::never;
  if (work_left && participant.feeders == 0 && run_.balancer.wants(device)) {
    if (!acquire_device(run_, device, lock_)) return leave_out_if_stalled(device);
    open_runner(run_, device);
    if (!start_feeder(run_, device)) return work_without_feeder(device);
  }
  if (!run_.error && run_.balancer.done() && state.tasks() == 0 && participant.has_uncollected())
    DeviceTasks(run_, device).start_collection(lock_);
  return check_for_hang(device);
}

/// The balancer may be keeping the remaining work for a device that another launch holds, while
/// that launch waits for one of ours. Once ours have stood idle for a while, they do that work.
double Supervisor::leave_out_if_stalled(std::size_t device) {
  const auto working = [](const Participant& one) { return one.state.tasks() > 0; };
  if (!run_.launch->options.split.empty() || std::ranges::any_of(run_.participants, working))
    return memory::never;
  const double stalled_at = run_.last_task_end + max_idle_seconds;
  if (run_.elapsed() < stalled_at) return stalled_at;
  Membership(run_, device).leave_out();
  return memory::never;
}

double Supervisor::work_without_feeder(std::size_t device) {
  if (run_.launch->options.isolate) {
    Membership(run_, device).fail(no_thread, memory::DeviceContext::Health::working);
    return memory::never;
  }
  const schedule::Instruction next = run_.balancer.next(device, run_.elapsed());
  if (next.action == schedule::Instruction::Action::run)
    DeviceTasks(run_, device).run_piece_unsupervised(next.piece, lock_);
  return next.until;
}

double Supervisor::check_for_hang(std::size_t device) {
  const Participant& participant = run_.participants[device];
  if (participant.state.tasks() == 0 || !participant.runner || !run_.others_available(device))
    return memory::never;
  const double deadline =
      (participant.collecting ? participant.collect_deadline : run_.balancer.deadline(device)) +
      participant.runner->extra_seconds();
  if (run_.elapsed() < deadline) return deadline;
  if (!run_.others_ready(device)) {
    const auto tasks_ended = participant.state.tasks_ended();
    lock_.unlock();
    const bool is_last = !run_.machine.has_working_device_besides(run_.machine.devices[device]);
    lock_.lock();
    if (is_last) return memory::never;
    if (participant.state.tasks_ended() != tasks_ended) return run_.elapsed();
  }
  // A piece in the caller's memory has to be waited for, and may yet finish.
  if (participant.gate.empty())
    Membership(run_, device).fail(memory::TimedOut().what(), memory::DeviceContext::Health::hung);
  return run_.elapsed() + overdue_check_seconds;
}

void Supervisor::report_progress() {
  const Launch& launch = *run_.launch;
  const std::uint64_t finished = run_.balancer.finished_units();
  const bool advanced = finished > units_reported_;  // It falls when a device's pieces are redone.
  units_reported_ = std::max(units_reported_, finished);
  if (!advanced || run_.error || !launch.options.progress) return;
  lock_.unlock();
  try {
    launch.options.progress(static_cast<double>(finished) /
                            static_cast<double>(launch.units.size()));
  } catch (...) {
    lock_.lock();
    throw;
  }
  lock_.lock();
}

bool Supervisor::can_return() const {
  const auto busy = [&](const Participant& one) {
    return one.state.leaving() ||
           (one.state.ready() && (one.state.tasks() > 0 || (!run_.error && one.has_uncollected())));
  };
  const bool ended =
      run_.error || (run_.balancer.done() && units_reported_ == run_.balancer.finished_units());
  return ended && std::ranges::none_of(run_.participants, busy);
}

}  // namespace tandem::runtime
