#pragma once
#include <memory>
#include <span>

#include "launch/launch.hpp"

namespace tandem::runtime {

/// Whether nothing about the launch itself keeps it out of a chain.
[[nodiscard]] bool can_chain(const Launch& launch);

/// Makes one launch, each piece of which runs the same piece of several kernels in turn, so that
/// their data travels once. It takes the longest run from the front of `launches` in which no piece
/// needs what another has written. Null if that is only one launch.
[[nodiscard]] std::shared_ptr<Launch> chain_of(
    std::span<const std::shared_ptr<const Launch>> launches);

}  // namespace tandem::runtime
