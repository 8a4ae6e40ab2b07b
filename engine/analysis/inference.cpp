#include "analysis/inference.hpp"

#include <algorithm>
#include <utility>

#include "analysis/witness.hpp"

namespace tandem::analysis {
namespace {

/// Where indices come from tables, a grid is looked at in so many blocks.
constexpr std::uint64_t table_blocks = 256;

/// Gathers an array's bands from the cases of its accesses.
class FootprintBuilder {
 public:
  FootprintBuilder(const Invocation& launch, const Buffer& buffer)
      : indexing_(launch.facts.indexing),
        element_(static_cast<std::int64_t>(buffer.element_bytes)),
        row_(static_cast<std::int64_t>(buffer.row_elements) * element_),
        footprint_{
            launch.grid,
            times(static_cast<std::int64_t>(std::min<std::uint64_t>(buffer.elements, largest)),
                  element_),
            element_, !launch.facts.parameters[buffer.parameter].read_only} {}

  /// The byte at which a case's row or element starts.
  [[nodiscard]] Linear start_of(const Access& access, const Case& one) const {
    return access.bytes == 0 ? one.place * row_ : one.place;
  }

  [[nodiscard]] const Indexing::Note& note_on(const Access& access) const {
    return indexing_.notes[static_cast<std::size_t>(&access - indexing_.accesses.data())];
  }

  /// Terms do not show that a number which is not followed, such as a `float`, was read.
  [[nodiscard]] Doubt doubt(const Access& access, const Case& one) const {
    const Doubt own = one.region.doubt(one.place);
    return own > Doubt::rounding && note_on(access).uses_memory ? Doubt::data : own;
  }

  /// False if its place has no bounds. A case of one `block` of the grid counts only for the
  /// dimension along which that is cut, and is not widened to join its neighbours'.
  bool add(const Access& access, const Case& one, std::optional<unsigned> block = {}) {
    if (access.place == unknown_term) return false;
    const Digits digits(one, start_of(access, one));
    if (digits.region.is_empty()) return true;
    if (!digits.region.loose_bounds(digits.place).is_finite()) return false;
    for (unsigned d = 0; d < footprint_.grid.dimensions; ++d) {
      if (block && d != *block) continue;
      Band band = band_along(d, digits, access.bytes == 0 ? row_ : access.bytes, element_);
      band.reads = !access.stores;
      band.line = note_on(access).line;
      band.doubt = doubt(access, one);
      add_band(footprint_.cuts[d].bands, std::move(band), footprint_.is_written || block);
    }
    return true;
  }

  [[nodiscard]] Footprint& footprint() { return footprint_; }

  std::shared_ptr<const Footprint> finish() {
    for (unsigned d = 0; d < footprint_.grid.dimensions; ++d) {
      if (footprint_.cuts[d].slices()) footprint_.judge(d);
    }
    return std::make_shared<const Footprint>(std::move(footprint_));
  }

