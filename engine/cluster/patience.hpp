#pragma once
#include <algorithm>
#include <future>
#include <thread>

#include "memory/clock.hpp"

namespace tandem::cluster {

/// Paces a loop that polls. MPI's own waits spin, on a core that a CPU device could use.
class Patience {
 public:
  /// Something has happened, or bytes are moving, which MPI does only while it is polled.
  void renew() { since_ = memory::now(); }

  /// Sleeps for a small part of the wait so far, but no longer than `work` takes, if it is valid.
  template <class T = void>
  void pause(const std::future<T>& work = {}) const {
    const double now = memory::now();
    const double waited = now - since_;
    // Each look takes the core from the work, whose end needs no looking for.
    const double part = work.valid() ? 1.0 / 4 : 1.0 / 64;
    const memory::Seconds nap(std::clamp(waited * part, 1e-6, longest_nap_seconds));
    if (waited < eager_seconds && now > crowded_until_) {
      std::this_thread::yield();
      if (memory::now() > now + longest_nap_seconds) crowded_until_ = now + crowded_seconds;
    } else if (work.valid()) {
      work.wait_for(nap);
    } else {
      std::this_thread::sleep_for(nap);
    }
  }

 private:
  /// About what the shortest sleep takes.
  static constexpr double eager_seconds = 60e-6;
  static constexpr double longest_nap_seconds = 1e-3;
  static constexpr double crowded_seconds = 0.1;

  /// A yield beside a busy thread gives up a whole time slice, while a sleeper is soon woken. So a
  /// thread that has lost one only sleeps for a while.
  static inline thread_local double crowded_until_ = 0;
  double since_ = memory::now();
};

}  // namespace tandem::cluster
