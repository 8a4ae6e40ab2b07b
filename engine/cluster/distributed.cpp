#include "tandem/mpi/distributed.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/agreement.hpp"
#include "cluster/call.hpp"
#include "cluster/state.hpp"

namespace tandem::mpi {

UntypedDistributed::UntypedDistributed(std::shared_ptr<cluster::DistributedState> array)
    : state_(std::move(array)) {}

UntypedDistributed::UntypedDistributed(Cluster& ranks, HostType type, std::size_t count) {
  cluster::State& state = ranks.state();
  cluster::require_same_call(state.network,
                             fmt::format("makes a distributed array of {} elements of {}", count,
                                         cluster::describe(type)));
  state_ = state.new_array(type, cluster::equal_bounds(state.network.size(), count));
}

UntypedDistributed UntypedDistributed::scatter(Cluster& ranks, const Memory& values) {
  cluster::State& state = ranks.state();
  cluster::Network& network = state.network;
  cluster::require_same_call(network, "scatters elements of " + cluster::describe(values.type));
  const std::uint64_t count = network.broadcast(values.bytes / values.type.size);
  auto array = state.new_array(values.type, cluster::equal_bounds(network.size(), count));
  cluster::Exchange::run(network, [&](auto& exchange) { array->scatter(exchange, values.data); });
  return UntypedDistributed(std::move(array));
}

UntypedDistributed UntypedDistributed::join(Cluster& ranks, const Memory& block) {
  cluster::State& state = ranks.state();
  cluster::Network& network = state.network;
  cluster::require_same_call(network, "joins blocks of " + cluster::describe(block.type));
  cluster::Bounds bounds{0};
  for (const std::size_t count : network.gather(block.bytes / block.type.size)) {
    bounds.push_back(bounds.back() + count);
  }
  auto array = state.new_array(block.type, network.broadcast(bounds));
  std::copy_n(block.data, block.bytes,
              static_cast<std::byte*>(array->lend(Access::overwrite).get()));
  return UntypedDistributed(std::move(array));
}

void UntypedDistributed::gather(Cluster& ranks, const std::function<void*()>& allocate) const {
  cluster::State& state = ranks.state();
  cluster::require_same_call(state.network, "gathers " + state.name_of(array_state()));
  cluster::Exchange::run(state.network, [&](auto& exchange) {
    state.require_usable(*state_, /*only_read=*/true);
    state_->gather(exchange,
                   static_cast<std::byte*>(state.network.is_root() ? allocate() : nullptr));
  });
}

std::size_t UntypedDistributed::size() const { return state_ ? state_->count() : 0; }

Elements UntypedDistributed::block() const { return array_state().elements(); }

std::shared_ptr<void> UntypedDistributed::borrow(Access access) const {
  return array_state().lend(access);
}

Memory UntypedDistributed::argument(Direction direction) const {
  return {.bytes = array_state().bounds().back(),
          .type = state_->type,
          .direction = direction,
          .remote = state_};
}

cluster::DistributedState& UntypedDistributed::array_state() const {
  if (!state_) {
    throw ArgumentError("This distributed array was moved from. Use the one that it was moved to.");
  }
  return *state_;
}

}  // namespace tandem::mpi
