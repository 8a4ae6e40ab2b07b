#include "analysis/footprint.hpp"

#include <numeric>

namespace tandem::analysis {
namespace {

/// A cut is judged by so many equal pieces.
constexpr std::int64_t sample_pieces = 8;
/// What it costs to begin one more run of a transfer, as bytes.
constexpr double run_cost = 64;
/// Each piece moves its halo again, so a wide one costs more than the whole array once.
constexpr double max_cost_in_arrays = 2;

/// Counts bytes that two runs share only once, if the runs are alike.
double cost_of(std::vector<Runs> runs) {
  std::ranges::sort(runs, {}, [](const Runs& one) { return std::pair(one.stride, one.first.low); });
  double cost = 0;
  const Runs* last = nullptr;
  std::int64_t end = 0;
  for (const Runs& each : runs) {
    const bool joins = last && last->stride == each.stride && each.first.low <= end + 1;
    const std::int64_t fresh =
        joins ? std::max<std::int64_t>(each.first.high - end, 0) : each.first.size();
    cost += (static_cast<double>(fresh) + (joins || !last ? 0 : run_cost)) *
            static_cast<double>(each.count);
    if (!last) cost += run_cost * static_cast<double>(each.count - 1);
    end = joins ? std::max(end, each.first.high) : each.first.high;
    last = &each;
  }
  return cost;
}

}  // namespace

std::string explain(Doubt doubt) {
  switch (doubt) {
    case Doubt::data:
      return "the index is read from memory";
    case Doubt::overflow:
      return "the index may overflow its type";
    case Doubt::loop:
      return "the index changes in a loop whose steps or end are not followed";
    case Doubt::operation:
      return "the index is computed in a way that is not followed";
    default:
      return {};
  }
}

void Footprint::for_each_run(unsigned dimension, Interval ids,
                             const std::function<void(Runs)>& visit) const {
  for (const Band& band : cuts[dimension].bands) {
    band.for_each_run(ids, array_bytes, element_bytes, visit);
    // Many kernels read just past an end and drop the value. That must stay beside real memory.
    const Interval span = band.span(ids);
    if (is_written || span.is_empty() || array_bytes < element_bytes) continue;
    if (span.low < 0) visit({{0, element_bytes - 1}});
    if (span.high >= array_bytes) visit({{array_bytes - element_bytes, array_bytes - 1}});
  }
}

void Footprint::judge(unsigned dimension) {
  Cut& cut = cuts[dimension];
  const Interval ids = grid.items()[dimension];
  const auto refuse = [&](const Band& band, const char* otherwise) {
    const std::string doubt = explain(band.doubt);
    cut.note = {.line = band.line,
                .obstacle = doubt.empty() ? otherwise : doubt,
                .is_understood = doubt.empty()};
  };
  auto grain = static_cast<std::int64_t>(grid.grain[dimension]);
  if (is_written) {
    const std::int64_t period = period_of(cut.bands, element_bytes);
    const std::int64_t units = ceil_div(ids.size(), grain);
    grain = std::min(times(grain / std::gcd(grain, period), period), largest);
    cut.grain = static_cast<std::uint64_t>(grain);
    if (ceil_div(ids.size(), grain) < std::min(units / 4 + 1, sample_pieces) ||
        (units > 1 && grain >= ids.size()))
      return refuse(std::ranges::max(cut.bands, {}, &Band::divisor),
                    "neighbouring pieces write among each other");
    if (const Band* const band = find_overlap(cut.bands, ids, grain, element_bytes))
      return refuse(*band, "one piece may touch what another writes");
    for (const Band& band : cut.bands) {
      const Interval all{0, array_bytes - 1};
      const auto is_outside = [&](std::int64_t id) {
        const std::int64_t first = id - (id - ids.low) % grain;
        const Interval span = band.span({first, first + grain - 1});
        return !span.is_empty() && (span & all).is_empty();
      };
      if (band.reads && (is_outside(band.ids.low) || is_outside(band.ids.high)))
        return refuse(band, "a whole piece may read outside it");
    }
  }

  const std::int64_t units = ceil_div(ids.size(), grain);
  const std::int64_t pieces = std::min(units, sample_pieces);
  std::vector<Runs> runs;
  for (std::int64_t i = 0; i < pieces; ++i) {
    const auto border = [&](std::int64_t k) {
      return ids.low + (units / pieces * k + units % pieces * k / pieces) * grain;
    };
    runs.clear();
    for_each_run(dimension, {border(i), border(i + 1) - 1}, [&](Runs one) { runs.push_back(one); });
    cut.cost += cost_of(runs);
  }
  const double most = std::min(max_cost_in_arrays, 0.9 * static_cast<double>(pieces)) *
                      static_cast<double>(array_bytes);
  if (pieces == 1 || cut.cost <= most || cut.bands.empty()) return;
  const auto width = [&](const Band& band) {
    return std::pair(band.span({band.ids.low, band.ids.low}).size() >= array_bytes / 4, band.doubt);
  };
  refuse(std::ranges::max(cut.bands, {}, width),
         is_written ? "each piece writes in too many places" : "each piece reads much of it");
}

}  // namespace tandem::analysis
