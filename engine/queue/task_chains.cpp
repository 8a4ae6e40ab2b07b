// Which launches stream through the devices together.
#include <algorithm>

#include "launch/chain.hpp"
#include "launch/spans.hpp"
#include "queue/task_runner.hpp"

namespace tandem::runtime {
namespace {

/// A longer chain would save under a tenth more of its transfers.
constexpr std::size_t max_chain_length = 16;
/// A program that is queuing a chain makes its next call within this time. A launch that outgrows a
/// real device takes a thousand times as long.
constexpr double next_call_seconds = 150e-6;

bool can_chain(const Task& task) {
  const std::shared_ptr<Launch>& launch = task.request().launch;
  return launch && !task.step && !task.command->blocking && can_chain(*launch);
}

}  // namespace

std::vector<Task*> TaskRunner::take_chain(Task& first, Lock& lock) {
  std::vector<Task*> chain{&first};
  if (!can_chain(first) || !outgrows_devices(*first.request().launch)) return chain;
  const auto is_in_chain = [&](graph::NodeRef ref) {
    return !ref.get() || std::ranges::find(chain, task_of(ref)) != chain.end();
  };
  while (chain.size() < max_chain_length) {
    if (chain.back() == &tasks_.back()) {
      lock.unlock();
      memory::spin_until([] { return false; }, next_call_seconds);
      lock.lock();
    }
    const auto next = std::next(chain.back()->position);
    if (next == tasks_.end() || !errors_.empty() || !can_chain(*next)) break;
    Task* const blocker = next->state == Task::State::blocked ? task_of(next->blocker) : nullptr;
    if (!blocker || !is_in_chain(next->blocker) ||
        !std::ranges::all_of(next->dependencies, is_in_chain))
      break;
    if (std::erase_if(blocker->blocked, [&](auto ref) { return task_of(ref) == &*next; }) == 0)
      break;
    next->state = Task::State::running;
    chain.push_back(&*next);
  }
  return chain;
}

}  // namespace tandem::runtime
