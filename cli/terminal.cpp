#include "cli/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace tandem::cli {
namespace {

constexpr int bar_width = 40;
constexpr int stderr_descriptor = 2;

std::atomic<bool> interrupted;

void note_interrupt(int /*signal*/) {
  interrupted = true;
  std::signal(SIGINT, SIG_DFL);
}

/// A signal handler may do no more than set a flag, so a thread passes the request on.
void pass_on_interrupt(const std::stop_token& done, std::stop_source& run) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any timer;
  while (!done.stop_requested() && !interrupted) {
    timer.wait_for(lock, done, std::chrono::milliseconds(20), [] { return false; });
  }
  if (interrupted) run.request_stop();
}

void explain_crash(int /*signal*/) {
  constexpr char message[] =
      "tandem: the run crashed, most likely because the kernel went outside an array. Check the "
      "arrays' sizes against --global; with --reach they are checked for you. No file was "
      "changed.\n";
  [[maybe_unused]] const auto written = write(stderr_descriptor, message, sizeof message - 1);
  std::_Exit(1);
}

}  // namespace

CrashNotice::CrashNotice() {
  for (const int crash : {SIGSEGV, SIGABRT}) std::signal(crash, explain_crash);
}

CrashNotice::~CrashNotice() {
  for (const int crash : {SIGSEGV, SIGABRT}) std::signal(crash, SIG_DFL);
}

Interrupt::Interrupt() : watcher_(pass_on_interrupt, std::ref(source_)) {
  std::signal(SIGINT, note_interrupt);
}

Interrupt::~Interrupt() { std::signal(SIGINT, SIG_DFL); }

bool ProgressBar::can_be_seen() { return isatty(stderr_descriptor) != 0; }

ProgressBar::~ProgressBar() {
  if (drawn_) std::fprintf(stderr, "\r%*s\r", bar_width + 7, "");
}

void ProgressBar::show(double fraction) {
  if (Clock::now() < next_drawing_) return;
  next_drawing_ = Clock::now() + std::chrono::milliseconds(100);
  drawn_ = true;
  const int filled = std::clamp(static_cast<int>(fraction * bar_width), 0, bar_width);
  fmt::print(stderr, "\r[{:#<{}}{:{}}] {:3.0f}%", "", filled, "", bar_width - filled,
             100 * fraction);
}

}  // namespace tandem::cli
