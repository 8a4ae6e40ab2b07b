#pragma once
#include <optional>
#include <string>

#include "cluster/call.hpp"
#include "cluster/protocol.hpp"
#include "cluster/rank_scheduler.hpp"
#include "tandem/outline.hpp"

namespace tandem::cluster {

/// What the root decides about a launch before anything moves.
class RootPlan {
 public:
  /// Throws ArgumentError, or what a `touches` function does.
  /// `after_conflict`: the ranks' copies have just failed to merge.
  explicit RootPlan(const Call& call, bool after_conflict = false);
  RootPlan(const RootPlan&) = delete;
  RootPlan& operator=(const RootPlan&) = delete;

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
  Operands operands;
  FormHistory* history = nullptr;
  std::optional<RankScheduler> scheduler;  ///< Empty if the grid is.
  /// With arrays in place: each rank's units. Otherwise empty.
  Bounds shares;
  /// The most bytes that any rank gains as boundaries move.
  std::uint64_t moved_bytes = 0;

 private:
  [[nodiscard]] std::string find_obstacle(const Call& call) const;
  void list_operands(const Call& call);
  [[nodiscard]] FormHistory& history_of(const Call& call) const;
  void describe_workload(const Call& call);
  void place_arrays(const Call& call);

  Workload workload_;
  std::vector<bool> follows_;
};

}  // namespace tandem::cluster
