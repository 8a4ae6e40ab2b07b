#pragma once
#include <mutex>
#include <thread>

#include "memory/clock.hpp"

namespace tandem::memory {

/// Polls until `ready`, for waits that are shorter than it takes to wake a thread. False if
/// `seconds` pass first.
template <class Predicate>
bool spin_until(Predicate ready, double seconds) {
  // Yielding is a system call, and gives up a whole time slice if another thread wants the core.
  constexpr double unyielding_seconds = 20e-6;
  if (ready()) return true;
  for (const double start = now(); !ready();) {
    const double waited = now() - start;
    if (waited > seconds) return false;
    if (waited > unyielding_seconds) std::this_thread::yield();
  }
  return true;
}

/// A mutex for sections of about a microsecond. A thread that slept for one would take fifteen to
/// wake.
class BriefMutex {
 public:
  void lock() {
    constexpr double patience_seconds = 5e-6;
    if (!spin_until([&] { return mutex_.try_lock(); }, patience_seconds)) mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace tandem::memory
