#pragma once
#include <array>
#include <cstddef>

namespace tandem::analysis {

/// The numbers from `low` to `high`. These are integers, kept where a double holds them exactly.
struct Interval {
  double low = 0;
  double high = 0;
};

/// A work-item's ids: three global ones, then three local, then its group's.
constexpr std::size_t id_count = 9;
constexpr std::size_t local_ids = 3;
constexpr std::size_t group_ids = 6;

/// A box of work-items, which holds all those that meet some condition.
struct Items {
  std::array<Interval, id_count> ids;
  bool is_empty = false;
  bool is_exact = true;  ///< It holds no others.
};

using Slopes = std::array<double, id_count>;

/// A value that is each id times its slope, plus something in `rest`.
struct Affine {
  Slopes slopes{};
  Interval rest;

  [[nodiscard]] static Affine of(double constant) { return {.rest = {constant, constant}}; }

  [[nodiscard]] bool is_constant() const { return is_exact() && slopes == Slopes{}; }
  /// The ids tell its value.
  [[nodiscard]] bool is_exact() const { return rest.low == rest.high; }
  /// The global ids do, which are free of each other as the rest are not.
  [[nodiscard]] bool is_plain() const;

  /// Its `rest` over these items, were its slopes the given ones. With none, its range.
  [[nodiscard]] Interval over(const Items& items, const Slopes& others = {}) const;
  /// Drops what it can of the items for which it is negative.
  void require_not_negative(Items& items) const;
};

[[nodiscard]] Affine operator+(Affine a, const Affine& b);
[[nodiscard]] Affine operator*(Affine a, double factor);
[[nodiscard]] inline Affine operator-(const Affine& a, const Affine& b) { return a + b * -1; }

/// The least that holds both.
[[nodiscard]] Interval hull(Interval a, Interval b);
[[nodiscard]] Items hull(Items a, const Items& b);

}  // namespace tandem::analysis
