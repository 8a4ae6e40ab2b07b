#pragma once
#include <optional>
#include <vector>

#include "analysis/linear.hpp"
#include "tandem/parameter.hpp"

namespace tandem::analysis {

/// Work-items, by their global ids.
using Box = std::array<Interval, 3>;

/// Why an unknown only bounds a number, so that the kernel may never give it some of its values.
enum class Doubt : std::uint8_t { none, rounding, operation, loop, overflow, data };

/// A set of integer points: those within each unknown's range that meet some linear constraints.
/// The first three unknowns are the global ids. Others count a loop's iterations, or are quotients,
/// or stand for numbers that are not known. Bounds are sure, but need not be the tightest.
class Region {
 public:
  struct Unknown {
    Interval range;
    Doubt doubt = Doubt::none;
    Scalar type = Scalar::none;  ///< If it is one number of the kernel's.
  };

  /// `sum` has two or more unknowns, no constant, and no common divisor. Its first factor is
  /// positive.
  struct Constraint {
    Linear sum;
    Interval range;
  };

  /// An unknown that is `numerator / divisor`, rounded down.
  struct Quotient {
    std::uint32_t unknown = 0;
    Linear numerator;
    std::int64_t divisor = 1;
  };

  /// A quotient is `whole`, plus `numerator / divisor` rounded down.
  struct Division {
    Linear whole;
    Linear numerator;
    std::int64_t divisor = 1;
  };

  void reset(const Box& items);
  /// If this is false, the region may still be empty.
  [[nodiscard]] bool is_empty() const { return is_empty_; }
  /// False if a constraint was too large to hold, so that the region has points too many.
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  void make_empty() { is_empty_ = true; }

  [[nodiscard]] const Unknown& operator[](std::uint32_t unknown) const {
    return unknowns_[unknown];
  }
  [[nodiscard]] Box items() const {
    return {unknowns_[0].range, unknowns_[1].range, unknowns_[2].range};
  }
  [[nodiscard]] const std::vector<Constraint>& constraints() const { return constraints_; }
  [[nodiscard]] const std::vector<Quotient>& quotients() const { return quotients_; }

  Linear add(Unknown unknown);
  /// Keeps the points where `sum` lies in `range`.
  void require(const Linear& sum, Interval range);
  /// Writes every constraint and quotient with `replacement` in place of an unknown.
  void substitute(std::uint32_t unknown, const Linear& replacement);

  /// Without the unknowns that have only one value.
  [[nodiscard]] Linear simplified(const Linear& sum) const;
  /// From the unknowns' ranges alone.
  [[nodiscard]] Interval loose_bounds(const Linear& sum) const;
  [[nodiscard]] Interval bounds(const Linear& sum) const { return bounds(simplified(sum), 0); }
  /// The gravest among its unknowns'.
  [[nodiscard]] Doubt doubt(const Linear& sum) const;

  /// Takes out of a quotient all that is linear. The numerator is zero if nothing else is left.
  [[nodiscard]] Division divide(const Linear& numerator, std::int64_t divisor) const;
  /// Rounded down. The divisor is positive.
  Linear quotient(const Linear& numerator, std::int64_t divisor);

  /// One point of it, at which `sum` is as great as a short search can make it.
  [[nodiscard]] std::optional<Region> highest_point(const Linear& sum) const;

 private:
  [[nodiscard]] Interval bounds(const Linear& sum, std::size_t first_constraint) const;
  bool narrow(std::uint32_t unknown, Interval range);
  void add_constraint(const Linear& sum, Interval range);
  void propagate();
  [[nodiscard]] std::optional<Region> search(const Linear& sum, int& tries) const;

  std::vector<Unknown> unknowns_;
  std::vector<Constraint> constraints_;
  std::vector<Quotient> quotients_;
  bool is_empty_ = false;
  bool is_complete_ = true;
};

}  // namespace tandem::analysis
