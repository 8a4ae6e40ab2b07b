// Lets a cloud of stars fall together. Each device moves its own stars but feels the pull of all,
// so after every step the devices exchange the positions that they lack.
#include <fmt/format.h>

#include <random>
#include <tandem/tandem.hpp>
#include <utility>
#include <vector>

#include "nbody.cl.hpp"
#include "reference.hpp"
#include "sample.hpp"

using reference::Body;
using tandem::in, tandem::out, tandem::Grid;

constexpr int steps = 20;
constexpr float dt = 0.03F;

static void nbody(std::size_t n) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> place(-1, 1);
  std::vector<Body> cloud(n);
  for (Body& body : cloud) body = {place(random), place(random), place(random), 1.0F / n};

  tandem::Engine engine;
  const tandem::Kernel kernel = engine.compile(tandem::cl_source::nbody, "nbody");
  tandem::Array<Body> before(engine, n);
  tandem::Array<Body> now(engine, cloud);
  tandem::Array<Body> next(engine,
                           cloud);  // The same place twice running: the stars start at rest.

  tandem::Report report;
  for (int step = 0; step < steps; ++step) {
    std::swap(before, now);
    std::swap(now, next);
    report = engine.run(kernel, Grid{n}, in(before).per_item(), in(now), out(next).per_item(), dt);
  }
  fmt::print("Last step, {:.2f} billion pairs a second:\n{}\n", 1e-9 * n * n / report.seconds,
             to_string(report));

  // Rounding differences grow from step to step, so only the last is checked.
  const auto first = before.read();
  const auto second = now.read();
  const auto third = next.read();
  sample::check(
      n, [&](std::size_t i) { return reference::nbody_error(first, second, third, dt, i) < 2e-6; });
}

int main(int argc, char** argv) { return sample::start(argc, argv, "BODIES", 8192, nbody); }
