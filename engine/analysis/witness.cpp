#include "analysis/witness.hpp"

namespace tandem::analysis {
namespace {

/// The single items at and beside the corners of a box.
std::vector<Box> corners(const Box& box) {
  std::vector<Box> found{box};
  for (std::size_t d = 0; d < 3; ++d) {
    const auto [low, high] = box[d];
    std::vector<Box> extended;
    for (const std::int64_t id : {low, high - 1, high}) {
      if (id < low || id == infinity || (!extended.empty() && extended.back()[d].low == id))
        continue;
      for (Box item : found) {
        item[d] = {id, id};
        extended.push_back(item);
      }
    }
    found = std::move(extended);
  }
  return found;
}

}  // namespace

std::vector<Visit> extreme_visits(Evaluator& evaluator, const Access& access, const Box& items,
                                  TermId condition) {
  std::vector<Visit> visits;
  if (access.place == unknown_term || access.bytes == 0) return visits;
  const auto cases = evaluator.cases(access, items, Evaluator::Purpose::witness, condition);
  // What is not linear can still be computed for one item at a time.
  std::optional<Box> unclear;
  if (!cases) unclear = items;
  for (const Case& one : cases.value_or(std::vector<Case>())) {
    const Doubt doubt = one.region.doubt(one.place);
    if (!one.is_exact() && doubt != Doubt::data) {
      const Box own = one.region.items();
      if (!unclear) unclear = own;
      for (std::size_t d = 0; d < 3; ++d) (*unclear)[d] = hull((*unclear)[d], own[d]);
    }
    if (doubt != Doubt::none) continue;
    for (const std::int64_t sign : {-1, 1}) {
      const std::optional<Region> point = one.region.highest_point(one.place * sign);
      const Interval offset = point ? point->loose_bounds(one.place) : empty_interval;
      if (!offset.is_point()) continue;
      Visit& visit = visits.emplace_back(
          Visit{{}, offset.low, access.is_part ? 1 : access.bytes, one.is_reached});
      for (std::uint32_t d = 0; d < 3; ++d)
        visit.item[d] = static_cast<std::uint64_t>((*point)[d].range.low);
    }
  }
  if (!unclear || std::ranges::all_of(items, &Interval::is_point)) return visits;
  for (const Box& item : corners(*unclear)) {
    const std::vector<Visit> more = extreme_visits(evaluator, access, item, condition);
    visits.insert(visits.end(), more.begin(), more.end());
  }
  return visits;
}

std::optional<Box> items_reaching(Evaluator& evaluator, const Access& access, const Box& items) {
  const auto cases = evaluator.cases({.place = never, .guard = access.guard}, items);
  if (!cases) return items;
  if (cases->empty()) return {};
  Box box{empty_interval, empty_interval, empty_interval};
  for (const Case& one : *cases) {
    for (std::uint32_t d = 0; d < 3; ++d) box[d] = hull(box[d], one.region[d].range);
  }
  return box;
}

}  // namespace tandem::analysis
