#pragma once
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <vector>

#include "memory/spin.hpp"
#include "queue/task.hpp"

namespace tandem::runtime {

using Lock = std::unique_lock<memory::BriefMutex>;

/// Told what has become of the tasks of a DeviceQueue, with the lock held.
class TaskListener {
 public:
  virtual void submitted(Task& task) = 0;
  /// The device has done its part.
  virtual void completed(Task& task) = 0;
  /// It has not run, or not to the end, and has to be started again. If it has an `error`, it
  /// cannot.
  virtual void returned(Task& task, std::exception_ptr error) = 0;

 protected:
  ~TaskListener() = default;
};

/// The tasks that are ready for one device, and those that are in its in-order queue. Every method
/// needs the command queue's lock, and those that take it give it up while they call the driver.
///
/// It holds the device's lock from its first task until none is left in the device's queue, so that
/// a balanced run always has the device to itself.
class DeviceQueue {
 public:
  DeviceQueue(DeviceState& device, Machine& machine, TaskListener& listener)
      : device_(device), executor_(machine), listener_(listener) {}

  void push(Task& task);
  /// The task to wait for first, if too many transfers like this step's hold buffers of their own.
  /// If there is none, the task counts as one of them.
  [[nodiscard]] Task* transfer_in_the_way(Task& task);
  [[nodiscard]] const DeviceExecutor& executor() const { return executor_; }

  /// The next task to submit, unless a thread is at that already.
  [[nodiscard]] Task* next_ready() const {
    return ready_.empty() || claimed_ || recovering_ || broken_ ? nullptr : ready_.front();
  }
  /// Makes the caller the one thread that may call `submit_next`, once.
  void claim() { claimed_ = true; }
  void submit_next(Lock& lock, bool may_block);

  /// Something is waiting for this task of the device's queue to complete.
  void want(Task& task);
  /// Whether a thread should call `confirm`, and whether that would have to wait.
  [[nodiscard]] bool needs_confirming() const { return !confirming_ && (wanted_ > 0 || poll_due_); }
  [[nodiscard]] bool needs_waiting() const { return wanted_ > 0; }
  /// Makes the caller the one thread that may call `confirm`, once. False if there is another.
  [[nodiscard]] bool claim_confirming() { return !std::exchange(confirming_, true); }
  /// Waits for the first wanted task, if there is one and it `may_wait`. Then reports all that have
  /// ended.
  void confirm(Lock& lock, bool may_wait);

  /// The last task in the device's queue, or null.
  [[nodiscard]] Task* newest() const { return in_flight_.empty() ? nullptr : in_flight_.back(); }
  [[nodiscard]] bool is_busy_cpu() const {
    return !in_flight_.empty() && device_.device().info.kind == DeviceKind::cpu;
  }
  [[nodiscard]] double queued_seconds() const { return queued_seconds_; }
  /// Whether no task has been submitted since the last call.
  [[nodiscard]] bool has_stood_still() { return !std::exchange(moved_, false); }

 private:
  [[nodiscard]] bool acquire_device(Lock& lock, bool may_block);
  void submit(Task& task, Lock& lock, bool may_block);
  void wait_until_idle(Task& task);
  [[nodiscard]] Task& pop_in_flight();
  void resolve_broken(Lock& lock);
  void recover(Lock& lock, const std::exception_ptr& failure);
  void release_device_if_idle();

  DeviceState& device_;
  DeviceExecutor executor_;
  TaskListener& listener_;

  std::deque<Task*> ready_;
  std::deque<Task*> in_flight_;
  std::vector<graph::NodeRef> transfers_[2];  ///< Uploads, and downloads.
  std::vector<Submission*> batch_;            ///< The confirming thread's.
  DeviceLock::Hold hold_;
  double queued_seconds_ = 0;
  unsigned wanted_ = 0;
  bool claimed_ = false;
  bool submitting_ = false;
  bool confirming_ = false;
  bool recovering_ = false;
  bool poll_due_ = false;
  unsigned until_poll_ = 0;  ///< Tasks to submit before the latest mark is looked at.
  bool moved_ = false;
  std::condition_variable_any submitted_;
  std::mutex marking_;  ///< Held while the confirming thread adds a mark.
  /// What submitting the newest task threw. No other is submitted until that one is dealt with.
  std::exception_ptr broken_;
};

/// Takes a device out of use for what `failure` holds, a cl::Error or TimedOut, and returns the
/// cause.
std::string retire_device(DeviceState& device, memory::DeviceContext& context,
                          const std::exception_ptr& failure);

/// Whether it holds a failure of the device, rather than a lack of memory or a fault of the launch.
[[nodiscard]] bool is_device_failure(const std::exception_ptr& failure);

}  // namespace tandem::runtime
