// Measures a GPS track, short and long. Is a GPU worth the transfer? Tandem decides for each size.
#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <tandem/tandem.hpp>
#include <vector>

#include "haversine.cl.hpp"
#include "reference.hpp"
#include "sample.hpp"

using tandem::in, tandem::out, tandem::Grid;

static void measure(tandem::Engine& engine, const tandem::Kernel& haversine, std::size_t points) {
  std::vector<double> latitude(points);
  std::vector<double> longitude(points);
  for (std::size_t i = 0; i < points; ++i) {
    latitude[i] = 48 + 2 * std::sin(1e-4 * i);
    longitude[i] = 11 + 3 * std::cos(7e-5 * i);
  }
  std::vector<double> legs(points - 1);

  // A leg also reads the next point: a halo of one.
  tandem::Report report;
  for (int run = 0; run < 10; ++run) {
    report = engine.run(haversine, Grid{legs.size()}, in(latitude).per_item().halo(1),
                        in(longitude).per_item().halo(1), out(legs).per_item());
  }

  fmt::print("{} points, {:.3f} km, tenth run:\n{}\n", points,
             std::accumulate(legs.begin(), legs.end(), 0.0), to_string(report));
  sample::check(legs.size(), [&](std::size_t i) {
    const double km =
        reference::haversine(latitude[i], longitude[i], latitude[i + 1], longitude[i + 1]);
    return std::abs(legs[i] - km) <= 1e-12 * km;
  });
}

static void track_length(std::size_t points) {
  tandem::Engine engine;  // Devices without `double` sit this kernel out.
  const auto haversine = engine.compile(tandem::cl_source::haversine, "haversine", "-D USE_DOUBLE");
  haversine.wait_until_built();

  measure(engine, haversine, 10'000);
  fmt::print("\n");
  measure(engine, haversine, points);
}

int main(int argc, char** argv) {
  return sample::start(argc, argv, "POINTS", 1 << 24, track_length);
}
