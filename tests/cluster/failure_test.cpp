// Each expectation is checked on every rank.
#include <array>
#include <atomic>
#include <cstdlib>
#include <new>
#include <stdexcept>

#include "cluster/fixture.hpp"
#include "driver/control.hpp"

/// Makes this rank run out of memory for pieces, which are aligned to pages.
static std::atomic<bool> out_of_pages = false;

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  const auto step = static_cast<std::size_t>(alignment);
  void* const pages = out_of_pages ? nullptr : std::aligned_alloc(step, (bytes / step + 1) * step);
  return pages ? pages : throw std::bad_alloc();
}
void operator delete(void* pages, std::align_val_t) noexcept { std::free(pages); }
void operator delete(void* pages, std::size_t, std::align_val_t) noexcept { std::free(pages); }

namespace tandem::test {
namespace {

class Failures : public OnCluster {
 protected:
  void bump(const RunOptions& options, int n = 3000, int k = 0) {
    cluster.run(bumping, options, Grid{n}, inout(a).per_item(), k);
  }

  void TearDown() override {
    a = on_root(counting(3000));
    bump(evenly);
    EXPECT_TRUE(same(a, tabulate(3000, [](int i) { return i % 7 == 0 ? i : 3 * i; })));
  }

  const Kernel bumping = kernel("bump");
  std::vector<int> a = on_root(counting(3000));
  const std::string but_last = "but rank " + std::to_string(ranks - 1) + " ";
};

TEST_F(Failures, RanksThatDisagreeAboutALaunchAreToldHow) {
  const Kernel other = kernel("two_planes");

  EXPECT_THAT(message_of<ArgumentError>([&] { bump({}, last ? 2999 : 3000); }),
              HasSubstr("rank 0 has the grid 3000, " + but_last + "has the grid 2999"));
  EXPECT_THAT(message_of<ArgumentError>([&] { bump({}, 3000, last); }),
              HasSubstr(but_last + "passes the int 1 as argument 2"));
  EXPECT_THAT(message_of<ArgumentError>([&] { bump(last ? evenly : RunOptions{}); }),
              HasSubstr("has the split"));
  EXPECT_THAT(
      message_of<ArgumentError>([&] { cluster.run(last ? other : bumping, Grid{1}, inout(a), 0); }),
      HasSubstr(but_last + "runs kernel 'two_planes'"));
  EXPECT_THAT(message_of<ArgumentError>(
                  [&] { cluster.run(bumping, Grid{1}, last ? inout(a).per_item() : inout(a), 0); }),
              HasSubstr("inout(int).per_item(1)"));
  EXPECT_TRUE(same(a, counting(3000)));
}

TEST_F(Failures, RanksThatMakeDifferentCallsAreToldWhich) {
  const mpi::Distributed<int> b(cluster, 10);

  EXPECT_THAT(message_of<ArgumentError>([&] { last ? (void)reduce(cluster, b) : bump({}); }),
              HasSubstr(but_last + "reduces distributed array"));
  EXPECT_THAT(message_of<ArgumentError>([&] { mpi::Distributed<int>(cluster, 10 + last); }),
              HasSubstr("of 11 elements"));
  EXPECT_THAT(message_of<ArgumentError>(
                  [&] { (void)cluster.compile(cl_source::kernels, "bump", last ? "-DN=1" : ""); }),
              HasSubstr("has the build options '-DN=1'"));
}

TEST_F(Failures, ABadArgumentOnOneRankIsAnErrorOnAll) {
  mpi::Distributed<int> b(cluster, 3000);
  const auto bump_distributed = [&] { cluster.run(bumping, Grid{3000}, inout(b).per_item(), 0); };

  EXPECT_THAT(message_of<ArgumentError>([&] { bump({}, 3001); }),
              AllOf(HasSubstr("Rank 0"), HasSubstr("needs 3001 elements")));
  EXPECT_THAT(message_of<ArgumentError>([&] { bump({.split = {1}}); }),
              HasSubstr("ranks. Give one weight for each"));
  EXPECT_THAT(message_of<ArgumentError>([&] { mpi::Distributed<int>(cluster, -1); }),
              HasSubstr("does not fit"));
  EXPECT_THAT(message_of<ArgumentError>(
                  [&] { cluster.engine().run(bumping, Grid{1}, inout(b).per_item(), 0); }),
              HasSubstr("Run the kernel on their Cluster"));
  const auto view = last ? std::optional(b.write()) : std::nullopt;
  EXPECT_THAT(message_of<ArgumentError>(bump_distributed),
              AllOf(HasSubstr(last_rank), HasSubstr("still a view")));
}

TEST_F(Failures, VerifyingFindsAWrongReach) {
  std::vector b = a;

  EXPECT_THAT(message_of<VerifyError>([&] {
                cluster.run(kernel("smear"), RunOptions{.verify = true}, Grid{3000},
                            in(a).per_item(), out(b).per_item());
              }),
              HasSubstr("outside its reach"));
}

TEST_F(Failures, ACallbackThatThrowsOnAnyRankIsAnErrorOnAll) {
  for (int thrower = 0; thrower < ranks; ++thrower) {
    RunOptions options = unevenly;
    if (rank == thrower) options.progress = [](double) { throw std::logic_error("No more."); };

    EXPECT_THAT(message_of<Error>([&] { bump(options); }),
                AllOf(HasSubstr("Rank " + std::to_string(thrower)), HasSubstr("No more.")));
  }
  EXPECT_THAT(message_of<Error>([&] {
                cluster.together([&] {
                  if (last) throw std::runtime_error("No such file.");
                });
              }),
              AllOf(HasSubstr(last_rank), HasSubstr("No such file.")));
}

TEST_F(Failures, ATouchesFunctionThatThrowsWhileOtherPiecesTravelIsAnErrorOnAll) {
  const auto until_the_end = [](const Piece& piece) {
    if (piece.begin[0] > 0 && piece.end[0] == 3000) throw std::out_of_range("No such row.");
    return std::vector<Elements>{{piece.begin[0], piece.end[0]}};
  };

  EXPECT_THAT(message_of<Error>([&] {
                cluster.run(bumping, evenly, Grid{3000}, inout(a).touches(until_the_end), 0);
              }),
              HasSubstr("No such row."));
}

TEST_F(Failures, ARankWithNoMemoryForItsPartIsAnErrorOnAllAndLosesNoData) {
  const int n = 300'000;
  const std::vector from = on_root(counting(n));
  std::vector to = from;
  mpi::Distributed<int> spread = scatter(cluster, from);
  const Kernel smear = kernel("smear");
  const RunOptions on_last{.device = ranks - 1};

  out_of_pages = last;
  const std::string scheduling = message_of<Error>(
      [&] { cluster.run(smear, on_last, Grid{n}, in(from), out(to).per_item()); });
  const std::string moving = message_of<Error>(
      [&] { cluster.run(bumping, on_last, Grid{n}, inout(spread).per_item(), 0); });
  out_of_pages = false;

  EXPECT_THAT(scheduling, AllOf(HasSubstr(last_rank), HasSubstr("out of memory")));
  EXPECT_THAT(moving, AllOf(HasSubstr(last_rank), HasSubstr("memory")));
  EXPECT_TRUE(same(spread, counting(n)));
}

TEST_F(Failures, AnyRankCanCancel) {
  std::stop_source source;
  RunOptions options = evenly;
  options.stop = source.get_token();
  if (last) source.request_stop();

  EXPECT_THAT(message_of<Cancelled>([&] { bump(options); }), HasSubstr(last_rank));
  EXPECT_TRUE(same(a, counting(3000)));
}

TEST_F(Failures, ARankThatLeavesByAnExceptionDoesNotHangTheOthers) {
  const std::string message = message_of<std::exception>([&] {
    mpi::Cluster other;
    if (last) throw std::runtime_error("has left");
    other.together([] {});
  });

  EXPECT_THAT(message, HasSubstr("has left"));
}

TEST_F(Failures, ARankThatLeavesTwoClustersDoesNotHangThoseWhoWaitInTheOuter) {
  const std::string message = message_of<std::exception>([&] {
    mpi::Cluster outer;
    const mpi::Cluster inner;
    if (last) throw std::runtime_error("has left");
    EXPECT_THAT(message_of<ArgumentError>([&] { outer.together([] {}); }), HasSubstr(last_rank));
    outer.together([] {});
  });

  EXPECT_THAT(message, HasSubstr("has left"));
}

TEST_F(Failures, VectorsCannotBeSummed) {
  for (const int n : {0, 10}) {
    const mpi::Distributed<std::array<float, 4>> vectors(cluster, n);

    EXPECT_THAT(message_of<ArgumentError>([&] { (void)mpi::reduce<float>(cluster, vectors); }),
                HasSubstr("an input"));
  }
}

TEST_F(Failures, ASelectorThatFailsOnOneRankIsAnErrorOnAll) {
  EXPECT_THAT(message_of<ArgumentError>([&] {
                mpi::Cluster(MPI_COMM_WORLD, {.devices = last ? "no such card" : "all"});
              }),
              AllOf(HasSubstr(last_rank), HasSubstr("no such card")));
}

TEST_F(Failures, NeverTouchTheProgramsOwnMessages) {
  int received = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);

