#pragma once
#include <optional>
#include <span>
#include <vector>

#include "analysis/evaluator.hpp"

namespace tandem::analysis {

/// A work-item, by its global ids.
using Item = std::array<std::uint64_t, 3>;

/// Bytes of a buffer that a work-item touches.
struct Visit {
  std::int64_t offset = 0;
  std::uint32_t bytes = 0;
  bool is_certain = false;  ///< Otherwise that depends on a condition that cannot be followed.
};

/// The items at and beside the corners of a box, where a linear index is least and greatest.
[[nodiscard]] std::vector<Item> corners(const Items& box, const Geometry& grid);

/// Computes a kernel's terms exactly, for one work-item at a time. Bounds show what cannot happen;
/// an item that does something shows that it does.
class Witness {
 public:
  explicit Witness(const Evaluator& evaluator) : evaluator_(evaluator) {}

  /// Where an access takes the item, in the first and last iteration of each loop, provided that
  /// `condition` holds too. The result is valid until the next call.
  [[nodiscard]] std::span<const Visit> visits(const Access& access, TermId condition, Item item);
  /// By how much a counter's last value missed its limit, in the last call.
  [[nodiscard]] std::uint64_t shortfall() const { return static_cast<std::uint64_t>(shortfall_); }

 private:
  using Number = std::optional<std::int64_t>;

  /// A condition is 0 or 1, a place is its byte, and a `ulong` is its bits.
  [[nodiscard]] Number value(TermId id);
  [[nodiscard]] Number value_as(Scalar type, TermId id);
  [[nodiscard]] Number compute(TermId id);
  [[nodiscard]] Number counter(TermId id);

  const Evaluator& evaluator_;
  Item item_{};
  std::vector<Visit> visits_;
  std::vector<TermId> counters_;  ///< Those met so far, for this access.
  unsigned last_iterations_ = 0;  ///< A bit for each of those that is in its last iteration.
  std::int64_t shortfall_ = 0;
  /// By term: the round in which it was last computed, and its value then.
  std::vector<std::pair<unsigned, Number>> known_;
  unsigned round_ = 0;
  int steps_left_ = 1 << 16;
  int depth_ = 0;
};

}  // namespace tandem::analysis
