// Renders a scene on each device alone and on all together, and prints the gain.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <list>
#include <tandem/tandem.hpp>
#include <vector>

#include "ray_scene.hpp"
#include "raytracer.cl.hpp"
#include "sample.hpp"

using tandem::in, tandem::inout, tandem::out, tandem::Array, tandem::Grid;

/// Each frame follows one more path from every pixel. The light stays on the devices.
struct RayTracer {
  RayTracer(const std::string& selector, int side) : engine(selector), n(side) {
    trace.wait_until_built();
  }

  void render() {
    const auto count = static_cast<int>(spheres.size() / 4);
    traced = engine.enqueue(trace, Grid{n, n}, in(spheres), inout(light), count, n, frame++);
    engine.enqueue(develop, Grid{n, n}, in(light), out(pixels), n).wait();
  }

  void time_frames(int frames, double seconds) {
    sample::time_frames(frames, seconds, times, [&] { render(); });
  }

  void start_again(int frames) {
    for (frame = 0; frame < frames;) render();
  }

  tandem::Engine engine;
  int n;
  int frame = 0;
  tandem::Program program = engine.build(tandem::cl_source::raytracer);
  tandem::Kernel trace = program.kernel("trace");
  tandem::Kernel develop = program.kernel("develop");
  Array<float> spheres{engine, sample::make_spheres()};
  Array<float> light{engine, std::size_t{4} * n* n};
  std::vector<std::uint8_t> pixels = std::vector<std::uint8_t>(light.size());
  tandem::Event traced;
  std::vector<double> times;
};

/// Devices round differently, which changes the few paths that graze a sphere.
static void compare_pictures(RayTracer& one, RayTracer& other) {
  one.start_again(1);
  other.start_again(1);
  std::size_t differing = 0;
  for (std::size_t i = 0; i < one.pixels.size(); ++i)
    differing += std::abs(one.pixels[i] - other.pixels[i]) > 1;
  if (differing > one.pixels.size() / 50) throw std::runtime_error("The pictures differ.");
  fmt::print("Both give the same picture. ");
}

static void save_picture(RayTracer& tracer) {
  tracer.time_frames(8, 0);
  std::vector<sample::Colour> picture(tracer.pixels.size() / 4);
  for (std::size_t i = 0; i < picture.size(); ++i)
    std::copy_n(&tracer.pixels[4 * i], 3, picture[i].begin());
  sample::save_picture("spheres.bmp", tracer.n, picture);
}

static void ray_tracer(std::size_t side) {
  sample::check_side(side);
  std::list<RayTracer> tracers;
  RayTracer& together = tracers.emplace_back("", side);
  for (const tandem::Device& device : together.engine.devices())
    tracers.emplace_back(device.id, side);

  // The first frames compile the kernels and measure the devices.
  together.time_frames(12, 0);
  for (RayTracer& tracer : tracers) {
    tracer.time_frames(2, 0.1);
    tracer.times.clear();
  }
  // They take turns, so that a change in the machine's load touches all alike.
  for (int turn = 0; turn < 3; ++turn) {
    for (RayTracer& tracer : tracers) tracer.time_frames(2, 0.25);
  }

  const auto milliseconds = [](const RayTracer& tracer) {
    return 1000 * sample::median(tracer.times);
  };
  const auto name = [](const RayTracer& tracer) { return tracer.engine.devices().front().name; };
  const auto alone = std::ranges::subrange(std::next(tracers.begin()), tracers.end());
  RayTracer& best = *std::ranges::min_element(alone, {}, milliseconds);
  fmt::print("The last frame on all devices:\n{}\n", to_string(together.traced.report()));
  fmt::print("A frame of {0} x {0} pixels takes:\n", side);
  for (const RayTracer& tracer : alone)
    fmt::print("{:10.2f} ms on {} alone\n", milliseconds(tracer), name(tracer));
  fmt::print("{:10.2f} ms on all together: {:.2f} times as fast as the best device alone\n",
             milliseconds(together), milliseconds(best) / milliseconds(together));
  compare_pictures(best, together);
  save_picture(together);
}

int main(int argc, char** argv) { return sample::start(argc, argv, "SIDE", 1024, ray_tracer); }
