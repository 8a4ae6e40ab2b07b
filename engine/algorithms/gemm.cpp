#include "tandem/gemm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "algorithms/arrays.hpp"
#include "algorithms/clblast.hpp"
#include "algorithms/rounded_run.hpp"

namespace tandem::untyped {
namespace {

/// CLBlast pads a product to whole tiles, of up to this many rows.
constexpr std::uint64_t tile_rows = 128;

void require_shape(char name, const Memory& matrix, std::uint64_t rows, std::uint64_t columns,
                   HostType type) {
  if (matrix.type.scalar != type.scalar || matrix.type.size != size_of(type.scalar) ||
      (type.scalar != Scalar::f32 && type.scalar != Scalar::f64)) {
    throw ArgumentError("gemm needs three matrices of float, or three of double.");
  }
  if (matrix.bytes / type.size != memory::times(rows, columns)) {
    throw ArgumentError(
        fmt::format("gemm: '{}' should be {} x {}, but has {} elements. Check m, n and k.", name,
                    rows, columns, matrix.bytes / type.size));
  }
}

void check_clblast(int status) {
  if (status == 0) return;
  throw DeviceError(fmt::format("CLBlast failed with status {}", status));
}

template <class T>
void multiply_rows(const algorithms::ClblastGemm<T>& clblast, DevicePiece& piece,
                   const Gemm& product) {
  constexpr int layout = algorithms::ClblastGemm<T>::row_major;
  constexpr int plain = algorithms::ClblastGemm<T>::not_transposed;
  const auto [m, n, k, alpha, beta] = product;
  const std::uint64_t first = piece.piece().begin[0] / n;
  const std::uint64_t rows = std::min(piece.piece().end[0] / n, m) - first;
  const auto at = [&](std::size_t array, std::uint64_t element) {
    return (piece.array(array).offset + element * sizeof(T)) / sizeof(T);
  };
  const std::size_t a = at(0, first * k);
  const std::size_t b = at(1, 0);
  const std::size_t c = at(2, first * n);

  // Left to itself, CLBlast would allocate this for each call.
  cl_command_queue queue = piece.queue();
  std::size_t spare_bytes = 0;
  check_clblast(clblast.temp_buffer_size(layout, plain, plain, rows, n, k, a, k, b, n, c, n, &queue,
                                         &spare_bytes));
  cl_mem spare = spare_bytes != 0 ? piece.scratch(spare_bytes).buffer : nullptr;
  check_clblast(clblast.multiply(layout, plain, plain, rows, n, k, static_cast<T>(alpha),
                                 piece.array(0).buffer, a, k, piece.array(1).buffer, b, n,
                                 static_cast<T>(beta), piece.array(2).buffer, c, n, &queue, nullptr,
                                 spare));
}

template <class T>
std::function<void(DevicePiece&)> multiplier(const Gemm& product) {
  return [&clblast = algorithms::ClblastGemm<T>::load(), product](DevicePiece& piece) {
    multiply_rows(clblast, piece, product);
  };
}

/// A run waits while CLBlast compiles, which on a CPU takes longer than its help could repay.
std::function<std::string(const Device&)> objection_for(const Engine& engine,
                                                        const RunOptions& options, bool single) {
  const auto able = [single](const Device& device) { return single || device.has_double; };
  const bool gpus_only =
      options.split.empty() && !options.device &&
      std::any_of(engine.devices().begin(), engine.devices().end(), [&](const Device& device) {
        return device.kind != DeviceKind::cpu && able(device);
      });
  return [=](const Device& device) -> std::string {
    if (!able(device)) return "it has no double precision";
    return gpus_only && device.kind == DeviceKind::cpu ? "gemm is left to the GPUs" : "";
  };
}

}  // namespace

Report gemm(Engine& engine, const RunOptions& options, const Memory& a, const Memory& b,
            const Memory& c, const Gemm& product) {
  require_shape('a', a, product.m, product.k, c.type);
  require_shape('b', b, product.k, product.n, c.type);
  require_shape('c', c, product.m, product.n, c.type);
  if (algorithms::overlap(c, a) || algorithms::overlap(c, b)) {
    throw ArgumentError("gemm: 'c' overlaps an input. Write to a separate array.");
  }
  if (product.k == 0 || c.bytes == 0) {
    if (product.beta == 0) return fill(engine, options, c, algorithms::value_of(0));
    Function scaled("beta * x");
    scaled = c.type.scalar == Scalar::f32 ? scaled.with("beta", static_cast<float>(product.beta))
                                          : scaled.with("beta", product.beta);
    return store(engine, options, Query::from(c).map(scaled, c.type.scalar), c);
  }

  // An item is an element of `c`, and costs in proportion to k.
  const bool single = c.type.scalar == Scalar::f32;
  const Routine routine{
      .name = fmt::format("{}gemm with k near {}", single ? 's' : 'd', std::bit_floor(product.k)),
      .enqueue = single ? multiplier<float>(product) : multiplier<double>(product),
      .fills_outputs = true,
      .objection = objection_for(engine, options, single)};
  const auto rows_of_a = [product](const Piece& piece) {
    return std::vector<Elements>{
        {piece.begin[0] / product.n * product.k, piece.end[0] / product.n * product.k}};
  };
  using algorithms::as_argument;
  return algorithms::run_rounded(
      engine, routine, options, product.m * product.n, tile_rows * product.n,
      {as_argument(a, Direction::in).touches(rows_of_a), as_argument(b, Direction::in),
       as_argument(c, product.beta == 0 ? Direction::out : Direction::inout).per_item()});
}

}  // namespace tandem::untyped
