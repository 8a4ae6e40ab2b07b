#pragma once
#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

#include "analysis/analysis.hpp"
#include "analysis/inference.hpp"

namespace tandem::analysis {

/// The facts of the last kernel in `source`, which must be readable.
inline KernelFacts last_kernel(const std::string& source, const std::string& options = "") {
  const Analysis analysis = analyse(source, options, {});
  if (analysis.kernels.empty()) throw std::runtime_error(analysis.failure + " in: " + source);
  return analysis.kernels.back();
}

/// A launch of a kernel that takes a buffer and then some `int`s, of which only the buffer is
/// asked.
struct FirstBuffer {
  FirstBuffer(const KernelFacts& facts, std::uint64_t elements, const Geometry& grid,
              const std::vector<int>& scalars) {
    std::vector<Argument> arguments{nullptr};
    for (const int scalar : scalars) arguments.push_back(to_argument(scalar));
    const Invocation launch{facts, grid, arguments};
    const Buffer buffer{0, facts.parameters[0].type.size, elements};
    inference = infer(launch, buffer);
    overrun = find_overrun(launch, buffer, inference, grid.items());
  }

  Inference inference;
  Overrun overrun;
};

/// The bytes that the ids along a dimension touch, as sorted ranges that do not touch.
inline std::vector<Interval> touched_by(const Footprint& footprint, unsigned dimension,
                                        Interval ids) {
  std::vector<Interval> ranges;
  footprint.for_each_run(dimension, ids, [&](Runs runs) {
    for (std::int64_t i = 0; i < runs.count; ++i) ranges.push_back(runs.first + i * runs.stride);
  });
  std::ranges::sort(ranges, {}, &Interval::low);
  std::vector<Interval> merged;
  for (const Interval range : ranges) {
    if (merged.empty() || range.low > merged.back().high + 1) merged.push_back(range);
    merged.back() = hull(merged.back(), range);
  }
  return merged;
}

inline std::string repeated(const std::string& text, std::size_t count) {
  std::string result;
  for (std::size_t i = 0; i < count; ++i) result += text;
  return result;
}

}  // namespace tandem::analysis
