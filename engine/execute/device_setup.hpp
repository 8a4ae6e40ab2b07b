#pragma once
// What a device needs before its first piece of a balanced run: its lock, and a PieceRunner.
#include "execute/run_state.hpp"

namespace tandem::runtime {

/// Waits until other launches have released the device, or this one is cancelled.
void wait_for_device(RunState& run, std::size_t device, RunLock& lock);

/// Returns whether the run now holds the device. It waits only if the run holds no other.
[[nodiscard]] bool acquire_device(RunState& run, std::size_t device, RunLock& lock);

/// Makes the device's runner, unless it has one or is the host.
void open_runner(RunState& run, std::size_t device);

}  // namespace tandem::runtime
