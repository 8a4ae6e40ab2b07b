#pragma once
#include <memory>

#include "plan/assignment.hpp"
#include "queue/task.hpp"

namespace tandem::runtime {

// The tasks that no device's queue takes. They run without the command queue's lock, and throw
// their command's error.

/// Runs a launch under the balancer, or only the items of its step if it has one.
/// `repeated_seconds` is what `LaunchHistory::take_repeated_seconds` gave.
[[nodiscard]] Measurement run_balanced(const Task& task, double repeated_seconds);

/// Copies a band through the host's memory.
[[nodiscard]] Report copy_on_host(const Machine& machine, const Task& task);

}  // namespace tandem::runtime
