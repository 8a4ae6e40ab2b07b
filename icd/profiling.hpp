#pragma once
#include <deque>
#include <memory>
#include <mutex>

#include "icd/object.hpp"
#include "tandem/event.hpp"

namespace tandem::icd {

/// One command's times, in nanoseconds on the host's clock, since the members' clocks differ.
struct Times {
  cl_ulong queued = 0;
  cl_ulong submitted = 0;
  cl_ulong started = 0;
  cl_ulong ended = 0;  ///< Zero until it is known.
  tandem::Event command;
};

[[nodiscard]] cl_ulong nanoseconds_now();

/// Times one queue's commands. The engine overlaps them, and programs add their times up, so each
/// is made to start no sooner than the one before it has ended. Thread-safe.
class Profiler {
 public:
  [[nodiscard]] std::shared_ptr<Times> add(cl_ulong queued, cl_ulong submitted,
                                           tandem::Event command);
  /// Fills in the times of the commands that have ended.
  void catch_up();

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<Times>> pending_;
  cl_ulong last_end_ = 0;
};

}  // namespace tandem::icd
