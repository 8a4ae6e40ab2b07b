// How a report is judged and written out. The reports here are made up, so no timing matters.
#include <nlohmann/json.hpp>

#include "execute/timeline.hpp"
#include "fixture.hpp"
#include "platform/scratch.hpp"
#include "report/trace_file.hpp"

namespace tandem::test {
namespace {

using nlohmann::json;
using runtime::StageTimes;
using Stage = Activity::Stage;
using testing::Not;

runtime::Timeline timeline_of(std::initializer_list<StageTimes> pieces, bool cpu = false) {
  runtime::Timeline log;
  log.open(0, cpu);
  for (const StageTimes& laps : pieces) log.note_piece({{0, 0, 0}, {1000, 1, 1}}, 0, laps);
  return log;
}

StageTimes staged_piece(double upload, double kernel, double download) {
  return {{.upload_seconds = upload, .kernel_seconds = kernel, .download_seconds = download}};
}

StageTimes piece_in_one_go(double seconds, std::uint64_t bytes = 0,
                           bool may_have_compiled = false) {
  StageTimes laps = staged_piece(0, seconds, 0);
  laps.one_go_bytes = bytes;
  laps.may_have_compiled = may_have_compiled;
  return laps;
}

TEST(Limit, IsTheSlowestStageOfAPipeline) {
  const StageTimes piece = staged_piece(0.010, 0.015, 0.010);

  EXPECT_EQ(timeline_of({piece, piece, piece}).limit(0), Limit::compute);
  EXPECT_EQ(timeline_of({piece}).limit(0), Limit::transfer);  // Nothing overlaps a lone piece.
}

TEST(Limit, TellsTheSharesOfAPieceThatWasEnqueuedInOneGo) {
  EXPECT_EQ(timeline_of({piece_in_one_go(38e-6, 12'000)}).limit(0), Limit::launch);
  EXPECT_EQ(timeline_of({piece_in_one_go(500e-6, 3'000'000)}).limit(0), Limit::transfer);
  EXPECT_EQ(timeline_of({piece_in_one_go(50e-3, 3'000'000)}).limit(0), Limit::compute);
}

TEST(Limit, IsNotTheLaunchForALargeJobInShortPieces) {
  runtime::Timeline log = timeline_of({}, /*cpu=*/true);
  for (int i = 0; i < 200; ++i) log.note_piece({{0, 0, 0}, {1, 1, 1}}, 0, piece_in_one_go(25e-6));

  EXPECT_EQ(log.limit(0), Limit::compute);
}

TEST(Limit, IsTheBuildWhenADriverCompilesInAPiece) {
  const StageTimes cold = piece_in_one_go(0.3, 0, /*may_have_compiled=*/true);

  EXPECT_EQ(timeline_of({cold, piece_in_one_go(0.001)}, /*cpu=*/true).limit(0), Limit::build);
  EXPECT_EQ(timeline_of({cold, piece_in_one_go(0.25)}, /*cpu=*/true).limit(0), Limit::compute);
  EXPECT_EQ(timeline_of({piece_in_one_go(9, 0, true)}, /*cpu=*/true).limit(0), Limit::compute);
}

TEST(Limit, CountsWaitsForABuildAMergeAndOtherLaunches) {
  for (const auto& [stage, limit] :
       {std::pair{Stage::build, Limit::build}, {Stage::merge, Limit::transfer}}) {
    runtime::Timeline log = timeline_of({piece_in_one_go(0.1)});
    log.note_stage(stage, 1, 2);

    EXPECT_EQ(log.limit(0), limit);
    EXPECT_EQ(log.limit(/*queued_seconds=*/3), Limit::launch);
  }
}

Report made_up_report(const std::string& name, double start_seconds = 100) {
  return {.seconds = 0.004,
          .reason = name,
          .devices = {{.id = "gpu",
                       .name = name,
                       .items = 1000,
                       .error = name,
                       .timeline = {{Stage::upload, 0, 0.001, 1000},
                                    {Stage::kernel, 0.001, 0.003, 1000},
                                    {Stage::download, 0.003, 0.004, 1000}},
                       .decisions = {{Decision::Kind::probe, 0, 1000}}}},
          .limit = Limit::compute,
          .advice = name,
          .kernel = name,
          .start_seconds = start_seconds};
}

std::vector<json> events_of(const std::string& trace, std::string_view category) {
  std::vector<json> events = json::parse(trace).at("traceEvents");
  std::erase_if(events, [&](const json& event) { return event.value("cat", "") != category; });
  return events;
}

TEST(Trace, HasEachStageAndDecisionAtItsTimeInMicroseconds) {
  const std::string trace = to_trace(std::array{made_up_report("blur")});

  const json kernel = events_of(trace, "kernel").at(0);
  EXPECT_EQ(kernel["name"], "blur");
  EXPECT_EQ(kernel["ts"], 100'001'000);
  EXPECT_EQ(kernel["dur"], 2000);
  EXPECT_EQ(events_of(trace, "upload").at(0)["pid"], kernel["pid"]);
  EXPECT_NE(events_of(trace, "download").at(0)["tid"], kernel["tid"]);
  EXPECT_EQ(events_of(trace, "balancer").at(0)["name"], "probe");
  EXPECT_EQ(events_of(trace, "launch").at(0)["args"]["limit"], "compute");
}

TEST(Trace, GivesLaunchesThatOverlapThreadsOfTheirOwn) {
  const std::array reports{made_up_report("a", 100), made_up_report("b", 100.002),
                           made_up_report("c", 100.005)};

  const std::vector<json> launches = events_of(to_trace(reports), "launch");

  EXPECT_NE(launches.at(0)["tid"], launches.at(1)["tid"]);
  EXPECT_EQ(launches.at(0)["tid"], launches.at(2)["tid"]);
}

TEST(Trace, KeepsAwkwardNamesAsText) {
  const std::string trace = to_trace(std::array{made_up_report("\"},\\\n\x01 é\xFF")});

  EXPECT_EQ(events_of(trace, "kernel").at(0)["name"], "\"},\\\n\x01 é\xEF\xBF\xBD");
}

TEST(Picture, KeepsAwkwardNamesAsText) {
  const std::string svg = to_svg(made_up_report("</text><script>&{0}\x01\xEF\xBF\xBFé\xFF]]>"));

  EXPECT_THAT(svg, HasSubstr("&#60;/text&#62;&#60;script&#62;&#38;{0} é\xEF\xBF\xBD]]&#62;"));
  EXPECT_THAT(svg, Not(testing::AnyOf(HasSubstr("<script"), HasSubstr("\x01"), HasSubstr("\xFF"))));
}

TEST(Picture, PlacesAStageByItsTime) {
  // The axis is 772 wide, from 96.
  EXPECT_THAT(
      to_svg(made_up_report("blur")),
      AllOf(HasSubstr(R"(<rect x="289.0")"), HasSubstr(R"(width="385.3")"), HasSubstr(">4 ms<")));
}

TEST(Picture, StaysSmallForAnyNumberOfPieces) {
  Report report = made_up_report("long");
  report.seconds = 1000;
  for (int piece = 0; piece < 100'000; ++piece) {
    report.devices[0].timeline.push_back({Stage::kernel, 0.01 * piece, 0.01 * (piece + 1), 1});
    report.devices[0].decisions.push_back({Decision::Kind::piece, 0.01 * piece, 1});
  }

  EXPECT_LT(to_svg(report).size(), 300'000);
}

TEST(Picture, DrawsAReportOfNothing) {
  EXPECT_THAT(to_svg({}), AllOf(testing::EndsWith("</svg>\n"), Not(HasSubstr("nan"))));
}

TEST(TraceFile, IsWholeAfterEachRunAndReplacesAnEarlierTrace) {
  const platform::ScratchFolder folder;
  for (int process = 0; process < 2; ++process) {
    reporting::TraceFile file(folder.path / "trace.json");
    for (std::size_t runs = 0; runs < 3; ++runs) {
      EXPECT_EQ(events_of(folder.read("trace.json"), "launch").size(), runs);
      file.add(made_up_report("blur"));
    }
  }
}

TEST(TraceFile, StopsWholeAtItsLimit) {
  const platform::ScratchFolder folder;
  reporting::TraceFile file(folder.path / "trace.json", /*max_bytes=*/10'000);

  for (int run = 0; run < 100; ++run) file.add(made_up_report("blur", run));

  EXPECT_THAT(folder.read("trace.json").size(), AllOf(testing::Gt(8000), testing::Le(10'000)));
  EXPECT_GT(events_of(folder.read("trace.json"), "launch").size(), 3);
}

TEST(TraceFile, RefusesToReplaceAnythingButATrace) {
  const platform::ScratchFolder folder;
  folder.write("results.json", "[1, 2, 3]");

  for (const auto& [name, cause] : {std::pair{"results.json", "is not a trace"},
                                    {".", "is not a trace"},
                                    {"absent/trace.json", "cannot write"}}) {
    EXPECT_THAT([&] { const reporting::TraceFile file(folder.path / name); },
                ThrowsMessage<ArgumentError>(AllOf(HasSubstr("TANDEM_TRACE"), HasSubstr(cause))));
  }
  EXPECT_EQ(folder.read("results.json"), "[1, 2, 3]");
}

}  // namespace
}  // namespace tandem::test
