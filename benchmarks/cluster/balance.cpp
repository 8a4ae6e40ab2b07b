// Usage: cluster_benchmark ITEMS STEPS, under mpirun: see `run`.
// How well a compute-bound job is shared between unequal ranks, against each rank alone and against
// an equal split. Every result is checked.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iostream>
#include <string>
#include <tandem/mpi.hpp>
#include <vector>

#include "fixed_point.cl.hpp"
#include "samples/reference.hpp"

namespace {

using tandem::Grid, tandem::out, tandem::RunOptions;
using Results = std::vector<std::uint64_t>;

double seconds_of(const std::function<void()>& job) {
  const auto start = std::chrono::steady_clock::now();
  job();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_of(int count, const std::function<double()>& measure) {
  std::vector<double> values(count);
  std::ranges::generate(values, measure);
  std::ranges::sort(values);
  return values[count / 2];
}

class Contest {
 public:
  Contest(std::size_t items, std::uint32_t steps)
      : items_(items),
        steps_(steps),
        kernel_(cluster_.compile(tandem::cl_source::fixed_point, "fixed_point")),
        expected_(cluster_.rank() == 0 ? items : 0) {
    for (std::size_t i = 0; i < expected_.size(); ++i)
      expected_[i] = reference::fixed_point(i, steps);
  }

  void run() {
    double rate = 0;
    double own_rate = 0;
    for (int rank = 0; rank < cluster_.size(); ++rank) {
      const double seconds = alone(rank);
      rate += 1 / seconds;
      if (rank == cluster_.rank()) own_rate = 1 / seconds;
      say(fmt::format("Rank {} alone: {:.3f} s", rank, seconds));
    }
    say(fmt::format("Ideal: {:.3f} s\n\n{:<28} {:>8} {:>11} {:>17}", 1 / rate, "", "seconds",
                    "efficiency", "over equal split"));

    const double first = from_root({});
    const double warm = median_of(7, [&] { return from_root({}); });
    tandem::mpi::Distributed<std::uint64_t> spread(cluster_, items_);
    for (int launch = 0; launch < 7; ++launch) in_place(spread);
    const double distributed = median_of(5, [&] { return in_place(spread); });
    const RunOptions evenly{.split = std::vector<double>(cluster_.size(), 1)};
    const double equal = median_of(3, [&] { return from_root(evenly); });
    const double unconnected = median_of(3, [&] { return side_by_side(own_rate / rate); });

    for (const auto& [name, seconds] : {std::pair{"Ideal shares, no messages", unconnected},
                                        {"Equal split", equal},
                                        {"From rank 0, first launch", first},
                                        {"From rank 0, warm", warm},
                                        {"Distributed, launches 8-12", distributed}}) {
      say(fmt::format("{:<28} {:>8.3f} {:>11.3f} {:>17.2f}", name, seconds, 1 / (seconds * rate),
                      equal / seconds));
    }
    say(fmt::format("\nA launch of one item on each rank: {:.0f} us", 1e6 * overhead(evenly)));
  }

 private:
  void say(const std::string& line) const {
    if (cluster_.rank() == 0) fmt::print("{}\n", line);
  }

  void check(const Results& results) {
    cluster_.together([&] {
      if (results != expected_) throw tandem::Error("The result is wrong.");
    });
  }

  /// On its own engine, with no network, while the others sleep. The best of three runs.
  double alone(int rank) {
    double seconds = 0;
    cluster_.together([&] {
      if (cluster_.rank() != rank) return;
      Results results(items_);
      const auto launch = [&](const Grid& grid) {
        return seconds_of(
            [&] { cluster_.engine().run(kernel_, grid, out(results).per_item(), steps_); });
      };
      launch(Grid{items_}.only({0, 0, 4096}));  // PoCL compiles again for a small piece.
      seconds = std::min({launch(Grid{items_}), launch(Grid{items_}), launch(Grid{items_})});
    });
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, rank, MPI_COMM_WORLD);
    return seconds;
  }

  /// What the host allows when all ranks work at once, which their times alone do not show.
  double side_by_side(double share) {
    Results results(items_);
    const auto groups = static_cast<std::size_t>(std::lround(share * items_ / 256));
    return seconds_of([&] {
      cluster_.together([&] {
        const Grid part = Grid{items_}.only({0, 0, 256 * groups});
        cluster_.engine().run(kernel_, part, out(results).per_item(), steps_);
      });
    });
  }

  double from_root(const RunOptions& options) {
    Results results(expected_.size());
    const double seconds = seconds_of(
        [&] { cluster_.run(kernel_, options, Grid{items_}, out(results).per_item(), steps_); });
    check(results);
    return seconds;
  }

  double in_place(tandem::mpi::Distributed<std::uint64_t>& results) {
    const double seconds =
        seconds_of([&] { cluster_.run(kernel_, Grid{items_}, out(results).per_item(), steps_); });
    check(gather(cluster_, results));
    return seconds;
  }

  double overhead(const RunOptions& evenly) {
    const tandem::Kernel trivial =
        cluster_.compile("kernel void one(global int* a) { a[get_global_id(0)] = 1; }", "one");
    tandem::mpi::Distributed<int> few(cluster_, cluster_.size());
    return median_of(101, [&] {
      return seconds_of(
          [&] { cluster_.run(trivial, evenly, Grid{few.size()}, out(few).per_item()); });
    });
  }

  const std::size_t items_;
  const std::uint32_t steps_;
  tandem::mpi::Cluster cluster_{MPI_COMM_WORLD, {.disk_cache = false}};
  const tandem::Kernel kernel_;
  Results expected_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw tandem::Error("Start this with benchmarks/cluster/run.");
  const tandem::mpi::Session session;
  Contest(std::stoul(argv[1]), std::stoul(argv[2])).run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
