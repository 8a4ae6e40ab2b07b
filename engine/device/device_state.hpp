#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "device/device_lock.hpp"
#include "memory/device_context.hpp"
#include "platform/discovery.hpp"
#include "tandem/options.hpp"

namespace tandem::runtime {

/// One of an engine's devices: opened when first needed, and again after a failure.
class DeviceState {
 public:
  DeviceState(platform::Device device, const EngineOptions& options, bool may_sleep,
              std::shared_ptr<memory::Host> host, std::shared_ptr<const platform::Cache> cache,
              memory::Signal& freed);

  [[nodiscard]] const platform::Device& device() const { return device_; }
  [[nodiscard]] std::uint64_t budget() const { return budget_; }
  [[nodiscard]] DeviceLock& device_lock() { return device_lock_; }

  /// It is not open, and opening it would wake a laptop's discrete GPU.
  [[nodiscard]] bool asleep() const { return may_sleep_ && !woken_; }

  /// A working context, opened if need be, which can take seconds. Throws cl::Error.
  [[nodiscard]] std::shared_ptr<memory::DeviceContext> context();

  /// The device is avoided for a while: twice as long as last time, unless it has worked since.
  void failed(std::string cause);
  void worked() { failures_ = 0; }
  /// It has done no work since it failed.
  [[nodiscard]] bool recovering() const { return failures_ > 0; }
  /// It failed recently, and should be tried only if no other device can do the work.
  [[nodiscard]] bool resting() const;
  [[nodiscard]] std::string last_failure();

  /// A shadow run has been started on it, and has yet to end.
  std::atomic<bool> in_shadow_run = false;

 private:
  const platform::Device device_;
  const std::uint64_t budget_;
  const bool may_sleep_;
  const std::shared_ptr<memory::Host> host_;
  const std::shared_ptr<const platform::Cache> cache_;
  DeviceLock device_lock_;

  std::mutex opening_;
  std::shared_ptr<memory::DeviceContext> context_;
  std::atomic<bool> woken_ = false;

  std::atomic<int> failures_ = 0;
  std::atomic<double> rested_at_ = 0;
  std::mutex failure_mutex_;
  std::string last_failure_;
};

}  // namespace tandem::runtime
