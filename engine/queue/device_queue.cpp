#include "queue/device_queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tandem::runtime {
namespace {

/// Enough to keep a link busy in each direction, while few enough to take little memory.
constexpr std::size_t max_transfers = 8;
/// By then the mark has probably completed, and a launch thread has work to be getting on with.
constexpr unsigned tasks_before_poll = 128;
/// Steps that outlast their forecast by this factor, and this much more, are measured again.
constexpr double overrun_factor = 4;
constexpr double overrun_seconds = 2e-3;

/// Whether another device could run the task, going by the launch that its plan was made from.
bool can_move(const Task* task) {
  const std::vector<DeviceReport>& devices = task->command->outline->devices;
  return !task->request().options.device &&
         std::ranges::any_of(devices, [&](const DeviceReport& other) {
           return &other != &devices[task->step->device] && other.error.empty();
         });
}

}  // namespace

bool is_device_failure(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const cl::Error& error) {
    return !memory::is_out_of_memory(error);
  } catch (const memory::TimedOut&) {
    return true;
  } catch (...) {
    return false;
  }
}

std::string retire_device(DeviceState& device, memory::DeviceContext& context,
                          const std::exception_ptr& failure) {
  std::string cause;
  auto health = memory::DeviceContext::Health::failed;
  try {
    std::rethrow_exception(failure);
  } catch (const cl::Error& error) {
    cause = platform::describe(error);
  } catch (const memory::TimedOut& error) {
    cause = error.what();
    health = memory::DeviceContext::Health::hung;
  } catch (const std::exception& error) {
    cause = error.what();
  }
  context.retire(health);
  device.failed(cause);
  return cause;
}

void DeviceQueue::push(Task& task) {
  task.state = Task::State::ready;
  ready_.push_back(&task);
}

Task* DeviceQueue::transfer_in_the_way(Task& task) {
  if (!task.step->downloads && !task.step->overlaps_transfers) return nullptr;
  std::vector<graph::NodeRef>& transfers = transfers_[task.step->downloads];
  std::erase_if(transfers, [](graph::NodeRef ref) { return !ref.get(); });
  if (std::ranges::find(transfers, &task, task_of) != transfers.end()) return nullptr;
  if (transfers.size() >= max_transfers) {
    // A later one may be waiting for this very task.
    const auto is_earlier = [&](graph::NodeRef ref) { return ref.get()->id < task.id; };
    const auto earlier = std::ranges::find_if(transfers, is_earlier);
    if (earlier != transfers.end()) return task_of(*earlier);
  }
  transfers.emplace_back(task);
  return nullptr;
}

void DeviceQueue::submit_next(Lock& lock, bool may_block) {
  if (!acquire_device(lock, may_block)) {
    if (!ready_.empty()) ready_.front()->would_block = true;
  } else if (!ready_.empty() && !recovering_) {
    Task& task = *ready_.front();
    ready_.pop_front();
    if (!task.step->context->working()) {
      listener_.returned(task, nullptr);
    } else if (!in_flight_.empty() && device_.device_lock().has_waiters()) {
      wait_until_idle(task);
    } else {
      submit(task, lock, may_block);
    }
  }
  claimed_ = false;
  release_device_if_idle();
}

bool DeviceQueue::acquire_device(Lock& lock, bool may_block) {
  if (!hold_) hold_ = device_.device_lock().try_take(0);
  if (hold_ || !may_block) return hold_ != nullptr;
  lock.unlock();
  DeviceLock::Hold hold = device_.device_lock().wait(0, {});
  lock.lock();
  hold_ = std::move(hold);
  return true;
}

