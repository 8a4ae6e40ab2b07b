#pragma once
#include <vector>

#include "analysis/analysis.hpp"
#include "analysis/unit.hpp"

namespace tandem::analysis {

/// One specialised `Entry` to write.
struct Specialisation {
  std::string_view prefix;  ///< Of its name.
  Entry::Shifts shifts;
  bool guarded;
};

/// The specialised entries that are worth their time to compile for a GPU, the cheapest to run
/// first. Only a kernel that does so little that the rewrite would show gets any.
[[nodiscard]] std::vector<Specialisation> specialisations(const Text& text, const Function& kernel,
                                                          const KernelFacts& facts);

}  // namespace tandem::analysis
