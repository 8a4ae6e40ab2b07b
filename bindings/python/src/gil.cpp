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

bool is_left_behind(unsigned long thread) {
  const unsigned long exiting = exiting_thread;
  return exiting != 0 && exiting != thread;
}

/// Call it without the GIL.
[[noreturn]] void sleep_until_exit() {
  --threads_in_calls;
  while (true) std::this_thread::sleep_for(1h);
}

void wait_for_calls() {
  exiting_thread = PyThread_get_thread_ident();
  const py::gil_scoped_release released;
  const auto deadline = std::chrono::steady_clock::now() + exit_patience;
  while (threads_in_calls > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace

ActiveCall::ActiveCall() {
  if (nested_calls++ != 0) return;
  ++threads_in_calls;
  if (!is_left_behind(PyThread_get_thread_ident())) return;
  PyEval_SaveThread();
  sleep_until_exit();
}

ActiveCall::~ActiveCall() {
  if (--nested_calls == 0) --threads_in_calls;
}

WithoutGil::WithoutGil() : thread_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() {
  if (is_left_behind(PyThread_get_thread_ident())) sleep_until_exit();
  PyEval_RestoreThread(thread_);
}

void cancel_at_exit(unsigned long caller) {
  if (is_left_behind(caller)) throw Cancelled("Python is exiting.");
}

void watch_for_exit() {
  // Any exit handler may still need other threads. Python frees the handlers' arguments after it
  // has run the last of them; it also does so, without running any, in a new worker process.
  static bool handlers_ran = false;
  py::module_::import("atexit").attr("register")(
      py::cpp_function([](py::handle) { handlers_ran = true; }), py::capsule(+[] {
        if (handlers_ran) wait_for_calls();
      }));

  const py::module_ os = py::module_::import("os");
  if (!py::hasattr(os, "register_at_fork")) return;
  os.attr("register_at_fork")(py::arg("after_in_child") = py::cpp_function(
                                  [] { threads_in_calls = nested_calls == 0 ? 0 : 1; }));
}

}  // namespace tandem::python
