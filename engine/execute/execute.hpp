#pragma once
#include <memory>

#include "execute/launch.hpp"
#include "tandem/report.hpp"

namespace tandem::execute {

/// Runs a launch whose turn has come.
[[nodiscard]] Report execute_launch(const std::shared_ptr<Launch>& launch);

}  // namespace tandem::execute
