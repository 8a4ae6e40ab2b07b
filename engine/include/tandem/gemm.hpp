#pragma once
// Matrix products on CLBlast. The first one opens that library, or else throws DeviceError.
#include <cstdint>

#include "tandem/argument.hpp"
#include "tandem/options.hpp"
#include "tandem/pipeline.hpp"
#include "tandem/report.hpp"

namespace tandem {

/// `c = alpha * a * b + beta * c`, where `a` is m x k, `b` is k x n and `c` is m x n. Rows are
/// tightly packed. With a `beta` of zero, `c` is not read.
struct Gemm {
  std::uint64_t m = 0;
  std::uint64_t n = 0;
  std::uint64_t k = 0;
  double alpha = 1;
  double beta = 0;
};

namespace untyped {

TANDEM_API Report gemm(Engine& engine, const RunOptions& options, const Memory& a, const Memory& b,
                       const Memory& c, const Gemm& product);

}

/// Shares the rows of `c` among the devices. Elements are all `float` or all `double`.
template <detail::Stored A, detail::Stored B, detail::Stored C>
Report gemm(Engine& engine, const RunOptions& options, const A& a, const B& b, C&& c,
            const Gemm& product) {
  return untyped::gemm(engine, options, in(a), in(b), inout(c), product);
}

template <detail::Stored A, detail::Stored B, detail::Stored C>
Report gemm(Engine& engine, const A& a, const B& b, C&& c, const Gemm& product) {
  return tandem::gemm(engine, RunOptions{}, a, b, c, product);
}

}  // namespace tandem
