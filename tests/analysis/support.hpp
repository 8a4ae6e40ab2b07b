#pragma once
#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

#include "analysis/analysis.hpp"

namespace tandem::analysis {

/// The facts of the last kernel in `source`, which must be readable.
inline KernelFacts last_kernel(const std::string& source, const std::string& options = "") {
  const Analysis analysis = analyse(source, options, {});
  if (analysis.kernels.empty()) throw std::runtime_error(analysis.failure + " in: " + source);
  return analysis.kernels.back();
}

inline std::string repeated(const std::string& text, std::size_t count) {
  std::string result;
  for (std::size_t i = 0; i < count; ++i) result += text;
  return result;
}

}  // namespace tandem::analysis
