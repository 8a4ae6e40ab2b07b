#pragma once
// Reductions and scans across ranks, with the contracts of those in tandem/algorithms.hpp. But
// a floating-point scan, or the caller's own operator, groups its terms by the ranks' blocks, so
// its last bits can change when they do.
#include <optional>
#include <type_traits>

#include "tandem/algorithms.hpp"
#include "tandem/mpi/distributed.hpp"

namespace tandem::cluster {

[[nodiscard]] Value reduce(State& state, DistributedState& input, HostType total,
                           untyped::Conversion conversion, const Operator& op);
void scan(State& state, DistributedState& input, DistributedState& output, untyped::Scan kind,
          const Operator& op, const std::optional<Value>& initial);

}  // namespace tandem::cluster

namespace tandem::mpi {

/// The same on every rank. A floating-point sum has the bits that one engine would give.
template <class Chosen = void, class T>
[[nodiscard]] auto reduce(Cluster& cluster, const Distributed<T>& input, const Operator& op = {}) {
  using Total = std::conditional_t<std::is_void_v<Chosen>, T, Chosen>;
  return detail::unpack<Total>(cluster::reduce(cluster.state(), input.untyped().array_state(),
                                               host_type<Total>, detail::conversion_to<Chosen>,
                                               op));
}

/// The output takes the input's boundaries, and may be the input.
template <class T, class Total>
void inclusive_scan(Cluster& cluster, const Distributed<T>& input, Distributed<Total>& output,
                    const Operator& op = {}) {
  cluster::scan(cluster.state(), input.untyped().array_state(), output.untyped().array_state(),
                untyped::Scan::inclusive, op, std::nullopt);
}

template <class T, class Total>
void exclusive_scan(Cluster& cluster, const Distributed<T>& input, Distributed<Total>& output,
                    const std::optional<detail::Number<std::type_identity_t<Total>>>& initial = {},
                    const Operator& op = {}) {
  cluster::scan(cluster.state(), input.untyped().array_state(), output.untyped().array_state(),
                untyped::Scan::exclusive, op,
                initial ? std::optional(initial->value) : std::nullopt);
}

}  // namespace tandem::mpi
