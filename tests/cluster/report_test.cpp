#include "cluster/fixture.hpp"
#include "cluster/launch_report.hpp"
#include "memory/clock.hpp"

namespace tandem::test {
namespace {

class Reports : public OnCluster {
 protected:
  /// Of a launch whose time, far above any real one, all went to `limit`. Only rank 0 has a plan.
  std::string advice(Limit limit, const RunOptions& options, const Memory& from, const Memory& to) {
    const Kernel& run = from.reach.kind == Reach::Kind::anything ? smear : twice;
    const Grid grid{n};
    const std::vector<Argument> arguments{from, to};
    const cluster::Call call{cluster.state(), run, options, grid, arguments};
    const cluster::RootPlan plan(call);
    Report report = open_report(call, plan, 0);
    cluster::TimeSpent time_spent;
    time_spent.engine_seconds.resize(ranks);
    report.devices[1].busy_seconds = time_spent.engine_seconds[1].at(static_cast<int>(limit)) =
        1e12;
    close_report(report, call, plan, time_spent);
    EXPECT_EQ(report.limit, limit);
    return report.advice;
  }

  const int n = 6000;
  const Kernel smear = kernel("smear");
  const Kernel twice = kernel("twice");  ///< For a declared reach, which `smear` would contradict.
  mpi::Distributed<int> a{cluster, 6000};
  mpi::Distributed<int> b{cluster, 6000};
};

TEST_F(Reports, AdviseOnlyWhatTheCallerHasNotDone) {
  std::vector range = counting(n);
  if (rank != 0) return;

  EXPECT_THAT(advice(Limit::transfer, {}, in(a), out(range).per_item()),
              HasSubstr("of 'a', declare that reach"));
  EXPECT_THAT(advice(Limit::transfer, {}, in(a).per_item(), out(range).per_item()),
              HasSubstr("Keep 'b' in a Distributed array"));
  EXPECT_THAT(advice(Limit::transfer, {}, in(a).per_item(), out(b).per_item()),
              HasSubstr("more work"));
  EXPECT_THAT(advice(Limit::compute, evenly, in(a), out(b)), HasSubstr("fixed split"));
  EXPECT_EQ(advice(Limit::compute, {}, in(a), out(b)), "");
  EXPECT_THAT(advice(Limit::build, {}, in(a), out(b)), HasSubstr("reuse the build"));
}

TEST_F(Reports, StartOnEachRanksClockAndShowTheFetchBeforeTheKernel) {
  const double before = memory::now();

  const Report report = cluster.run(smear, evenly, Grid{n}, in(a), out(b).per_item());

  EXPECT_GE(report.start_seconds, before);
  if (rank != 0) return;
  const std::vector<Activity>& timeline = report.devices[0].timeline;
  ASSERT_GE(timeline.size(), 2U);
  EXPECT_EQ(timeline[0].stage, Activity::Stage::upload);
  EXPECT_LE(timeline[0].end_seconds, timeline[1].begin_seconds);
  EXPECT_LE(report.start_seconds + report.seconds, memory::now());
}

}  // namespace
}  // namespace tandem::test
