#pragma once
// Ends the process, with a message, when a program does what OpenCL leaves undefined. README.md
// lists the rules. All but `check_release` need `lock()` held.
#include "objects.hpp"

namespace emulated {

/// Checks a command that is about to join its queue, and records what it uses.
void check_enqueue(const Queue::Pending& pending);
/// The host has learnt that the event has ended, so what it enqueues from now on comes after it.
void note_seen(const Event& event);

/// Records what the host's memory under a `CL_MEM_USE_HOST_PTR` buffer holds.
void note_host_contents(Memory& memory);
/// Checks that the host has not changed that memory, as a command starts and at the buffer's end.
void check_start(const Command& command);
void check_release(const Memory& memory);

}  // namespace emulated
