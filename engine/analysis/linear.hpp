#pragma once
// Intervals and linear functions of integers, whose arithmetic cannot overflow.
#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace tandem::analysis {

/// A bound beyond this is rounded outwards, and a factor or constant beyond it is not held.
constexpr std::int64_t largest = std::int64_t{1} << 60;
/// Stands for a bound that does not exist.
constexpr std::int64_t infinity = std::int64_t{1} << 62;

[[nodiscard]] constexpr std::int64_t floor_div(std::int64_t a, std::int64_t positive) {
  return a / positive - (a % positive < 0 ? 1 : 0);
}
[[nodiscard]] constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t positive) {
  return -floor_div(-a, positive);
}
/// Plus or minus `infinity` where the product is far beyond `largest`.
[[nodiscard]] std::int64_t times(std::int64_t a, std::int64_t b);

/// The integers from `low` to `high`, both included.
struct Interval {
  std::int64_t low = 0;
  std::int64_t high = 0;

  [[nodiscard]] static constexpr Interval of(std::int64_t low, std::int64_t high) {
    return {low < -largest ? -infinity : std::min(low, largest),
            high > largest ? infinity : std::max(high, -largest)};
  }
  [[nodiscard]] bool is_empty() const { return low > high; }
  [[nodiscard]] bool is_point() const { return low == high; }
  [[nodiscard]] bool is_finite() const { return low != -infinity && high != infinity; }
  [[nodiscard]] bool covers(Interval other) const { return low <= other.low && other.high <= high; }
  /// How many it holds.
  [[nodiscard]] std::int64_t size() const { return is_finite() ? high - low + 1 : infinity; }

  bool operator==(const Interval&) const = default;
};

constexpr Interval everything{-infinity, infinity};
constexpr Interval empty_interval{0, -1};

[[nodiscard]] Interval operator+(Interval a, Interval b);
[[nodiscard]] Interval operator+(Interval a, std::int64_t shift);
[[nodiscard]] Interval operator*(Interval a, std::int64_t factor);
[[nodiscard]] Interval operator*(Interval a, Interval b);
[[nodiscard]] inline Interval operator&(Interval a, Interval b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}
[[nodiscard]] inline Interval hull(Interval a, Interval b) {
  if (a.is_empty() || b.is_empty()) return a.is_empty() ? b : a;
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}
/// The integers whose product with `factor`, which is not zero, lies in the interval.
[[nodiscard]] Interval factors_in(Interval products, std::int64_t factor);
/// The quotients, rounded down.
[[nodiscard]] Interval floor_div(Interval a, std::int64_t positive);

/// A constant, plus multiples of a few of a `Region`'s unknowns.
class Linear {
 public:
  struct Summand {
    std::uint32_t unknown = 0;
    std::int64_t factor = 0;

    bool operator==(const Summand&) const = default;
  };

  Linear() = default;
  Linear(std::int64_t number)
      : constant(number), is_valid(number >= -largest && number <= largest) {}
  [[nodiscard]] static Linear of(std::uint32_t unknown);
  [[nodiscard]] static Linear invalid() { return {infinity}; }

  /// By unknown. No factor is zero.
  [[nodiscard]] std::span<const Summand> summands() const { return {summands_.data(), size_}; }
  [[nodiscard]] bool is_constant() const { return is_valid && size_ == 0; }
  [[nodiscard]] std::int64_t factor(std::uint32_t unknown) const;
  /// Adds a multiple of an unknown that comes after all that it has.
  void append(Summand summand);
  /// This, plus `factor` times `other`.
  [[nodiscard]] Linear plus(const Linear& other, std::int64_t factor) const;

  friend Linear operator+(const Linear& a, const Linear& b) { return a.plus(b, 1); }
  friend Linear operator-(const Linear& a, const Linear& b) { return a.plus(b, -1); }
  friend Linear operator*(const Linear& a, std::int64_t factor) { return Linear().plus(a, factor); }
  friend bool operator==(const Linear& a, const Linear& b) {
    return a.is_valid && b.is_valid && a.constant == b.constant &&
           std::ranges::equal(a.summands(), b.summands());
  }

  std::int64_t constant = 0;
  bool is_valid = true;  ///< Otherwise it grew too large to hold, and may have any value.

 private:
  std::uint32_t size_ = 0;
  std::array<Summand, 8> summands_;
};

}  // namespace tandem::analysis
