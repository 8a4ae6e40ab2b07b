#pragma once
#include <functional>
#include <memory>

namespace tandem::execute {

/// Gives each task a thread at once, reusing idle ones. Tasks call into drivers, which can block
/// for ever, so a task must own what it uses: the pool does not wait for it indefinitely.
class ThreadPool {
 public:
  ThreadPool();

  /// `task` must not throw.
  void start(std::function<void()> task);

  /// Ends the threads, leaving behind any that is still busy after `patience_seconds`.
  void close(double patience_seconds);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace tandem::execute
