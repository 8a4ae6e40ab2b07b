// Each rank's engine works on its block, and the root combines their totals.
#include "tandem/mpi/algorithms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "cluster/agreement.hpp"
#include "cluster/call.hpp"
#include "cluster/pairwise.hpp"
#include "cluster/state.hpp"

namespace tandem::cluster {
namespace {

using untyped::Conversion;
using untyped::Query;
using Access = UntypedArray::Access;

/// The host adds fewer elements than this sooner than a launch would.
constexpr std::uint64_t min_launched_elements = 1 << 15;

std::string describe_operator(const Operator& op) {
  if (!op.function) return "combines by " + describe(op.reduction);
  std::string text = fmt::format("combines by \"{}\"\nhas the identity {}", op.function->text,
                                 describe(op.identity));
  for (const auto& [name, value] : op.function->captures) {
    text += fmt::format("\ncaptures {} as '{}'", describe(value), name);
  }
  for (const std::string& definition : op.function->definitions) text += "\ndefines " + definition;
  return text;
}

/// This rank's block. Throws ArgumentError unless its elements are scalars.
Query query_of(const DistributedState& array, HostType type, Conversion conversion) {
  const auto [first, end] = array.elements();
  const std::uint64_t skipped = first == end ? 0 : first - array.window().begin / array.type.size;
  return Query::from(array.storage()).skip(skipped).take(end - first).as(type, conversion);
}

Memory packed(void* data, std::size_t bytes, HostType type) {
  return {.data = static_cast<std::byte*>(data), .bytes = bytes, .type = type};
}

/// The type for the ranks' totals. One of those may pass the result's type though their sum does
/// not.
HostType type_of_totals(HostType result, Conversion conversion, const Operator& op) {
  const bool integer_sum =
      !op.function && op.reduction == Reduction::sum && !is_floating(result.scalar);
  const bool widens =
      integer_sum && conversion == Conversion::checked && result.scalar != Scalar::u64;
  return widens ? host_type<std::int64_t> : result;
}

/// Each rank's total, packed in rank order on the root.
Value totals_of(State& state, const DistributedState& input, HostType type, Conversion of_terms,
                Conversion conversion, const Operator& op) {
  Value total;
  try_on_all_ranks(state.network, [&] {
    state.require_usable(input, /*only_read=*/true);
    const Query terms =
        query_of(input, type, of_terms).as(type_of_totals(type, conversion, op), conversion);
    total = untyped::reduce(*state.engine, {}, terms, op, conversion).value;
  });
  Value totals{.type = total.type};
  for (const std::string& one : state.network.gather(total.bytes)) totals.bytes += one;
  return totals;
}

/// Cuts the block into the largest nodes of the tree that fit in it.
template <class T>
PairwiseSum<T> sum_block(Engine& engine, const DistributedState& input) {
  PairwiseSum<T> sum;
  const Query block = query_of(input, host_type<T>, Conversion::cast);
  const auto [begin, end] = input.elements();
  for (std::uint64_t first = begin, count = 0; first < end; first += count) {
    count = std::bit_floor(end - first);
    if (first != 0) count = std::min(count, first & -first);
    if (count < min_launched_elements && input.type.scalar == host_type<T>.scalar) {
      const auto loan = input.lend(Access::read, {first * sizeof(T), (first + count) * sizeof(T)});
      const T* const values = static_cast<const T*>(loan.get());
      for (std::uint64_t i = 0; i < count; ++i) sum.add({first + i, 1, values[i]});
    } else {
      const Query node = block.skip(first - begin).take(count);
      sum.add({first, count, detail::unpack<T>(untyped::reduce(engine, {}, node).value)});
    }
  }
  return sum;
}

template <class T>
Value pairwise_sum(State& state, const DistributedState& input) {
  using Nodes = std::vector<typename PairwiseSum<T>::Node>;
  Nodes own;
  try_on_all_ranks(state.network, [&] {
    state.require_usable(input, /*only_read=*/true);
    own = sum_block<T>(*state.engine, input).nodes();
  });
  PairwiseSum<T> sum;
  for (const Nodes& nodes : state.network.gather(own)) {
    for (const auto& node : nodes) sum.add(node);
  }
  const T total = state.network.broadcast(sum.total());
  return detail::pack(std::isnan(total) ? std::numeric_limits<T>::quiet_NaN() : total);
}

/// Gives `output` the boundaries of `input`.
void align(State& state, const DistributedState& input, DistributedState& output) {
  Exchange::run(state.network, [&](Exchange& exchange) {
    state.require_usable(input, /*only_read=*/true);
    state.require_usable(output, /*only_read=*/false);
    if (input.count() != output.count()) {
      throw ArgumentError(fmt::format(
          "A scan's input has {} elements, but its output has {}. Give them one length.",
          input.count(), output.count()));
    }
    Bounds bounds = input.bounds();
    for (std::uint64_t& bound : bounds) bound = bound / input.type.size * output.type.size;
    output.fetch(exchange, bounds, std::vector<memory::ByteSet>(state.network.size()));
  });
  output.last_shares = input.last_shares;
}

}  // namespace

Value reduce(State& state, DistributedState& input, HostType total, Conversion conversion,
             const Operator& op) {
  require_same_call(
      state.network,
      fmt::format("reduces {} to {}{}\n{}", state.name_of(input), describe(total),
                  conversion == Conversion::cast ? ", as stated" : "", describe_operator(op)));
  if (!op.function && op.reduction == Reduction::sum) {
    if (total.scalar == Scalar::f32) return pairwise_sum<float>(state, input);
    if (total.scalar == Scalar::f64) return pairwise_sum<double>(state, input);
  }
  Value result = totals_of(state, input, total, conversion, conversion, op);
  try_on_all_ranks(state.network, [&] {
    if (!state.network.is_root()) return;
    const Memory totals = packed(result.bytes.data(), result.bytes.size(), result.type);
    result = untyped::reduce(*state.engine, {}, Query::from(totals), op, conversion).value;
    result = untyped::convert(result, total, "the sum");
  });
  return {state.network.broadcast(result.bytes), total};
}

void scan(State& state, DistributedState& input, DistributedState& output, untyped::Scan kind,
          const Operator& op, const std::optional<Value>& initial) {
  Network& network = state.network;
  require_same_call(
      network, fmt::format("scans {} into {}, {}\nstarts from {}\n{}", state.name_of(input),
                           state.name_of(output),
                           kind == untyped::Scan::inclusive ? "inclusively" : "exclusively",
                           initial ? describe(*initial) : "the identity", describe_operator(op)));
  align(state, input, output);

  Value carries = totals_of(state, input, output.type, Conversion::checked,
                            untyped::totals_of_scan(output.type), op);
  try_on_all_ranks(network, [&] {
    if (!network.is_root()) return;
    const Memory totals = packed(carries.bytes.data(), carries.bytes.size(), carries.type);
    untyped::scan(*state.engine, {}, Query::from(totals), totals, untyped::Scan::exclusive, op,
                  initial);
  });
  const std::size_t size = carries.type.size;
  const Value carry{network.broadcast(carries.bytes).substr(network.rank() * size, size),
                    carries.type};

  // An Array cannot be an output in part, so the blocks pass through the host.
  try_on_all_ranks(network, [&] {
    if (input.block().size() == 0) return;
    const auto from = input.lend(Access::read);
    const auto to = output.lend(Access::overwrite);
    untyped::scan(*state.engine, {},
                  Query::from(packed(from.get(), input.block().size(), input.type)),
                  packed(to.get(), output.block().size(), output.type), kind, op,
                  input.block().begin == 0 ? initial : carry);
  });
}

}  // namespace tandem::cluster
