#pragma once
#include <exception>

#include "cluster/call.hpp"
#include "cluster/protocol.hpp"

namespace tandem::cluster {

/// On any rank but the root: carries out its orders, to the last. Returns this rank's failure.
[[nodiscard]] std::exception_ptr run_follower(const Call& call, const Operands& operands);

}  // namespace tandem::cluster
