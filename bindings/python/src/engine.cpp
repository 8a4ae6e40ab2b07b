#include "engine.hpp"

#include <chrono>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "gil.hpp"
#include "tandem/error.hpp"

namespace tandem::python {
namespace {

namespace py = pybind11;

// The GIL guards these.
std::vector<PythonEngine*> live_engines;
OtherThreads other_threads = OtherThreads::running;
bool exit_was_interrupted = false;

/// A callback that the exit has put to sleep never returns, and a user who interrupts the exit
/// wants no more waiting.
bool must_be_abandoned(const Backlog& backlog) {
  return exit_was_interrupted || other_threads == OtherThreads::stuck ||
         (other_threads == OtherThreads::stopped && backlog.running_callbacks > 0);
}

void print_callback_error(Backlog& backlog) {
  if (auto error = std::exchange(backlog.callback_error, std::nullopt))
    error->discard_as_unraisable("a callback of tandem.Event.then");
}

/// Unlike `finish`, it does not wait for other threads' runs, which the exit is about to cancel.
void wait_for_commands_and_callbacks(const Backlog& backlog) {
  const std::uint64_t callbacks = backlog.added_callbacks;
  backlog.wait_for_all();
  while (backlog.finished_callbacks < callbacks) {
    const WithoutGil released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    check_signals();
  }
}

struct ClosingEngine {
  std::unique_ptr<Engine> engine;
  std::shared_ptr<Backlog> backlog;
};

/// Takes a ClosingEngine, in the form of `Py_AddPendingCall`.
int close_engine(void* closing) {
  const std::unique_ptr<ClosingEngine> owned(static_cast<ClosingEngine*>(closing));
  {
    const WithoutGil released;
    owned->engine.reset();
  }
  try {
    owned->backlog->forget_ended();
  } catch (const DeviceError&) {
    return 0;  // In a forked child, the parent's commands never end.
  }
  print_callback_error(*owned->backlog);
  return 0;
}

}  // namespace

PythonEngine::PythonEngine(Engine engine) : Engine(std::move(engine)) {
  live_engines.push_back(this);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only pybind11's checks of its own state throw
PythonEngine::~PythonEngine() {
  std::erase(live_engines, this);
  Engine& engine = *this;
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): a destructor has nobody to tell
  auto* const closing = new ClosingEngine{std::make_unique<Engine>(std::move(engine)), backlog};
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): its commands may still be running
  if (must_be_abandoned(*backlog)) return;
  // An engine waits for its callbacks, so one that a callback drops is closed by the main thread.
  WithGil::is_active() ? Py_AddPendingCall(&close_engine, closing) : close_engine(closing);
}

void PythonEngine::finish_interruptibly() {
  try {
    backlog->waits.time([&](bool expects_brief) {
      if (!expects_brief) backlog->wait_for_all();
      const WithoutGil released;
      finish();
    });
  } catch (const Error&) {
    backlog->forget_ended();
    throw;
  }
  backlog->forget_ended();
  if (auto error = std::exchange(backlog->callback_error, std::nullopt)) throw std::move(*error);
}

void PythonEngine::wait_for_borrowers(const HostUse& use) {
  std::vector<Event> conflicts;
  for (const PythonEngine* engine : live_engines) engine->backlog->find_conflicts(use, conflicts);
  for (const Event& event : conflicts) wait_until_ended(event);
}

void PythonEngine::wait_for_array(const HostUse& use, const std::function<void()>& wait) {
  for (const PythonEngine* engine : live_engines) {
    const std::shared_ptr<Backlog> held = engine->backlog;  // Another thread may drop the engine.
    if (held->wait_for_array(use, wait)) return;
  }
  const WithoutGil released;
  wait();
}

void PythonEngine::close_remaining() {
  for (PythonEngine* engine : live_engines) {
    if (!must_be_abandoned(*engine->backlog)) const Engine closing(static_cast<Engine&&>(*engine));
  }
}

void PythonEngine::settle_at_exit(OtherThreads others) {
  other_threads = others;
  // Other threads could drop an engine during a wait.
  std::vector<py::object> held;
  held.reserve(live_engines.size());
  for (PythonEngine* engine : live_engines)
    held.push_back(py::cast(engine, py::return_value_policy::reference));
  for (const py::object& object : held) {
    auto& engine = object.cast<PythonEngine&>();
    if (must_be_abandoned(*engine.backlog)) continue;
    try {
      std::ignore = engine.devices();  // Throws in a forked child, where nothing would ever end.
      if (others == OtherThreads::running) {
        wait_for_commands_and_callbacks(*engine.backlog);
      } else {
        const WithoutGil released;
        engine.finish();
      }
    } catch (const py::error_already_set&) {
      exit_was_interrupted = true;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to be told
    }
    print_callback_error(*engine.backlog);
  }
}

py::object from_waiting(const char* name) {
  return py::module_::import("tandem.waiting").attr(name);
}

}  // namespace tandem::python
