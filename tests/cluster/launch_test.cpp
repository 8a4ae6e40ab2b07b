// Launches on arrays that rank 0 holds.
#include <array>
#include <cstdlib>
#include <cstring>
#include <set>

#include "cluster/fixture.hpp"

namespace tandem::test {
namespace {

using Launches = OnCluster;

TEST_F(Launches, RunEachItemOnceWhateverTheSizeAndTheSplit) {
  for (const std::size_t n : {0, 1, 2, 5, 1001, 70'001}) {
    for (const RunOptions& options : {RunOptions{}, RunOptions{}, unevenly}) {
      std::vector a = on_root(counting(n + 3));

      const Report report = cluster.run(kernel("bump"), options, Grid{n}, inout(a).per_item(), 5);

      EXPECT_TRUE(same(a, tabulate(n + 3, [&](int i) {
                         return i % 7 == 0 || std::cmp_greater_equal(i, n) ? i : 3 * i + 5;
                       })));
      std::uint64_t items = 0;
      for (const DeviceReport& entry : report.devices) items += entry.items;
      EXPECT_EQ(items, n);
    }
  }
}

TEST_F(Launches, SendEachRankOnlyItsPartAndTellEveryRankSo) {
  const std::size_t n = 600;
  const std::vector a = on_root(counting(n));
  std::vector c = on_root(std::vector(n, 0));

  const Report report = cluster.run(kernel("add"), evenly, Grid{n}, in(a).per_item(),
                                    in(a).per_item(), out(c).per_item());

  EXPECT_TRUE(same(c, tabulate(n, [](int i) { return 2 * i; })));
  EXPECT_EQ(report.devices.front().bytes_in, 0U);
  EXPECT_EQ(report.devices.back().items, n / ranks);
  EXPECT_EQ(report.devices.back().bytes_in, 2 * sizeof(int) * n / ranks);
  EXPECT_EQ(report.devices.back().bytes_out, sizeof(int) * n / ranks);
}

TEST_F(Launches, GiveEveryRankTheIdsOfTheWholeGrid) {
  using Seen = std::array<int, 4>;
  std::vector seen = on_root(std::vector<Seen>(4 * 60));

  const Report report =
      cluster.run(kernel("ids"), unevenly, Grid{4, 60}.local(4, 5).offset(0, 100), out(seen));

  EXPECT_TRUE(same(seen, tabulate(4 * 60, [](int i) {
                     return Seen{100 + i / 4, i / 20, 12, 60};
                   })));
  EXPECT_EQ(ranks_used(report), ranks);
}

TEST_F(Launches, UseOneWorkGroupSizeWhereNoneIsStated) {
  using Seen = std::array<int, 4>;
  const Grid grid{32, 512};
  std::vector<Seen> alone(32 * 512);
  std::vector shared = on_root(alone);

  cluster.engine().run(kernel("ids"), grid, out(alone).per_item());
  cluster.run(kernel("ids"), unevenly, grid, out(shared).per_item());

  EXPECT_TRUE(same(shared, alone));
}

TEST_F(Launches, CutAcrossRowsWhereThereAreTooFew) {
  using Seen = std::array<int, 4>;
  std::vector seen = on_root(std::vector<Seen>(600 * 2));

  const Report report =
      cluster.run(kernel("ids"), evenly, Grid{600, 2}.local(1, 2), out(seen).per_item());

  EXPECT_TRUE(same(seen, tabulate(1200, [](int i) { return Seen{i / 600, 0, 1, 2}; })));
  EXPECT_EQ(ranks_used(report), ranks);
}

TEST_F(Launches, CallATouchesFunctionOnlyOnRankZero) {
  const std::uint64_t n = 999;
  const std::vector a = on_root(counting(n));
  std::vector b = a;
  const auto wrapping = [&](const Piece& piece) {
    EXPECT_EQ(rank, 0);
    const std::uint64_t before = (piece.begin[0] + n - 1) % n;
    const std::uint64_t after = piece.end[0] % n;
    return std::vector<Elements>{
        {before, before + 1}, {piece.begin[0], piece.end[0]}, {after, after + 1}};
  };

  cluster.run(kernel("smear"), evenly, Grid{n}, in(a).touches(wrapping), out(b).per_item());

  EXPECT_TRUE(
      same(b, tabulate(n, [](int i) { return ((i + 998) % 999 + i + (i + 1) % 999) % 1009; })));
}

TEST_F(Launches, UpdateEveryPlaneAndAnArrayThatIsPassedTwice) {
  std::vector a = on_root(counting(2 * 501));

  cluster.run(kernel("two_planes"), unevenly, Grid{501}, inout(a).per_item().planes(2, 501));
  cluster.run(kernel("add"), evenly, Grid{1002}, in(a).per_item(), in(a).per_item(),
              out(a).per_item());

  EXPECT_TRUE(same(a, tabulate(1002, [](int i) { return 2 * (i + 1 + i / 501); })));
}

TEST_F(Launches, MergeUndeclaredResults) {
  const std::vector a = on_root(counting(1000));
  std::vector b = on_root(std::vector(1010, -1));

  const Report report = cluster.run(kernel("reverse"), evenly, Grid{1000}, in(a), out(b), 1000);

  EXPECT_TRUE(same(b, tabulate(1010, [](int i) { return i < 1000 ? 999 - i : -1; })));
  EXPECT_EQ(ranks_used(report), ranks);
}

TEST_F(Launches, SendOnlyWhatTheSourceShowsThatEachRankTouches) {
  const std::vector a = on_root(counting(6000));
  std::vector expected = on_root(std::vector(6000, -1));
  std::vector b = expected;
  const Report declared = cluster.run(kernel("blur_rows"), evenly, Grid{10, 600},
                                      in(a).per_row(10).halo(1), out(expected).per_row(10));

  const Report report = cluster.run(kernel("blur_rows"), evenly, Grid{10, 600}, in(a), out(b));

  EXPECT_TRUE(same(b, expected));
  EXPECT_EQ(ranks_used(report), ranks);
  EXPECT_EQ(report.devices.back().bytes_in, declared.devices.back().bytes_in);
}

TEST_F(Launches, RunOnOneRankOnceTheirCopiesConflict) {
  const std::vector a = on_root(counting(1200));
  std::vector b = on_root(std::vector(1, -1));

  const Report report =
      cluster.run(kernel("reverse"), evenly, Grid{1200}, in(a).per_item(), out(b), 1);

  EXPECT_THAT(report.reason, HasSubstr("different values"));
  EXPECT_EQ(report.devices.front().items, 1200U);
}

TEST_F(Launches, SendAWrappingHaloFromTheOtherEnd) {
  mpi::Distributed<int> a = scatter(cluster, on_root(counting(1000)));
  mpi::Distributed<int> b(cluster, a.size());

  const Report report = cluster.run(kernel("smear"), evenly, Grid{1000},
                                    in(a).per_item().wrapping_halo(1), out(b).per_item());

  EXPECT_TRUE(same(
      b, tabulate(1000, [](int i) { return ((i + 999) % 1000 + i + (i + 1) % 1000) % 1009; })));
  EXPECT_EQ(ranks_used(report), ranks);
  EXPECT_THAT(report.advice, testing::Not(HasSubstr("ignored")));
}

TEST_F(Launches, SetAsideAReachThatTheSourceContradicts) {
  const std::vector a = on_root(counting(1000));
  std::vector b = on_root(std::vector(1000, -1));

  const Report report =
      cluster.run(kernel("smear"), evenly, Grid{1000}, in(a).per_item().halo(1), out(b).per_item());

  EXPECT_TRUE(same(
      b, tabulate(1000, [](int i) { return ((i + 999) % 1000 + i + (i + 1) % 1000) % 1009; })));
  EXPECT_EQ(ranks_used(report), ranks);
  EXPECT_THAT(report.advice, HasSubstr("declaration that was ignored"));
  EXPECT_THAT(report.advice, HasSubstr("'a'"));
}

TEST_F(Launches, CountTheCallersValueOnceInAReducedSum) {
  std::vector a = on_root(counting(8000));
  std::vector bins = on_root(std::vector(8, 5));

  const Report report = cluster.run(kernel("tally"), unevenly, Grid{8000}, inout(a).per_item(),
                                    inout(bins).reduced(Reduction::sum));

  EXPECT_TRUE(same(bins, std::vector(8, 1005)));
  EXPECT_TRUE(same(a, tabulate(8000, [](int i) { return i + 1; })));
  EXPECT_EQ(ranks_used(report), ranks);
}

TEST_F(Launches, JoinTheRanksListsAfterTheCallersEntriesAsFarAsThereIsRoom) {
  const std::vector a = on_root(counting(600));
  for (const int room : {0, 1, 250, 310}) {
    std::vector list = on_root(std::vector(room, -1));
    std::vector count = on_root(std::vector(1, 2));

    const Report report = cluster.run(kernel("keep_odd"), unevenly, Grid{600}, in(a).per_item(),
                                      out(list).appended(count), inout(count), room);

    EXPECT_TRUE(same(count, {302}));
    EXPECT_EQ(ranks_used(report), ranks);
    std::set<int> found;
    for (std::size_t i = 0; i < list.size(); ++i) {
      EXPECT_TRUE(i < 2 || i >= 302
                      ? list[i] == -1
                      : list[i] % 2 == 1 && list[i] < 600 && found.insert(list[i]).second)
          << "at " << i << " of " << room;
    }
  }
}

TEST_F(Launches, ShareAnUndeclaredListUnlessItOverflows) {
  const std::vector a = on_root(std::vector(600, 1));
  for (const int room : {602, 601}) {
    std::vector list = on_root(std::vector(610, 7));
    std::vector count = on_root(std::vector(1, 2));

    const Report report =
        cluster.run(kernel("keep_odd"), evenly, Grid{600}, in(a), out(list), inout(count), room);

    EXPECT_TRUE(same(count, {602}));
    EXPECT_TRUE(same(list, tabulate(610, [&](int i) { return i < 2 || i >= room ? 7 : 1; })));
    EXPECT_EQ(ranks_used(report), room == 602 ? ranks : 1);
  }
}

TEST_F(Launches, KeepTheSlotsOfAListThatAreLeftUnwritten) {
  const std::vector a = on_root(tabulate(600, [](int i) { return i == 599 ? -1 : 1; }));
  mpi::Distributed<int> list = scatter(cluster, std::vector(600, 7));
  std::vector count = on_root(std::vector(1, 0));

  const Report report = cluster.run(kernel("keep_odd"), evenly, Grid{600}, in(a).per_item(),
                                    out(list).appended(count), inout(count), 600);

  std::vector values = gather(cluster, list);
  std::ranges::sort(values);
  EXPECT_TRUE(same(values, tabulate(600, [](int i) { return i == 599 ? 7 : 1; })));
  EXPECT_TRUE(same(count, {600}));
  EXPECT_THAT(report.reason, HasSubstr("left unwritten"));
}

TEST_F(Launches, ThatCannotBeSharedRunOnRankZeroAndSayWhy) {
  std::vector a = on_root(counting(80));
  std::vector next = on_root(std::vector(1, 0));
  Array<int> resident(cluster.engine(), counting(80));

  const Report atomic = cluster.run(kernel("take_turns"), evenly, Grid{80}, out(a), inout(next));
  const Report kept = cluster.run(kernel("bump"), evenly, Grid{80}, inout(resident).per_item(), 0);

  EXPECT_TRUE(same(next, {80}));
  EXPECT_EQ(resident.read()[79], rank == 0 ? 3 * 79 : 79);
  EXPECT_THAT(atomic.reason, HasSubstr("atomics"));
  EXPECT_THAT(kept.reason, HasSubstr("is an Array"));
}

TEST_F(Launches, RunOnAChosenRankAndTellEveryRankTheirProgress) {
  std::vector a = on_root(counting(1000));
  double done = 0;
  const RunOptions options{.progress = [&](double fraction) { done = fraction; },
                           .device = ranks - 1};

  const Report report = cluster.run(kernel("bump"), options, Grid{1000}, inout(a).per_item(), 0);

  EXPECT_EQ(report.devices.back().items, 1000U);
  EXPECT_EQ(done, 1);
}

TEST_F(Launches, IgnoreAStructsPaddingWhenRanksCompareScalars) {
  struct Padded {
    char tag;
    int value;
  } padded;
  std::memset(&padded, rank, sizeof padded);
  padded.tag = 0;
  padded.value = 9;
  std::vector a = on_root(counting(10));

  cluster.run(kernel("fill_from"), evenly, Grid{10}, out(a).per_item(), padded);

  EXPECT_TRUE(same(a, std::vector(10, 9)));
}

/// TANDEM_TEST_STREAM_MIB=2200 passes 2 GiB.
TEST_F(Launches, CarryAStreamThatTakesSeveralMessages) {
  const char* const wanted = std::getenv("TANDEM_TEST_STREAM_MIB");
  const std::uint64_t stride = 1 << 20;
  const std::size_t n = wanted ? std::stoul(wanted) : 70;
  std::vector<std::uint8_t> bytes(rank == 0 ? n * stride : 0);
  for (std::size_t i = 0; i < bytes.size(); i += stride) bytes[i] = i / stride % 251;
  mpi::Distributed<std::uint8_t> spread = join(cluster, bytes);
  bytes = {};

  cluster.run(kernel("stamp"), RunOptions{.device = 1}, Grid{n}, inout(spread).per_item(stride),
              stride);
  EXPECT_EQ(spread.read().size(), rank == 1 ? n * stride : 0);
  bytes = gather(cluster, spread);

  for (std::size_t i = 0; i < bytes.size(); i += stride) {
    EXPECT_EQ(bytes[i + stride - 1], i / stride % 251 + 1) << "at byte " << i;
  }
}

}  // namespace
}  // namespace tandem::test
