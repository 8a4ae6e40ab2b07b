#pragma once
// Along which dimension a launch is cut, and which of its arrays can then still be sliced.
#include <cstdint>

#include "launch/launch.hpp"

namespace tandem::runtime {

/// Cuts along the dimension that moves least, of those with enough units for so many devices or
/// engines. Among equals, that is the last.
void choose_cut(std::uint64_t sharers, Launch& launch);
/// An array whose reach is no use across that dimension is then held whole. One that is written
/// in cells of several ids makes the grain coarser.
void cut_along(unsigned dimension, Launch& launch);

}  // namespace tandem::runtime
