#pragma once
#include <functional>

namespace tandem::c {

/// Calls `load`, which may load drivers, and keeps a division by zero an exception in Java and
/// .NET.
///
/// Both learn of one from SIGFPE. PoCL takes that signal over, since a kernel may not trap, and
/// then steps over every such division in the process. Afterwards, each has its own again.
void sharing_division_faults(const std::function<void()>& load);

}  // namespace tandem::c
