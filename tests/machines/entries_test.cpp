// Through which entry a GPU runs a launch, and what that costs in calls.
#include <gmock/gmock.h>

#include <numeric>
#include <tandem/tandem.hpp>

#include "driver/control.hpp"
#include "machines/machines.hpp"

namespace machines {
namespace {

class KernelEntries : public testing::TestWithParam<int> {
 protected:
  static tandem::Engine two_gpus() {
    const std::string width = fmt::format(R"("address_bits": {})", GetParam());
    emulated::use_machine(machine_of({discrete("a", width), discrete("b", width)}));
    return tandem::Engine(tandem::EngineOptions{.devices = "all", .disk_cache = false});
  }

  static std::vector<std::string> entries_run() {
    std::vector<std::string> names;
    for (const auto& [name, count] : emulated::counters().kernels_by_name) names.push_back(name);
    emulated::reset_counters();
    return names;
  }

  static std::vector<int> from_one(std::size_t count) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 1);
    return values;
  }

  tandem::Engine engine = two_gpus();
  const tandem::Program program = engine.build(R"(
    kernel void add_id(global const short* a, global int* b, int k) {
      int i = get_global_id(0);
      b[i] += a[i] + i + k;
    }
    kernel void mark_rows(global int* b) {
      b[get_global_id(1) * get_global_size(0) + get_global_id(0)] += get_global_id(1);
    })");
  const tandem::RunOptions alone{.device = 0};
  const tandem::RunOptions halves{.split = {1, 1}};
};

TEST_P(KernelEntries, RunAnElementwiseKernelWholeInSlicesAndRagged) {
  const auto run = [&](const tandem::RunOptions& options, std::size_t count, int k) {
    const std::vector<short> a(count, 7);
    std::vector<int> b = from_one(count);
    engine.run(program.kernel("add_id"), options, tandem::Grid{count}, tandem::in(a),
               tandem::inout(b), k);
    for (std::size_t i = 0; i < count; ++i) {
      if (b[i] != 2 * static_cast<int>(i) + 8 + k) return std::vector{fmt::format("wrong: {}", i)};
    }
    return entries_run();
  };

  EXPECT_THAT(run(alone, 1 << 16, 1), testing::ElementsAre("tandem_even_add_id"));
  EXPECT_THAT(run(alone, 1001, 2), testing::ElementsAre("tandem_ragged_add_id"));
  EXPECT_THAT(run(halves, 1 << 16, 3), testing::ElementsAre("tandem_even_add_id"));
  EXPECT_THAT(run(halves, (1 << 16) + 1, 4),
              testing::ElementsAre("tandem_even_add_id", "tandem_ragged_add_id"));
}

TEST_P(KernelEntries, RunAnotherLightKernelWholeInSlicesAndRagged) {
  const auto run = [&](const tandem::RunOptions& options, std::size_t width, std::size_t height) {
    std::vector<int> b = from_one(width * height);
    engine.run(program.kernel("mark_rows"), options, tandem::Grid{width, height}, tandem::inout(b));
    for (std::size_t i = 0; i < b.size(); ++i) {
      if (b[i] != static_cast<int>(i + 1 + i / width))
        return std::vector{fmt::format("wrong: {}", i)};
    }
    return entries_run();
  };

  EXPECT_THAT(run(alone, 64, 4), testing::ElementsAre("tandem_whole_mark_rows"));
  EXPECT_THAT(run(halves, 64, 1024),
              testing::ElementsAre("tandem_sliced_mark_rows", "tandem_whole_mark_rows"));
  EXPECT_THAT(run(halves, 61, 1024), testing::ElementsAre("tandem_ragged_mark_rows"));
}

TEST_P(KernelEntries, HaveTheirHiddenArgumentsSetOnlyWhenThoseChange) {
  std::vector<int> b(64 * 64);
  const auto arguments_set = [&](std::size_t width) {
    emulated::reset_counters();
    engine.run(program.kernel("mark_rows"), alone, tandem::Grid{width, 8}, tandem::inout(b));
    return emulated::counters("a").calls_by_name["clSetKernelArg"];
  };

  EXPECT_EQ(arguments_set(64), 2);
  EXPECT_EQ(arguments_set(64), 1);
  EXPECT_EQ(arguments_set(128), 2);
}

TEST_P(KernelEntries, RunEachItemOnceInADimensionWhoseIdTheKernelNeverAsksFor) {
  const tandem::Kernel count = engine.compile(
      "kernel void count(global int* n) { atomic_add(n, get_global_id(0) < 70); }", "count");
  std::vector<int> n(1);

  engine.run(count, alone, tandem::Grid{70, 13, 3}, tandem::inout(n));

  EXPECT_EQ(n[0], 70 * 13 * 3);
}

INSTANTIATE_TEST_SUITE_P(AddressBits, KernelEntries, testing::Values(64, 32));

}  // namespace
}  // namespace machines
