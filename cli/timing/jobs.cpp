#include "cli/timing/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <future>
#include <memory>
#include <stdexcept>
#include <thread>

#include "fixed_point.cl.hpp"
#include "haversine.cl.hpp"
#include "heat.cl.hpp"
#include "mandelbrot.cl.hpp"
#include "nbody.cl.hpp"
#include "samples/reference.hpp"
#include "vector_add.cl.hpp"

namespace bench {
namespace {

using tandem::in, tandem::out, tandem::Grid, tandem::to_argument;
namespace cl_source = tandem::cl_source;

constexpr std::uint32_t spoilt = 0xFFFFFFFF;

/// Calls `each(i)` for every `i` below `count`, on all cores.
template <class Each>
void in_parallel(std::size_t count, const Each& each) {
  const std::size_t parts = std::max(std::thread::hardware_concurrency(), 1U);
  std::vector<std::jthread> threads;
  threads.reserve(parts);
  for (std::size_t part = 0; part < parts; ++part) {
    threads.emplace_back([&each, begin = count * part / parts, end = count * (part + 1) / parts] {
      for (std::size_t i = begin; i < end; ++i) each(i);
    });
  }
}

/// Makes `values` hold at least `count` numbers from -60 to 60.
void grow_input(std::vector<float>& values, std::size_t count, std::uint32_t multiplier) {
  if (values.size() >= count) return;
  values = std::vector<float>(count);
  in_parallel(count, [&](std::size_t i) {
    values[i] = (static_cast<std::uint32_t>(i) * multiplier >> 8) * (120 * 0x1p-24F) - 60;
  });
}

template <class Real>
Job haversine_over(std::span<const Real> latitude, std::span<const Real> longitude,
                   std::span<Real> legs, double tolerance_km) {
  return {cl_source::haversine,
          "haversine",
          sizeof(Real) == 8 ? "-D USE_DOUBLE" : "",
          Grid{legs.size()},
          {in(latitude).per_item().halo(1), in(longitude).per_item().halo(1), out(legs).per_item()},
          [=](std::size_t i) {
            const auto km = reference::haversine<double>(latitude[i], longitude[i], latitude[i + 1],
                                                         longitude[i + 1]);
            return std::abs(legs[i] - km) < tolerance_km;
          }};
}

std::size_t width_for(std::size_t n) { return static_cast<std::size_t>(std::sqrt(n)); }

}  // namespace

std::size_t Job::items() const { return grid.size()[0] * grid.size()[1]; }

const tandem::Memory& Job::output() const {
  for (const tandem::Argument& argument : arguments) {
    const auto* memory = std::get_if<tandem::Memory>(&argument);
    if (memory && memory->direction == tandem::Direction::out) return *memory;
  }
  throw std::logic_error("A job needs an output.");
}

Job Job::undeclared() const {
  Job job = *this;
  for (tandem::Argument& argument : job.arguments) {
    if (auto* memory = std::get_if<tandem::Memory>(&argument)) memory->reach = {};
  }
  return job;
}

void Job::spoil_output() const {
  std::byte* const data = output().data;
  in_parallel(output().bytes / 4, [data](std::size_t i) { std::memcpy(data + 4 * i, &spoilt, 4); });
}

void Job::check_output() const {
  const std::byte* const data = output().data;
  std::atomic<std::size_t> unwritten = 0;
  in_parallel(output().bytes / 4, [data, &unwritten](std::size_t i) {
    if (std::memcmp(data + 4 * i, &spoilt, 4) == 0) ++unwritten;
  });
  const std::size_t stride = items() / checks | 1;
  std::atomic<std::size_t> wrong = 0;
  in_parallel(items() / stride, [&](std::size_t i) {
    if (!is_right(i * stride)) ++wrong;
  });
  if (unwritten + wrong > 0) {
    throw std::runtime_error(fmt::format("{} words unwritten, and {} of {} checked items wrong",
                                         unwritten.load(), wrong.load(), items() / stride));
  }
}

template <class T>
std::span<T> Jobs::make_room(std::size_t inputs, std::size_t outputs) {
  auto first = std::async(std::launch::async, [&] { grow_input(x_, inputs, 2654435761U); });
  auto second = std::async(std::launch::async, [&] { grow_input(y_, inputs, 2246822519U); });
  if (result_.size() < outputs * sizeof(T)) result_ = std::vector<std::byte>(outputs * sizeof(T));
  first.get();
  second.get();
  return {reinterpret_cast<T*>(result_.data()), outputs};
}

std::size_t Jobs::bytes() const { return (x_.size() + y_.size()) * sizeof(float) + result_.size(); }

Job Jobs::vector_add(std::size_t n) {
  const auto c = make_room<float>(n + 1, n);  // One spare, so that haversine(n) allocates nothing.
  const std::span a(x_.data(), n);
  const std::span b(y_.data(), n);
  return {cl_source::vector_add,
          "vector_add",
          "",
          Grid{n},
          {in(a).per_item(), in(b).per_item(), out(c).per_item()},
          [=](std::size_t i) { return c[i] == a[i] + b[i]; }};
}

Job Jobs::haversine(std::size_t n) {
  const auto legs = make_room<float>(n + 1, n);
  return haversine_over<float>({x_.data(), n + 1}, {y_.data(), n + 1}, legs, 0.1);
}

Job Jobs::haversine_double(std::size_t n) {
  const auto legs = make_room<double>(n + 1, n);
  const auto latitude = std::make_shared<std::vector<double>>(x_.data(), x_.data() + n + 1);
  const auto longitude = std::make_shared<std::vector<double>>(y_.data(), y_.data() + n + 1);
  Job job = haversine_over<double>(*latitude, *longitude, legs, 1e-9);
  job.is_right = [latitude, longitude, test = job.is_right](std::size_t i) { return test(i); };
  return job;
}

Job Jobs::fixed_point(std::size_t n, std::uint32_t steps) {
  const auto result = make_room<std::uint64_t>(0, n);
  return {cl_source::fixed_point,
          "fixed_point",
          "",
          Grid{n},
          {out(result).per_item(), to_argument(steps)},
          [=](std::size_t i) { return result[i] == reference::fixed_point(i, steps); },
          1 << 10};
}

Job Jobs::mandelbrot(std::size_t n, std::uint32_t limit) {
  const std::size_t width = width_for(n);
  const std::size_t height = n / width;
  const float pixel = 3.2F / width;
  const auto steps = make_room<std::uint32_t>(0, width * height);
  return {cl_source::mandelbrot,
          "mandelbrot",
          "",
          Grid{width, height},
          {out(steps).per_row(width), to_argument(pixel), to_argument(limit)},
          [=](std::size_t i) {
            return steps[i] == reference::mandelbrot(i, width, height, pixel, limit);
          },
          1 << 12};
}

Job Jobs::heat(std::size_t n) {
  const std::size_t width = width_for(n);
  const std::size_t height = n / width;
  const auto next = make_room<float>(n, width * height);
  const std::span now(x_.data(), next.size());
  return {cl_source::heat,
          "heat",
          "",
          Grid{width, height},
          {in(now).per_row(width).halo(1), out(next).per_row(width)},
          [=](std::size_t i) { return std::abs(next[i] - reference::heat(now, width, i)) < 1e-4; }};
}

Job Jobs::nbody(std::size_t n) {
  using reference::Body;
  constexpr float dt = 1;
  const auto next = make_room<Body>(2 * n, n);
  const auto cloud = std::make_shared<std::vector<Body>>();
  for (std::size_t i = 0; i < n; ++i) {
    cloud->push_back({x_[i] / 60, y_[i] / 60, x_[i] * y_[n + i] / 3600, 1.0F / n});
  }
  return {cl_source::nbody,
          "nbody",
          "",
          Grid{n},
          {in(*cloud).per_item(), in(*cloud), out(next).per_item(), to_argument(dt)},
          [=](std::size_t i) { return reference::nbody_error(*cloud, *cloud, next, dt, i) < 1e-3; },
          1 << 8};
}

}  // namespace bench
