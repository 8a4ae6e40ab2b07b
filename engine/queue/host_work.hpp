#pragma once
#include <memory>

#include "plan/assignment.hpp"
#include "queue/task.hpp"

namespace tandem::runtime {

// The tasks that no device's queue takes. They run without the command queue's lock, and throw
// their command's error.

/// Runs a launch under the balancer, or only the items of its step if it has one, or the `chain`
/// that it begins. `repeated_seconds` is what `LaunchHistory::take_repeated_seconds` gave.
[[nodiscard]] Measurement run_under_balancer(const Task& task, const std::shared_ptr<Launch>& chain,
                                             schedule::Repeats repeats);

/// The longest chain that the tasks' launches begin with, and that some device can run; or null.
[[nodiscard]] std::shared_ptr<Launch> chain_launches(std::span<Task* const> tasks);
/// Turns a chain's report into that of one of its launches.
[[nodiscard]] Report report_of_a_part(Report report, const Launch& chain, const Task& task);

/// Copies a band through the host's memory.
[[nodiscard]] Report copy_on_host(const Machine& machine, const Task& task);

}  // namespace tandem::runtime
