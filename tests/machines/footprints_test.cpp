// Reaches of many ranges on devices with memory and caches of their own, which may fail.
#include <algorithm>

#include "machines/rig.hpp"

namespace machines {
namespace {

using tandem::Grid;
using testing::HasSubstr;
using testing::Not;

using Scattered = Emulated;

constexpr const char* scattered_source = R"(
kernel void down_columns(global uint* a, int w, int h) {
  for (int y = 0; y < h; ++y) a[y * w + get_global_id(0)] += y;
}
kernel void swap_ends(global uint* a, int n) {
  int i = get_global_id(0);
  uint first = a[i];
  a[i] = a[n - 1 - i];
  a[n - 1 - i] = first;
}
kernel void scatter(global const uint* at, global uint* a) { a[at[get_global_id(0)]] = 0; }
kernel void copy_pixels(read_only image2d_t from, write_only image2d_t to) {
  const sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imageui(to, at, read_imageui(from, exact, at));
})";

std::uint64_t calls_of(const std::string& device, const char* name) {
  return emulated::counters(device).calls_by_name[name];
}

/// Adds each element's row to it, column by column, and checks the result.
tandem::Report run_down_columns(Rig& rig, const tandem::RunOptions& options, int w, int h) {
  Values a = some_values(static_cast<std::size_t>(w) * h);
  Values expected = a;
  for (std::size_t i = 0; i < a.size(); ++i) expected[i] += static_cast<std::uint32_t>(i / w);
  tandem::Report report =
      rig.engine.run(rig.engine.compile(scattered_source, "down_columns"), options, Grid{w},
                     tandem::inout(a).per_item().planes(h, w), w, h);
  EXPECT_TRUE(same(a, expected));
  return report;
}

TEST_F(Scattered, ColumnsTravelAsAFewRectangles) {
  emulated::use_machine(machine_of({discrete("left"), discrete("right")}));
  Rig rig;

  run_down_columns(rig.wake(), rig.evenly(), 512, 2000);

  EXPECT_EQ(emulated::counters().bytes_uploaded, 4U * 512 * 2000);
  EXPECT_EQ(emulated::counters().bytes_downloaded, 4U * 512 * 2000);
  EXPECT_LT(calls_of("left", "clEnqueueWriteBuffer") + calls_of("left", "clEnqueueWriteBufferRect"),
            100U);
}

TEST_F(Scattered, ColumnsSurviveAnyFailureWhetherTheyArePackedOrNot) {
  for (const char* memory : {"", R"("memory_bytes": 1000000, "max_allocation_bytes": 4000000)"}) {
    for (const char* call :
         {"clEnqueueNDRangeKernel", "clEnqueueWriteBuffer", "clEnqueueReadBuffer",
          "clEnqueueWriteBufferRect", "clEnqueueReadBufferRect"}) {
      SCOPED_TRACE(std::string(call) + memory);
      emulated::use_machine(machine_of({discrete("sound", memory), discrete("faulty", memory)}));
      Rig rig;
      rig.wake();
      emulated::arm({.device = "faulty", .call = call, .effect = Effect::garble});

      const tandem::Report report = run_down_columns(rig, rig.evenly(), 8192, 40);

      EXPECT_EQ(part_of(report, "faulty").error.empty(), emulated::counters().faults_fired == 0);
    }
  }
}

TEST_F(Scattered, PlanesLargerThanAnAllocationArePacked) {
  emulated::use_machine(machine_of({discrete("small", R"("max_allocation_bytes": 4000000)")}));
  Rig rig;

  run_down_columns(rig, {}, 500'000, 4);
}

TEST_F(Scattered, AnIntegratedGpuIsGivenNoMemoryInAGapOfAnotherBuffer) {
  emulated::use_machine(machine_of({discrete("cpu", R"("type": "cpu", "in_place_alignment": 1)"),
                                    in_place("igpu", R"("caches_writes": true)")}));
  Rig rig;
  constexpr std::uint64_t n = 1 << 16;
  const auto both_ends = [](const tandem::Piece& piece) {
    return std::vector<tandem::Elements>{{piece.begin[0], piece.end[0]},
                                         {n - piece.end[0], n - piece.begin[0]}};
  };
  Values a = some_values(n);
  const Values expected(a.rbegin(), a.rend());

  // The second device's share is one range, in the middle of the first's.
  rig.wake().engine.run(rig.engine.compile(scattered_source, "swap_ends"), rig.evenly(),
                        Grid{n / 2}, tandem::inout(a).touches(both_ends), static_cast<int>(n));
  run_down_columns(rig, rig.evenly(), 4096, 9);

  EXPECT_TRUE(same(a, expected));
}

TEST_F(Scattered, AFailedComparisonLosesNoChange) {
  for (const char* call : {"clEnqueueCopyBuffer", "clEnqueueReadBuffer"}) {
    emulated::use_machine(machine_of({discrete("sound"), discrete("faulty")}));
    Rig rig;
    rig.wake();
    Values at(4096);
    for (std::uint32_t i = 0; i < at.size(); ++i) at[i] = 99'999 - (i % 4 * 30'000 + i);
    Values a = some_values(100'000, 1);
    Values expected = a;
    for (const std::uint32_t index : at) expected[index] = 0;
    emulated::arm({.device = "faulty", .call = call, .effect = Effect::garble});

    rig.engine.run(rig.engine.compile(scattered_source, "scatter"), rig.evenly(), Grid{at.size()},
                   tandem::in(at), tandem::out(a));

    EXPECT_TRUE(same(a, expected));
    EXPECT_EQ(emulated::counters().faults_fired, 1U);
  }
}

TEST_F(Scattered, ADeviceWithNoRoomToCompareSendsAllBack) {
  emulated::use_machine(machine_of({discrete("crowded", R"("free_memory_bytes": 3000000)")}));
  Rig rig;
  const Values at{3, 400'000};
  Values a(500'000, 1);

  rig.engine.run(rig.engine.compile(scattered_source, "scatter"), Grid{at.size()}, tandem::in(at),
                 tandem::inout(a));

  EXPECT_EQ(std::ranges::count(a, 0U), 2);
}

TEST_F(Scattered, RowsOfAnImageGoStraightToItAndSurviveAFailure) {
  for (const char* call : {"clCreateImage", "clEnqueueWriteImage", "clEnqueueReadImage"}) {
    emulated::use_machine(machine_of({discrete("sound"), discrete("faulty")}));
    Rig rig;
    rig.wake();
    const tandem::ImageShape shape{.width = 16, .height = 64, .channels = 4};
    const Values from = some_values(4096);
    Values to(from.size());
    emulated::arm(
        {.device = "faulty", .call = call, .times = emulated::forever, .effect = Effect::garble});

    rig.engine.run(rig.engine.compile(scattered_source, "copy_pixels"), rig.evenly(), Grid{16, 64},
                   tandem::in(from).image(shape).per_row(16),
                   tandem::out(to).image(shape).per_row(16));

    EXPECT_TRUE(same(to, from));
    EXPECT_GE(emulated::counters().faults_fired, 1U);
    EXPECT_EQ(calls_of("sound", "clEnqueueCopyBufferToImage"), 0U);
    EXPECT_EQ(calls_of("sound", "clEnqueueCopyImageToBuffer"), 0U);
  }
}

TEST_F(Scattered, AnArrayThatNoPieceHasTouchedIsNotCalledIncomplete) {
  emulated::use_machine(machine_of({discrete("only")}));
  Rig rig;
  rig.wake();
  emulated::arm({.call = "clCreateBuffer", .times = emulated::forever, .status = -4});

  EXPECT_THAT(device_error_of([&] { run_inout(rig, {}); }),
              testing::AllOf(HasSubstr("No output was changed"), Not(HasSubstr("incomplete"))));
}

}  // namespace
}  // namespace machines
