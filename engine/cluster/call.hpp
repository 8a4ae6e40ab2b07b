#pragma once
#include <cstddef>
#include <string>
#include <vector>

#include "cluster/state.hpp"

namespace tandem::cluster {

/// One rank's call of `Cluster::run`.
struct Call {
  State& state;
  const Kernel& kernel;
  const RunOptions& options;
  const Grid& grid;
  const std::vector<Argument>& arguments;

  /// Null if the cluster did not compile the kernel.
  [[nodiscard]] State::Compiled* compiled() const;
  /// Null unless that argument is a distributed array.
  [[nodiscard]] DistributedState* array_at(std::size_t position) const;
  /// All that must be the same on every rank, for `require_same_call`.
  [[nodiscard]] std::string description() const;
  /// Throws ArgumentError or Cancelled. The kernel's own arguments are for the root's engine.
  void check() const;
  void throw_if_cancelled(std::string_view consequence) const;
};

// In words that tell any two apart.
[[nodiscard]] std::string describe(HostType type);
[[nodiscard]] std::string describe(const Value& value);
[[nodiscard]] std::string describe(Reduction reduction);
/// Its direction, type and reach.
[[nodiscard]] std::string describe(const Memory& memory);

}  // namespace tandem::cluster
