#include "gil.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include "tandem/error.hpp"

namespace tandem::python {
namespace {

namespace py = pybind11;
using namespace std::chrono_literals;

/// A kernel that cannot be split, or a callback, might never end.
constexpr auto exit_patience = 10s;

std::atomic<unsigned long> exiting_thread = 0;
std::atomic<int> threads_in_calls = 0;
thread_local int nested_calls = 0;
thread_local int nested_callbacks = 0;

bool is_left_behind() {
  const unsigned long exiting = exiting_thread;
  return exiting != 0 && exiting != PyThread_get_thread_ident();
}

void leave_call() {
  if (--nested_calls == 0) --threads_in_calls;
}

/// Call it without the GIL.
[[noreturn]] void sleep_until_exit() {
  --threads_in_calls;
  while (true) std::this_thread::sleep_for(1h);
}

OtherThreads stop_other_threads() {
  exiting_thread = PyThread_get_thread_ident();
  const py::gil_scoped_release released;
  const auto deadline = std::chrono::steady_clock::now() + exit_patience;
  while (threads_in_calls > 0) {
    if (std::chrono::steady_clock::now() > deadline) return OtherThreads::stuck;
    std::this_thread::sleep_for(1ms);
  }
  return OtherThreads::stopped;
}

}  // namespace

ActiveCall::ActiveCall() {
  if (nested_calls++ != 0) return;
  ++threads_in_calls;
  if (!is_left_behind()) return;
  PyEval_SaveThread();
  sleep_until_exit();
}

ActiveCall::~ActiveCall() { leave_call(); }

WithoutGil::WithoutGil() : thread_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() {
  if (is_left_behind()) sleep_until_exit();
  PyEval_RestoreThread(thread_);
}

WithGil::WithGil() {
  // Counted before the check, so that an exit either waits for this thread or is seen by it.
  if (nested_calls++ == 0) ++threads_in_calls;
  try {
    cancel_at_exit();
  } catch (const Cancelled&) {
    leave_call();
    throw;
  }
  state_ = PyGILState_Ensure();
  ++nested_callbacks;
}

WithGil::~WithGil() {
  PyGILState_Release(state_);
  --nested_callbacks;
  leave_call();
}

bool WithGil::is_active() { return nested_callbacks > 0; }

void cancel_at_exit() {
  if (is_left_behind()) throw Cancelled("Python is exiting.");
}

void check_signals() {
  const WithGil held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void watch_for_exit(void (*settle)(OtherThreads)) {
  static const auto settle_at_exit = settle;
  // Any exit handler may still need other threads. Python frees the handlers' arguments after it
  // has run the last of them; it also does so, without running any, in a new worker process.
  static bool handlers_ran = false;
  py::module_::import("atexit").attr("register")(
      py::cpp_function([](py::handle) { handlers_ran = true; }), py::capsule(+[] {
        if (!handlers_ran) return;
        settle_at_exit(OtherThreads::running);
        settle_at_exit(stop_other_threads());
      }));

  const py::module_ os = py::module_::import("os");
  if (!py::hasattr(os, "register_at_fork")) return;
  os.attr("register_at_fork")(py::arg("after_in_child") = py::cpp_function(
                                  [] { threads_in_calls = nested_calls == 0 ? 0 : 1; }));
}

}  // namespace tandem::python
