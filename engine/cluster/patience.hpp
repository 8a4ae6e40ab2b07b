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
    const double waited = memory::now() - since_;
    const memory::Seconds nap(std::min(waited / 64, longest_nap_seconds));
    if (waited < eager_seconds) {
      std::this_thread::yield();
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

  double since_ = memory::now();
};

}  // namespace tandem::cluster
