#pragma once
#include <cstdint>
#include <limits>

namespace tandem::memory {

constexpr std::uint64_t KiB = 1024;
constexpr std::uint64_t MiB = 1024 * KiB;
constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();

[[nodiscard]] constexpr std::uint64_t divide_up(std::uint64_t n, std::uint64_t d) {
  return n / d + (n % d != 0);
}

[[nodiscard]] constexpr std::uint64_t round_up(std::uint64_t n, std::uint64_t step) {
  return divide_up(n, step) * step;
}

// These stop at zero and at `unbounded`, so that a huge declaration cannot wrap into a small one.

[[nodiscard]] constexpr std::uint64_t plus(std::uint64_t a, std::uint64_t b) {
  return a > unbounded - b ? unbounded : a + b;
}

[[nodiscard]] constexpr std::uint64_t minus(std::uint64_t a, std::uint64_t b) {
  return a > b ? a - b : 0;
}

[[nodiscard]] constexpr std::uint64_t times(std::uint64_t a, std::uint64_t b) {
  return ((a | b) >> 32) != 0 && b != 0 && a > unbounded / b ? unbounded : a * b;
}

}  // namespace tandem::memory
