#pragma once
// Writes a *variant* of a kernel: one that takes the same arguments, but is compiled for known
// values of some of them, and for buffers that do not overlap.
//
// What a compiler knows can change how it rounds: once a loop is unrolled or a branch is gone, it
// may contract a product with a sum that was out of its reach. So a kernel that multiplies or
// divides floats is given its constants only in the indices of buffers, and only if it has no loop
// and loads nothing that it may have stored.
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/analysis.hpp"

namespace tandem::analysis {

/// What holds for every launch of a variant.
struct Assumptions {
  struct Integer {
    std::size_t parameter = 0;
    std::uint64_t bits = 0;

    bool operator==(const Integer&) const = default;
  };

  std::vector<Integer> integers;
  bool buffers_are_apart = false;  ///< No buffer that is written overlaps another.
};

struct VariantSource {
  std::string source;
  Assumptions assumptions;  ///< Those that it makes use of.
};

/// Whether a variant can be compiled for the value of this parameter.
[[nodiscard]] bool is_integer_value(const Parameter& parameter);

/// Empty if none of the assumptions can be used without the risk of another result. The kernel
/// must not print, nor have an obstacle.
[[nodiscard]] std::optional<VariantSource> write_variant(const Text& text, const KernelFacts& facts,
                                                         const Assumptions& offered);

}  // namespace tandem::analysis
