#include "tandem/mpi/distributed.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/accord.hpp"
#include "cluster/call.hpp"
#include "cluster/state.hpp"

namespace tandem::mpi {

UntypedDistributed::UntypedDistributed(std::shared_ptr<cluster::Spread> spread)
    : spread_(std::move(spread)) {}

UntypedDistributed::UntypedDistributed(Cluster& ranks, HostType type, std::size_t count) {
  cluster::State& state = ranks.state();
  cluster::meet(state.network, fmt::format("makes a distributed array of {} elements of {}", count,
                                           cluster::describe(type)));
  spread_ = state.new_array(type, cluster::equal_bounds(state.network.size(), count));
}

UntypedDistributed UntypedDistributed::scatter(Cluster& ranks, const Memory& values) {
  cluster::State& state = ranks.state();
  cluster::Network& network = state.network;
  cluster::meet(network, "scatters elements of " + cluster::describe(values.type));
  const std::uint64_t count = network.broadcast(values.bytes / values.type.size);
  auto spread = state.new_array(values.type, cluster::equal_bounds(network.size(), count));
  cluster::Exchange::run(network, [&](auto& exchange) { spread->scatter(exchange, values.data); });
  return UntypedDistributed(std::move(spread));
}

UntypedDistributed UntypedDistributed::join(Cluster& ranks, const Memory& block) {
  cluster::State& state = ranks.state();
  cluster::Network& network = state.network;
  cluster::meet(network, "joins blocks of " + cluster::describe(block.type));
  cluster::Bounds bounds{0};
  for (const std::size_t count : network.gather(block.bytes / block.type.size)) {
    bounds.push_back(bounds.back() + count);
  }
  auto spread = state.new_array(block.type, network.broadcast(bounds));
  std::copy_n(block.data, block.bytes,
              static_cast<std::byte*>(spread->lend(Access::overwrite).get()));
  return UntypedDistributed(std::move(spread));
}

void UntypedDistributed::gather(Cluster& ranks, const std::function<void*()>& allocate) const {
  cluster::State& state = ranks.state();
  cluster::meet(state.network, "gathers " + state.name_of(spread()));
  cluster::Exchange::run(state.network, [&](auto& exchange) {
    state.require_usable(*spread_, /*only_read=*/true);
    spread_->gather(exchange,
                    static_cast<std::byte*>(state.network.is_root() ? allocate() : nullptr));
  });
}

std::size_t UntypedDistributed::size() const { return spread_ ? spread_->count() : 0; }

Elements UntypedDistributed::block() const { return spread().elements(); }

std::shared_ptr<void> UntypedDistributed::borrow(Access access) const {
  return spread().lend(access);
}

Memory UntypedDistributed::argument(Direction direction) const {
  return {.bytes = spread().bounds().back(),
          .type = spread_->type,
          .direction = direction,
          .remote = spread_};
}

cluster::Spread& UntypedDistributed::spread() const {
  if (!spread_) {
    throw ArgumentError("This distributed array was moved from. Use the one that it was moved to.");
  }
  return *spread_;
}

}  // namespace tandem::mpi
