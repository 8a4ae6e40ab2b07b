// Runs one job three ways on one host, and times them: one engine, an OpenMP thread for each GPU,
// and an MPI rank for each GPU. The last two are compared by Noaje, Krajecki and Jaillet (2010),
// "MultiGPU computing using MPI or OpenMP". Start as many ranks as there are GPUs:
//
//     mpirun -n 2 --bind-to none three_ways
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <tandem/mpi.hpp>
#include <vector>

#include "fixed_point.cl.hpp"
#include "reference.hpp"
#include "sample.hpp"

using tandem::out, tandem::Grid;
using Results = std::vector<std::uint64_t>;

constexpr std::uint32_t steps = 256;
constexpr int warming_runs = 4;
constexpr int timed_runs = 5;

/// The median of warm runs.
static double seconds_of(const std::function<void()>& job) {
  std::vector<std::chrono::duration<double>> times;
  for (int run = 0; run < warming_runs + timed_runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    job();
    if (run >= warming_runs) times.emplace_back(std::chrono::steady_clock::now() - start);
  }
  std::ranges::sort(times);
  return times[timed_runs / 2].count();
}

static void show(std::string_view way, double seconds, const Results& results) {
  fmt::print("{:9.2f} ms  {}. ", 1e3 * seconds, way);
  sample::check(results.size(),
                [&](std::size_t i) { return results[i] == reference::fixed_point(i, steps); });
}

static tandem::Kernel built_on(tandem::Engine& engine) {
  const tandem::Kernel kernel = engine.compile(tandem::cl_source::fixed_point, "fixed_point");
  kernel.wait_until_built();
  return kernel;
}

static void by_one_engine(const std::string& selector, std::size_t n) {
  tandem::Engine engine(selector);
  const tandem::Kernel kernel = built_on(engine);
  Results results(n);

  const double seconds =
      seconds_of([&] { engine.run(kernel, Grid{n}, out(results).per_item(), steps); });

  show(fmt::format("One engine with {} devices", engine.devices().size()), seconds, results);
}

/// As it is usually written: the threads share the array, and each takes an equal part.
static void by_threads(const std::string& selector, std::size_t n) {
  const tandem::Engine all(selector);
  std::vector<tandem::Engine> engines;
  std::vector<tandem::Kernel> kernels;
  for (const tandem::Device& device : all.devices()) {
    kernels.push_back(built_on(engines.emplace_back(device.id)));
  }
  const int threads = static_cast<int>(engines.size());
  Results results(n);

  const double seconds = seconds_of([&] {
    std::exception_ptr failure;
#pragma omp parallel for num_threads(threads)
    for (int t = 0; t < threads; ++t) {
      const std::size_t first = n * t / threads;
      const std::size_t end = n * (t + 1) / threads;
      try {
        engines[t].run(kernels[t], Grid{end - first}.offset(first), out(results).per_item(), steps);
      } catch (...) {
#pragma omp critical
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  });

  show(fmt::format("{} OpenMP threads", threads), seconds, results);
}

static void by_ranks(tandem::mpi::Cluster& cluster, std::size_t n) {
  const tandem::Kernel kernel = cluster.compile(tandem::cl_source::fixed_point, "fixed_point");
  Results results;
  cluster.together([&] { results.resize(cluster.rank() == 0 ? n : 0); });

  tandem::Report report;
  const double seconds =
      seconds_of([&] { report = cluster.run(kernel, Grid{n}, out(results).per_item(), steps); });

  if (cluster.rank() != 0) return;
  show(fmt::format("{} MPI ranks", cluster.size()), seconds, results);
  fmt::print("\n{}", to_string(report));
}

static void three_ways(std::size_t n) {
  const auto is_gpu = [](const tandem::Device& device) {
    return device.kind == tandem::DeviceKind::igpu || device.kind == tandem::DeviceKind::dgpu;
  };
  const tandem::mpi::Session session;
  // Without a GPU, the CPU's devices stand in.
  const std::string selector = std::ranges::any_of(tandem::list_devices(), is_gpu) ? "gpu" : "all";
  tandem::mpi::Cluster cluster(MPI_COMM_WORLD, {.devices = selector});

  // The other ranks sleep meanwhile.
  cluster.together([&] {
    if (cluster.rank() != 0) return;
    by_one_engine(selector, n);
    by_threads(selector, n);
  });
  by_ranks(cluster, n);
}

int main(int argc, char** argv) { return sample::start(argc, argv, "ITEMS", 1 << 20, three_ways); }
