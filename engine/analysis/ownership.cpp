#include "analysis/ownership.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tandem::analysis {
namespace {

Box hull_of(const Box& a, const Box& b) {
  return {hull(a[0], b[0]), hull(a[1], b[1]), hull(a[2], b[2])};
}

}  // namespace

/// Each id must step over all that the ids with smaller steps span.
bool Ownership::is_exclusive() const {
  std::array<std::size_t, 3> order{0, 1, 2};
  std::ranges::sort(order, {}, [&](std::size_t d) { return std::abs(steps[d]); });
  Interval span = window;
  for (const std::size_t d : order) {
    if (items[d].size() <= 1) continue;
    if (std::abs(steps[d]) < span.size()) return false;
    span = span + items[d] * steps[d];
  }
  return true;
}

Interval Ownership::bytes() const {
  return window + items[0] * steps[0] + items[1] * steps[1] + items[2] * steps[2];
}

std::optional<Ownership> ownership_of(std::size_t parameter, const Invocation& launch) {
  Evaluator evaluator(launch.facts.indexing.terms, launch.grid, launch.arguments);
  std::vector<std::pair<const Access*, Case>> cases;
  for (const Access& access : accesses_to(parameter, launch.facts)) {
    auto found = evaluator.cases(access, launch.grid.items());
    if (access.place == unknown_term || !found) return {};
    for (Case& one : *found) cases.emplace_back(&access, std::move(one));
  }
  if (cases.empty()) return Ownership();

  // A case with only one value of an id does not show that id's step.
  Ownership own;
  for (const auto& [access, one] : cases) {
    for (std::uint32_t d = 0; d < 3; ++d) {
      if (own.steps[d] == 0) own.steps[d] = one.place.factor(d);
    }
  }
  Linear start;
  for (std::uint32_t d = 0; d < 3; ++d) start = start.plus(Linear::of(d), own.steps[d]);
  for (const auto& [access, one] : cases) {
    const Linear offset = one.place - start;
    if (!offset.is_valid) return {};
    own.window = hull(own.window, one.region.bounds(offset) + Interval{0, access->bytes - 1});
    own.items = hull_of(own.items, one.region.items());
  }
  if (!own.window.is_finite() || own.window.is_empty()) return {};
  own.fills = std::ranges::any_of(cases, [&](const auto& each) {
    const auto& [access, one] = each;
    return access->stores && !access->is_part && access->bytes == own.window.size() &&
           one.is_exact() && one.region.constraints().empty() && one.region.quotients().empty() &&
           one.region.items() == own.items;
  });
  return own;
}

std::optional<Ownership> join(const std::optional<Ownership>& first,
                              const std::optional<Ownership>& second) {
  if (!first || !second) return {};
  if (second->window.is_empty()) return first;
  if (first->window.is_empty()) return Ownership{second->steps, second->window, second->items};
  if (first->steps != second->steps) return {};
  Ownership both{first->steps, hull(first->window, second->window),
                 hull_of(first->items, second->items)};
  both.fills = first->fills && both.window == first->window && both.items == first->items;
  return both;
}

}  // namespace tandem::analysis
