#pragma once
#include <span>

#include "execute/holdings.hpp"
#include "execute/launch.hpp"

namespace tandem::execute {

/// Puts the devices' private results together in the caller's memory. False, with nothing changed,
/// if two of them raced on an element, or one left a gap in a list.
[[nodiscard]] bool combine_results(const Launch& launch, std::span<const Holdings* const> devices,
                                   memory::Traffic& traffic);

}  // namespace tandem::execute
