#pragma once
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "device/thread_pool.hpp"

namespace tandem::runtime {

/// Calls functions one at a time and in order, on a thread of their own, so that the program's
/// callbacks never hold up a device. Thread-safe.
class Callbacks : public std::enable_shared_from_this<Callbacks> {
 public:
  explicit Callbacks(ThreadPool& threads) : threads_(threads) {}

  /// `callback` must not throw.
  void post(std::function<void()> callback);
  /// Returns when none is left, or at once if a callback is calling it. If the system had no thread
  /// for them, they are called here.
  void drain();

 private:
  void call_all(std::unique_lock<std::mutex>& lock);

  ThreadPool& threads_;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::deque<std::function<void()>> pending_;
  bool running_ = false;
  std::thread::id caller_;
};

}  // namespace tandem::runtime
