#pragma once
#include <functional>

#include "analysis/digits.hpp"

namespace tandem::analysis {

/// Equal ranges of bytes at equal distances.
struct Runs {
  Interval first;
  std::int64_t stride = 0;
  std::int64_t count = 1;
};

/// The bytes that some accesses touch, as a function of the ids along one dimension. They are laid
/// out in *cells*, a fixed step apart. Most often a cell is what one id touches, as in `a[i]`, but
/// it can be what a few do, as in `a[i / 2]`. A piece touches all from its first cell to its last.
struct Band {
  struct Repeat {
    std::int64_t stride = 0;
    std::int64_t count = 1;

    bool operator==(const Repeat&) const = default;
  };

  Interval ids;  ///< Those that touch any.
  // An id touches a cell only if `scale * id - divisor * cell` lies in `lag`.
  std::int64_t scale = 1;
  std::int64_t divisor = 1;
  Interval lag;
  Interval cells;
  std::int64_t step = 0;        ///< In bytes. Zero if all ids touch the same.
  Interval bytes;               ///< Of cell zero.
  std::vector<Repeat> repeats;  ///< Of those bytes, by stride: planes, or the rows of a column.
  Interval limits;              ///< Nothing outside these bytes is touched.
  bool reads = false;
  std::uint32_t line = 0;  ///< Of one of the accesses that it stands for.
  Doubt doubt = Doubt::none;

  /// What these ids touch, before it is repeated or limited.
  [[nodiscard]] Interval run(Interval piece) const;
  /// From the first byte that they touch to the last.
  [[nodiscard]] Interval span(Interval piece) const;
  /// Visits what they touch of an array of so many bytes, rounded to whole elements.
  void for_each_run(Interval piece, std::int64_t array_bytes, std::int64_t element,
                    const std::function<void(Runs)>& visit) const;
};

/// For an access of so many bytes, whose place has finite bounds.
[[nodiscard]] Band band_along(unsigned dimension, const Digits& digits, std::int64_t bytes,
                              std::int64_t element);

/// Adds a band, to another if the two are alike. A union that is `exact` has no bytes that would
/// bring two pieces closer.
void add_band(std::vector<Band>& bands, Band band, bool exact);

/// The least number of ids that has whole cells and whole elements of each band.
[[nodiscard]] std::int64_t period_of(std::span<const Band> bands, std::int64_t element);

/// A band that two pieces may both touch, or null. The pieces are cut from `ids` at multiples of
/// `grain`, which is a multiple of the bands' period.
[[nodiscard]] const Band* find_overlap(std::span<const Band> given, Interval ids,
                                       std::int64_t grain, std::int64_t element);

}  // namespace tandem::analysis
