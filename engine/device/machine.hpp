#pragma once
#include <atomic>
#include <deque>
#include <memory>
#include <vector>

#include "device/device_state.hpp"
#include "device/optional_builds.hpp"
#include "device/thread_pool.hpp"
#include "report/trace_file.hpp"
#include "schedule/job.hpp"
#include "schedule/tuner.hpp"
#include "tandem/options.hpp"

namespace tandem::runtime {

/// An engine's devices, and what they share. Programs and unfinished tasks keep it alive.
struct Machine {
  Machine(std::vector<platform::Device> chosen, EngineOptions engine_options);

  /// The device should be left alone for now, unless no other can do the work.
  [[nodiscard]] bool holds_back(std::size_t device);

  /// It may have to reopen one to find out.
  [[nodiscard]] bool has_working_device_besides(const DeviceState& device);
  /// The budgets of the devices that work on copies of the host's memory.
  [[nodiscard]] std::uint64_t room_for_copies() const;

  // A launch's members are the devices and then the host.
  [[nodiscard]] bool is_host(std::size_t member) const { return member == devices.size(); }
  [[nodiscard]] const Device& description(std::size_t member) const {
    return is_host(member) ? host_device : descriptions[member];
  }
  [[nodiscard]] DeviceLock& device_lock(std::size_t member) {
    return is_host(member) ? host_lock_ : devices[member].device_lock();
  }

  /// The context in which a new Array is best pinned, if any.
  [[nodiscard]] std::shared_ptr<memory::DeviceContext> context_for_pinning();

  const EngineOptions options;
  const bool optimises;  ///< `options.optimise`, unless the environment turns it off.
  const std::shared_ptr<memory::Host> host;
  const std::shared_ptr<const platform::Cache> cache;  ///< Null without `disk_cache`.
  const std::shared_ptr<reporting::TraceFile> trace;   ///< Null without TANDEM_TRACE.
  /// Raised for whatever a launch may be waiting for, such as the end of a piece or a build, or a
  /// free `DeviceLock`.
  memory::Signal changes;
  std::deque<DeviceState> devices;
  std::vector<Device> descriptions;
  Device host_device;
  std::vector<schedule::Hardware> hardware;  ///< One for each device, and then the host.
  /// Counts the events after which every launch is measured again: resident data has gone to other
  /// devices, or a shadow run has ended.
  std::atomic<std::uint64_t> replans = 0;
  /// The engine or the process is about to end, so nothing more is worth measuring.
  std::atomic<bool> is_closing = false;
  ThreadPool threads;
  OptionalBuilds optional_builds{threads};
  /// See `Tuner::Terms`. Change it only while nothing runs.
  double variant_regret = schedule::Tuner::usual_regret;

 private:
  DeviceLock host_lock_{changes};
  std::atomic<bool> on_battery_ = false;
  std::atomic<double> battery_checked_at_ = -memory::never;
};

}  // namespace tandem::runtime
