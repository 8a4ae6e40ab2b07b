#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tandem::analysis {

/// Where a piece lies in its launch. Unused dimensions hold what OpenCL reports for them.
struct PieceIds {
  using Vector = std::array<std::uint64_t, 3>;
  Vector first_item{};  ///< `get_global_id` of the piece's first item.
  Vector items{1, 1, 1};
  /// `items`, rounded up to whole work-groups. Only a dimension that the kernel guards may have a
  /// surplus, which returns at once.
  Vector launched{1, 1, 1};
  Vector first_group{};
  Vector global_size{1, 1, 1};
  Vector group_count{1, 1, 1};
  Vector global_offset{};
  /// For each of the kernel's own parameters, the bytes to add to it if it is a buffer.
  std::span<const std::int64_t> shifts;
};

/// A parameter that the rewrite adds to a kernel.
struct Hidden {
  enum class Kind {
    // Of dimension `index`.
    id_base,  ///< Added to the driver's `get_global_id`.
    first_group,
    global_size,
    group_count,
    global_offset,
    last_item,  ///< The highest of the driver's ids that is not surplus.

    max_id,  ///< No `get_global_id(0)` is higher.
    shift,   ///< Of the kernel's parameter at `index`.
  };

  Kind kind = Kind::id_base;
  unsigned index = 0;
  std::size_t bytes = 0;  ///< 4 or 8.

  /// For a piece that is launched at this global offset. Only the low `bytes` count.
  [[nodiscard]] std::uint64_t value(const PieceIds& ids, const PieceIds::Vector& offset) const;
};

/// A kernel of the rewritten source through which one of the user's kernels can be launched. It
/// takes that kernel's own parameters, and then `hidden`.
///
/// The *general* entry is the user's kernel, rewritten, and runs any piece. A *specialised* one
/// runs the same body with constants for what most pieces do not need, so that the compiler drops
/// that code.
struct Entry {
  enum class Shifts {
    none,    ///< Every buffer starts at its element zero.
    common,  ///< Every buffer starts at the element `id_base`, and the two cancel in an index.
    each,    ///< Every buffer has a shift of its own.
  };

  /// A specialised entry's ids are the driver's own, which hold no more than this on every GPU.
  static constexpr std::uint64_t max_specialised_id = 0x7fffffff;

  std::string name;
  bool specialised = false;
  Shifts shifts = Shifts::each;
  std::vector<Hidden> hidden;
  /// For `Shifts::common`: each parameter's bytes per element, or zero if it is not a buffer.
  std::vector<std::int64_t> element_bytes;

  /// Whether it may be launched with surplus items in this dimension.
  [[nodiscard]] bool guards(unsigned dimension) const;
  /// The global offset at which to launch it for this piece. Empty if it cannot run the piece.
  [[nodiscard]] std::optional<PieceIds::Vector> offset_for(const PieceIds& ids) const;
};

}  // namespace tandem::analysis
