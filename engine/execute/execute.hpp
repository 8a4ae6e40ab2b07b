#pragma once
#include <memory>

#include "execute/launch.hpp"
#include "tandem/report.hpp"

namespace tandem::execute {

/// Runs a launch whose turn came at `start`, on the host's clock.
[[nodiscard]] Report execute_launch(const std::shared_ptr<Launch>& launch, double start);

}  // namespace tandem::execute
