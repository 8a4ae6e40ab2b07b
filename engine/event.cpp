#include "tandem/event.hpp"

#include "platform/fork.hpp"
#include "queue/command_queue.hpp"

namespace tandem {

namespace {

/// An engine waits for its commands when it is destroyed, so one whose queue is gone has ended.
std::shared_ptr<runtime::CommandQueue> queue_of(const runtime::Command& command) {
  platform::refuse_forked_child();
  return command.queue.lock();
}

}  // namespace

void Event::wait() const {
  if (!command_ || (command_->ended && !command_->error)) return;
  if (const auto queue = queue_of(*command_)) return queue->wait(*command_);
  if (command_->error) std::rethrow_exception(command_->error);
}

bool Event::ready() const {
  if (!command_ || command_->ended) return true;
  if (const auto queue = queue_of(*command_)) queue->poll(*command_);
  return command_->ended;
}

Report Event::report() const {
  wait();
  return command_ ? command_->report() : Report{.reason = "There was no command."};
}

const runtime::Command* detail::command_of(const Event& event) { return event.command_.get(); }

void Event::then(std::function<void(const Event&)> callback) const {
  if (!callback) throw ArgumentError("Event::then was given an empty function. Pass one to call.");
  const auto queue = command_ ? queue_of(*command_) : nullptr;
  if (!queue || !queue->add_callback(*command_, callback)) callback(*this);
}

}  // namespace tandem
