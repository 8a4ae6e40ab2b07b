#pragma once
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>

#include "queue/command_queue.hpp"

namespace tandem::icd {

/// The thread on which a program's callbacks run. It starts when first needed, and never ends.
class Notifier {
 public:
  explicit Notifier(runtime::CommandQueue& commands) : commands_(commands) {}

  /// Calls `function` once the engine's first `count` commands have ended. Thread-safe.
  void after(std::uint64_t count, std::function<void()> function);

 private:
  [[noreturn]] void serve();

  runtime::CommandQueue& commands_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::multimap<std::uint64_t, std::function<void()>> waiting_;
  bool started_ = false;
};

}  // namespace tandem::icd
