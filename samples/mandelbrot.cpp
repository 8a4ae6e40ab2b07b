// Draws the Mandelbrot set, whose rows differ widely in cost, in one colour for each device.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tandem/tandem.hpp>
#include <vector>

#include "mandelbrot.cl.hpp"
#include "reference.hpp"
#include "sample.hpp"

using tandem::out, tandem::Grid;

constexpr std::uint32_t limit = 1000;

struct Ink {
  std::string_view name;
  sample::Colour colour;
};
constexpr Ink inks[] = {{"blue", {70, 150, 255}},
                        {"orange", {255, 150, 40}},
                        {"green", {80, 220, 120}},
                        {"violet", {210, 110, 255}}};

static sample::Colour shade(sample::Colour colour, std::uint32_t steps) {
  const double light = steps == limit ? 0.08 : std::min(1.0, 0.15 * std::sqrt(steps + 1));
  for (auto& channel : colour) channel = static_cast<std::uint8_t>(channel * light);
  return colour;
}

static void mandelbrot(std::size_t width) {
  const std::size_t height = width * 3 / 4;
  const float pixel = 3.2F / width;
  std::vector<std::uint32_t> steps(width * height);

  tandem::Engine engine;
  const tandem::Kernel kernel = engine.compile(tandem::cl_source::mandelbrot, "mandelbrot");
  kernel.wait_until_built();
  std::vector<tandem::Report> reports(5);
  for (tandem::Report& report : reports) {
    report = engine.run(kernel, Grid{width, height}, out(steps).per_row(width), pixel, limit);
  }
  const tandem::Report report = std::ranges::min(reports, {}, &tandem::Report::seconds);

  fmt::print("Fastest of five runs:\n{}\n", to_string(report));
  sample::check(steps.size(), [&](std::size_t i) {
    return steps[i] == reference::mandelbrot(i, width, height, pixel, limit);
  });

  // The report says which pieces of the grid each device did.
  std::vector<sample::Colour> picture(steps.size());
  for (std::size_t d = 0; d < report.devices.size(); ++d) {
    const Ink& ink = inks[d % std::size(inks)];
    fmt::print("In {}: {}\n", ink.name, report.devices[d].name);
    for (const tandem::Piece& piece : report.devices[d].pieces) {
      for (auto y = piece.begin[1]; y < piece.end[1]; ++y) {
        for (auto x = piece.begin[0]; x < piece.end[0]; ++x) {
          picture[y * width + x] = shade(ink.colour, steps[y * width + x]);
        }
      }
    }
  }
  sample::save_picture("mandelbrot.bmp", width, picture);
}

int main(int argc, char** argv) { return sample::start(argc, argv, "WIDTH", 1600, mandelbrot); }
