#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "algorithms/host_access.hpp"
#include "algorithms/pass.hpp"
#include "algorithms/scalars.hpp"
#include "histogram.cl.hpp"

namespace tandem::untyped {

using namespace algorithms;

namespace {

constexpr std::uint64_t max_bins = std::uint64_t{1} << 28;

/// The rank of the least value of the type that is not below `bound`, if there is one.
std::optional<std::uint64_t> rank_from(double bound, Scalar type) {
  return visit_type(type, [&]<class T>(T) -> std::optional<std::uint64_t> {
    using Limits = std::numeric_limits<T>;
    T least;
    if constexpr (std::is_integral_v<T>) {
      if (std::ceil(bound) >= std::ldexp(1, Limits::digits)) return std::nullopt;
      least = static_cast<T>(std::max(std::ceil(bound), static_cast<double>(Limits::min())));
    } else {
      least = static_cast<T>(std::clamp<double>(bound, Limits::lowest(), Limits::max()));
      if (least < bound) least = std::nextafter(least, Limits::infinity());
    }
    std::uint64_t bits = 0;
    std::memcpy(&bits, &least, sizeof(T));
    return Ranking(type)(bits);
  });
}

}  // namespace

Report histogram(Engine& engine, const RunOptions& options, const Query& query,
                 const Memory& counts, double low, double high) {
  const Scalar count_type = require_scalar(counts.type, "the array of counts");
  const std::uint64_t bins = count_of(counts);
  if (is_floating(count_type) || bins == 0 || bins > max_bins) {
    throw ArgumentError(
        fmt::format("histogram needs from 1 to 2^28 integer counts, but was given {} of type {}.",
                    bins, to_string(count_type)));
  }
  if (!(low < high) || !std::isfinite(high - low)) {
    throw ArgumentError(
        fmt::format("histogram cannot cut [{}, {}) into bins. Give finite bounds, the lower first.",
                    low, high));
  }
  const Scalar type = working_type(query.type());
  const Pass pass(engine, options, query.single(), nullptr, {cl_source::histogram});

  // Bins beyond the type's range stay empty, and are left out.
  std::vector<std::uint64_t> edges;
  const double width = (high - low) / static_cast<double>(bins);
  for (std::uint64_t bin = 0; bin < bins; ++bin) {
    const auto edge = rank_from(low + static_cast<double>(bin) * width, type);
    if (edge) edges.push_back(*edge);
  }
  const std::optional<std::uint64_t> end = rank_from(high, type);

  std::vector<std::uint64_t> totals(bins);
  if (edges.empty() || end == edges.front()) return fill(engine, options, counts, value_of(0));
  const auto guess = [&](double value) {
    constexpr double most = std::numeric_limits<float>::max();
    return type == Scalar::f64 ? value_of(value)
                               : value_of(static_cast<float>(std::clamp(value, -most, most)));
  };
  Report report = pass.run(options, "histogram_blocks",
                           {in(edges), inout(totals).reduced(Reduction::sum),
                            value_of(static_cast<std::uint32_t>(edges.size())),
                            value_of(end.value_or(0) - 1), guess(low), guess(1 / width)});
  if (const auto fullest = std::ranges::max_element(totals);
      !WideInteger(*fullest).fits(counts.type)) {
    throw ArgumentError(fmt::format(
        "histogram: bin {} has {} elements, which does not fit in {}. Use wider counts.",
        fullest - totals.begin(), *fullest, a_type(counts.type)));
  }
  const auto here = edit_on_host(counts, counts.bytes);
  for (std::size_t bin = 0; bin < bins; ++bin) {
    std::memcpy(here.get() + bin * counts.type.size, &totals[bin], counts.type.size);
  }
  return report;
}

}  // namespace tandem::untyped
