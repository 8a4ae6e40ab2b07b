// When a task may start, and what follows from its end.
#include "queue/task_runner.hpp"

#include <algorithm>
#include <utility>

#include "launch/work.hpp"
#include "schedule/tuning.hpp"

namespace tandem::runtime {
namespace {

/// PoCL's `basic` device runs a kernel on the thread that enqueues it. From here on, that would
/// hold up the caller for longer than it takes to wake another thread.
constexpr double long_cpu_step_seconds = 100e-6;

/// A longer step loses under 1% by waiting for the one before, and is then safer under the
/// balancer. But a narrow one may gain far more by running beside others.
constexpr double max_repeated_seconds = 20e-3;

/// A device's queue orders only what the device does. What the host copies for a staged operand, it
/// copies earlier or later than that.
bool must_finish_first(const Task& earlier, const Task& later) {
  if (!earlier.step->stages && !later.step->stages) return false;
  const auto addresses = [](const Task& task, const Operand& operand) {
    return memory::addresses_of(operand.host(task.request().arguments()), operand.bytes.hull());
  };
  for (const Operand& a : earlier.step->operands) {
    for (const Operand& b : later.step->operands) {
      if ((a.kind == PlacementKind::staged || b.kind == PlacementKind::staged) &&
          (a.written() || b.written()) && addresses(earlier, a).overlaps(addresses(later, b)))
        return true;
    }
  }
  return false;
}

/// Whether the operand is a host range, and every earlier task that writes it has finished.
bool has_final_values(const Task& task, const Operand& operand) {
  const std::span arguments = task.request().arguments();
  const memory::Bytes range = memory::addresses_of(operand.host(arguments), operand.bytes.hull());
  bool is_final = !operand.array(arguments);
  for (const graph::NodeRef earlier : task.dependencies) {
    task_of(earlier)->for_each_access([&](const TaskAccess& access) {
      is_final &= !access.writes || !access.addresses.overlaps(range);
    });
  }
  return is_final;
}

void prepare_submission(Task& task) {
  task.submission.step = task.step;
  task.submission.shape = task.step->kernel ? &task.request().plan->shape : nullptr;
  task.submission.routine = task.request().routine.get();
  task.submission.arguments = task.request().arguments();
}

/// The device has it or is done with it, so a later task in the same queue will come after it.
bool is_submitted(const Task& task) {
  return task.state == Task::State::submitted || task.downloading;
}

}  // namespace

bool may_repeat(const Plan& plan, const Command& command) {
  // A caller that waits anyway should get old values that can be restored.
  if (command.blocking && plan.updates_in_place) return false;
  const double seconds = std::ranges::max_element(plan.steps, {}, &Step::seconds)->seconds;
  // Other scalars may make a kernel far slower, and only the balancer would then cut it short.
  return (seconds < schedule::tuning.brief_seconds &&
          !command.request->options.stop.stop_possible()) ||
         ((seconds < max_repeated_seconds || (plan.steps.front().is_narrow && !command.blocking)) &&
          hash_scalars(command.request->arguments()) == plan.assignment->scalars);
}

TaskRunner::TaskRunner(std::shared_ptr<Machine> machine)
    : machine_(std::move(machine)), callbacks_(std::make_shared<Callbacks>(machine_->threads)) {
  TaskListener& listener = *this;
  for (DeviceState& device : machine_->devices) devices_.emplace_back(device, *machine_, listener);
}

Task& TaskRunner::add(const std::shared_ptr<Command>& command, const Step* step,
                      memory::Bytes band) {
  if (spare_tasks_.empty()) spare_tasks_.emplace_back();
  tasks_.splice(tasks_.end(), spare_tasks_, spare_tasks_.begin());
  Task& task = tasks_.back();
  static_cast<TaskState&>(task) = {.step = step, .band = band, .wanted = command->watched};
  task.id = ++last_id_;
  task.position = std::prev(tasks_.end());
  task.command = command;
  ++command->unfinished_tasks;

  task.for_each_access([&](const TaskAccess& access) {
    // The steps of one launch never write the same bytes.
    const std::uint64_t team = access.writes && access.has_gaps ? command->number + 1 : 0;
    graph_.add(task, {access.addresses, access.writes, team}, task.dependencies);
    if (access.writes && access.memory && access.memory->array)
      access.memory->array->users().note_write();
  });
  // A driver may cache all of a buffer over the host's memory, so the host must keep off all of it.
  for (const Operand& operand : step && !step->context->opencl.coherent && step->in_place
                                    ? std::span(step->operands)
                                    : std::span<const Operand>()) {
    if (!operand.is_whole) continue;
    const std::byte* const first = operand.host(task.request().arguments());
    graph_.add(task, {memory::addresses_of(first, {0, operand.size}), /*writes=*/true},
               task.dependencies);
  }
  to_advance_.push_back(&task);
  return task;
}

void TaskRunner::advance(Task& task) {
  task.state = Task::State::blocked;
  std::erase_if(task.dependencies, [](graph::NodeRef ref) { return !ref.get(); });
  if (!task.dependencies.empty() && upload_early(task)) return;
  // The latest is the likeliest to finish last.
  for (auto ref = task.dependencies.rbegin(); ref != task.dependencies.rend(); ++ref) {
    if (!is_submitted(*task_of(*ref))) return block(task, *task_of(*ref));
  }
  // One that has been undone is out of the device's queue, and may be waiting for this very task.
  if (Task* const barrier = task_of(task.barrier); barrier && !barrier->on_host)
    return block(task, *barrier);

  std::shared_ptr<graph::Failure> cause = errors_.cause_for(task);
  if (cause || task.command->abandoned) {
    // One of them may yet rewrite the spoilt bytes.
    if (!task.dependencies.empty()) return block(task, *task_of(task.dependencies.back()));
    const std::exception_ptr error =
        cause ? lacks_input(*task.command, *cause) : task.command->abandoned;
    return finish(task, error, std::move(cause));
  }
  if (!task.step && !task.on_host) choose_step(task);
  if (task.step && (!task.step->context->working() || task.request().options.stop.stop_requested()))
    task.on_host = true;
  task.step && !task.on_host ? advance_on_device(task) : advance_on_host(task);
  if (task.awaited) awaited_changed_.raise();
}

/// An upload goes to a buffer of its own, so it waits only for the tasks that write its source.
/// True if the task has begun one, or is waiting for room to.
bool TaskRunner::upload_early(Task& task) {
  if (task.on_host || !task.submission.staged.empty() || !errors_.empty()) return false;
  if (task.command->abandoned) return false;  // Its caller may have freed the source.
  const bool is_large_copy_in = task.command->kind == Command::Kind::copy &&
                                !task.copied(0).array &&
                                task.copied(0).bytes > small_transfer_bytes;
  if (!task.step && is_large_copy_in) choose_step(task);
  if (!task.step || !task.step->overlaps_transfers || !task.step->uploads ||
      !task.step->context->working())
    return false;
  for (const Operand& operand : task.step->operands) {
    if (operand.kind == PlacementKind::staged && !operand.filled &&
        !has_final_values(task, operand))
      return false;
  }
  if (Task* const transfer = device_of(task).transfer_in_the_way(task)) {
    block(task, *transfer);
  } else {
    prepare_submission(task);
    push_host(task, HostWork::upload);
  }
  return true;
}

/// By now the tasks before it have decided where its data will be, and may have been measured.
void TaskRunner::choose_step(Task& task) {
  Command::Request& request = task.request();
  if (task.command->kind == Command::Kind::copy) {
    task.copy_step = request.pattern
                         ? plan_copy(*machine_, task.copied(0), task.copied(1), *request.pattern)
                         : plan_copy(*machine_, task.copied(0), task.copied(1), task.band);
    if (task.copy_step) task.step = &*task.copy_step;
  } else if (request.history && request.history->assignment_to_repeat() &&
             request.history->assignment_to_repeat()->shares.size() == 1) {
    request.plan = make_plan(*request.launch, request.history->assignment_to_repeat(),
                             !task.command->blocking);
    task.on_host = !request.plan || request.plan->steps.size() > 1 ||
                   !may_repeat(*request.plan, *task.command);
    if (task.on_host) return;
    request.history->note_repeat();
    task.command->outline = request.plan->assignment->report;
    task.step = &request.plan->steps.front();
  }
}

void TaskRunner::advance_on_device(Task& task) {
  const Step& step = *task.step;
  for (auto ref = task.dependencies.rbegin(); ref != task.dependencies.rend(); ++ref) {
    Task& earlier = *task_of(*ref);
    if (earlier.step->context != step.context || must_finish_first(earlier, task))
      return block(task, earlier);
  }
  DeviceQueue& device = device_of(task);
  if (Task* const transfer = step.stages ? device.transfer_in_the_way(task) : nullptr)
    return block(task, *transfer);

  prepare_submission(task);
  if (step.overlaps_transfers && step.uploads && task.submission.staged.empty())
    return push_host(task, HostWork::upload);
  task.would_block |=
      machine_->hardware[step.device].shares_host_cores && step.seconds > long_cpu_step_seconds;
  // Nothing else tells a balanced run that is waiting for the device when it is free.
  task.wanted |= balanced_runs_ > 0 || (step.overlaps_transfers && step.downloads);
  device.push(task);
}

void TaskRunner::advance_on_host(Task& task) {
  if (!task.dependencies.empty()) return block(task, *task_of(task.dependencies.back()));
  if (task.command->kind == Command::Kind::view) return finish(task, nullptr);
  if (task.command->kind == Command::Kind::copy) return push_host(task, HostWork::copy);

  // The balancer shuns a busy device, and learns nothing from it. So a short queue may empty first.
  for (DeviceQueue& device : devices_) {
    Task* const last = device.newest();
    if (last && task.drains < devices_.size() &&
        device.queued_seconds() < schedule::tuning.brief_seconds) {
      ++task.drains;
      task.barrier = graph::NodeRef(*last);
      return block(task, *last);
    }
  }
  if (!task.command->blocking) return push_host(task, HostWork::launch);
  task.state = Task::State::ready;
  task.for_caller = true;
}

void TaskRunner::push_host(Task& task, HostWork work) {
  task.state = Task::State::ready;
  host_[static_cast<std::size_t>(work)].ready.push_back(&task);
  ++host_ready_;
}

void TaskRunner::block(Task& task, Task& blocker) {
  task.blocker = graph::NodeRef(blocker);
  blocker.blocked.emplace_back(task);
  if (blocker.state != Task::State::submitted) return;  // It is woken when that changes.
  // A caller that waits watches the device itself, which saves it being woken.
  if (!task.command->blocking) want(blocker);
  if (task.awaited) awaited_changed_.raise();
}

void TaskRunner::want(Task& task) {
  if (task.state == Task::State::submitted) return device_of(task).want(task);
  // A task that failed to be submitted is in its device's queue, but is wanted already.
  task.wanted = true;
}

void TaskRunner::watch(Command& command) {
  command.watched = true;
  for (Task* task = newest_up_to(command.number); task && task->command.get() == &command;) {
    want(*task);
    task = task->position == tasks_.begin() ? nullptr : &*std::prev(task->position);
  }
}

void TaskRunner::wake_blocked(Task& task) {
  for (const graph::NodeRef ref : task.blocked) to_advance_.push_back(task_of(ref));
  task.blocked.clear();
  if (task.awaited) awaited_changed_.raise();
}

void TaskRunner::submitted(Task& task) {
  if (balanced_runs_ > 0) want(task);
  wake_blocked(task);
}

void TaskRunner::completed(Task& task) {
  if (task.step->overlaps_transfers && task.step->downloads) {
    task.downloading = true;
    return push_host(task, HostWork::download);
  }
  finish(task, nullptr);
}

void TaskRunner::returned(Task& task, std::exception_ptr error) {
  task.state = Task::State::blocked;
  task.blocker = {};
  if (task.on_host && task.request().history) task.request().history->expire();
  if (error) task.command->abandoned = std::move(error);
  to_advance_.push_back(&task);
  if (task.on_host) wake_blocked(task);
}

void TaskRunner::finish(Task& task, std::exception_ptr error,
                        std::shared_ptr<graph::Failure> cause) {
  Command& command = *task.command;
  if (error) {
    errors_.note_failure(task, std::move(error), std::move(cause));
  } else {
    errors_.note_success(task);
  }
  if (task.step && !task.on_host) {
    const Command::StepRecord record{
        task.step->device,         task.step->box, task.submission.bytes_in,
        task.submission.bytes_out, task.begin,     task.end};
    (command.first_step ? command.details().steps.emplace_back() : command.first_step.emplace()) =
        record;
    for (std::size_t d = 0; d < task.submission.fetched.size(); ++d) {
      if (const std::uint64_t bytes = task.submission.fetched[d])
        command.details().steps.push_back(
            {.device = d, .bytes_out = bytes, .begin = task.begin, .end = task.begin});
    }
  }
  task.id = 0;
  wake_blocked(task);
  task.dependencies.clear();
  task.submission.reset();
  task.copy_step.reset();
  spare_tasks_.splice(spare_tasks_.begin(), tasks_, task.position);
  if (--command.unfinished_tasks == 0) return end(std::move(task.command));
  task.command.reset();
}

void TaskRunner::refuse(const std::shared_ptr<Command>& command, const std::exception_ptr& error) {
  command->error = error;
  command->failure = errors_.add(error);
  end(command);
}

void TaskRunner::announce_end(const std::shared_ptr<Command>& command) {
  command->ended.store(true, std::memory_order_release);
  if (command->rare) {
    for (auto& callback : std::exchange(command->rare->callbacks, {})) {
      callbacks_->post([self = shared_from_this(), command, callback = std::move(callback)] {
        try {
          callback(Event(command));
        } catch (...) {
          const Lock held = self->lock();
          self->errors_.add(std::current_exception());
        }
      });
    }
  }
}

void TaskRunner::end(std::shared_ptr<Command> command) {
  announce_end(command);
  for (const std::shared_ptr<Command>& member : command->request->members) {
    member->error = command->error;
    member->failure = command->failure;
    announce_end(member);
  }
  // Under the lock, so that the program's next call finds the future gone if it has been read.
  if (auto& promise = command->request->promise; promise && command->error) {
    promise->set_exception(command->error);
    promise.reset();
  }
  has_urgent_release_ |= command->urgent_release;
  ended_.push_back(std::move(command));
}

Task* TaskRunner::newest_up_to(std::uint64_t number) {
  if (tasks_.empty() || tasks_.front().command->number > number) return nullptr;
  return &*std::find_if(tasks_.rbegin(), tasks_.rend(),
                        [&](const Task& task) { return task.command->number <= number; });
}

bool TaskRunner::will_write(memory::Bytes addresses) {
  // The graph answers at once, but also counts what a driver only reads in place and may cache.
  if (!graph_.has_writer(addresses)) return false;
  bool writes = false;
  for (auto task = tasks_.rbegin(); task != tasks_.rend() && !writes; ++task) {
    task->for_each_access([&](const TaskAccess& access) {
      writes |= access.writes && access.addresses.overlaps(addresses);
    });
  }
  return writes;
}

Task* TaskRunner::oldest_after(std::size_t skipped) {
  return &*std::next(tasks_.begin(), static_cast<std::ptrdiff_t>(skipped));
}

}  // namespace tandem::runtime
