#pragma once
#include <optional>

#include "analysis/inference.hpp"

namespace tandem::analysis {

/// Where each item of a launch touches an array: only within `window`, counted from a byte that is
/// linear in its ids.
struct Ownership {
  std::array<std::int64_t, 3> steps{};  ///< The bytes that each id adds.
  Interval window = empty_interval;     ///< Empty if no item touches the array.
  Box items{empty_interval, empty_interval, empty_interval};  ///< No others touch the array.
  bool fills = false;  ///< Each of those is sure to store its whole window.

  /// Whether no two items touch the same byte.
  [[nodiscard]] bool is_exclusive() const;
  /// From the lowest byte that an item may touch to the highest.
  [[nodiscard]] Interval bytes() const;
};

/// For the buffer at this position. Empty if the places do not have that form.
[[nodiscard]] std::optional<Ownership> ownership_of(std::size_t parameter,
                                                    const Invocation& launch);

/// What holds for two uses of one array, over one grid, of which `first` comes first.
[[nodiscard]] std::optional<Ownership> join(const std::optional<Ownership>& first,
                                            const std::optional<Ownership>& second);

}  // namespace tandem::analysis
