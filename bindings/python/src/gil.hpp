#pragma once
// Releasing the GIL, in a way that survives the interpreter's exit. Python ends a daemon thread
// that asks for the GIL too late by unwinding its stack, which aborts in C++; and a driver that is
// still at work crashes the process. So the exit waits for calls in progress, whose threads then
// sleep.
#include <pybind11/pybind11.h>

#include <chrono>

namespace tandem::python {

/// A call that the interpreter's exit waits for. Make and destroy it with the GIL. They may nest.
class ActiveCall {
 public:
  ActiveCall();
  ~ActiveCall();
  ActiveCall(const ActiveCall&) = delete;
  ActiveCall& operator=(const ActiveCall&) = delete;
};

/// Use it wherever `gil_scoped_release` would be.
class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  ActiveCall call_;
  PyThreadState* thread_;
};

/// Use it wherever `gil_scoped_acquire` would be: in a callback, on any thread. The interpreter's
/// exit waits for it. Throws as `cancel_at_exit` does.
class WithGil {
 public:
  WithGil();
  ~WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

  /// Whether this thread is inside one, and so in a callback.
  [[nodiscard]] static bool is_active();

 private:
  PyGILState_STATE state_;
};

/// Throws Cancelled if the interpreter is exiting on another thread.
void cancel_at_exit();

/// Throws what a signal's handler raises, such as KeyboardInterrupt. Call it without the GIL.
void check_signals();
/// Taking the GIL can cost 5 ms while another thread runs, so signals are not checked more often.
inline constexpr std::chrono::milliseconds signal_interval{50};

/// What Python's other threads are doing during its exit.
enum class OtherThreads {
  running,
  stopped,
  stuck,  ///< One is in a call that did not end in time.
};

/// After the last exit handler, `settle` is called before and after the other threads are stopped.
void watch_for_exit(void (*settle)(OtherThreads));

}  // namespace tandem::python
