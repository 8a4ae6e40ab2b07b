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

/// What is inferred of the first parameter of a kernel that takes a buffer and then `scalars`.
inline Inference infer_first(const KernelFacts& facts, std::uint64_t elements, const Geometry& grid,
                             const std::vector<int>& scalars) {
  std::vector<Argument> arguments{nullptr};
  for (const int scalar : scalars) arguments.push_back(to_argument(scalar));
  Evaluator evaluator(facts.indexing.terms, grid, arguments);
  return infer(facts, {0, facts.parameters[0].type.size, elements}, evaluator);
}

inline std::string repeated(const std::string& text, std::size_t count) {
  std::string result;
  for (std::size_t i = 0; i < count; ++i) result += text;
  return result;
}

}  // namespace tandem::analysis
