// Times each algorithm beside its peer, in one process, and checks both results.
// Usage: algorithms_benchmark [PART]...   Runs the cases whose names contain any PART, or all.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <stdexcept>
#include <string>
#include <tandem/gemm.hpp>
#include <tandem/tandem.hpp>
#include <vector>

#include "great_circle.cl.hpp"
#include "peer.hpp"
#include "platform/discovery.hpp"
#include "samples/reference.hpp"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using tandem::Array;

/// Where the data starts and ends, and the devices of each side.
struct Place {
  const char* name;
  tandem::Engine& engine;
  cl_device_id peer_device;
  bool resident;
};

std::vector<std::string> wanted_parts;

bool wanted(const std::string& name) {
  return wanted_parts.empty() ||
         std::any_of(wanted_parts.begin(), wanted_parts.end(),
                     [&](const std::string& part) { return name.find(part) != std::string::npos; });
}

/// Up to `most` runs, but no more than `least` once they have taken `seconds`. In order of time.
std::vector<double> milliseconds_of(const Peer& side, std::size_t least, std::size_t most,
                                    double seconds) {
  std::vector<double> times;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (times.size() < least || (times.size() < most && Clock::now() < end)) {
    side.reset();
    const auto start = Clock::now();
    side.run();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times;
}

double median_milliseconds(const Peer& side) {
  const bool slow = milliseconds_of(side, 1, 1, 0)[0] > 5000;  // This run builds.
  if (!slow) milliseconds_of(side, 0, 30, 0.3);
  const std::vector<double> times = milliseconds_of(side, slow ? 1 : 3, 101, 0.4);
  side.fetch();
  return times[times.size() / 2];
}

/// Runs on each device alone, so that no build is still under way when timing starts.
void build_everywhere(tandem::Engine& engine,
                      const std::function<void(const tandem::RunOptions&)>& run) {
  for (std::size_t d = 0; d < engine.devices().size(); ++d) run({.device = d});
}

void print_row(const std::string& name, double ours, double theirs, const tandem::Report& report) {
  std::string used;
  for (const tandem::DeviceReport& device : report.devices) {
    if (device.items != 0) used += fmt::format(" {:.6}={}", device.id, device.items);
  }
  fmt::print("{:32} {:10.3f} {:10.3f} {:7.2f} {}\n", name, ours, theirs, theirs / ours, used);
}

void require(bool right, const std::string& name) {
  if (!right) throw std::runtime_error(name + " gave a wrong result.");
}

template <class T>
void compare(Algorithm algorithm, const char* label, const Place& place, std::size_t size) {
  const std::string name = fmt::format("{}/{}/{}/{}/", place.name, size, 8 * sizeof(T), label);
  if (!wanted(name)) return;
  tandem::Engine& engine = place.engine;
  std::vector<T> input(size);
  tandem::random_uniform(engine, input, size);
  const T limit = std::numeric_limits<T>::max() / 2;
  const tandem::Function keep = tandem::Function("x < limit").with("limit", limit);

  tandem::Report report;
  T sum = 0;
  const auto run = [&](const tandem::RunOptions& options, const auto& from, auto& to) {
    const auto values = tandem::from(from);
    if (algorithm == Algorithm::sum) {
      const auto result = tandem::untyped::reduce(engine, options, values.query());
      sum = tandem::detail::unpack<T>(result.value);
      report = result.report;
    } else if (algorithm == Algorithm::copy_if) {
      report = tandem::untyped::copy(engine, options, values.filter(keep).query(), tandem::out(to))
                   .report;
    } else {
      report = algorithm == Algorithm::scan ? tandem::inclusive_scan(engine, options, values, to)
                                            : tandem::sort(engine, options, to);
    }
  };
  const auto time = [&](const auto& from, auto& to) {
    std::vector<T> few(input.begin(), input.begin() + std::min<std::size_t>(size, 1 << 20));
    std::vector<T> few_more = few;
    build_everywhere(engine, [&](const auto& options) { run(options, few, few_more); });
    Peer ours{.run = [&] { run({}, from, to); }};
    if (algorithm == Algorithm::sort) {
      // The keys come back to where the last sort had them, as the peer's do.
      ours.reset = [&] {
        const auto sorter = std::find_if(report.devices.begin(), report.devices.end(),
                                         [](const auto& device) { return device.items != 0; });
        tandem::transform(engine, {.device = sorter - report.devices.begin()}, from, to, "x");
      };
    }
    return median_milliseconds(ours);
  };

  std::vector<T> result(algorithm == Algorithm::sum ? 1 : size);
  std::vector<T> expected = result;
  double ours = 0;
  if (place.resident) {
    Array<T> output(engine, result.size());
    ours = time(Array<T>(engine, input), output);
    const auto view = output.read();
    std::copy(view.begin(), view.end(), result.begin());
  } else {
    ours = time(input, result);
  }
  const double theirs = median_milliseconds(
      boost_compute<T>(algorithm, place.peer_device, place.resident, input, expected, limit));

  if (algorithm == Algorithm::sum) {
    require(std::abs(sum / std::reduce(input.begin(), input.end(), 0.0) - 1) < 1e-6, name);
  } else {
    require(result == expected, name);
  }
  print_row(name, ours, theirs, report);
}

void compare_gemm(const Place& place) {
  constexpr std::size_t side = 8192;
  const std::string name = fmt::format("{}/{}/32/gemm/", place.name, side);
  if (!wanted(name)) return;
  tandem::Engine& engine = place.engine;
  std::vector<float> a(side * side);
  std::vector<float> b = a;
  std::vector<float> c = a;
  std::vector<float> expected = a;
  tandem::random_uniform(engine, a, 1);
  tandem::random_uniform(engine, b, 2);

  tandem::Report report;
  const auto time = [&](const auto& left, const auto& right, auto& product) {
    return median_milliseconds({.run = [&] {
      report = tandem::gemm(engine, left, right, product, {side, side, side});
    }});
  };
  double ours = 0;
  if (place.resident) {
    Array<float> product(engine, c.size());
    ours = time(Array(engine, a), Array(engine, b), product);
    const auto view = product.read();
    std::copy(view.begin(), view.end(), c.begin());
  } else {
    ours = time(a, b, c);
  }
  const double theirs =
      median_milliseconds(clblast_gemm(place.peer_device, place.resident, side, a, b, expected));
  require(std::equal(c.begin(), c.end(), expected.begin(),
                     [](float x, float y) { return std::abs(x - y) < 1e-4F * y; }),
          name);
  print_row(name, ours, theirs, report);
}

/// Its peers are in peers.py; the one here is a plain loop on one core.
void compare_track_length(tandem::Engine& engine) {
  constexpr std::size_t points = 1 << 24;
  const std::string name = fmt::format("host/{}/64/track_length/", points);
  if (!wanted(name)) return;
  std::vector<double> latitude(points);
  std::vector<double> longitude(points);
  tandem::transform(engine, tandem::indices(points), latitude, "48 + 2 * sin(1e-4 * x)");
  tandem::transform(engine, tandem::indices(points), longitude, "11 + 3 * cos(7e-5 * x)");
  const auto legs = tandem::zip(latitude, longitude)
                        .adjacent()
                        .map(tandem::Function("great_circle_km(x, y, z, w)")
                                 .define(tandem::cl_source::great_circle));

  tandem::untyped::Result<tandem::Value> length;
  build_everywhere(engine, [&](const auto& options) {
    length = tandem::untyped::reduce(engine, options, legs.query());
  });
  const double ours = median_milliseconds(
      {.run = [&] { length = tandem::untyped::reduce(engine, {}, legs.query()); }});
  double km = 0;
  const auto loop = [&] {
    for (std::size_t i = 1; i < points; ++i) {
      km += reference::haversine(latitude[i - 1], longitude[i - 1], latitude[i], longitude[i]);
    }
  };
  const double theirs = milliseconds_of({.run = loop}, 1, 1, 0)[0];
  require(std::abs(tandem::detail::unpack<double>(length.value) / km - 1) < 1e-9, name);
  print_row(name, ours, theirs, length.report);
}

template <class Real, class Integer>
void compare_all(const Place& place, std::size_t size) {
  compare<Real>(Algorithm::sum, "sum", place, size);
  compare<Integer>(Algorithm::scan, "scan", place, size);
  compare<Integer>(Algorithm::copy_if, "copy_if", place, size);
  compare<Integer>(Algorithm::sort, "sort", place, size);
}

void run_cases() {
  const auto inventory = tandem::platform::discover();
  cl_device_id cpu = nullptr;
  cl_device_id gpu = nullptr;
  for (const tandem::platform::Device& device : inventory.devices) {
    cl_device_id& first = device.info.kind == tandem::DeviceKind::cpu ? cpu : gpu;
    if (!first || device.info.kind == tandem::DeviceKind::dgpu) first = device.handle();
    fmt::print("{}, driver {}\n", device.info.name, device.info.driver_version);
  }
  tandem::Engine all;
  std::optional<tandem::Engine> on_cpu;
  std::vector<Place> places;
  if (gpu) places.push_back({"resident", all, gpu, true});
  if (gpu) places.push_back({"host", all, gpu, false});
  if (cpu) places.push_back({"cpu", on_cpu.emplace(std::span(&cpu, 1)), cpu, true});

  std::setvbuf(stdout, nullptr, _IONBF, 0);
  fmt::print("{:32} {:>10} {:>10} {:>7}  items\n", "place/size/bits/job/", "Tandem ms", "peer ms",
             "ratio");
  for (const Place& place : places) {
    for (const std::size_t size : {1000, 100000, 1 << 27}) {
      compare_all<float, std::uint32_t>(place, size);
      compare_all<double, std::uint64_t>(place, size);
    }
  }
  compare_track_length(all);
  for (const Place& place : places) {
    if (place.peer_device == gpu) compare_gemm(place);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    bench::wanted_parts.assign(argv + 1, argv + argc);
    bench::run_cases();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
