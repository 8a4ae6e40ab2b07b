#include "launch/cut.hpp"

#include <algorithm>

namespace tandem::runtime {
namespace {

/// With this many units a finer cut gains nothing.
constexpr std::uint64_t ample_units = 256;
/// With this many for each device, it gains less than slices do.
constexpr std::uint64_t enough_units_each = 8;
/// Each run is a transfer of its own, and thousands of short ones took 15 to 60 times as long.
constexpr std::uint64_t max_runs = 16;
/// A cut across rows gives each piece in flight a buffer that spans nearly the whole array.
constexpr std::uint64_t pieces_in_flight = 4;

bool is_declared(const Binding& binding) {
  return binding.sliced && !binding.memory().reach.inferred;
}
bool is_inferred(const Binding& binding) {
  return binding.sliced && binding.memory().reach.inferred;
}

/// Whether some device could not hold these arrays whole, so many times over.
bool crowd_a_device(std::span<const Binding> bindings, bool (*counts)(const Binding&),
                    std::uint64_t times, const Machine& machine) {
  std::uint64_t total = 0;
  for (const Binding& binding : bindings) total += counts(binding) ? binding.bytes : 0;
  return std::any_of(machine.devices.begin(), machine.devices.end(), [&](const DeviceState& state) {
    return total > std::min(state.budget() / times, state.device().max_allocation_bytes);
  });
}

/// Its reach tells pieces apart only by the rows of the last dimension.
bool follows_rows(const Binding& binding) {
  const Reach::Kind kind = binding.memory().reach.kind;
  return binding.sliced && (kind == Reach::Kind::row || kind == Reach::Kind::custom);
}

bool tied_to_rows(const Binding& binding) { return follows_rows(binding) && binding.written(); }

/// In how many runs of memory a piece's own elements lie.
std::uint64_t runs_of_a_piece(const Shape& shape, unsigned cut) {
  std::uint64_t runs = 1;
  for (unsigned d = cut + 1; d < shape.dimensions; ++d) runs *= shape.size[d];
  return runs;
}

}  // namespace

void choose_cut(std::uint64_t sharers, Launch& launch) {
  Shape& shape = launch.shape;
  const std::span<Binding> bindings = launch.bindings;
  const std::uint64_t rows = shape.units();
  if (rows >= ample_units) return;
  const auto any = [&](auto test) { return std::ranges::any_of(bindings, test); };
  // Cutting across rows makes their declarations useless, so it has to be the only way to share.
  const auto holds_cut = [](const Binding& binding) {
    return (is_declared(binding) && tied_to_rows(binding)) || binding.memory().remote;
  };
  if (rows >= sharers && any(holds_cut)) return;
  if (rows > 1 && crowd_a_device(bindings, is_declared, pieces_in_flight, launch.machine())) return;
  const std::uint64_t enough = enough_units_each * sharers;
  // Inferred reaches give way more readily, since the caller is not counting on them.
  if (rows >= enough && any(is_inferred)) return;
  if (rows > 1 && crowd_a_device(bindings, is_inferred, 1, launch.machine())) return;

  // The later the dimension, the longer the runs of memory that a piece touches.
  for (unsigned d = shape.cut; d-- > 0 && shape.units() < ample_units;) {
    if (shape.units() >= enough && runs_of_a_piece(shape, d) > max_runs && any(is_declared)) break;
    if (shape.units(d) >= 4 * shape.units() || (shape.units() < sharers && shape.units(d) > rows)) {
      shape.cut = d;
    }
  }
  cut_along(shape.cut, launch);
}

void cut_along(unsigned dimension, Launch& launch) {
  Shape& shape = launch.shape;
  const std::span<Binding> bindings = launch.bindings;
  shape.cut = dimension;
  if (dimension == shape.dimensions - 1) return;
  const std::uint64_t runs = runs_of_a_piece(shape, dimension);
  const bool better_whole =
      runs > max_runs ||
      (runs > 1 && crowd_a_device(bindings, is_inferred, pieces_in_flight, launch.machine()));
  for (Binding& binding : bindings) {
    if (is_inferred(binding) ? better_whole || follows_rows(binding) : tied_to_rows(binding))
      binding.sliced = false;
  }
}

}  // namespace tandem::runtime
