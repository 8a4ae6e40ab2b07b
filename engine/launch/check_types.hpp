#pragma once
#include "analysis/analysis.hpp"
#include "tandem/argument.hpp"

namespace tandem::runtime {

/// Throws ArgumentError unless the argument is of the parameter's kind, and its bytes mean to the
/// kernel what they mean to the host.
void check_kind_and_type(const Parameter& parameter, const analysis::Usage& usage,
                         const Argument& argument);

}  // namespace tandem::runtime
