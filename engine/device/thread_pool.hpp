#pragma once
#include <functional>
#include <memory>

namespace tandem::runtime {

/// The cause and the remedy, for a message about work that could not get a thread.
inline constexpr const char* no_thread =
    "the system refused to start a thread; end other threads, or raise the process's limit on "
    "threads or memory";

/// Gives each task a thread at once, reusing idle ones. Tasks call into drivers, which can block
/// for ever, so a task must own what it uses: the pool does not wait for it indefinitely.
class ThreadPool {
 public:
  ThreadPool();

  /// Returns false if no thread is idle and the system refuses another. The task is then dropped,
  /// and the caller must do the work itself or report `no_thread`. `task` must not throw.
  [[nodiscard]] bool start(std::function<void()> task);

  /// Ends the threads, leaving behind any that is still busy after `timeout_seconds`.
  void close(double timeout_seconds);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace tandem::runtime
