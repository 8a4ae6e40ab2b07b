#pragma once
// Results of which each rank has a whole copy: how the copies start, and how they become one.
#include <cstddef>
#include <map>

#include "cluster/part.hpp"
#include "cluster/root_plan.hpp"

namespace tandem::cluster {

/// What each rank's copy of a whole operand starts as.
[[nodiscard]] Windows first_copies(const RootPlan& plan, const Windows& originals);

/// Puts the ranks' copies together in `originals`. False, with nothing merged, if two of them wrote
/// different values to one element, or one took a slot of a list and left it unwritten.
[[nodiscard]] bool merge_copies(const RootPlan& plan, const Windows& originals,
                                const std::map<std::size_t, Windows>& by_rank);

}  // namespace tandem::cluster
