#pragma once
// A feeder is a thread that asks the balancer for one device's pieces and runs them, one at a time.
// A device has up to `max_feeders`, so that one piece's transfers overlap another's kernel.
#include <optional>

#include "execute/run_state.hpp"

namespace tandem::runtime {

/// Starts a feeder, which begins with `first` if there is one. It starts further feeders as they
/// are needed, and ends when the run does or the device leaves. Returns false if the system refuses
/// a thread. Needs the run's lock.
[[nodiscard]] bool start_feeder(RunState& run, std::size_t device,
                                std::optional<schedule::Piece> first = std::nullopt);

}  // namespace tandem::runtime
