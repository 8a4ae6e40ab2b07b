#pragma once
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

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
  /// Of the command before it in its queue, and of those in its wait list.
  std::vector<std::shared_ptr<const Times>> after;
};

[[nodiscard]] cl_ulong nanoseconds_now();

/// The engine overlaps commands, and programs add and subtract their times, so each is made to
/// start no sooner than those that it follows have ended. Thread-safe.
class Profiler {
 public:
  [[nodiscard]] std::shared_ptr<Times> add(Times times);
  /// Fills in the times of a command whose event is complete.
  void catch_up(const Times& wanted);

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<Times>> pending_;  ///< Each is behind those that it follows.
};

}  // namespace tandem::icd
