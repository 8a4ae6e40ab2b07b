#include "device/optional_builds.hpp"

#include <utility>

namespace tandem::runtime {

bool OptionalBuilds::start(std::function<void()> build) {
  const std::lock_guard lock(mutex_);
  if (!is_free()) return false;
  is_busy_ = threads_.start([this, build = std::move(build)] {
    build();
    const std::lock_guard own(mutex_);
    is_busy_ = false;
    ended_.notify_all();
  });
  if (is_busy_) ++started_;
  return is_busy_;
}

unsigned OptionalBuilds::wait() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [&] { return !is_busy_; });
  return started_;
}

void OptionalBuilds::close() {
  {
    const std::lock_guard lock(mutex_);
    started_ = max_builds;
  }
  wait();
}

}  // namespace tandem::runtime
