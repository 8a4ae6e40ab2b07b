#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "algorithms/tuning.hpp"
#include "tandem/routine.hpp"

namespace tandem::algorithms {

/// The function of a routine that sorts each run of its piece. Array 0 has the keys, and array 1
/// any values.
struct RadixSort {
  std::uint64_t size = 0;
  std::uint64_t run = 0;
  std::size_t key_bytes = 0;
  std::size_t value_bytes = 0;
  bool floating = false;
  bool descending = false;
  std::shared_ptr<const std::vector<Tuning>> tunings;

  /// The kernels' LANE_KEYS: as many as fit in registers, and in local memory beside the rest of
  /// what is kept there.
  [[nodiscard]] std::uint64_t lane_keys(const Tuning& tuning) const;

  void operator()(DevicePiece& piece) const;
};

}  // namespace tandem::algorithms
