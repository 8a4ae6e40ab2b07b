#pragma once
// How much of the devices' memory a launch's arrays take.
#include <vector>

#include "launch/launch.hpp"

namespace tandem::runtime {

/// A piece in each of three stages, and one ready to follow the first without a gap.
inline constexpr unsigned pipeline_depth = 4;

/// Whether the launch's sliced arrays, or those of them that are to stay on the devices, are more
/// than all the devices hold together. They then have to pass through the devices each time.
[[nodiscard]] bool outgrows_devices(const Launch& launch, bool only_staying = false);

/// Sets each binding's `unit_span` and `gap_bytes`. May call the user's `touches` functions.
void measure_spans(Launch& launch);

/// Which of a kernel's arguments may be given packed buffers. In a chain, the kernel's `count`
/// arguments start at the launch's `first`.
[[nodiscard]] std::vector<unsigned> packable_arguments(const Launch& launch, std::size_t first,
                                                       std::size_t count);

}  // namespace tandem::runtime
