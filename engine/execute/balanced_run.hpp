#pragma once
// One launch under the balancer, from the first piece to the report. Its parts share a `RunState`:
//   Supervisor    The calling thread: starts devices, and watches for hangs and cancellation.
//   feeder.hpp    The threads that ask the balancer for a device's pieces.
//   DeviceTasks   Runs a piece or a collection, and records how it ended.
//   Membership    Brings a device into the run, or takes it out.
//   run_report    The report, the errors, and the assignment that later launches repeat.
#include <memory>
#include <optional>

#include "execute/execute.hpp"

namespace tandem::runtime {

/// `origin` is when the caller's launch began, on the host's clock. The result is empty if two
/// devices wrote different values to one element, and then no undeclared argument has changed.
/// When it returns or throws, no device can touch the caller's memory any more.
[[nodiscard]] std::optional<Measurement> run_balanced(std::shared_ptr<const Launch> launch,
                                                      ProfileEntry& profile_entry, double origin,
                                                      Sampling sampling = {});

}  // namespace tandem::runtime
