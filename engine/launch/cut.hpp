#pragma once
// Along which dimension a launch is cut, and which of its arrays can then still be sliced.
#include <cstdint>

#include "launch/launch.hpp"

namespace tandem::runtime {

/// Cuts along the last dimension, unless that leaves too few units for so many devices or engines.
void choose_cut(std::uint64_t sharers, Launch& launch);
/// An array whose reach is no use across that dimension is then held whole.
void cut_along(unsigned dimension, Launch& launch);

}  // namespace tandem::runtime
