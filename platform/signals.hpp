#pragma once
#include <functional>

namespace tandem::platform {

/// Calls `load`, which may load drivers, and keeps the process's signal handlers working. One call
/// at a time.
///
/// Java and .NET learn of a division by zero from SIGFPE. PoCL takes that signal over, since a
/// kernel may not trap, and then steps over every such division in the process. Afterwards, each
/// has its own again, and the process has its handlers for the other signals back.
void keeping_signal_handlers(const std::function<void()>& load);

}  // namespace tandem::platform
