#pragma once
#include <condition_variable>
#include <mutex>

namespace tandem::memory {

/// Keeps an Array's host views and its launches apart. A view waits for the launches called before
/// it. A launch cannot wait for a view, which its own thread may hold, so it is refused.
class Loans {
 public:
  /// False, and nothing recorded, if a live view conflicts.
  [[nodiscard]] bool begin_launch(bool writes) {
    const std::lock_guard lock(mutex_);
    if (views_.conflicts(writes)) return false;
    ++launches_.count(writes);
    return true;
  }

  void end_launch(bool writes) {
    const std::lock_guard lock(mutex_);
    --launches_.count(writes);
    launch_ended_.notify_all();
  }

  void begin_view(bool writes) {
    std::unique_lock lock(mutex_);
    launch_ended_.wait(lock, [&] { return !launches_.conflicts(writes); });
    ++views_.count(writes);
  }

  void end_view(bool writes) {
    const std::lock_guard lock(mutex_);
    --views_.count(writes);
  }

 private:
  struct Users {
    int readers = 0;
    int writers = 0;

    int& count(bool writes) { return writes ? writers : readers; }
    [[nodiscard]] bool conflicts(bool writes) const {
      return writers > 0 || (writes && readers > 0);
    }
  };

  std::mutex mutex_;
  std::condition_variable launch_ended_;
  Users views_;
  Users launches_;
};

}  // namespace tandem::memory
