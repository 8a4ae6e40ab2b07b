#pragma once
// Checks the caller's declarations against the kernel's source, without running anything.
#include <optional>
#include <string>
#include <vector>

#include "launch/infer.hpp"
#include "launch/launch.hpp"

namespace tandem::runtime {

/// A declaration that the launch must not rely on.
struct Contradiction {
  std::size_t index = 0;   ///< Of the argument.
  std::string finding;     ///< "argument 1 ('a'): ...", with no full stop.
  bool is_certain = true;  ///< Otherwise some data could make the declaration true.
};

/// The first one, if there is any. May call the user's `touches` functions.
[[nodiscard]] std::optional<Contradiction> find_contradiction(const Launch& launch,
                                                              const Inferences& inferences);

/// The launch's arguments, less that declaration. Throws ArgumentError if it cannot run without.
[[nodiscard]] std::vector<Argument> arguments_without(const Contradiction& fault,
                                                      const Launch& launch);

}  // namespace tandem::runtime
