#pragma once
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "analysis/affine.hpp"
#include "analysis/indexing.hpp"
#include "tandem/argument.hpp"

namespace tandem::analysis {

/// A launch's grid. Unused dimensions hold what OpenCL reports for them.
struct Geometry {
  unsigned dimensions = 1;
  std::array<std::uint64_t, 3> size{1, 1, 1};
  std::array<std::uint64_t, 3> offset{};
  std::array<std::uint64_t, 3> group{1, 1, 1};
};

/// Bounds a kernel's terms for one launch. A value that might overflow its type has no bound.
class Evaluator {
 public:
  /// The grid is not empty, and the arguments suit the kernel.
  Evaluator(std::span<const Term> terms, const Geometry& grid, std::span<const Argument> arguments);

  /// Before anything is evaluated: only the items with these global ids count.
  void keep_to(unsigned dimension, Interval ids) { all_.ids[dimension] = ids; }

  [[nodiscard]] Items meeting(TermId guard) { return narrowed(all_, guard, /*holds=*/true); }
  [[nodiscard]] Items meeting(TermId first, TermId second) {
    return narrowed(meeting(first), second, /*holds=*/true);
  }
  /// The byte of its buffer that a place is, for these items, which are not none.
  [[nodiscard]] std::optional<Affine> offset(TermId place, const Items& items) {
    return value(place, items, /*wraps=*/true);
  }
  /// The value of a term that has no operands and is the same for all items.
  [[nodiscard]] std::optional<std::int64_t> uniform(const Term& term) const;

  [[nodiscard]] std::span<const Term> terms() const { return terms_; }
  [[nodiscard]] const Geometry& grid() const { return grid_; }
  [[nodiscard]] const Items& all() const { return all_; }

 private:
  using Result = std::optional<Affine>;

  [[nodiscard]] Items narrowed(Items items, TermId condition, bool holds);
  /// With `wraps`, only its bits matter, so a `ulong` may stand for a negative number.
  [[nodiscard]] Result value(TermId id, const Items& items, bool wraps);
  [[nodiscard]] Result value_as(Scalar type, TermId id, const Items& items, bool wraps = false);
  [[nodiscard]] Result compute(const Term& term, const Items& items, bool wraps);
  [[nodiscard]] Result variable(TermId assigned, const Items& items, bool wraps);
  [[nodiscard]] Result leaf(const Term& term) const;
  [[nodiscard]] Result arithmetic(const Term& term, const Items& items);
  [[nodiscard]] Result quotient(const Term& term, const Items& items);
  [[nodiscard]] Result extreme(const Term& term, const Items& items);
  [[nodiscard]] Result counter(const Term& term, const Items& items);
  [[nodiscard]] Result choice(const Term& term, const Items& items, bool wraps);
  /// Turns `group * size + local` into the global id.
  [[nodiscard]] Affine simplified(Affine sum) const;

  std::span<const Term> terms_;
  Geometry grid_;
  std::span<const Argument> arguments_;
  Items all_;
  /// What each variable met so far is over the whole grid. Most indices share a few.
  std::vector<std::pair<TermId, Result>> variables_;
  /// Terms share operands and can depend on themselves, and a launch should start promptly.
  int steps_left_ = 4096;
  int depth_ = 0;
};

}  // namespace tandem::analysis
