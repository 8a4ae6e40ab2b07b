#pragma once
#include <array>
#include <string_view>

#include "schedule/sim/machine.hpp"

namespace tandem::sim {

/// The first three are compute-bound work of different shapes, on steady devices.
enum class Family { even, ramped, spiky, throttled, contended };

inline constexpr std::array<std::string_view, 5> family_names{"even", "ramped", "spiky",
                                                              "throttled", "contended"};

struct Case {
  Family family;
  Machine machine;
  Work work;
};

/// A seeded machine of 2 to 16 devices, with speeds up to 1000 times apart, and a job for it.
[[nodiscard]] Case make_case(std::uint64_t seed);

/// A GPU beside a CPU that is 4 to 1000 times slower and stalls to compile, and work with up to
/// three expensive regions in a grid that is otherwise 100 to 10,000 times cheaper.
[[nodiscard]] Case make_steep_case(std::uint64_t seed);
/// The Mandelbrot set in 4096 x 4096 pixels, with rates like those of an H200 beside PoCL.
[[nodiscard]] Case mandelbrot_case();

/// A discrete GPU and a CPU device, with rates like those of an H100 beside PoCL on 16 cores.
[[nodiscard]] Machine workstation();
/// Two floats in and one out for each item, at `cost` times the arithmetic of an addition.
[[nodiscard]] Work streaming_work(std::uint64_t items, double cost);

}  // namespace tandem::sim
