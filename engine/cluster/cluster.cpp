#include "tandem/mpi/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "cluster/agreement.hpp"
#include "cluster/launch.hpp"
#include "cluster/state.hpp"

namespace tandem::mpi {

Session::Session() {
  int running = 0;
  MPI_Initialized(&running);
  if (running != 0) return;
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  started_ = true;
}

Session::~Session() {
  int ended = 0;
  MPI_Finalized(&ended);
  if (started_ && ended == 0) MPI_Finalize();
}

Cluster::Cluster(MPI_Comm ranks, const EngineOptions& options)
    : state_(std::make_unique<cluster::State>(ranks, options)) {}

Cluster::~Cluster() { state_->network.leave(); }

int Cluster::rank() const { return static_cast<int>(state_->network.rank()); }

int Cluster::size() const { return static_cast<int>(state_->network.size()); }

Engine& Cluster::engine() { return *state_->engine; }

Kernel Cluster::compile(std::string_view source, std::string_view name, std::string_view options) {
  const std::string call = fmt::format(
      "compiles kernel '{}'\nhas the build options '{}'\nhas a source of {} bytes, with hash {:x}",
      name, options, source.size(), std::hash<std::string_view>()(source));
  cluster::require_same_call(state_->network, call);
  auto& known = state_->kernels;
  const auto found = std::ranges::find(known, call, &cluster::State::Compiled::call);
  if (found != known.end()) return found->kernel;

  std::optional<Kernel> kernel;
  cluster::try_on_all_ranks(state_->network,
                            [&] { kernel = engine().compile(source, name, options); });
  known.push_back({call, *kernel});
  return *kernel;
}

Report Cluster::run_list(const Kernel& kernel, const RunOptions& options, const Grid& grid,
                         const std::vector<Argument>& arguments) {
  return cluster::launch({*state_, kernel, options, grid, arguments});
}

void Cluster::together(const std::function<void()>& work) {
  cluster::require_same_call(state_->network, "calls together()");
  cluster::try_on_all_ranks(state_->network, work);
}

}  // namespace tandem::mpi
