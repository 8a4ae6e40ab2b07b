#pragma once
#include "execute/run_state.hpp"

namespace tandem::runtime {

/// Starts the shadow run that the balancer asks for, if any. It copies the data here, and leaves
/// the rest to another thread. No launch waits for it, and its results are thrown away.
void start_shadow_run(RunState& run);

}  // namespace tandem::runtime
