// Which thread does the work of which task.
#include <algorithm>
#include <utility>

#include "queue/host_work.hpp"
#include "queue/task_runner.hpp"

namespace tandem::runtime {
namespace {

/// Some bands are being copied by the host while others are on the link.
constexpr std::size_t max_running_transfers = 4;
constexpr double idle_thread_seconds = 100e-6;
/// Freeing more commands than this would hold up a caller noticeably.
constexpr std::size_t max_short_release = 32;
/// A device whose queue nobody has added to for this long is asked how far it has got.
constexpr double idle_check_seconds = 2e-3;
/// The thread that does that goes back to the pool after finding nothing queued so many times.
constexpr unsigned idle_checks = 100;

}  // namespace

void TaskRunner::start(Lock& lock) {
  run_jobs(lock, /*takes_any=*/false);
  if (!tasks_.empty()) watch_idle();
}

void TaskRunner::watch_idle() {
  quiet_checks_ = 0;
  if (watching_idle_) return;
  watching_idle_ = machine_->threads.start([self = shared_from_this()] {
    Lock own = self->lock();
    self->watch_idle_devices(own);
  });
}

bool TaskRunner::wait(graph::NodeRef ref, Lock& lock, const Command* own,
                      const std::stop_token& stop) {
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
  if (stop.stop_possible()) on_stop.emplace(stop, [this] { awaited_changed_.raise(); });
  while (true) {
    run_jobs(lock, /*takes_any=*/false, own);
    Task* const task = task_of(ref);
    if (!task) return true;
    const std::uint64_t seen = awaited_changed_.count();
    const bool blocked = task->state == Task::State::blocked;
    if (blocked && stop.stop_requested()) return false;
    if (task->for_caller && task->state == Task::State::ready && task->command.get() == own) {
      perform_on_host(*task, HostWork::launch, lock);
      continue;
    }
    Task* const next = blocked ? task_of(task->blocker) : task;
    if (next && next->state == Task::State::submitted && !next->wanted) {
      want(*next);
      // A wait for other commands can be long, and could not be stopped.
      DeviceQueue& device = device_of(*next);
      if (!(blocked && stop.stop_possible()) && device.claim_confirming())
        device.confirm(lock, /*may_wait=*/true);
      continue;
    }
    task->awaited = true;
    lock.unlock();
    awaited_changed_.wait(seen, memory::never);
    lock.lock();
  }
}

void TaskRunner::wait_for_releases(Lock& lock) {
  run_jobs(lock, /*takes_any=*/false);
  released_.wait(lock, [&] { return urgent_releases_ == 0; });
}

void TaskRunner::close() {
  closing_ = true;
  closed_.notify_all();
}

/// Does the short jobs, and gives the long ones to other threads. It keeps one of those for itself
/// if it `takes_any`, or if the job is to submit a task of its `own` command.
void TaskRunner::run_jobs(Lock& lock, bool takes_any, const Command* own) {
  for (std::optional<Job> kept;; kept.reset()) {
    while (const std::optional<Job> job = take_job()) {
      const bool is_own = job->kind == Job::Kind::submit && job->task->command.get() == own;
      if (!job->is_short && !kept && (takes_any || is_own)) {
        kept = job;
      } else if (job->is_short || !hand_over(*job)) {
        // With no thread to spare, a job must not wait for a device that the kept one would free.
        const bool is_second = !job->is_short && kept && kept->kind != Job::Kind::host &&
                               job->kind != Job::Kind::confirm;
        perform(is_second ? *std::exchange(kept, job) : *job, lock);
      }
    }
    if (!kept) return;
    perform(*kept, lock);
  }
}

bool TaskRunner::hand_over(const Job& job) {
  if (!std::exchange(has_idle_thread_, false))
    return machine_->threads.start([self = shared_from_this(), job] { self->serve(job); });
  handed_over_ = job;
  has_handed_over_ = true;
  return true;
}

/// Does the job and those that follow from it. Then it stays awake for a moment, because jobs come
/// in quick succession and waking a thread takes longer than many of them.
void TaskRunner::serve(Job job) {
  Lock held = lock();
  while (true) {
    perform(job, held);
    run_jobs(held, /*takes_any=*/true);
    // A CPU device needs the core more.
    const bool cpu_is_busy =
        balanced_runs_ > 0 || std::ranges::any_of(devices_, &DeviceQueue::is_busy_cpu);
    if (has_idle_thread_ || has_handed_over_ || cpu_is_busy) return;
    has_idle_thread_ = true;
    held.unlock();
    memory::spin_until([&] { return has_handed_over_.load(); }, idle_thread_seconds);
    held.lock();
    has_idle_thread_ = false;
    if (!has_handed_over_.exchange(false)) return;
    job = *handed_over_;
  }
}

std::optional<TaskRunner::Job> TaskRunner::take_job() {
  while (!to_advance_.empty()) {
    Task& task = *to_advance_.front();
    to_advance_.pop_front();
    advance(task);
  }
  for (DeviceQueue& device : devices_) {
    if (Task* const task = device.next_ready()) {
      device.claim();
      return Job{Job::Kind::submit, !task->would_block, &device, task};
    }
  }
  for (DeviceQueue& device : devices_) {
    if (device.needs_confirming() && device.claim_confirming())
      return Job{Job::Kind::confirm, !device.needs_waiting(), &device};
  }
  for (std::size_t kind = 0; host_ready_ > 0 && kind < host_.size(); ++kind) {
    const auto work = static_cast<HostWork>(kind);
    HostQueue& queue = host_[kind];
    const std::size_t most = work == HostWork::launch ? 2 * devices_.size() : max_running_transfers;
    if (queue.ready.empty() || queue.running == most) continue;
    Task& task = *queue.ready.front();
    queue.ready.pop_front();
    --host_ready_;
    ++queue.running;
    task.state = Task::State::running;
    const bool is_short = work == HostWork::copy && task.band.size() <= small_transfer_bytes;
    return Job{Job::Kind::host, is_short, nullptr, &task, work};
  }
  if (ended_.empty() || (release_handed_over_ && !has_urgent_release_)) return std::nullopt;
  release_handed_over_ = !has_urgent_release_ && ended_.size() > max_short_release;
  return Job{Job::Kind::release, !release_handed_over_};
}

void TaskRunner::perform(const Job& job, Lock& lock) {
  switch (job.kind) {
    case Job::Kind::submit:
      return job.device->submit_next(lock, /*may_block=*/!job.is_short);
    case Job::Kind::confirm:
      return job.device->confirm(lock, /*may_wait=*/!job.is_short);
    case Job::Kind::release:
      return release_ended(lock);
    case Job::Kind::host:
      const bool is_transfer = job.work == HostWork::upload || job.work == HostWork::download;
      is_transfer ? transfer(*job.task, job.work, lock)
                  : perform_on_host(*job.task, job.work, lock);
      --host_[static_cast<std::size_t>(job.work)].running;
  }
}

void TaskRunner::perform_on_host(Task& task, HostWork work, Lock& lock) {
  const std::shared_ptr<LaunchHistory>& history = task.request().history;
  const bool is_launch = work == HostWork::launch;
  const schedule::Repeats repeats = history ? history->take_repeats() : schedule::Repeats();
  task.state = Task::State::running;
  task.on_host = true;
  balanced_runs_ += is_launch;
  for (DeviceQueue& device : devices_) {
    if (Task* const last = is_launch ? device.newest() : nullptr) want(*last);
  }
  run_jobs(lock, /*takes_any=*/false);

  const std::vector<Task*> chain = take_chain(task, lock);

  lock.unlock();
  const std::shared_ptr<Launch> chained = chain_launches(chain);
  Measurement result;
  std::exception_ptr error;
  try {
    result = is_launch ? run_under_balancer(task, chained, repeats)
                       : Measurement{copy_on_host(*machine_, task)};
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  balanced_runs_ -= is_launch;
  if (history && !task.step) history->note_measured(std::move(result.assignment));
  const std::size_t ran = chained ? chained->chain.size() : 1;
  for (Task* const left : std::span(chain).subspan(ran)) returned(*left, nullptr);
  const std::shared_ptr<Command> first = task.command;
  for (Task* const one : std::span(chain).first(ran)) {
    if (!error) {
      one->command->details().runs.push_back(
          chained ? report_of_a_part(result.report, *chained, *one) : std::move(result.report));
    }
    finish(*one, error, one == &task ? nullptr : first->failure);
  }
}

void TaskRunner::transfer(Task& task, HostWork work, Lock& lock) {
  const Step& step = *task.step;
  lock.unlock();
  std::exception_ptr error;
  std::string cause;
  if (work == HostWork::download) {
    if (!DeviceExecutor::download(task.submission)) {
      error = std::make_exception_ptr(
          DeviceError(task.command->name() +
                      " could not be finished, because its device failed while it returned the "
                      "results. The ranges that it writes are incomplete, so run it again."));
    }
    task.end = memory::now();
  } else {
    try {
      task.begin = memory::now();
      device_of(task).executor().upload(task.submission);
    } catch (...) {
      error = std::current_exception();
      if (is_device_failure(error))
        cause = retire_device(machine_->devices[step.device], *step.context, error);
    }
  }
  lock.lock();
  if (work == HostWork::download) return finish(task, std::move(error));
  if (!cause.empty()) task.command->details().device_errors.emplace_back(step.device, cause);
  task.on_host = error != nullptr;
  returned(task, nullptr);
}

/// Freeing an Array or a kernel can take long, so it is done without the lock.
void TaskRunner::release_ended(Lock& lock) {
  std::vector<std::shared_ptr<Command>> commands;
  commands.swap(ended_);
  release_handed_over_ = false;
  const bool urgent = std::exchange(has_urgent_release_, false);
  urgent_releases_ += urgent;
  lock.unlock();
  for (std::shared_ptr<Command>& command : commands) {
    std::optional<std::promise<Report>> promise = std::move(command->request->promise);
    const auto members = std::move(command->request->members);
    command->request.reset();
    if (machine_->trace && command->first_step && !command->error)
      machine_->trace->add(command->report());
    if (observer && !command->blocking && !command->error) {
      for (const auto& each : members.empty() ? std::span(&std::as_const(command), 1) : members)
        observer(each->report());
    }
    if (promise) promise->set_value(command->report());
    command.reset();
  }
  commands.clear();
  lock.lock();
  if (ended_.empty()) ended_.swap(commands);
  if (urgent && --urgent_releases_ == 0) released_.notify_all();
}

/// Without this, the last commands before a pause would neither be sent to a device that waits for
/// a flush, nor free their memory. No caller waits for it, so a coarse timer does no harm.
void TaskRunner::watch_idle_devices(Lock& lock) {
  while (quiet_checks_ < idle_checks && !closing_) {
    closed_.wait_for(lock, memory::timeout(idle_check_seconds));
    if (!closing_ && on_idle(lock)) quiet_checks_ = 0;
    for (DeviceQueue& device : devices_) {
      if (device.has_stood_still() && device.newest()) want(*device.newest());
    }
    run_jobs(lock, /*takes_any=*/false);
    quiet_checks_ = tasks_.empty() ? quiet_checks_ + 1 : 0;
  }
  watching_idle_ = false;
}

}  // namespace tandem::runtime
