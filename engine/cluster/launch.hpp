#pragma once
#include "cluster/call.hpp"
#include "tandem/report.hpp"

namespace tandem::cluster {

/// Collective: `Cluster::run`.
[[nodiscard]] Report launch(const Call& call);

}  // namespace tandem::cluster
