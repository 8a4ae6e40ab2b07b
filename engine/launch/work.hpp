#pragma once
// How a launch's work is counted and weighted. Inline, since Tandem::mpi does the same with ranks.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tandem/argument.hpp"
#include "tandem/error.hpp"

namespace tandem::runtime {

/// A device that was busy for less of the busiest one's time was partly idle.
inline constexpr double nearly_throughout = 0.75;

/// Advice passes over an array that is this many times smaller than the launch's largest.
inline constexpr std::uint64_t negligible_ratio = 16;

[[nodiscard]] inline std::uint64_t items_in(const Piece& piece) {
  const auto& [begin, end] = piece;
  return (end[0] - begin[0]) * (end[1] - begin[1]) * (end[2] - begin[2]);
}

/// Tells apart launches whose items may cost differently.
[[nodiscard]] inline std::uint64_t hash_scalars(std::span<const Argument> arguments) {
  std::uint64_t hash = 0;
  for (const Argument& argument : arguments) {
    if (const auto* value = std::get_if<Value>(&argument)) {
      hash = 31 * hash + std::hash<std::string>()(value->bytes);
    }
  }
  return hash;
}

/// Checks the choice among `count` sharers, which are "devices" or "ranks". Throws ArgumentError,
/// with a message that is to follow the kernel's name.
inline void check_shares(std::optional<std::size_t> chosen, std::span<const double> split,
                         std::size_t count, std::string_view sharers) {
  if (chosen && *chosen >= count) {
    throw ArgumentError(
        fmt::format("RunOptions::device is {}, but there are {} {}. Count them from 0.", *chosen,
                    count, sharers));
  }
  if (split.empty()) return;
  if (chosen) throw ArgumentError("both a split and a device are set. Keep one of them.");
  if (split.size() != count) {
    throw ArgumentError(
        fmt::format("the split has {} weights, but there are {} {}. Give one weight for each.",
                    split.size(), count, sharers));
  }
  const auto valid = [](double weight) { return std::isfinite(weight) && weight >= 0; };
  if (!std::ranges::all_of(split, valid) || std::ranges::max(split) == 0) {
    throw ArgumentError(fmt::format(
        "the split {} is not usable. Weights must be finite and not negative, and one above zero.",
        fmt::join(split, ",")));
  }
}

}  // namespace tandem::runtime
