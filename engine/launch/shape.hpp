#pragma once
#include <array>
#include <cstdint>
#include <optional>

#include "analysis/analysis.hpp"
#include "platform/discovery.hpp"
#include "schedule/job.hpp"
#include "tandem/grid.hpp"
#include "tandem/reach.hpp"

namespace tandem::runtime {

using Triple = std::array<std::uint64_t, 3>;

[[nodiscard]] constexpr std::uint64_t product(const Triple& t) { return t[0] * t[1] * t[2]; }

/// PoCL compiles a kernel once for grids that reach this extent, and once for those that do not.
inline constexpr std::uint64_t wide_extent = 65535;

/// A launch's grid, and how it is cut into the units that the balancer hands out.
struct Shape {
  /// Who sets the work-group size.
  enum class Grouping {
    stated,    ///< The caller or the kernel.
    chosen,    ///< Tandem, once for all devices, because the kernel can tell.
    free,      ///< Each device has its own: the kernel cannot tell.
    by_driver  ///< The launch is not cut, and nobody has asked for a size.
  };

  unsigned dimensions = 1;
  Triple size{1, 1, 1};
  Triple offset{};
  Triple group{1, 1, 1};  ///< All ones unless stated or chosen.
  Grouping grouping = Grouping::free;
  bool is_tunable = false;  ///< Each device may run it in groups of whatever shape is fastest.
  unsigned cut = 0;         ///< The dimension along which pieces differ.
  std::optional<Grid::Part> part;
  Triple
      coarser_grain{};  ///< A multiple of the usual one, where a written array needs it; or zero.

  /// Checks the grid against the kernel, and cuts its last dimension. Throws ArgumentError.
  Shape(const Grid& grid, const analysis::KernelFacts& facts, bool rewritten,
        std::size_t group_limit);

  [[nodiscard]] std::uint64_t items() const { return product(size); }
  /// Indices of a dimension in one unit, were it the one cut.
  [[nodiscard]] std::uint64_t grain(unsigned dimension) const;
  [[nodiscard]] std::uint64_t units(unsigned dimension) const;
  [[nodiscard]] std::uint64_t units() const { return units(cut); }
  /// Those to run: all, or the part's, whose dimension must be the one cut.
  [[nodiscard]] schedule::Range units_to_run() const;

  [[nodiscard]] Piece whole() const {
    return {offset, {offset[0] + size[0], offset[1] + size[1], offset[2] + size[2]}};
  }
  [[nodiscard]] Piece box(schedule::Range range) const;
  [[nodiscard]] analysis::PieceIds ids(const Piece& piece, const Triple& launched_group) const;
  /// The work-group size for this device; unused with `by_driver`.
  [[nodiscard]] Triple group_on(const platform::Device& device, std::size_t max_items) const;
};

}  // namespace tandem::runtime