 private:
  const Indexing& indexing_;
  std::int64_t element_;
  std::int64_t row_;
  Footprint footprint_;
};

/// Whether a case keeps to a reach by items, rows or groups.
bool keeps_to(const Reach& reach, const Case& one, const Linear& start, std::int64_t bytes,
              std::int64_t element, const Geometry& grid) {
  if (reach.kind < Reach::Kind::item || reach.kind > Reach::Kind::group || reach.planes != 1 ||
      std::max(reach.step, reach.halo) > largest)
    return false;
  Region region = one.region;
  Linear cell;
  for (unsigned d = grid.dimensions; d-- > 0;) {
    const auto size = static_cast<std::int64_t>(grid.size[d]);
    const auto group = static_cast<std::int64_t>(grid.group[d]);
    cell =
        reach.kind != Reach::Kind::group
            ? cell * size + Linear::of(d)
            : cell * (size / group) +
                  region.quotient(Linear::of(d) - static_cast<std::int64_t>(grid.offset[d]), group);
    if (reach.kind == Reach::Kind::row) break;
  }
  const std::int64_t step = times(static_cast<std::int64_t>(reach.step), element);
  const auto halo = static_cast<std::int64_t>(reach.halo);
  const Interval own = region.bounds(start.plus(cell, -step)) + Interval{0, bytes};
  return own.is_finite() && (Interval{-halo, halo + 1} * step).covers(own);
}

/// The highest offset that is sure to be read by an item that also stores a result. The surplus
/// items of a rounded grid store none, and what they read is dropped. Many kernels also read a
/// neighbour that is past the end, drop the value, and get away with it, so neighbours do not
/// count.
std::int64_t highest_read_by_storers(const Access& read, const KernelFacts& facts,
                                     Evaluator& evaluator, const Box& items) {
  std::int64_t highest = -1;
  for (const Access& store : facts.indexing.accesses) {
    if (!store.stores || facts.parameters[store.parameter].kind != Parameter::Kind::global)
      continue;
    for (Case& one : evaluator.cases(read, items, Evaluator::Purpose::witness, store.guard)
                         .value_or(std::vector<Case>())) {
      const auto is_id = [](const Linear::Summand& summand) { return summand.unknown < 3; };
      if (!one.is_exact() || !one.region.quotients().empty() ||
          !std::ranges::all_of(one.place.summands(), is_id))
        continue;
      one.place.constant = std::min<std::int64_t>(one.place.constant, 0);
      if (const auto point = one.region.highest_point(one.place))
        highest = std::max(highest, point->loose_bounds(one.place).low);
    }
  }
  return highest;
}

}  // namespace

std::span<const Access> accesses_to(std::size_t parameter, const KernelFacts& facts) {
  return std::ranges::equal_range(facts.indexing.accesses, parameter, {}, &Access::parameter);
}

Inference infer(const Invocation& launch, const Buffer& buffer) {
  const Indexing& indexing = launch.facts.indexing;
  const auto element = static_cast<std::int64_t>(buffer.element_bytes);
  const std::span<const Access> accesses = accesses_to(buffer.parameter, launch.facts);
  const bool only_stores = std::ranges::all_of(accesses, &Access::stores) &&
                           launch.facts.usage[buffer.parameter].never_read;
  Evaluator evaluator(indexing.terms, launch.grid, launch.arguments, nullptr, launch.ranges);
  FootprintBuilder builder(launch, buffer);
  Inference found{.proves_declared = buffer.declared != nullptr};
  std::vector<std::pair<Digits, std::int64_t>> stores;

  for (const Access& access : accesses) {
    // An image has no bytes outside it.
    Interval& bounds = found.bounds.emplace_back(
        buffer.row_elements != 0 ? everything : Interval{0, builder.footprint().array_bytes - 1});
    const auto give_up = [&](const std::string& obstacle) {
      bounds = everything;
      const Indexing::Note& note = builder.note_on(access);
      if (found.note.obstacle.empty())
        found.note = {note.line, note.obstacle.empty() ? obstacle : note.obstacle};
      found.proves_declared = false;
    };
    const auto cases = evaluator.cases(access, launch.grid.items());
    if (!cases) {
      give_up("the index has too many cases to follow");
      continue;
    }
    for (const Case& one : *cases) {
      const Doubt doubt = builder.doubt(access, one);
      if (!builder.add(access, one)) {
        give_up(explain(doubt > Doubt::rounding ? doubt : Doubt::loop));
        continue;
      }
      const Linear start = builder.start_of(access, one);
      const std::int64_t bytes = access.bytes != 0
                                     ? access.bytes
                                     : static_cast<std::int64_t>(buffer.row_elements) * element;
      bounds = hull(bounds, one.region.bounds(start) + Interval{0, bytes - 1});
      found.proves_declared = found.proves_declared &&
                              keeps_to(*buffer.declared, one, start, bytes, element, launch.grid);
      if (doubt == Doubt::none) found.is_placed = one.is_reached || found.is_placed == true;
      if (only_stores && !access.is_part && one.is_exact())
        stores.emplace_back(Digits(one, start.plus(one.pixel, element)),
                            access.bytes != 0 ? access.bytes : element);
    }
  }
  if (found.note.obstacle.empty()) found.footprint = builder.finish();
  found.stored = covered_by(stores);
  return found;
}

Overrun find_overrun(const Invocation& launch, const Buffer& buffer, const Inference& inference,
                     const Box& items) {
  const auto element = static_cast<std::int64_t>(buffer.element_bytes);
  const Interval all{
      0,
      times(static_cast<std::int64_t>(std::min<std::uint64_t>(buffer.elements, largest)), element) -
          1};
  const auto is_inside = [&](const Band& band) { return all.covers(band.limits); };
  if (buffer.row_elements != 0 ||
      (inference.footprint && std::ranges::all_of(inference.footprint->cuts[0].bands, is_inside)))
    return {};

  Evaluator evaluator(launch.facts.indexing.terms, launch.grid, launch.arguments);
  std::int64_t lowest = 0;
  std::int64_t highest = -1;
  for (const Access& access : accesses_to(buffer.parameter, launch.facts)) {
    const auto is_outside = [&](const Visit& visit) {
      return !all.covers({visit.offset, visit.offset + visit.bytes - 1});
    };
    std::vector<Visit> visits = extreme_visits(evaluator, access, items);
    if (std::ranges::none_of(visits, is_outside)) continue;
    if (!access.stores && access.used != always) {
      highest = std::max(highest, highest_read_by_storers(access, launch.facts, evaluator, items));
      visits = extreme_visits(evaluator, access, items, access.used);
    }
    for (const Visit& visit : visits) {
      if (!visit.is_certain) continue;
      lowest = std::min(lowest, visit.offset);
      highest = std::max(highest, visit.offset + visit.bytes - 1);
    }
  }
  return {highest > all.high ? static_cast<std::uint64_t>(highest / element) + 1 : 0,
          floor_div(lowest, element)};
}

std::shared_ptr<const Footprint> look_up_footprint(const Invocation& launch, const Buffer& buffer,
                                                   const Tables& tables) {
  FootprintBuilder builder(launch, buffer);
  Geometry& grid = builder.footprint().grid;
  for (unsigned d = 0; d < grid.dimensions; ++d) {
    const std::uint64_t units = (grid.size[d] + grid.grain[d] - 1) / grid.grain[d];
    const std::uint64_t block = (units + table_blocks - 1) / table_blocks * grid.grain[d];
    // Two pieces that shared a block would both have all that it writes.
    if (builder.footprint().is_written) grid.grain[d] = block;
    Box items = grid.items();
    for (const Interval all = items[d]; items[d].low <= all.high;
         items[d].low += static_cast<std::int64_t>(block)) {
      items[d].high = std::min(all.high, items[d].low + static_cast<std::int64_t>(block) - 1);
      Evaluator evaluator(launch.facts.indexing.terms, launch.grid, launch.arguments, &tables,
                          launch.ranges);
      for (const Access& access : accesses_to(buffer.parameter, launch.facts)) {
        const auto cases = evaluator.cases(access, items);
        const auto add = [&](const Case& one) { return builder.add(access, one, d); };
        if (!cases || !std::ranges::all_of(*cases, add)) return nullptr;
      }
    }
  }
  return builder.finish();
}

}  // namespace tandem::analysis
