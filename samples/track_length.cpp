// Measures a GPS track, short and long. Is a GPU worth the transfer? Tandem decides for each size.
#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <tandem/tandem.hpp>
#include <vector>

#include "great_circle.cl.hpp"
#include "reference.hpp"
#include "sample.hpp"

static void measure(tandem::Engine& engine, std::size_t points) {
  std::vector<double> latitude(points);
  std::vector<double> longitude(points);
  double expected_km = 0;
  for (std::size_t i = 0; i < points; ++i) {
    latitude[i] = 48 + 2 * std::sin(1e-4 * i);
    longitude[i] = 11 + 3 * std::cos(7e-5 * i);
    if (i == 0) continue;
    expected_km +=
        reference::haversine(latitude[i - 1], longitude[i - 1], latitude[i], longitude[i]);
  }

  // Each leg is a point and its successor. Devices without `double` sit this out.
  const auto legs = tandem::zip(latitude, longitude).adjacent();
  const auto leg_km =
      tandem::Function("great_circle_km(x, y, z, w)").define(tandem::cl_source::great_circle);
  double km = 0;
  std::chrono::duration<double, std::milli> time{};
  for (int run = 0; run < 10; ++run) {
    const auto start = std::chrono::steady_clock::now();
    km = tandem::transform_reduce(engine, legs, leg_km);
    time = std::chrono::steady_clock::now() - start;
  }

  fmt::print("{} points, {:.3f} km; the tenth run took {:.3f} ms.\n", points, km, time.count());
  sample::check(1, [&](std::size_t) { return std::abs(km - expected_km) <= 1e-10 * expected_km; });
}

static void track_length(std::size_t points) {
  tandem::Engine engine;
  measure(engine, 10'000);
  measure(engine, points);
}

int main(int argc, char** argv) {
  return sample::start(argc, argv, "POINTS", 1 << 24, track_length);
}
