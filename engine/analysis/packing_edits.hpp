#pragma once
#include <string>
#include <vector>

#include "analysis/packing.hpp"
#include "analysis/printer.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// Adds what turns a kernel into its packed form to the `edits` that rewrite it, and returns the
/// definitions that have to come first. Throws Unreadable, worded to follow "because".
[[nodiscard]] std::string add_packing(const Text& text, const Unit& unit,
                                      const PackedParameters& packed, std::vector<Edit>& edits);

}  // namespace tandem::analysis
