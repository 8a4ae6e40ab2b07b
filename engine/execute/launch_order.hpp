#pragma once
#include <condition_variable>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "execute/launch.hpp"
#include "tandem/report.hpp"

namespace tandem::execute {

/// Runs launches that share memory, where one of them writes it, in the order of their calls, and
/// lets the others overlap. Both calls throw ArgumentError if a view of an Array is in the way.
class LaunchOrder {
 public:
  explicit LaunchOrder(Machine& machine) : machine_(machine) {}
  /// Waits for what was submitted.
  ~LaunchOrder();

  [[nodiscard]] Report run(const std::shared_ptr<Launch>& launch);
  /// Waits only if a few hundred launches are pending.
  [[nodiscard]] std::future<Report> submit(const std::shared_ptr<Launch>& launch);

 private:
  struct Entry {
    std::shared_ptr<Launch> launch;
    std::optional<std::promise<Report>> promise;  ///< Submitted, and not yet started.
    bool spoiled = false;                         ///< It reads the output of a launch that failed.
  };
  using Position = std::list<Entry>::iterator;

  [[nodiscard]] Position enter(const std::shared_ptr<Launch>& launch);
  [[nodiscard]] bool is_clear(Position position);
  [[nodiscard]] Report carry_out(Position position, bool spoiled, bool submitted);
  void leave(Position position, bool failed, bool submitted);
  void remove(Position position, bool failed, bool submitted);
  void start_submitted();

  Machine& machine_;
  std::mutex mutex_;
  std::condition_variable_any left_;
  std::list<Entry> entries_;  ///< Unfinished launches, in the order of their calls.
  std::size_t running_submitted_ = 0;
};

}  // namespace tandem::execute
