#pragma once
#include <chrono>
#include <stop_token>
#include <thread>

namespace tandem::cli {

/// While it lives, the first Ctrl-C requests a stop, and a second one ends the process.
class Interrupt {
 public:
  Interrupt();
  ~Interrupt();

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread watcher_;
};

/// On a CPU device, a kernel that leaves its arrays takes the process down. While this lives, that
/// ends with a likely cause and status 1.
class CrashNotice {
 public:
  CrashNotice();
  CrashNotice(const CrashNotice&) = delete;
  CrashNotice& operator=(const CrashNotice&) = delete;
  ~CrashNotice();
};

/// A bar on stderr that appears once a run has taken half a second, and is wiped at the end.
class ProgressBar {
 public:
  /// Whether stderr is a terminal.
  [[nodiscard]] static bool can_be_seen();

  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(double fraction);

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point next_drawing_ = Clock::now() + std::chrono::milliseconds(500);
  bool drawn_ = false;
};

}  // namespace tandem::cli
