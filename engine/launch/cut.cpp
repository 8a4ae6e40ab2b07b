#include "launch/cut.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "launch/infer.hpp"

namespace tandem::runtime {
namespace {

/// With this many units a finer cut gains nothing.
constexpr std::uint64_t ample_units = 256;
/// With this many for each device, it gains less than slices do.
constexpr std::uint64_t enough_units_each = 8;
/// Past so many runs of memory, a piece moves more slowly than rows do.
constexpr std::uint64_t max_runs = 16;
/// A cut across rows gives each piece in flight a buffer that spans nearly the whole array.
constexpr std::uint64_t pieces_in_flight = 4;
/// A written array that is not sliced goes out to each device, comes back, and is merged.
constexpr double merged_array_cost = 3;
/// Kernels run best on whole rows, so another cut has to move less by this factor.
constexpr double min_gain_of_a_cut = 1.1;

bool is_inferred(const Binding& binding) {
  return binding.sliced && inferred_touches(binding.memory().reach);
}
bool is_declared(const Binding& binding) { return binding.sliced && !is_inferred(binding); }

/// Whether some device could not hold these arrays whole, so many times over.
template <class Counts>
bool crowd_a_device(const Launch& launch, Counts counts, std::uint64_t times) {
  std::uint64_t total = 0;
  for (const Binding& binding : launch.bindings) total += counts(binding) ? binding.bytes : 0;
  const auto& devices = launch.machine().devices;
  return std::any_of(devices.begin(), devices.end(), [&](const DeviceState& state) {
    return total > std::min(state.budget() / times, state.device().max_allocation_bytes);
  });
}

/// Its declared reach keeps pieces apart only by the rows of the last dimension.
bool tied_to_rows(const Binding& binding) {
  const Reach::Kind kind = binding.memory().reach.kind;
  return is_declared(binding) && binding.written() &&
         (kind == Reach::Kind::row || kind == Reach::Kind::custom);
}

/// In how many runs of memory a piece's own elements lie.
std::uint64_t runs_of_a_piece(const Shape& shape, unsigned cut) {
  std::uint64_t runs = 1;
  for (unsigned d = cut + 1; d < shape.dimensions; ++d) runs *= shape.size[d];
  return runs;
}

/// Visits the footprint of each of its arguments that has an inferred one.
template <class Visit>
void for_each_footprint(const Binding& binding, Visit visit) {
  for (const Binding::Use& use : binding.uses) {
    if (const InferredTouches* const touches = inferred_touches(use.memory->reach))
      visit(*touches->footprint);
  }
}

/// The grain that an array's inferred reaches need along a dimension, or zero if they are no use.
std::uint64_t grain_for(const Binding& binding, const Shape& shape, unsigned dimension) {
  bool slices = true;
  std::uint64_t grain = 1;
  for_each_footprint(binding, [&](const analysis::Footprint& footprint) {
    slices = slices && footprint.cuts[dimension].slices();
    grain = std::lcm(grain, footprint.cuts[dimension].grain);
  });
  if (!slices) return 0;
  if (binding.uses.size() == 1 || !binding.written() || !is_inferred(binding)) return grain;

  // Arguments that share an array are read and written as one.
  analysis::Footprint all = *inferred_touches(binding.memory().reach)->footprint;
  analysis::Footprint::Cut& cut = all.cuts[dimension] = {};
  all.is_written = true;
  all.grid.grain[dimension] = std::lcm(grain, shape.grain(dimension));
  for_each_footprint(binding, [&](const analysis::Footprint& footprint) {
    for (const analysis::Band& band : footprint.cuts[dimension].bands)
      analysis::add_band(cut.bands, band, /*exact=*/true);
  });
  all.judge(dimension);
  return cut.slices() ? cut.grain : 0;
}

/// About how many bytes the arrays with inferred reaches would move.
double cost_of_cut(const Launch& launch, unsigned dimension, std::uint64_t sharers) {
  const auto stays_whole = [&](const Binding& binding) {
    return is_inferred(binding) && grain_for(binding, launch.shape, dimension) == 0;
  };
  double cost = 0;
  for (const Binding& binding : launch.bindings) {
    if (stays_whole(binding)) {
      cost += static_cast<double>(binding.bytes) *
              static_cast<double>(std::max<std::uint64_t>(sharers, 2)) *
              (binding.written() ? merged_array_cost : 1);
    } else if (is_inferred(binding)) {
      for_each_footprint(binding, [&](const analysis::Footprint& footprint) {
        cost += footprint.cuts[dimension].cost;
      });
    }
  }
  return crowd_a_device(launch, stays_whole, 1) ? HUGE_VAL : cost;
}

/// The last dimension, unless that leaves too few units.
unsigned widest_cut(std::uint64_t sharers, const Launch& launch) {
  const Shape& shape = launch.shape;
  const std::uint64_t rows = shape.units();
  const auto any = [&](auto test) { return std::ranges::any_of(launch.bindings, test); };
  // Cutting across rows makes their declarations useless, so it has to be the only way to share.
  const auto holds_cut = [](const Binding& binding) {
    return tied_to_rows(binding) || binding.memory().remote;
  };
  const std::uint64_t enough = enough_units_each * sharers;
  if (rows >= ample_units || (rows >= sharers && any(holds_cut)) ||
      (rows >= enough && any(is_inferred)) ||
      (rows > 1 && (crowd_a_device(launch, is_declared, pieces_in_flight) ||
                    crowd_a_device(launch, is_inferred, 1))))
    return shape.cut;

  // The later the dimension, the longer the runs of memory that a piece touches.
  unsigned cut = shape.cut;
  for (unsigned d = cut; d-- > 0 && shape.units(cut) < ample_units;) {
    const std::uint64_t units = shape.units(cut);
    if (units >= enough && runs_of_a_piece(shape, d) > max_runs && any(is_declared)) break;
    if (shape.units(d) >= 4 * units || (units < sharers && shape.units(d) > rows)) cut = d;
  }
  return cut;
}

}  // namespace

void choose_cut(std::uint64_t sharers, Launch& launch) {
  const Shape& shape = launch.shape;
  const unsigned widest = widest_cut(sharers, launch);
  const auto is_fixed = [](const Binding& binding) {
    return is_declared(binding) || binding.memory().remote;
  };
  if (shape.dimensions == 1 || std::ranges::any_of(launch.bindings, is_fixed))
    return cut_along(widest, launch);

  unsigned best = widest;
  double least = cost_of_cut(launch, widest, sharers) / min_gain_of_a_cut;
  for (unsigned d = shape.dimensions; d-- > 0;) {
    if (d == widest || shape.units(d) < std::min(enough_units_each * sharers, shape.units(widest)))
      continue;
    if (const double cost = cost_of_cut(launch, d, sharers); cost < least) {
      best = d;
      least = cost / min_gain_of_a_cut;
    }
  }
  cut_along(best, launch);
}

void cut_along(unsigned dimension, Launch& launch) {
  Shape& shape = launch.shape;
  shape.cut = dimension;
  const std::uint64_t least_units = std::min(shape.units(), std::uint64_t{4});
  for (Binding& binding : launch.bindings) {
    if (dimension != shape.dimensions - 1 && tied_to_rows(binding)) binding.sliced = false;
    if (!binding.sliced) continue;
    const std::uint64_t own = grain_for(binding, shape, dimension);
    const std::uint64_t grain = std::lcm(own, shape.grain(dimension));
    const auto is_border = [&](std::uint64_t id) {
      return (id - shape.offset[dimension]) % grain == 0 || id == shape.whole().end[dimension];
    };
    binding.sliced = own != 0 && memory::divide_up(shape.size[dimension], grain) >= least_units &&
                     (!shape.part || (is_border(shape.part->begin) && is_border(shape.part->end)));
    if (binding.sliced && grain != shape.grain(dimension)) shape.coarser_grain[dimension] = grain;
  }
}

}  // namespace tandem::runtime
