// What the planner is told that a launch will move, against what the launch then reports.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <tandem/tandem.hpp>

#include "driver/control.hpp"
#include "machines/machines.hpp"
#include "plan/candidates.hpp"
#include "queue/engine_state.hpp"

namespace machines {
namespace {

using tandem::in;
using tandem::inout;
using tandem::out;

constexpr const char* forecast_source = R"(
  kernel void copy(global const uint* from, global uint* to) {
    to[get_global_id(0)] = from[get_global_id(0)];
  }
  kernel void add(global const uint* from, global uint* to) {
    to[get_global_id(0)] += from[get_global_id(0)];
  }
  kernel void count(global const uint* from, global uint* to) { atomic_inc(&to[from[0]]); })";

class BytesForecast : public testing::TestWithParam<std::string> {
 protected:
  static tandem::Engine open() {
    emulated::use_machine(machine_of({GetParam()}));
    return tandem::Engine({.disk_cache = false, .infer_reaches = false});
  }

  /// Returns the bytes that the launch moved.
  std::uint64_t expect_exact(const char* name, std::size_t items, const tandem::Memory& from,
                             const tandem::Memory& to) {
    const auto kernel =
        tandem::detail::state_of(engine).program(forecast_source, {""})->kernel(name);
    const auto launch =
        tandem::runtime::Launch::prepare(kernel, {}, tandem::Grid{items}, {from, to});
    const tandem::schedule::Job job = tandem::runtime::Candidates(*launch).job(/*may_mark=*/true);
    const tandem::schedule::Candidate& device = job.devices.at(0);
    const double per_unit = device.bytes_in_per_unit + device.bytes_out_per_unit;

    const tandem::DeviceReport report =
        engine.run(engine.compile(forecast_source, name), tandem::Grid{items}, from, to)
            .devices.at(0);

    const std::uint64_t moved = report.bytes_in + report.bytes_out;
    // On a busy machine a launch may be cut up, and each piece then has unaligned ends of its own.
    const auto pieces = std::ranges::count(report.decisions, tandem::Decision::Kind::piece,
                                           &tandem::Decision::kind);
    if (pieces > 1 && engine.devices().at(0).kind == tandem::DeviceKind::igpu) return moved;
    ++compared;
    EXPECT_EQ(std::llround(device.fixed_bytes_alone + per_unit * static_cast<double>(job.units)),
              moved)
        << name << " over " << items << " items";
    return moved;
  }

  int compared = 0;
  tandem::Engine engine = open();
};

TEST_P(BytesForecast, EqualsWhatIsReportedAtEveryAlignment) {
  std::vector<std::uint32_t> from(80'000);
  std::vector<std::uint32_t> to(80'000);
  std::uint64_t moved = 0;

  for (const std::size_t items : {3, 4096, 70'001}) {
    for (const std::size_t first : {0, 1, 4, 8, 12}) {
      const auto input = in(std::span(from).subspan(first / 2, items));
      const auto output = std::span(to).subspan(first, items);
      moved += expect_exact("copy", items, input.per_item(), out(output).per_item());
      moved += expect_exact("add", items, input, inout(output).per_item());
      moved += expect_exact("add", items, input.per_item(), inout(output));
      moved += expect_exact("count", items, input.per_item(), inout(output));
    }
  }
  EXPECT_GT(compared, 30);
  EXPECT_EQ(moved == 0, engine.devices().at(0).kind == tandem::DeviceKind::cpu);
}

INSTANTIATE_TEST_SUITE_P(Devices, BytesForecast,
                         testing::Values(discrete("card"), in_place("pages"),
                                         discrete("lines", R"("in_place_alignment": 64)"),
                                         discrete("cpu",
                                                  R"("in_place_alignment": 1, "type": "cpu")")));

}  // namespace
}  // namespace machines
