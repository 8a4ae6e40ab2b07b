#pragma once
#include <exception>

#include "queue/command.hpp"

namespace tandem::runtime {

/// Throws ArgumentError unless `from` can be copied to `to`.
void check_copy(const Memory& from, const Memory& to);

/// Throws ArgumentError if a range would be gone before the command has run, or if the host has a
/// view that the command would make stale.
void check_borrowed_memory(const Command& command);

[[nodiscard]] std::exception_ptr cancelled_before_start(const Command& command);

}  // namespace tandem::runtime
