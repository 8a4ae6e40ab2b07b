#pragma once
#include "launch/launch.hpp"
#include "memory/gate.hpp"
#include "memory/traffic.hpp"

namespace tandem::runtime {

/// Runs a piece through `RunOptions::host`, on all the cores that the engine may use. Returns the
/// pass under which it did.
[[nodiscard]] memory::Gate::Pass run_on_host(const Launch& launch, schedule::Range units,
                                             memory::Gate& gate, memory::Traffic& traffic);

}  // namespace tandem::runtime
