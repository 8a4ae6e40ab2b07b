#pragma once
#include <array>
#include <condition_variable>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "memory/signal.hpp"
#include "queue/callbacks.hpp"
#include "queue/device_queue.hpp"
#include "queue/error_log.hpp"

namespace tandem::runtime {

/// Takes tasks from their call to their end, each as soon as the graph allows.
///
/// It has no thread of its own. Whichever thread makes a short job possible does that job, so a
/// queued launch goes to the driver on its caller's thread, and a caller that waits watches the
/// device itself. Only long jobs go to other threads. Every method needs the lock.
class TaskRunner final : private TaskListener, public std::enable_shared_from_this<TaskRunner> {
 public:
  explicit TaskRunner(std::shared_ptr<Machine> machine);

  [[nodiscard]] Lock lock() { return Lock(mutex_); }
  [[nodiscard]] ErrorLog& errors() { return errors_; }
  [[nodiscard]] Callbacks& callbacks() { return *callbacks_; }

  /// Adds a task of `command` after all others. It has `step` if its device is known.
  Task& add(const std::shared_ptr<Command>& command, const Step* step, memory::Bytes band = {});
  /// Starts whatever can start, without waiting for anything.
  void start(Lock& lock);
  /// Makes sure that some thread will notice when the command ends.
  void watch(Command& command);
  /// Makes sure that some thread will call `on_idle` every few milliseconds, until that is false.
  void watch_idle();
  /// Ends a command that has no tasks with this error.
  void refuse(const std::shared_ptr<Command>& command, const std::exception_ptr& error);

  /// Returns when the task has finished. `own` is the command of a blocking call that this thread
  /// is in. False if `stop` is requested while the task is blocked.
  bool wait(graph::NodeRef ref, Lock& lock, const Command* own = nullptr,
            const std::stop_token& stop = {});
  /// Returns when no command that has ended is still to set its future or let go of an adopted
  /// Array.
  void wait_for_releases(Lock& lock);
  /// The newest unfinished task of a command with a number up to this one, or null.
  [[nodiscard]] Task* newest_up_to(std::uint64_t number);
  [[nodiscard]] Task* oldest_after(std::size_t skipped);
  /// Whether an unfinished task writes to any of these addresses.
  [[nodiscard]] bool will_write(memory::Bytes addresses);
  [[nodiscard]] std::size_t pending() const { return tasks_.size(); }
  /// No task is left, and none will come.
  void close();

  std::function<void(const Report&)> observer;  ///< See `CommandQueue::observe`.
  std::function<bool(Lock&)> on_idle;

 private:
  /// Work that a thread of the host does for a task.
  enum class HostWork { launch, copy, upload, download };

  struct Job {
    enum class Kind { submit, confirm, host, release };

    Kind kind = Kind::release;
    bool is_short = true;
    DeviceQueue* device = nullptr;
    Task* task = nullptr;
    HostWork work = HostWork::launch;
  };

  struct HostQueue {
    std::deque<Task*> ready;
    std::size_t running = 0;
  };

  // Moving tasks on: task_runner.cpp.
  void advance(Task& task);
  [[nodiscard]] bool upload_early(Task& task);
  void choose_step(Task& task);
  void advance_on_device(Task& task);
  void advance_on_host(Task& task);
  void block(Task& task, Task& blocker);
  void want(Task& task);
  void wake_blocked(Task& task);
  void finish(Task& task, std::exception_ptr error, std::shared_ptr<graph::Failure> cause = {});
  void end(std::shared_ptr<Command> command);
  void announce_end(const std::shared_ptr<Command>& command);
  void submitted(Task& task) override;
  void completed(Task& task) override;
  void returned(Task& task, std::exception_ptr error) override;
  void push_host(Task& task, HostWork work);
  [[nodiscard]] DeviceQueue& device_of(const Task& task) { return devices_[task.step->device]; }

  /// `first` and the launches right behind it that may stream with it, which no other thread will
  /// then start: task_chains.cpp.
  [[nodiscard]] std::vector<Task*> take_chain(Task& first, Lock& lock);

  // Finding threads for them: task_jobs.cpp.
  void run_jobs(Lock& lock, bool takes_any, const Command* own = nullptr);
  [[nodiscard]] std::optional<Job> take_job();
  /// False if the system has no thread for it.
  [[nodiscard]] bool hand_over(const Job& job);
  void serve(Job job);
  void perform(const Job& job, Lock& lock);
  void perform_on_host(Task& task, HostWork work, Lock& lock);
  void transfer(Task& task, HostWork work, Lock& lock);
  void release_ended(Lock& lock);
  void watch_idle_devices(Lock& lock);

  const std::shared_ptr<Machine> machine_;
  const std::shared_ptr<Callbacks> callbacks_;
  memory::BriefMutex mutex_;
  graph::Graph graph_;
  ErrorLog errors_;
  std::list<Task> tasks_;  ///< Unfinished, in the order of their calls.
  std::list<Task> spare_tasks_;
  std::uint64_t last_id_ = 0;
  std::deque<Task*> to_advance_;
  std::deque<DeviceQueue> devices_;
  std::array<HostQueue, 4> host_;  ///< By `HostWork`.
  std::size_t host_ready_ = 0;
  std::size_t balanced_runs_ = 0;
  std::vector<std::shared_ptr<Command>> ended_;  ///< And not yet released.
  bool release_handed_over_ = false;
  bool has_urgent_release_ = false;  ///< See `Command::urgent_release`.
  unsigned urgent_releases_ = 0;     ///< In progress.
  bool has_idle_thread_ = false;     ///< One waits a moment for `handed_over_`.
  std::atomic<bool> has_handed_over_ = false;
  std::optional<Job> handed_over_;
  memory::Signal awaited_changed_;
  std::condition_variable_any released_;
  std::condition_variable_any closed_;
  bool watching_idle_ = false;
  unsigned quiet_checks_ = 0;
  bool closing_ = false;
};

/// Whether a command may repeat this plan, rather than run under the balancer.
[[nodiscard]] bool may_repeat(const Plan& plan, const Command& command);

}  // namespace tandem::runtime
