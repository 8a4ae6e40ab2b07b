#pragma once
#include "analysis/evaluator.hpp"

namespace tandem::analysis {

/// A case whose unknowns are as independent as they can be made. Where it divides an id, the
/// quotient and the remainder take the id's place, like the digits of a number.
struct Digits {
  Digits(const Case& from, const Linear& first_byte);

  Region region;
  Linear place;
  std::array<Linear, 3> ids;
  bool is_exact = false;
};

/// The bytes that these exact stores, each of so many bytes, cover between them: some or all of
/// them, as runs that are sorted and do not touch.
[[nodiscard]] std::vector<Interval> covered_by(
    std::span<const std::pair<Digits, std::int64_t>> stores);

}  // namespace tandem::analysis
