#pragma once
#include <optional>
#include <string>

#include "cluster/call.hpp"
#include "cluster/dealer.hpp"
#include "cluster/script.hpp"
#include "tandem/outline.hpp"

namespace tandem::cluster {

/// What the root decides about a launch before anything moves.
class Plan {
 public:
  /// Throws ArgumentError, or what a `touches` function does.
  /// `after_conflict`: the ranks' copies have just failed to merge.
  explicit Plan(const Call& call, bool after_conflict = false);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  [[nodiscard]] std::uint64_t items(Range units) const;
  [[nodiscard]] ByteRanges touched(std::size_t operand, Range units) const;
  /// Its first argument, as checked.
  [[nodiscard]] const Memory& memory_of(std::size_t operand) const;
  /// An array in place whose blocks move with the ranks' shares. One that the launch touches only
  /// in part does not, or a single rank would be left with all the rest.
  [[nodiscard]] bool follows_shares(std::size_t operand) const { return follows_[operand]; }

  const Outline outline;
  /// Why the root runs it alone, as a sentence; empty if it is shared.
  std::string whole_because;
  Script script;
  Experience* experience = nullptr;
  std::optional<Dealer> dealer;  ///< Empty if the grid is.
  /// With arrays in place: each rank's units. Otherwise empty.
  Bounds shares;
  /// The most bytes that any rank gains as boundaries move.
  std::uint64_t moved_bytes = 0;

 private:
  [[nodiscard]] std::string find_obstacle(const Call& call) const;
  void write_script(const Call& call);
  [[nodiscard]] Experience& recall(const Call& call) const;
  void weigh(const Call& call);
  void place_arrays(const Call& call);

  Workload workload_;
  std::vector<bool> follows_;
};

}  // namespace tandem::cluster
