#pragma once
// Shares a kernel's atomics between devices, as reductions and lists.
#include <span>
#include <string>

#include "launch/binding.hpp"

namespace tandem::runtime {

/// Gives undeclared arrays the `reduced` and `appended` reaches that the source proves.
void infer_atomics(const analysis::KernelFacts& facts, std::span<Argument> arguments);

/// Why the kernel's atomics keep the launch on one device, as a sentence; empty if they do not.
[[nodiscard]] std::string atomics_obstacle(const analysis::KernelFacts& facts,
                                           std::span<const Binding> bindings);

/// Whether the kernel compares its slots with a capacity. Devices count their slots separately, so
/// if a list overflows, they may store what one device would not have.
[[nodiscard]] bool tests_slots(const analysis::KernelFacts& facts,
                               std::span<const Binding> bindings);

}  // namespace tandem::runtime
