#pragma once
#include <mpi.h>

#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "tandem/engine.hpp"

namespace tandem::cluster {
struct State;
}

namespace tandem::mpi {

/// Starts MPI with the thread support that Tandem needs, and finalises it at the end of its life.
/// It does neither if the program has already started MPI.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

 private:
  bool started_ = false;
};

/// The ranks of a communicator, each with an engine, running kernels together.
///
/// All that takes a Cluster is collective: every rank makes the same call,
/// in the same order, from one thread at a time. If a rank fails, or makes another call, every rank
/// throws the same Error, which names that rank. The Cluster still works afterwards.
class Cluster {
 public:
  /// Works on a duplicate of `ranks`. Ranks that share a host divide the devices that they select.
  /// MPI must be running, with at least `MPI_THREAD_FUNNELED`.
  explicit Cluster(MPI_Comm ranks = MPI_COMM_WORLD, const EngineOptions& options = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  /// Waits at most a second for the other ranks, whose further calls are errors.
  ~Cluster();

  // These three are not collective.

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  /// This rank's own devices.
  [[nodiscard]] Engine& engine();

  /// Builds on every rank. The cluster keeps the kernel, and what it learns of it, for good.
  [[nodiscard]] Kernel compile(std::string_view source, std::string_view name,
                               std::string_view options = {});

  /// `Engine::run`, with ranks in the place of devices: in `split` and `device` of the options, and
  /// in the report, which is the same on every rank but for rank 0's pieces and timelines.
  ///
  /// An array is a Distributed, or else rank 0's range: the other ranks declare theirs alike, but
  /// these are neither read nor changed, and may be empty.
  template <class... Args>
  Report run(const Kernel& kernel, const RunOptions& options, const Grid& grid, Args&&... args) {
    return run_list(kernel, options, grid, {to_argument(std::forward<Args>(args))...});
  }
  template <class... Args>
  Report run(const Kernel& kernel, const Grid& grid, Args&&... args) {
    return run(kernel, RunOptions{}, grid, std::forward<Args>(args)...);
  }
  Report run_list(const Kernel& kernel, const RunOptions& options, const Grid& grid,
                  const std::vector<Argument>& arguments);

  /// Calls `work` on every rank, and waits for them all. If it throws on one, this throws on all.
  /// For the program's own steps, such as reading a file. `work` must not use the cluster.
  void together(const std::function<void()>& work);

  /// For the library's own use.
  [[nodiscard]] cluster::State& state() { return *state_; }

 private:
  std::unique_ptr<cluster::State> state_;
};

}  // namespace tandem::mpi
