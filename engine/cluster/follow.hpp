#pragma once
#include <exception>

#include "cluster/call.hpp"
#include "cluster/script.hpp"

namespace tandem::cluster {

/// On any rank but the root: carries out its orders, to the last. Returns this rank's failure.
[[nodiscard]] std::exception_ptr follow(const Call& call, const Script& script);

}  // namespace tandem::cluster
