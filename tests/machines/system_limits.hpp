#pragma once
// Imitates a coarse timer and a limit on threads, by standing in for the C library's functions in
// the program that links this. The drivers are exempt, since they play the part of hardware.
#include <cstdint>

namespace machines {

/// While one exists, every sleep and timed wait lasts to the next tick of a slow clock.
class CoarseTimer {
 public:
  static constexpr double windows_tick_seconds = 15.625e-3;

  /// The first tick comes one whole tick from now.
  explicit CoarseTimer(double tick_seconds);
  CoarseTimer(const CoarseTimer&) = delete;
  CoarseTimer& operator=(const CoarseTimer&) = delete;
  ~CoarseTimer();

  /// How many sleeps and timed waits have run to their end.
  [[nodiscard]] static std::uint64_t expiries();
};

/// While one exists, only the next `allowed` threads start.
class ThreadLimit {
 public:
  explicit ThreadLimit(std::int64_t allowed);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

  [[nodiscard]] static std::uint64_t refusals();
};

}  // namespace machines
