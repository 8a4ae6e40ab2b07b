#include "queue/callbacks.hpp"

#include <utility>

namespace tandem::runtime {

void Callbacks::post(std::function<void()> callback) {
  const std::lock_guard lock(mutex_);
  pending_.push_back(std::move(callback));
  running_ = running_ || threads_.start([self = shared_from_this()] {
    std::unique_lock own(self->mutex_);
    self->call_all(own);
  });
}

void Callbacks::drain() {
  std::unique_lock lock(mutex_);
  if (running_ && caller_ == std::this_thread::get_id()) return;
  idle_.wait(lock, [&] { return !running_; });
  running_ = true;
  call_all(lock);
}

void Callbacks::call_all(std::unique_lock<std::mutex>& lock) {
  caller_ = std::this_thread::get_id();
  while (!pending_.empty()) {
    std::function<void()> callback = std::move(pending_.front());
    pending_.pop_front();
    lock.unlock();
    callback();
    callback = nullptr;
    lock.lock();
  }
  caller_ = {};
  running_ = false;
  idle_.notify_all();
}

}  // namespace tandem::runtime
