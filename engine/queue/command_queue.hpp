#pragma once
#include <atomic>
#include <condition_variable>
#include <future>
#include <memory>
#include <vector>

#include "plan/bands.hpp"
#include "queue/fuser.hpp"
#include "queue/task_runner.hpp"

namespace tandem::runtime {

/// An engine's commands, which behave as if they ran in the order of their calls. It checks each
/// one, cuts it into tasks, and tells the program how it ended. Thread-safe.
///
/// The calls that add a command throw ArgumentError, and wait only if very many are pending.
class CommandQueue final : public memory::CommandSource,
                           public std::enable_shared_from_this<CommandQueue> {
 public:
  /// What to launch: a kernel, or a routine whose profiles `kernel` holds.
  struct Work {
    std::shared_ptr<KernelState> kernel;
    const Routine* routine = nullptr;
    const RunOptions& options;
    const Grid& grid;
    std::vector<Argument> arguments;
  };

  explicit CommandQueue(const std::shared_ptr<Machine>& machine);

  [[nodiscard]] Event enqueue(Work work);
  [[nodiscard]] std::future<Report> submit(Work work);
  [[nodiscard]] Report run(Work work);
  [[nodiscard]] Event enqueue_copy(Memory from, Memory to);
  /// Each side runs from the first byte of its box to the last, and a fill's source is empty. The
  /// boxes may lie between each other's rows. A copy between an Array and its own memory on the
  /// host moves nothing there: it makes that memory current, or else the only current copy.
  [[nodiscard]] Event enqueue_copy(Memory from, Memory to, memory::CopyPattern pattern);

  /// How many commands have been called so far.
  [[nodiscard]] std::uint64_t count();
  /// Returns when the first `count` commands have all ended, well or badly.
  void wait_for_first(std::uint64_t count);
  /// Whether they have. If not, it makes sure that their end will be noticed.
  [[nodiscard]] bool poll_first(std::uint64_t count);
  /// Gives `observer` the report of each enqueued command that ends well, on any thread, and before
  /// `finish` returns. Call it before the first command.
  void observe(std::function<void(const Report&)> observer) {
    runner_->observer = std::move(observer);
  }

  /// Queues the launches that are being held back for fusing.
  void flush();
  /// Change it only while no other thread uses the queue.
  [[nodiscard]] Fuser::Tuning& fusing() { return fuser_.tuning; }

  /// Waits for the commands called so far, or the first `count` of them, and their callbacks.
  /// Throws the first unseen error.
  void finish(std::uint64_t count = UINT64_MAX);
  /// The same, with no error thrown, for an engine that is being destroyed.
  void close();
  void wait_for(memory::HostAccess access) override;

  /// Throws the command's error.
  void wait(Command& command);
  /// Makes sure that the command's end will be noticed.
  void poll(Command& command);
  /// False, and nothing is done, if the command has ended.
  [[nodiscard]] bool add_callback(Command& command, std::function<void(const Event&)>& callback);

 private:
  /// Memory that a command is writing in bands.
  struct Banded {
    memory::Bytes addresses;
    Bands bands;
    graph::NodeRef last_task;
  };

  void add_launch(const std::shared_ptr<Command>& command, Work work, Lock& lock);
  [[nodiscard]] Bands plan(Command& command, const Routine* routine, Lock& lock);
  void add_tasks(const std::shared_ptr<Command>& command, Bands bands);
  void plan_launch(Command& command, const Routine* routine, Bands bands, Lock& lock,
                   bool may_look = true);
  [[nodiscard]] TableVersions look_at_tables(const Command::Request& request,
                                             const analysis::KernelFacts& facts, Lock& lock);
  /// Numbers a command whose arguments have been checked, unless a view is in its way.
  void admit(Command& command);
  void note_watchers(Command& command) const;
  void make_room(Lock& lock);
  void register_arrays(const Command& command);
  [[nodiscard]] Bands bands_to_follow(std::span<const Argument> arguments);
  void note_banded(std::span<const Argument> arguments, Bands bands, Task& last_task);
  bool wait_until_ended(Command& command, Lock& lock, const std::stop_token& stop = {});
  void throw_if_failed(const Command& command) const;
  [[nodiscard]] std::shared_ptr<Command> admit_copy(Memory from, Memory to, Lock& lock);
  void take_snapshot(Command::Request& copy);
  void wait_for_first(std::uint64_t count, Lock& lock);
  void drain(Lock& lock, std::uint64_t count = UINT64_MAX);

  // Fusing: held_launches.cpp.
  [[nodiscard]] std::shared_ptr<Fuser::Form> form_of(const Command::Request& request, Lock& lock);
  /// True if the command has been numbered and held back.
  [[nodiscard]] bool hold(const std::shared_ptr<Command>& command,
                          const std::shared_ptr<Fuser::Form>& form, Lock& lock);
  /// Gives tasks to the commands that are no longer held. True if there were any.
  bool queue_batches(Lock& lock);
  /// The same, after ending the run if one of the first `count` commands is in it.
  bool release_held(Lock& lock, std::uint64_t count = UINT64_MAX);
  /// Returns the error that keeps it from being queued, or null.
  [[nodiscard]] std::exception_ptr queue_held(const std::shared_ptr<Command>& command, Lock& lock);
  /// Returns how many of the commands it has queued.
  [[nodiscard]] std::size_t queue_fused(Fusion& fusion,
                                        std::span<const std::shared_ptr<Command>> commands,
                                        Lock& lock);
  /// Returns whether launches are still held.
  [[nodiscard]] bool release_overdue(Lock& lock);

  const std::shared_ptr<TaskRunner> runner_;
  const std::shared_ptr<const Report> copy_outline_;
  const bool traces_;
  const bool is_lenient_;

  // The runner's lock guards the rest.
  std::uint64_t next_number_ = 0;
  LaunchKey key_;
  std::vector<Banded> banded_;
  Fuser fuser_;
  bool is_releasing_ = false;
  std::condition_variable_any released_;
  /// Threads that are between `release_held` and numbering a launch, so that none may be held.
  std::atomic<unsigned> planning_ = 0;
  /// One more than the number of the latest command that can fail on a working device.
  std::uint64_t fallible_ = 0;
};

}  // namespace tandem::runtime
