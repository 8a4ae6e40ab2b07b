#pragma once
#include <cstdint>
#include <memory>
#include <vector>

#include "graph/failures.hpp"
#include "queue/task.hpp"

namespace tandem::runtime {

/// The errors that the program has yet to see, and the bytes that they have left unwritten. Not
/// thread-safe.
class ErrorLog {
 public:
  [[nodiscard]] bool empty() const { return unseen_.empty() && spoilt_.empty(); }

  /// The failure that has spoilt something that the task reads, or null.
  [[nodiscard]] std::shared_ptr<graph::Failure> cause_for(const Task& task) const;
  void note_success(const Task& task);
  /// `cause` is what `cause_for` found, or null for an error of the task's own.
  void note_failure(const Task& task, std::exception_ptr error,
                    std::shared_ptr<graph::Failure> cause);

  /// The program has seen the error, and `next_command` is the number of its next call.
  static void note_seen(graph::Failure& failure, std::uint64_t next_command);
  /// Brings up to date what the program has seen through futures. With no command `pending`, also
  /// forgets what it has seen, and returns the Arrays that it held for that.
  [[nodiscard]] std::vector<std::shared_ptr<const void>> review(std::uint64_t next_command,
                                                                bool pending);
  /// The first error that nobody has seen, or null.
  [[nodiscard]] std::shared_ptr<graph::Failure> first_unseen() const;
  /// An error of no command, such as a callback's.
  std::shared_ptr<graph::Failure> add(std::exception_ptr error);

 private:
  struct Reader {
    std::shared_ptr<graph::Failure> failure;
    std::weak_ptr<const void> future;
  };

  std::vector<std::shared_ptr<graph::Failure>> unseen_;  ///< In the order in which they happened.
  std::vector<Reader> readers_;
  graph::SpoiltBytes spoilt_;
};

/// The error of a command that cannot run for that failure.
[[nodiscard]] std::exception_ptr lacks_input(const Command& command, const graph::Failure& cause);

}  // namespace tandem::runtime
