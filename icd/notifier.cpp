#include "icd/notifier.hpp"

#include <thread>

namespace tandem::icd {

void Notifier::after(std::uint64_t count, std::function<void()> function) {
  const std::lock_guard lock(mutex_);
  if (!started_) std::thread([this] { serve(); }).detach();
  started_ = true;
  waiting_.emplace(count, std::move(function));
  added_.notify_one();
}

void Notifier::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [&] { return !waiting_.empty(); });
    const auto next = waiting_.extract(waiting_.begin());
    lock.unlock();
    commands_.wait_for_first(next.key());
    next.mapped()();
  }
}

}  // namespace tandem::icd
