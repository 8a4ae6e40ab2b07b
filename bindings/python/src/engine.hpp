#pragma once
#include <functional>
#include <memory>

#include "backlog.hpp"
#include "gil.hpp"
#include "tandem/engine.hpp"

namespace tandem::python {

/// `tandem.Engine`. Call what it adds with the GIL.
class PythonEngine : public Engine {
 public:
  explicit PythonEngine(Engine engine);
  /// Waits for its commands and their callbacks, without the GIL.
  ~PythonEngine();
  PythonEngine(const PythonEngine&) = delete;
  PythonEngine& operator=(const PythonEngine&) = delete;

  /// `finish`, which also throws what a callback or a signal's handler raised.
  void finish_interruptibly();

  /// Waits for the commands of every engine whose borrowed memory conflicts with `use`. An engine
  /// orders its own commands, but cannot see what the host is about to do.
  static void wait_for_borrowers(const HostUse& use);
  /// Calls `wait`, which takes a view of an Array, without the GIL. A signal can end a long wait
  /// for the commands on those bytes.
  static void wait_for_array(const HostUse& use, const std::function<void()>& wait);
  /// For `watch_for_exit`: a driver that is still at work would crash the process.
  static void settle_at_exit(OtherThreads others);
  /// For `Py_AtExit`, when no Python code can run any more. An engine that Python never freed may
  /// still be building, or measuring a device in the background.
  static void close_remaining();

  /// Its events share this, and may outlive the engine.
  const std::shared_ptr<Backlog> backlog = std::make_shared<Backlog>();
};

/// A function of waiting.py.
[[nodiscard]] pybind11::object from_waiting(const char* name);

}  // namespace tandem::python
