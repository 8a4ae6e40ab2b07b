#include <limits>
#include <utility>

#include "algorithms/pass.hpp"
#include "algorithms/scalars.hpp"
#include "min_max.cl.hpp"

namespace tandem::untyped {

using namespace algorithms;

Result<std::optional<Extremes<Value>>> min_max(Engine& engine, const RunOptions& options,
                                               const Query& query) {
  const Scalar type = working_type(query.type());
  const Pass pass(engine, options, query.single(), nullptr, {cl_source::min_max});
  std::vector<Extremes<std::uint64_t>> blocks(pass.blocks());
  Report report = pass.run(options, "min_max_blocks", {out(blocks).per_group()});

  const Ranking rank(type);
  std::optional<Extremes<std::uint64_t>> best;
  for (const Extremes<std::uint64_t>& block : blocks) {
    if (block.min_position == std::numeric_limits<std::uint64_t>::max()) continue;
    if (!best) best = block;
    if (rank(block.min) < rank(best->min)) {
      best->min = block.min;
      best->min_position = block.min_position;
    }
    if (rank(block.max) > rank(best->max)) {
      best->max = block.max;
      best->max_position = block.max_position;
    }
  }
  if (!best) return {std::nullopt, std::move(report)};
  const auto from_bits = [&](std::uint64_t bits) {
    return Value{WideInteger(bits).as(unsigned_type(size_of(type))).bytes, host_type_of(type)};
  };
  return {Extremes<Value>{from_bits(best->min), from_bits(best->max), best->min_position,
                          best->max_position},
          std::move(report)};
}

}  // namespace tandem::untyped
