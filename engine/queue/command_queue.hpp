#pragma once
#include <future>
#include <memory>
#include <vector>

#include "plan/bands.hpp"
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
  void plan_launch(Command& command, const Routine* routine, Bands bands, Lock& lock,
                   bool may_look = true);
  [[nodiscard]] TableVersions look_at_tables(const Command::Request& request,
                                             const analysis::KernelFacts& facts, Lock& lock);
  /// Numbers a command whose arguments have been checked, unless a view is in its way.
  void admit(Command& command);
  void make_room(Lock& lock);
  void register_arrays(const Command& command);
  [[nodiscard]] Bands bands_to_follow(std::span<const Argument> arguments);
  void note_banded(std::span<const Argument> arguments, Bands bands, Task& last_task);
  bool wait_until_ended(Command& command, Lock& lock, const std::stop_token& stop = {});
  void throw_if_failed(const Command& command) const;
  [[nodiscard]] std::shared_ptr<Command> admit_copy(Memory from, Memory to, Lock& lock);
  void wait_for_first(std::uint64_t count, Lock& lock);
  void drain(Lock& lock, std::uint64_t count = UINT64_MAX);

  const std::shared_ptr<TaskRunner> runner_;
  const std::shared_ptr<const Report> copy_outline_;
  const bool traces_;

  // The runner's lock guards the rest.
  std::uint64_t next_number_ = 0;
  LaunchKey key_;
  std::vector<Banded> banded_;
};

}  // namespace tandem::runtime
