#pragma once
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "memory/clock.hpp"

namespace tandem::memory {

/// Tells waiting threads that something has changed. A waiter reads `count`, looks at whatever it
/// cares about, and then waits for the count to move on, so that it cannot miss a change.
class Signal {
 public:
  [[nodiscard]] std::uint64_t count() const { return count_; }

  /// May be called with any lock held. It costs one atomic addition if nobody waits.
  void raise() {
    ++count_;
    if (waiters_ == 0) return;
    // A waiter that has yet to see the new count is asleep by the time the mutex is free.
    mutex_.lock();
    mutex_.unlock();
    raised_.notify_all();
  }

  /// Returns whether the count has moved on from `seen`. The limit is only good for a deadline,
  /// because Windows rounds it up to a multiple of 15.6 ms.
  bool wait(std::uint64_t seen, double limit_seconds) {
    std::unique_lock lock(mutex_);
    ++waiters_;
    const bool raised =
        raised_.wait_for(lock, timeout(limit_seconds), [&] { return count_ != seen; });
    --waiters_;
    return raised;
  }

 private:
  std::atomic<std::uint64_t> count_ = 0;
  std::atomic<int> waiters_ = 0;
  std::mutex mutex_;
  std::condition_variable raised_;
};

}  // namespace tandem::memory
