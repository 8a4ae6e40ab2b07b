// Seeded sequences of launches, over both kinds of array and under every kind of split.
#include <array>
#include <cstdlib>
#include <random>

#include "cluster/fixture.hpp"

namespace tandem::test {
namespace {

constexpr int length = 3000;

/// An array of the cluster, and on every rank what it should hold.
struct Twin {
  std::vector<int> expected;
  std::vector<int> range;
  std::optional<mpi::Distributed<int>> spread;

  [[nodiscard]] Memory read() const { return spread ? in(*spread) : in(range); }
  [[nodiscard]] Memory updated() { return spread ? inout(*spread) : inout(range); }
  [[nodiscard]] Memory written() { return spread ? out(*spread) : out(range); }
};

class Sequences : public OnCluster {
 protected:
  int below(int limit) { return static_cast<int>(random_() % limit); }

  Twin any_twin(bool distributed) {
    Twin twin{tabulate(length, [&](int) { return below(1000); })};
    twin.range = on_root(twin.expected);
    if (distributed) twin.spread = scatter(cluster, twin.range);
    return twin;
  }

  RunOptions any_options() {
    RunOptions options;
    if (below(3) == 0) options.progress = [](double) {};
    if (below(3) == 0) return options;
    options.split = tabulate(ranks, [&](int) { return below(3) * 1.0; });
    options.split[below(ranks)] += 1;
    return options;
  }

  /// Writes `to`, which is not `from`.
  void any_launch(const Twin& from, Twin& to) {
    const int n = std::array{1 + below(5), 1 + below(length), length - below(9)}[below(3)];
    const RunOptions options = any_options();
    const auto run = [&](const char* name, const Grid& grid, const auto&... arguments) {
      cluster.run(kernel(name), options, grid, arguments...);
    };
    const std::vector<int>& a = from.expected;
    std::vector<int>& b = to.expected;
    const auto reach = [&](const Memory& memory) {
      return below(4) == 0 ? memory : memory.per_item();
    };
    const Memory input = reach(from.read());
    const Memory output = reach(to.written());

    switch (below(6)) {
      case 0: {
        const int first = below(length - n + 1);
        run("add", Grid{n}.offset(first), input, to.read().per_item(), output);
        for (int i = first; i < first + n; ++i) b[i] += a[i];
        break;
      }
      case 1:
        run("add_first", Grid{n}, input, from.read(), output);
        for (int i = 0; i < n; ++i) b[i] = a[i] + a[0];
        break;
      case 2:
        run("blur_rows", Grid{1, n}, from.read().per_row(1).halo(1 + below(900)), output);
        for (int i = 0; i < n; ++i)
          b[i] = (a[std::max(i - 1, 0)] + a[i] + a[std::min(i + 1, n - 1)]) % 1009;
        break;
      case 3:
        run("two_planes", Grid{(n + 1) / 2}, to.updated().per_item().planes(2, (n + 1) / 2));
        for (int i = 0; i < (n + 1) / 2 * 2; ++i) b[i] += 1 + i / ((n + 1) / 2);
        break;
      case 4: {
        const auto mirrored = [n](const Piece& piece) {
          return std::vector<Elements>{{n - piece.end[0], n - piece.begin[0]}};
        };
        run("reverse", Grid{n}, input, to.written().touches(mirrored), n);
        for (int i = 0; i < n; ++i) b[n - 1 - i] = a[i];
        break;
      }
      default:
        // An `in` that the kernel writes stays as it was.
        run("tally", Grid{n}, input, to.updated().reduced(Reduction::sum));
        for (int i = 0; i < n; ++i) ++b[a[i] % 8];
    }
  }

 private:
  std::mt19937 random_{1};
};

/// TANDEM_TEST_SEQUENCES runs more of them.
TEST_F(Sequences, GiveWhatTheHostComputes) {
  const char* const wanted = std::getenv("TANDEM_TEST_SEQUENCES");
  for (int sequence = 0; sequence < (wanted ? std::stoi(wanted) : 12); ++sequence) {
    std::array twins{any_twin(true), any_twin(true), any_twin(false), any_twin(false)};
    for (int step = 0; step < 12; ++step) {
      const int from = below(4);
      any_launch(twins[from], twins[(from + 1 + below(3)) % 4]);
    }

    for (const Twin& twin : twins) {
      EXPECT_TRUE(same(twin.spread ? gather(cluster, *twin.spread) : twin.range, twin.expected))
          << "in sequence " << sequence;
    }
  }
}

}  // namespace
}  // namespace tandem::test