  bump(evenly);

  const int sent = 42;
  MPI_Send(&sent, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, 42);
}

/// These need the test driver, with four devices for three ranks. They come last, since the
/// devices that they make fail rest for a while.
using Emulated = Failures;

TEST_F(Emulated, RanksOnOneHostDivideItsDevices) {
  EXPECT_EQ(cluster.engine().devices().size(), rank == 0 ? 2U : 1U);
  EXPECT_EQ(cluster.engine().devices().front().name, "card" + std::to_string(rank));
}

TEST_F(Emulated, DistributedArraysStayOnAGpuBetweenLaunches) {
  const int width = 100;
  mpi::Distributed<int> now(cluster, width * 300);
  mpi::Distributed<int> next(cluster, now.size());

  for (int step = 0; step < 4; ++step) {
    emulated::reset_counters();
    cluster.run(kernel("blur_rows"), evenly, Grid{width, 300}, in(now).per_row(width).halo(1),
                out(next).per_row(width));
    std::swap(now, next);
  }

  if (rank != 1) return;  // The one rank with a lone discrete GPU.
  EXPECT_EQ(emulated::counters().bytes_uploaded, 2 * width * sizeof(int));
  EXPECT_EQ(emulated::counters().bytes_downloaded, 2 * width * sizeof(int));
}

TEST_F(Emulated, ABuildThatFailsOnOneRankIsAnErrorOnAll) {
  if (last) {
    emulated::arm({.call = "clBuildProgram", .times = emulated::forever, .status = -11});
  }

  EXPECT_THAT(message_of<BuildError>([&] { (void)cluster.compile("kernel void k() {}", "k"); }),
              HasSubstr(last_rank));
  emulated::disarm();
}

TEST_F(Emulated, ARankWhoseLastDeviceFailsIsAnErrorOnAll) {
  for (const int failing : {0, ranks - 1}) {
    if (rank == failing) {
      emulated::arm({.call = "clEnqueueNDRangeKernel",
                     .times = emulated::forever,
                     .effect = emulated::Effect::fail_halfway});
    }

    EXPECT_THAT(message_of<DeviceError>([&] { bump(evenly); }),
                HasSubstr("Rank " + std::to_string(failing)));
    emulated::disarm();
  }
}

}  // namespace
}  // namespace tandem::test
