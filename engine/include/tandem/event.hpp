#pragma once
#include <functional>
#include <memory>
#include <utility>

#include "tandem/export.hpp"
#include "tandem/report.hpp"

namespace tandem {

namespace runtime {
struct Command;
}

class Event;

namespace detail {
/// For the library's own use. Null for an event of no command.
[[nodiscard]] const runtime::Command* command_of(const Event& event);
}  // namespace detail

/// Stands for one enqueued command. Copies are cheap, and safe to use from any thread. Dropping an
/// event neither waits for its command nor cancels it.
class TANDEM_API Event {
 public:
  /// An event of no command, which is ready.
  Event() = default;
  /// For the library's own use.
  explicit Event(std::shared_ptr<runtime::Command> command) : command_(std::move(command)) {}

  /// Returns when the command has ended, and throws its error if it failed.
  void wait() const;
  /// Whether the command has ended, well or badly. It does not wait.
  [[nodiscard]] bool ready() const;
  /// Waits as `wait` does, and says who did what.
  [[nodiscard]] Report report() const;
  /// Calls `callback` once the command has ended, well or badly, on a thread of the engine; or at
  /// once on this thread, if it has ended already. What it throws there, `Engine::finish` throws.
  void then(std::function<void(const Event&)> callback) const;

 private:
  friend const runtime::Command* detail::command_of(const Event& event);

  std::shared_ptr<runtime::Command> command_;
};

}  // namespace tandem
