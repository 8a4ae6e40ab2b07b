#pragma once
// What the two ray tracers share: the scene, and how a frame is timed. It uses nothing of Tandem.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <vector>

namespace sample {

/// The kernels count pixels in an `int`.
inline void check_side(std::size_t side) {
  if (side > 16384) throw std::runtime_error("SIDE is too large. Give at most 16384.");
}

/// A centre and a radius for each sphere: the ground, and a spiral of balls on it.
inline std::vector<float> make_spheres() {
  std::vector<float> spheres{0, -1000, 0, 1000};
  for (int ball = 0; ball < 48; ++ball) {
    const float angle = 2.4F * ball;
    const float distance = 0.45F * std::sqrt(ball + 0.5F);
    spheres.insert(spheres.end(),
                   {distance * std::cos(angle), 0.3F, 1 + distance * std::sin(angle), 0.3F});
  }
  return spheres;
}

/// Calls `render` at least `frames` times and for at least `seconds`, and adds each call's seconds
/// to `times`.
template <class Render>
void time_frames(int frames, double seconds, std::vector<double>& times, Render render) {
  while (frames-- > 0 || seconds > 0) {
    const auto start = std::chrono::steady_clock::now();
    render();
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    seconds -= times.back();
  }
}

inline double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace sample
