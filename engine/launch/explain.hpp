#pragma once
#include <memory>
#include <string>
#include <vector>

#include "program/kernel_state.hpp"
#include "tandem/grid.hpp"

namespace tandem::runtime {

/// See `Engine::explain`.
[[nodiscard]] std::string explain_launch(const std::shared_ptr<KernelState>& kernel,
                                         const Grid& grid, std::vector<Argument> arguments);

}  // namespace tandem::runtime
