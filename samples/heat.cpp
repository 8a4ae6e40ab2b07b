// Spreads heat through a plate. The plate stays on the devices: between steps, only the rows where
// two devices meet are exchanged.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tandem/tandem.hpp>
#include <utility>
#include <vector>

#include "heat.cl.hpp"
#include "reference.hpp"
#include "sample.hpp"

using tandem::in, tandem::out, tandem::Grid;

constexpr int steps = 1000;
constexpr int steps_per_picture = 250;

/// Hot rings, wider towards the rim, on a cold plate.
static std::vector<float> rings(std::size_t side) {
  std::vector<float> plate;
  for (std::size_t y = 0; y < side; ++y) {
    for (std::size_t x = 0; x < side; ++x) {
      const double radius = std::hypot(x - 0.5 * side, y - 0.5 * side) / side;
      plate.push_back(std::sin(40 * std::sqrt(radius)) > 0.2 ? 1 : 0);
    }
  }
  return plate;
}

static void draw(const tandem::Array<float>& plate, std::size_t side, int step) {
  const auto glow = [](float x) {
    return static_cast<std::uint8_t>(255 * std::clamp(x, 0.F, 1.F));
  };
  std::vector<sample::Colour> picture;
  for (const float t : plate.read()) {
    picture.push_back({glow(2.5F * t), glow(2.5F * t - 0.9F), glow(2.5F * t - 1.7F)});
  }
  sample::save_picture(fmt::format("heat_{:04}.bmp", step), side, picture);
}

static void heat(std::size_t side) {
  std::vector<float> expected = rings(side);

  tandem::Engine engine;
  const tandem::Kernel kernel = engine.compile(tandem::cl_source::heat, "heat");
  tandem::Array<float> now(engine, expected);
  tandem::Array<float> next(engine, now.size());

  tandem::Report report;
  for (int step = 0; step < steps; ++step) {
    if (step % steps_per_picture == 0) draw(now, side, step);
    report = engine.run(kernel, Grid{side, side}, in(now).per_row(side).halo(1),
                        out(next).per_row(side));
    std::swap(now, next);
  }
  draw(now, side, steps);
  fmt::print("\nLast step:\n{}\n", to_string(report));

  std::vector<float> spare(expected.size());
  for (int step = 0; step < steps; ++step) {
    for (std::size_t i = 0; i < spare.size(); ++i) spare[i] = reference::heat(expected, side, i);
    std::swap(expected, spare);
  }
  const auto plate = now.read();
  sample::check(plate.size(),
                [&](std::size_t i) { return std::abs(plate[i] - expected[i]) < 1e-4; });
}

int main(int argc, char** argv) { return sample::start(argc, argv, "SIDE", 1024, heat); }
