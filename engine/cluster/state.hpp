#pragma once
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/dealer.hpp"
#include "cluster/network.hpp"
#include "cluster/spread.hpp"
#include "memory/merge.hpp"
#include "schedule/estimate.hpp"
#include "tandem/engine.hpp"

namespace tandem::cluster {

/// What the root has learned about a kernel in one form of launch.
struct Experience {
  explicit Experience(Knowledge known) : knowledge(std::move(known)) {}

  Knowledge knowledge;
  memory::ConflictHistory conflicts;
};

/// One rank's side of a Cluster.
struct State {
  struct Compiled {
    std::string call;  ///< As the ranks agreed on it.
    Kernel kernel;
    std::map<std::string, Experience> forms;
  };

  /// Collective.
  State(MPI_Comm ranks, const EngineOptions& options);

  /// Collective. `bounds` are in elements.
  [[nodiscard]] std::shared_ptr<Spread> new_array(HostType type, const Bounds& bounds);
  /// For `meet`: "distributed array 3".
  [[nodiscard]] std::string name_of(const Spread& array) const;
  /// Throws ArgumentError if it is another cluster's, or has a view that is in the way.
  void require_usable(const Spread& array, bool only_read) const;

  Network network;
  std::optional<Engine> engine;
  std::deque<Compiled> kernels;

  // By rank, on the root alone.
  std::vector<std::string> names;
  std::vector<double> widths;

  std::uint64_t launches = 0;
  /// What moving a boundary has taken, for each byte that the busiest rank moved.
  schedule::Estimate move_seconds_per_byte{1e-9, 0};

 private:
  [[nodiscard]] bool owns(const Spread& array) const;

  std::map<std::uint64_t, std::weak_ptr<Spread>> arrays_;
  std::uint64_t arrays_made_ = 0;
};

}  // namespace tandem::cluster
