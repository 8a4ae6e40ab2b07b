#pragma once
#include "analysis/analysis.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// What each defined kernel does, with everything that it calls, in the order of `unit.functions`.
[[nodiscard]] std::vector<KernelFacts> kernel_facts(const Unit& unit, const Text& text);

/// The kernel, then everything that it calls.
[[nodiscard]] std::vector<const Function*> reachable_from(const Function& kernel);

/// Whether the engine passes a buffer for this parameter of a kernel, and so a shift too.
[[nodiscard]] bool is_buffer(const FunctionParameter& parameter);

}  // namespace tandem::analysis
