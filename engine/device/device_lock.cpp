#include "device/device_lock.hpp"

#include <algorithm>

#include "memory/clock.hpp"

namespace tandem::runtime {

DeviceLock::Hold DeviceLock::wait(double expected_seconds, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  book(expected_seconds);
  if (!free()) {
    const auto place = waiting_.emplace(waiting_.end());
    ++waiters_;
    const bool served =
        changed_.wait(lock, stop, [&] { return !taken_ && place == waiting_.begin(); });
    waiting_.erase(place);
    --waiters_;
    if (!served) {
      announce();
      return nullptr;
    }
  }
  taken_ = true;
  return Hold(this);
}

DeviceLock::Hold DeviceLock::try_take(double expected_seconds) {
  const std::lock_guard lock(mutex_);
  if (!free()) return nullptr;
  book(expected_seconds);
  taken_ = true;
  return Hold(this);
}

double DeviceLock::busy_seconds() {
  const std::lock_guard lock(mutex_);
  // A launch that has outrun its estimate, or had none, is still in the way.
  return free() ? 0 : std::max(free_at_ - memory::now(), 100e-6);
}

void DeviceLock::book(double expected_seconds) {
  free_at_ = std::max(free() ? 0 : free_at_, memory::now()) + expected_seconds;
}

void DeviceLock::end() {
  const std::lock_guard lock(mutex_);
  taken_ = false;
  announce();
}

void DeviceLock::announce() {
  if (!waiting_.empty()) changed_.notify_all();
  if (free()) freed_.raise();
}

}  // namespace tandem::runtime
