#include "execute/group_trials.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "analysis/ownership.hpp"
#include "launch/infer.hpp"
#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

/// A kernel's further grids keep their usual groups.
constexpr std::size_t max_tuned_grids = 16;

/// The likeliest to gain come first.
constexpr Triple tried_groups[] = {{16, 16, 1}, {8, 32, 1}, {32, 8, 1},
                                   {4, 64, 1},  {64, 4, 1}, {256, 1, 1}};

/// Whether neighbouring items of a row touch some array further apart than those of a column do.
bool goes_by_columns(const analysis::Invocation& launch) {
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    if (launch.facts.parameters[i].kind != Parameter::Kind::global) continue;
    const auto own = analysis::ownership_of(i, launch);
    if (own && own->steps[1] != 0 && std::abs(own->steps[0]) > std::abs(own->steps[1])) return true;
  }
  return false;
}

}  // namespace

GroupTrials::Choice GroupTrials::choose(const memory::DeviceContext& context,
                                        const BuiltKernel& kernel, const Shape& shape,
                                        std::span<const Argument> arguments, std::uint64_t items,
                                        const Triple& usual) {
  auto found = std::ranges::find_if(grids_, [&](const OfGrid& one) {
    return one.size == shape.size && one.groups.front() == usual;
  });
  if (found == grids_.end()) {
    if (grids_.size() == max_tuned_grids) return {usual};
    const bool may_grow =
        !context.is_cpu() || kernel.facts.private_bytes <= analysis::harmless_private_bytes;
    const std::uint64_t max_items = may_grow ? kernel.max_group_items : product(usual);
    std::vector<Triple> groups{usual};
    for (const Triple& group : tried_groups) {
      const auto fits = [&](std::size_t d) {
        return group[d] <= std::min<std::uint64_t>(std::bit_ceil(shape.size[d]),
                                                   context.device.max_group_extent[d]);
      };
      if (group != usual && product(group) <= max_items && fits(0) && fits(1))
        groups.push_back(group);
    }
    const TimedTrials trials({groups.size(),
                              context.is_cpu() ? TimedTrials::cpu_compile_seconds : 0,
                              goes_by_columns({kernel.facts, geometry_of(shape), arguments})});
    found = grids_.insert(found, {shape.size, std::move(groups), trials});
  }
  if (found->groups.size() == 1) return {usual};
  const auto [way, is_timed] = found->trials.choose(context, {items, hash_scalars(arguments)});
  return {found->groups[way], is_timed ? &found->trials : nullptr};
}

}  // namespace tandem::runtime
