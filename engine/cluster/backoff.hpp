#pragma once
#include <algorithm>
#include <future>
#include <thread>

#include "memory/clock.hpp"

namespace tandem::cluster {

/// Paces a loop that polls. MPI's own waits spin, on a core that a CPU device could use.
class Backoff {
 public:
  /// Makes the pauses short again. Call it when something has happened, and while bytes are moving,
  /// since MPI moves them only while it is polled.
  void reset() { since_ = memory::now(); }

  /// Sleeps for a small part of the wait so far, but no longer than `work` takes, if it is valid.
  template <class T = void>
  void pause(const std::future<T>& work = {}) const {
    const double now = memory::now();
    const double waited = now - since_;
    // Each poll takes the core from the work, and the end of the work wakes this thread anyway.
    const double part = work.valid() ? 1.0 / 4 : 1.0 / 64;
    const memory::Seconds sleep(std::clamp(waited * part, 1e-6, longest_sleep_seconds));
    if (waited < yield_seconds && now > no_yield_until_) {
      std::this_thread::yield();
      if (memory::now() > now + longest_sleep_seconds) no_yield_until_ = now + no_yield_seconds;
    } else if (work.valid()) {
      work.wait_for(sleep);
    } else {
      std::this_thread::sleep_for(sleep);
    }
  }

 private:
  /// About what the shortest sleep takes.
  static constexpr double yield_seconds = 60e-6;
  static constexpr double longest_sleep_seconds = 1e-3;
  static constexpr double no_yield_seconds = 0.1;

  /// A yield beside a busy thread gives up a whole time slice, while a sleeper is soon woken. So a
  /// thread that has lost a time slice stops yielding until this time.
  static inline thread_local double no_yield_until_ = 0;
  double since_ = memory::now();
};

}  // namespace tandem::cluster
