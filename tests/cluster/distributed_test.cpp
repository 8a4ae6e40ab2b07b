#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "cluster/fixture.hpp"

namespace tandem::test {
namespace {

class DistributedArrays : public OnCluster {
 protected:
  /// Cuts `values` at seeded places, some of which coincide.
  template <class T>
  mpi::Distributed<T> cut_anywhere(const std::vector<T>& values) {
    std::vector<std::size_t> cuts{0, values.size()};
    for (int r = 1; r < ranks; ++r)
      cuts.push_back(random() % 4 == 0 ? 0 : random() % (values.size() + 1));
    std::ranges::sort(cuts);
    return join(cluster, std::span(values).subspan(cuts[rank], cuts[rank + 1] - cuts[rank]));
  }

  std::mt19937 random{9};
};

TEST_F(DistributedArrays, StartZeroedInEqualBlocksThatEachRankFills) {
  mpi::Distributed<int> a(cluster, 600);
  const auto [first, end] = a.block();
  EXPECT_EQ(first, 600U / ranks * rank);
  EXPECT_EQ(end - first, 600U / ranks);
  EXPECT_TRUE(same(a, std::vector(600, 0)));

  {
    const View<int> block = a.overwrite();
    std::iota(block.begin(), block.end(), static_cast<int>(first));
  }

  EXPECT_TRUE(same(a, counting(600)));
}

TEST_F(DistributedArrays, ExchangeHalosWhileTheirBoundariesShift) {
  const int width = 50;
  const int height = 301;
  std::vector expected = tabulate(width * height, [](int i) { return i * 7 % 1009; });
  mpi::Distributed<int> now = scatter(cluster, on_root(expected));
  mpi::Distributed<int> next(cluster, now.size());

  for (const RunOptions& options :
       {evenly, unevenly, RunOptions{}, RunOptions{.device = 1}, RunOptions{}, evenly}) {
    cluster.run(kernel("blur_rows"), options, Grid{width, height}, in(now).per_row(width).halo(1),
                out(next).per_row(width));
    std::swap(now, next);
    expected = tabulate(expected.size(), [&](int i) {
      return (expected[i < width ? i : i - width] + expected[i] +
              expected[i + width < width * height ? i + width : i]) %
             1009;
    });
  }

  EXPECT_TRUE(same(now, expected));
}

TEST_F(DistributedArrays, MoveOnlyTheirHalosOnceInPlace) {
  const int width = 50;
  mpi::Distributed<int> now(cluster, width * 300);
  mpi::Distributed<int> next(cluster, now.size());

  const Report report = cluster.run(kernel("blur_rows"), evenly, Grid{width, 300},
                                    in(now).per_row(width).halo(1), out(next).per_row(width));

  EXPECT_EQ(report.devices.back().bytes_in, width * sizeof(int));
  EXPECT_EQ(report.devices.back().bytes_out, width * sizeof(int));
  EXPECT_EQ(next.read().size(), now.size() / ranks);
}

TEST_F(DistributedArrays, KeepTheirBlocksWhenALaunchTouchesOnlyAPart) {
  mpi::Distributed<int> a = scatter(cluster, on_root(counting(600)));

  cluster.run(kernel("bump"), Grid{20}, inout(a).per_item(), 0);

  EXPECT_EQ(a.block().end - a.block().begin, 600U / ranks);
  EXPECT_TRUE(same(a, tabulate(600, [](int i) { return i < 20 && i % 7 != 0 ? 3 * i : i; })));
}

TEST_F(DistributedArrays, ReportTheirWayToRankZeroAndBack) {
  mpi::Distributed<int> a(cluster, 600);

  const Report report =
      cluster.run(kernel("two_planes"), RunOptions{.device = 0}, Grid{300}, inout(a));

  EXPECT_EQ(report.devices.back().bytes_out, 600 / ranks * sizeof(int));
  EXPECT_EQ(report.devices.back().bytes_in, 600 / ranks * sizeof(int));
  EXPECT_EQ(a.block().end - a.block().begin, 600U / ranks);
}

TEST_F(DistributedArrays, MixWithRankZerosRangesUnderAnyReach) {
  const int n = 1002;
  mpi::Distributed<int> a = cut_anywhere(counting(n));
  mpi::Distributed<int> b = cut_anywhere(std::vector(n + 5, -1));
  mpi::Distributed<int> bins(cluster, 8);
  const std::vector ones = on_root(std::vector(n, 1));
  std::vector c = on_root(std::vector(n, 0));

  cluster.run(kernel("two_planes"), unevenly, Grid{n / 2}, inout(a).per_item().planes(2, n / 2));
  cluster.run(kernel("reverse"), evenly, Grid{n}, in(a).per_item(), out(b), n);
  cluster.run(kernel("add"), unevenly, Grid{n}, in(b), in(ones).per_item(), out(c).per_item());
  cluster.run(kernel("tally"), Grid{n / 2}, inout(a).per_item(),
              inout(bins).reduced(Reduction::sum));
  cluster.run(kernel("tally"), Grid{n / 2}, inout(a).per_item(), inout(bins));

  const auto after_planes = [&](int i) { return i + 1 + i / (n / 2); };
  EXPECT_TRUE(same(a, tabulate(n, [&](int i) { return after_planes(i) + (i < n / 2 ? 2 : 0); })));
  EXPECT_TRUE(
      same(b, tabulate(n + 5, [&](int i) { return i < n ? after_planes(n - 1 - i) : -1; })));
  EXPECT_TRUE(same(c, tabulate(n, [&](int i) { return after_planes(n - 1 - i) + 1; })));
  EXPECT_EQ(reduce(cluster, bins), n);
}

TEST_F(DistributedArrays, SumToTheSameBitsAsOneEngineWhereverTheyAreCut) {
  for (const std::size_t n : {0, 1, 2, 3, 1000, 65'536, 200'003, 200'003}) {
    const std::vector values = tabulate(n, [&](int) {
      return std::ldexp(static_cast<float>(random() % 2001) - 1000,
                        static_cast<int>(random() % 24));
    });

    const float total = reduce(cluster, cut_anywhere(values));

    EXPECT_EQ(std::bit_cast<std::uint32_t>(total),
              std::bit_cast<std::uint32_t>(reduce(cluster.engine(), values)))
        << n << " elements";
  }
}

TEST_F(DistributedArrays, AreScannedAcrossRanks) {
  for (const std::size_t n : {0, 1, 5, 10'001}) {
    const std::vector values = tabulate(n, [](int i) { return i % 13; });
    std::vector<int> inclusive(n);
    std::vector<int> exclusive(n);
    std::inclusive_scan(values.begin(), values.end(), inclusive.begin());
    std::exclusive_scan(values.begin(), values.end(), exclusive.begin(), 100);
    mpi::Distributed<int> input = cut_anywhere(values);
    mpi::Distributed<int> output(cluster, n);

    inclusive_scan(cluster, input, output);
    exclusive_scan(cluster, input, input, 100);

    EXPECT_TRUE(same(output, inclusive));
    EXPECT_TRUE(same(input, exclusive));
  }
}

TEST_F(DistributedArrays, HaveExactSumsThoughARanksOwnPassesTheType) {
  const auto sign = [](int i) { return i < 50 ? 1 << 30 : -(1 << 30); };
  const mpi::Distributed<int> even = scatter(cluster, on_root(tabulate(100, sign)));
  const mpi::Distributed<int> uneven = scatter(cluster, on_root(tabulate(96, sign)));
  mpi::Distributed<int> totals(cluster, 100);

  EXPECT_EQ(reduce(cluster, even), 0);
  EXPECT_EQ(mpi::reduce<int>(cluster, uneven), 0);
  EXPECT_THROW((void)reduce(cluster, uneven), ArgumentError);
  inclusive_scan(cluster, even, totals);
  EXPECT_EQ(mpi::reduce<int>(cluster, totals), 0);  // They wrap, and add up to 2500 << 30.
  mpi::Distributed<short> narrow(cluster, 100);
  const mpi::Distributed<int> thousands = scatter(cluster, on_root(std::vector<int>(100, 1000)));
  EXPECT_THROW(inclusive_scan(cluster, thousands, narrow), ArgumentError);
}

TEST_F(DistributedArrays, AreReducedInOrderByAnOperatorThatDoesNotCommute) {
  const mpi::Distributed<int> a = scatter(cluster, on_root(counting(100)));

  EXPECT_EQ(reduce(cluster, a, Operator("y != 0 ? y : x", 0)), 99);
}

}  // namespace
}  // namespace tandem::test
