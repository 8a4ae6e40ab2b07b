#pragma once
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "device/thread_pool.hpp"

namespace tandem::runtime {

/// Runs the builds that only save time, of fused kernels and of variants, one after another in the
/// background. Thread-safe.
class OptionalBuilds {
 public:
  /// Bounds the compiler's work for one engine.
  static constexpr unsigned max_builds = 128;

  explicit OptionalBuilds(ThreadPool& threads) : threads_(threads) {}

  /// False if `build` is dropped, since another is under way or no more are allowed. It must not
  /// throw, and must keep this object alive.
  [[nodiscard]] bool start(std::function<void()> build);
  [[nodiscard]] bool is_spent() const { return started_ == max_builds; }
  /// Whether it is worth preparing a call of `start`.
  [[nodiscard]] bool is_free() const { return !is_busy_ && !is_spent(); }

  /// Returns when no build is under way, with the number that have been started.
  unsigned wait();
  /// Allows no more, and waits.
  void close();

 private:
  ThreadPool& threads_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::atomic<unsigned> started_ = 0;
  std::atomic<bool> is_busy_ = false;
};

}  // namespace tandem::runtime
