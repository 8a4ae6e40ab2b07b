#include "openmp_loops.hpp"

#include "samples/reference.hpp"

namespace bench::PEER {

void vector_add(const float* a, const float* b, float* c, std::ptrdiff_t n) {
#pragma omp parallel for simd
  for (std::ptrdiff_t i = 0; i < n; ++i) c[i] = a[i] + b[i];
}

void haversine(const float* latitude, const float* longitude, float* legs, std::ptrdiff_t n) {
#pragma omp parallel for simd
  for (std::ptrdiff_t i = 0; i < n; ++i) {
    legs[i] = reference::haversine(latitude[i], longitude[i], latitude[i + 1], longitude[i + 1]);
  }
}

}  // namespace bench::PEER
