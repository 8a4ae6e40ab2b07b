#pragma once
#include <cstddef>
#include <cstdint>
#include <string>

#include "platform/discovery.hpp"
#include "tandem/grid.hpp"

namespace tandem::algorithms {

/// A word for each item of a group, as `clear_table` clears it.
inline constexpr std::uint64_t table_row_bytes = 256 * sizeof(std::uint32_t);

/// How kernels are shaped for one device. No result depends on it.
struct Tuning {
  /// 256, or 1 for the serial shape: see group.cl.
  unsigned group_items = 0;
  /// The most elements for each group where elements are independent.
  unsigned store_items = 0;
  /// A sort cuts its keys into at most this many spans for each compute unit,
  unsigned spans_per_unit = 0;
  /// of at least this many keys in the serial shape, and one tile in the other.
  unsigned min_span_keys = 0;
  /// The most keys of a tile that one item holds in its registers: alone, and beside values.
  unsigned lane_keys = 15;
  unsigned lane_pairs = 15;
  /// A GPU sorts up to this many keys by merging.
  unsigned merged_keys = 0;
  /// Sorts and scans read their input once, and each group waits for the totals of earlier ones.
  /// That is fast only if groups that have started keep running, see each other's `volatile`
  /// stores, and serve a warp's atomics in order.
  bool looks_back = false;

  // Facts about the device.
  unsigned compute_units = 0;
  std::uint64_t local_bytes = 0;
  bool flushes_denormals = false;
  bool cuts_loops_short = false;  ///< See `platform::cuts_loops_short`.
  /// Clover's compiler for llvmpipe ends the process on any atomic, and on some structs.
  bool compiler_crashes = false;

  [[nodiscard]] bool serial() const { return group_items == 1; }
  [[nodiscard]] std::string build_options() const;
  [[nodiscard]] Grid groups(std::uint64_t count) const {
    return Grid{count * group_items}.local(group_items);
  }
};

[[nodiscard]] Tuning tuning_for(const platform::Device& device);

}  // namespace tandem::algorithms
