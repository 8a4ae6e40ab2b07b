#pragma once
#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <variant>

#include "memory/signal.hpp"

namespace tandem::runtime {

/// Gives a device to one launch at a time, in the order in which they asked.
class DeviceLock {
  struct End {
    void operator()(DeviceLock* device_lock) const { device_lock->end(); }
  };

 public:
  using Hold = std::unique_ptr<DeviceLock, End>;

  /// Raises `freed` whenever `try_take` could succeed again.
  explicit DeviceLock(memory::Signal& freed) : freed_(freed) {}

  /// Empty if stopped first.
  [[nodiscard]] Hold wait(double expected_seconds, const std::stop_token& stop);
  /// Empty if the device is taken.
  [[nodiscard]] Hold try_take(double expected_seconds);
  /// Until a launch that asked now could expect to get the device.
  [[nodiscard]] double busy_seconds();
  [[nodiscard]] bool has_waiters() const { return waiters_ > 0; }

 private:
  [[nodiscard]] bool free() const { return !taken_ && waiting_.empty(); }
  void book(double expected_seconds);
  void end();
  void announce();

  memory::Signal& freed_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool taken_ = false;
  std::list<std::monostate> waiting_;  ///< A place in the line for each.
  std::atomic<unsigned> waiters_ = 0;  ///< The length of that line, for reading without the mutex.
  double free_at_ = 0;
};

}  // namespace tandem::runtime
