#pragma once
// The host's cores, in native code. openmp_loops.cpp is compiled once for each namespace.
#include <cstddef>

/// Rounds as the source says, as Tandem's kernels do.
namespace bench::openmp {
void vector_add(const float* a, const float* b, float* c, std::ptrdiff_t n);
void haversine(const float* latitude, const float* longitude, float* legs, std::ptrdiff_t n);
}  // namespace bench::openmp

/// With -ffast-math, without which the compiler does not vectorise `sin` and `cos`.
namespace bench::openmp_fast_math {
void haversine(const float* latitude, const float* longitude, float* legs, std::ptrdiff_t n);
}  // namespace bench::openmp_fast_math
