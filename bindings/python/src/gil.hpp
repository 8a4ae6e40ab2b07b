#pragma once
// Releasing the GIL, in a way that survives the interpreter's exit. Python ends a daemon thread
// that asks for the GIL too late by unwinding its stack, which aborts in C++; and a driver that is
// still at work crashes the process. So the exit waits for calls in progress, whose threads then
// sleep.
#include <pybind11/pybind11.h>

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

/// Throws Cancelled if the interpreter is exiting on a thread other than `caller`. A callback calls
/// it before it takes the GIL.
void cancel_at_exit(unsigned long caller);

void watch_for_exit();

}  // namespace tandem::python
