// How a command queue holds launches back, and queues them as one.
#include <utility>

#include "queue/command_checks.hpp"
#include "queue/command_queue.hpp"

namespace tandem::runtime {
namespace {

/// Null if the launch cannot be fused, as when its arguments are wrong.
std::shared_ptr<const Fusible> examine(const Command::Request& request) {
  try {
    return Fusible::of(
        *Launch::prepare(request.kernel, request.options, request.grid, request.given));
  } catch (const ArgumentError&) {
    return nullptr;
  }
}

}  // namespace

std::shared_ptr<Fuser::Form> CommandQueue::form_of(const Command::Request& request, Lock& lock) {
  std::shared_ptr<Fuser::Form> form = fuser_.form_of(request);
  if (form && !form->is_examined) {
    lock.unlock();
    std::shared_ptr<const Fusible> launch = examine(request);
    lock.lock();
    if (!std::exchange(form->is_examined, true)) form->launch = std::move(launch);
  }
  return form && form->launch ? form : nullptr;
}

bool CommandQueue::hold(const std::shared_ptr<Command>& command,
                        const std::shared_ptr<Fuser::Form>& form, Lock& lock) {
  released_.wait(lock, [&] { return !is_releasing_; });
  // A launch of the same form has passed every other check.
  check_borrowed_memory(*command);
  // Fused launches are cancelled together, so none is held behind a command that may well fail.
  const bool may_hold = planning_ == 0 && runner_->errors().empty() &&
                        (fallible_ == 0 || !runner_->newest_up_to(fallible_ - 1));
  if (!fuser_.follow(command, next_number_, form, may_hold)) return false;
  command->queue = weak_from_this();
  command->number = next_number_++;
  runner_->watch_idle();
  return true;
}

bool CommandQueue::queue_batches(Lock& lock) {
  if (is_releasing_ || !fuser_.has_batch()) return false;
  // Planning gives up the lock, and no other thread's command may come in between.
  is_releasing_ = true;
  while (fuser_.has_batch()) {
    const Fuser::Batch batch = fuser_.take_batch();
    const std::size_t fused = batch.fusion ? queue_fused(*batch.fusion, batch.commands, lock) : 0;
    for (const std::shared_ptr<Command>& command : std::span(batch.commands).subspan(fused)) {
      if (const std::exception_ptr error = queue_held(command, lock))
        runner_->refuse(command, error);
    }
  }
  is_releasing_ = false;
  released_.notify_all();
  return true;
}

bool CommandQueue::release_held(Lock& lock, std::uint64_t count) {
  if (is_releasing_) released_.wait(lock, [&] { return !is_releasing_; });
  fuser_.end_run_within(count);
  return queue_batches(lock);
}

std::exception_ptr CommandQueue::queue_held(const std::shared_ptr<Command>& command, Lock& lock) {
  Bands bands;
  try {
    bands = plan(*command, nullptr, lock);
  } catch (const std::exception&) {
    if (!lock) lock.lock();
    return std::current_exception();
  }
  note_watchers(*command);
  add_tasks(command, bands);
  return nullptr;
}

std::size_t CommandQueue::queue_fused(Fusion& fusion,
                                      std::span<const std::shared_ptr<Command>> commands,
                                      Lock& lock) {
  const std::span members = commands.first(fusion.sequence.members().size());
  const Command& first = *members.front();
  const auto whole = std::make_shared<Command>(Command::Kind::launch, /*caller_waits=*/false);
  whole->queue = first.queue;
  whole->number = first.number;
  Command::Request& request = *whole->request;
  request.kernel = fusion.kernel;
  request.options = first.request->options;
  // No member can see its groups, and the fused kernel may need too many registers for theirs.
  const Grid& grid = first.request->grid;
  request.grid = Grid(grid.size(), {{1, 1, 1}}, grid.first_item());
  std::vector<Argument> values;
  for (std::size_t i = 0; i < members.size(); ++i)
    fusion.sequence.gather(i, members[i]->request->given, request.given, values);
  request.given.reserve(request.given.size() + values.size() + fusion.numbers.size());
  std::ranges::move(values, std::back_inserter(request.given));
  std::ranges::copy(fusion.numbers, std::back_inserter(request.given));
  if (queue_held(whole, lock)) {
    fusion.state = Fusion::State::failed;
    return 0;
  }
  fusion.cost.update(request.history.get());
  fusion.follows_plan = request.plan != nullptr;

  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i]->request.reset();
    // Nobody can ask about a command whose event has been dropped.
    if (members[i].use_count() == 1 && !runner_->observer) continue;
    members[i]->whole = whole;
    members[i]->is_first_member = i == 0;
    members[i]->outline = fusion.outlines[i];
    request.members.push_back(members[i]);
  }
  return members.size();
}

bool CommandQueue::release_overdue(Lock& lock) {
  if (is_releasing_) return true;
  fuser_.end_run_if_overdue();
  queue_batches(lock);
  return fuser_.holds();
}

}  // namespace tandem::runtime
