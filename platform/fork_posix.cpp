#include <pthread.h>

#include <atomic>

#include "platform/fork.hpp"
#include "tandem/error.hpp"

namespace tandem::platform {
namespace {

std::atomic<bool> forked_after_use = false;

}  // namespace

void watch_for_fork() {
  refuse_forked_child();
  [[maybe_unused]] static const int registered =
      ::pthread_atfork(nullptr, nullptr, [] { forked_after_use = true; });
}

bool is_forked_child() { return forked_after_use.load(std::memory_order_relaxed); }

void refuse_forked_child() {
  if (!is_forked_child()) return;
  throw DeviceError(
      "This process was forked from one that had already used Tandem, and OpenCL drivers do not "
      "survive a fork. Start workers by spawn, as with multiprocessing.get_context(\"spawn\") or "
      "posix_spawn, or fork before the first call to Tandem.");
}

}  // namespace tandem::platform