void DeviceQueue::submit(Task& task, Lock& lock, bool may_block) {
  using Outcome = DeviceExecutor::Outcome;
  const DeviceExecutor::Conditions conditions{
      .may_block = may_block,
      .idle = in_flight_.empty(),
      .watched = task.wanted || (task.command->blocking && task.is_last_on_device)};
  task.state = Task::State::running;
  submitting_ = true;
  lock.unlock();
  marking_.lock();  // Only to wait for a mark that is being added.
  marking_.unlock();
  if (task.begin == 0) task.begin = memory::now();
  Outcome outcome = Outcome::queued;
  std::exception_ptr failure;
  try {
    outcome = executor_.submit(task.submission, conditions);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  submitting_ = false;
  if (confirming_) submitted_.notify_one();

  if (outcome == Outcome::needs_idle) return wait_until_idle(task);
  if (outcome == Outcome::would_block) {
    task.would_block = true;
    task.state = Task::State::ready;
    return ready_.push_front(&task);
  }
  if (until_poll_ == 0 && task.submission.marked) until_poll_ = tasks_before_poll + 1;
  poll_due_ = poll_due_ || (until_poll_ > 0 && --until_poll_ == 0 && !in_flight_.empty());
  in_flight_.push_back(&task);
  queued_seconds_ += task.step->seconds;
  moved_ = true;
  wanted_ += task.wanted;
  if (failure) {
    // Some of its commands may be in the queue, and those before it may yet succeed.
    broken_ = failure;
    task.submission.marked = false;
    wanted_ += !std::exchange(task.wanted, true);
    return;
  }
  task.state = Task::State::submitted;
  listener_.submitted(task);
}

void DeviceQueue::wait_until_idle(Task& task) {
  if (Task* const last = newest()) task.barrier = graph::NodeRef(*last);
  listener_.returned(task, nullptr);
}

void DeviceQueue::want(Task& task) {
  wanted_ += !std::exchange(task.wanted, true) && task.state == Task::State::submitted;
}

void DeviceQueue::confirm(Lock& lock, bool may_wait) {
  const auto is_marked = [](const Task* task) { return task->submission.marked; };
  const bool waits = may_wait && wanted_ > 0;
  const auto first_wanted_mark = [&] {
    const auto wanted = std::ranges::find_if(in_flight_, &Task::wanted);
    return std::find_if(wanted, in_flight_.end(), is_marked);
  };
  auto end = in_flight_.end();
  std::unique_lock marking(marking_, std::defer_lock);
  if (waits) {
    // A mark has to follow its batch directly, since a command in between could hide a failure.
    submitted_.wait(
        lock, [&] { return (end = first_wanted_mark()) != in_flight_.end() || !submitting_; });
    if (end != in_flight_.end()) {
      ++end;
    } else {
      marking.lock();  // No mark follows the wanted task, so this thread adds one below.
    }
  }
  batch_.clear();
  for (auto task = in_flight_.begin(); task != end; ++task) batch_.push_back(&(*task)->submission);
  const bool ends_with_broken = broken_ && end == in_flight_.end();
  const bool may_abandon = waits && std::ranges::all_of(in_flight_, can_move);
  poll_due_ = false;
  lock.unlock();

  std::exception_ptr failure;
  const double wait_began = memory::now();
  try {
    if (const auto held = std::move(marking); held && !batch_.back()->marked) {
      batch_.back()->commands.push_back(executor_.mark(*batch_.back()->step->context));
      batch_.back()->marked = true;
    }
    if (waits) executor_.await(batch_, may_abandon);
  } catch (...) {
    failure = std::current_exception();
  }
  const double now = memory::now();
  std::size_t succeeded = DeviceExecutor::count_succeeded(batch_, failure);
  const bool reached_broken = ends_with_broken && succeeded == batch_.size();
  succeeded -= reached_broken;
  double expected_seconds = 0;
  for (Submission* submission : std::span(batch_).first(succeeded)) {
    executor_.complete(*submission);
    expected_seconds += submission->step->seconds;
  }

  lock.lock();
  const bool overran = now - wait_began > overrun_factor * expected_seconds + overrun_seconds;
  for (std::size_t i = 0; i < succeeded; ++i) {
    Task& task = pop_in_flight();
    task.end = now;
    if ((overran || task.submission.outdates_plan) && task.request().history)
      task.request().history->expire();
    listener_.completed(task);
  }
  if (succeeded > 0 && !failure) device_.worked();
  if (failure && !in_flight_.empty()) {
    recover(lock, failure);
  } else if (reached_broken) {
    resolve_broken(lock);
  }
  confirming_ = false;
  release_device_if_idle();
}

Task& DeviceQueue::pop_in_flight() {
  Task& task = *in_flight_.front();
  in_flight_.pop_front();
  wanted_ -= task.wanted;
  queued_seconds_ = in_flight_.empty() ? 0 : queued_seconds_ - task.step->seconds;
  task.state = Task::State::running;
  return task;
}

void DeviceQueue::resolve_broken(Lock& lock) {
  if (in_flight_.front()->submission.started || is_device_failure(broken_))
    return recover(lock, std::exception_ptr(broken_));
  // A balanced run can make room, or name what is wrong.
  Task& task = pop_in_flight();
  executor_.complete(task.submission);
  broken_ = nullptr;
  task.on_host = true;
  listener_.returned(task, nullptr);
}

/// Any task in the device's queue may be the one that failed, and those after it may have run on
/// what it left. So all are undone, and run again wherever their inputs are still to be had.
void DeviceQueue::recover(Lock& lock, const std::exception_ptr& failure) {
  recovering_ = true;
  submitted_.wait(lock, [&] { return !submitting_; });
  batch_.clear();
  for (Task* task : in_flight_) batch_.push_back(&task->submission);
  lock.unlock();
  const std::string cause = retire_device(device_, *batch_.front()->step->context, failure);
  memory::ByteSet overwritten = executor_.undo(batch_);
  lock.lock();

  std::vector<Task*> undone;
  while (!in_flight_.empty()) undone.push_back(&pop_in_flight());
  for (Task* task : undone) {
    task->command->details().device_errors.emplace_back(task->step->device, cause);
    bool can_repeat = true;
    task->for_each_access([&](const TaskAccess& access) {
      can_repeat &= access.fills || (overwritten & memory::ByteSet(access.addresses)).empty();
    });
    // If it fails instead, the tasks that read these bytes are cancelled.
    task->for_each_access([&](const TaskAccess& access) {
      if (access.fills) overwritten -= memory::ByteSet(access.addresses);
    });
    task->on_host = true;
    listener_.returned(
        *task, can_repeat ? nullptr
                          : std::make_exception_ptr(DeviceError(fmt::format(
                                "{} could not be finished, and the ranges that it and the launches "
                                "queued with it write are incomplete. Restore them and run it "
                                "again.\n  {}: {}.",
                                task->command->name(), device_.device().info.name, cause))));
  }
  for (Task* task : std::exchange(ready_, {})) listener_.returned(*task, nullptr);
  broken_ = nullptr;
  recovering_ = false;
}

void DeviceQueue::release_device_if_idle() {
  if (in_flight_.empty() && !claimed_ && !recovering_) hold_.reset();
}

}  // namespace tandem::runtime
