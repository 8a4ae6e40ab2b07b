#pragma once
#include <cmath>
#include <limits>

namespace tandem::schedule {

inline constexpr double never = std::numeric_limits<double>::infinity();

/// What a timing shows of a cost. One that may include one-off work has a `low` far below its
/// `high`, and one that was cut short has no `high`.
struct Bounds {
  double low = 0;
  double high = never;

  [[nodiscard]] Bounds operator/(double divisor) const { return {low / divisor, high / divisor}; }
  /// 1 for an exact timing, and near 0 for a mere bound.
  [[nodiscard]] double sharpness() const { return low / high; }
};

/// A belief about a positive cost, as a normal distribution of its logarithm.
class Estimate {
 public:
  Estimate() = default;
  Estimate(double median, double spread) : median_(median), spread_(spread) {}

  [[nodiscard]] bool known() const { return median_ > 0; }
  /// The cost that lies `z` standard deviations above the median. Zero if nothing is known.
  [[nodiscard]] double at(double z = 0) const {
    return z == 0 ? median_ : median_ * std::exp(z * spread_);
  }
  [[nodiscard]] double spread() const { return spread_; }

  /// Bayes' rule for a timing within `bounds`, give or take the spread `noise`. A timing that is
  /// far too slow is set aside if a stall of up to `stall` explains it, as is a short burst of
  /// them.
  void observe(Bounds bounds, double noise, double stall = 0);
  /// Multiplies the cost by `factor`, and adds `spread` to its uncertainty.
  void widen(double spread, double factor = 1);

 private:
  double median_ = 0;
  double spread_ = 0;
  double confirmations_ = 0;  ///< Timings that agreed. A burst must be shorter to be set aside.
  double excused_ = 0;  ///< What the latest timings in a row, all far too slow, took in excess.
};

/// The cost of one item or byte over several pieces, in which sharp timings outweigh mere bounds.
class Average {
 public:
  void add(Bounds each, double amount);
  [[nodiscard]] bool empty() const { return weight_ == 0; }
  [[nodiscard]] Bounds bounds() const { return sum_ / weight_; }

 private:
  Bounds sum_{0, 0};
  double weight_ = 0;
};

}  // namespace tandem::schedule
