#pragma once
#include <optional>
#include <string_view>

#include "analysis/entry.hpp"

namespace tandem::analysis {

/// A set of the hidden parameters that describe ids: three bits for each kind, one per dimension.
using IdSet = unsigned;

constexpr IdSet ids_of(Hidden::Kind kind) { return 07U << 3 * static_cast<unsigned>(kind); }
constexpr IdSet ids_in(unsigned dimension) { return 011111U << dimension; }

/// What one of OpenCL C's functions means for splitting.
struct Builtin {
  /// What it does with its pointer arguments.
  enum class Pointers {
    unknown,
    reads,
    stores,
    copies,  ///< Stores through its first, and reads through its second.
    atomic,
    returns,  ///< Returns it, in another address space.
    ignores,
  };

  Pointers pointers = Pointers::unknown;
  bool sees_groups = false;
  std::string_view obstacle;  ///< Worded as `KernelFacts::obstacle` is.
  /// For a function that would describe the piece, not the launch: what its replacement takes,
  IdSet needs = 0;
  std::string_view replacement;  ///< and what that returns for dimension `d`.
  unsigned lanes = 0;  ///< Of a `vload4` or the like: how many elements it moves, at which step.
};

/// Empty for a name that is in neither the specification nor a known extension.
[[nodiscard]] std::optional<Builtin> find_builtin(std::string_view name);

}  // namespace tandem::analysis
