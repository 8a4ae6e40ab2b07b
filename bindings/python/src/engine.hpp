#pragma once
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
  /// For `watch_for_exit`: a driver that is still at work would crash the process.
  static void settle_at_exit(OtherThreads others);

  /// Its events share this, and may outlive the engine.
  const std::shared_ptr<Backlog> backlog = std::make_shared<Backlog>();
};

}  // namespace tandem::python
