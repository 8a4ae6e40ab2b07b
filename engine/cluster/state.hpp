#pragma once
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/distributed_state.hpp"
#include "cluster/network.hpp"
#include "cluster/rank_scheduler.hpp"
#include "memory/merge.hpp"
#include "schedule/estimate.hpp"
#include "tandem/engine.hpp"

namespace tandem::cluster {

/// What the root has learned about a kernel in one form of launch.
struct FormHistory {
  explicit FormHistory(RankProfile known) : rank_profile(std::move(known)) {}

  RankProfile rank_profile;
  memory::ConflictHistory conflicts;
};

/// One rank's side of a Cluster.
struct State {
  struct Compiled {
    std::string call;  ///< As the ranks agreed on it.
    Kernel kernel;
    std::map<std::string, FormHistory> forms;
  };

  /// Collective.
  State(MPI_Comm ranks, const EngineOptions& options);

  /// Collective. `bounds` are in elements.
  [[nodiscard]] std::shared_ptr<DistributedState> new_array(HostType type, const Bounds& bounds);
  /// For `require_same_call`: "distributed array 3".
  [[nodiscard]] std::string name_of(const DistributedState& array) const;
  /// Throws ArgumentError if it is another cluster's, or has a view that is in the way.
  void require_usable(const DistributedState& array, bool only_read) const;

  Network network;
  std::optional<Engine> engine;
  std::deque<Compiled> kernels;

  // By rank, on the root alone.
  std::vector<std::string> names;
  std::vector<double> widths;

  std::uint64_t launches = 0;
  /// What moving a boundary has taken, for each byte that the busiest rank moved.
  schedule::Estimate move_seconds_per_byte{1e-9, schedule::tuning.max_spread};

 private:
  [[nodiscard]] bool owns(const DistributedState& array) const;

  std::map<std::uint64_t, std::weak_ptr<DistributedState>> arrays_;
  std::uint64_t arrays_made_ = 0;
};

}  // namespace tandem::cluster
