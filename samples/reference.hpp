#pragma once
// What the sample kernels compute, for one item and in plain C++, to check their results against.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>

namespace reference {

template <class Real>
Real haversine(Real from_latitude, Real from_longitude, Real to_latitude, Real to_longitude) {
  constexpr Real radians_per_degree = std::numbers::pi_v<Real> / 180;
  constexpr Real earth_diameter_km = 12742;
  const Real north = std::sin((to_latitude - from_latitude) * (radians_per_degree / 2));
  const Real east = std::sin((to_longitude - from_longitude) * (radians_per_degree / 2));
  const Real narrowing =
      std::cos(from_latitude * radians_per_degree) * std::cos(to_latitude * radians_per_degree);
  const Real squared_sine = north * north + narrowing * east * east;
  return earth_diameter_km * std::asin(std::sqrt(std::min<Real>(squared_sine, 1)));
}

inline std::uint64_t fixed_point(std::size_t item, std::uint32_t steps) {
  constexpr std::uint64_t one = std::uint64_t{1} << 32;
  constexpr std::uint64_t growth = 399 * one / 100;
  const auto scale = [](std::uint64_t value, std::uint64_t fraction) {
    return value / one * fraction + value % one * fraction / one;
  };
  std::uint64_t x = static_cast<std::uint32_t>(item) * 2654435769U | 1;
  for (std::uint32_t n = 0; n < steps; ++n) x = scale(growth, scale(one - x, x));
  return x;
}

inline std::uint32_t mandelbrot(std::size_t item, std::size_t width, std::size_t height,
                                float pixel, std::uint32_t limit) {
  const std::size_t x = item % width;
  const std::size_t y = item / width;
  const float c_re = (x - 0.5F * width) * pixel - 0.7F;
  const float c_im = (y - 0.5F * height) * pixel;
  float re = 0;
  float im = 0;
  std::uint32_t n = 0;
  for (; n < limit && re * re + im * im <= 4; ++n) {
    const float next_re = re * re - im * im + c_re;
    im = 2 * re * im + c_im;
    re = next_re;
  }
  return n;
}

inline float heat(std::span<const float> now, std::size_t width, std::size_t i) {
  const std::size_t x = i % width;
  const float left = now[x > 0 ? i - 1 : i];
  const float right = now[x + 1 < width ? i + 1 : i];
  const float above = now[i >= width ? i - width : i];
  const float below = now[i + width < now.size() ? i + width : i];
  return 0.2F * (now[i] + left + right + above + below);
}

/// x, y, z and mass: an OpenCL `float4`.
using Body = std::array<float, 4>;

/// How far `next` is from where body `i` should be one step after `before` and `now`.
inline double nbody_error(std::span<const Body> before, std::span<const Body> now,
                          std::span<const Body> next, float dt, std::size_t i) {
  std::array<double, 3> pull{};
  for (const Body& other : now) {
    const std::array<double, 3> apart{other[0] - now[i][0], other[1] - now[i][1],
                                      other[2] - now[i][2]};
    const double squared = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2] + 0.01;
    for (int d = 0; d < 3; ++d) pull[d] += other[3] * apart[d] / (squared * std::sqrt(squared));
  }
  double error = 0;
  for (int d = 0; d < 3; ++d) {
    error += std::abs(2.0 * now[i][d] - before[i][d] + dt * dt * pull[d] - next[i][d]);
  }
  return error;
}

}  // namespace reference
