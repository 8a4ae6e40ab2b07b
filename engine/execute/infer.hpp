#pragma once
#include <span>

#include "analysis/analysis.hpp"
#include "execute/shape.hpp"
#include "tandem/argument.hpp"

namespace tandem::execute {

/// Gives arrays that have no reach the one that the kernel's source proves, if it proves any. The
/// arguments have been checked. Throws ArgumentError for an array that is sure to be too short.
void infer_reaches(const analysis::KernelFacts& facts, const Shape& shape,
                   std::span<Argument> arguments);

}  // namespace tandem::execute
