#pragma once
// Bounds show what cannot happen. A work-item that does something shows that it does.
#include <optional>
#include <vector>

#include "analysis/evaluator.hpp"

namespace tandem::analysis {

/// A work-item, by its global ids.
using Item = std::array<std::uint64_t, 3>;

/// Bytes of a buffer that a work-item touches.
struct Visit {
  Item item{};
  std::int64_t offset = 0;
  std::uint32_t bytes = 0;
  bool is_certain = false;  ///< Otherwise that depends on a condition that cannot be followed.
};

/// Where an access takes some of the items in the box, provided that `condition` holds too. The
/// items and iterations are chosen to get as low and as high as they can.
[[nodiscard]] std::vector<Visit> extreme_visits(Evaluator& evaluator, const Access& access,
                                                const Box& items, TermId condition = always);

/// A box around the items that may reach an access, unless none does.
[[nodiscard]] std::optional<Box> items_reaching(Evaluator& evaluator, const Access& access,
                                                const Box& items);

}  // namespace tandem::analysis
