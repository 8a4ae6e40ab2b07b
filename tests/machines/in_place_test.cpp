// Integrated GPUs on memory that the caller did not align, under the rules of Intel's and AMD's
// drivers. The test driver itself ends the process if writable buffers overlap.
#include <sys/mman.h>

#include <cstring>

#include "machines/rig.hpp"

namespace machines {
namespace {

using tandem::in;
using tandem::inout;
using tandem::out;

/// Values that start 16 bytes into a page, as a large `std::vector`'s do, between guards.
class Unaligned {
 public:
  explicit Unaligned(const Values& values) : padded_(values.size() + 2 * guard, sentinel) {
    std::ranges::copy(values, padded_.begin() + guard);
  }
  ~Unaligned() {
    EXPECT_THAT(std::span(padded_).first(guard), testing::Each(sentinel));
    EXPECT_THAT(std::span(padded_).last(guard), testing::Each(sentinel));
  }
  std::span<std::uint32_t> span() { return {padded_.data() + guard, padded_.size() - 2 * guard}; }

 private:
  static constexpr std::size_t guard = 4;
  static constexpr std::uint32_t sentinel = 0xDEADBEEF;
  Values padded_;
};

constexpr std::size_t odd_items = 100'003;

std::string igpu(std::string_view name, std::string_view more = R"("images": true)") {
  return discrete(name, fmt::format(R"("in_place_alignment": 64, {})", more));
}

std::uint64_t copied_bytes(const tandem::DeviceReport& device) {
  return device.bytes_in + device.bytes_out;
}

/// One work-group of 256 items at each end, to the device and back.
constexpr std::uint64_t end_bytes = 2 * 2 * 256 * sizeof(std::uint32_t);

tandem::Report bump_unaligned(Rig& rig, Options options, std::size_t items = odd_items) {
  Unaligned values(some_values(items));
  tandem::Report report = rig.engine.run(rig.program.kernel("job_bump"), options,
                                         tandem::Grid{items}, inout(values.span()).per_item());
  EXPECT_TRUE(same(values.span(), bumped(some_values(items)))) << to_string(report);
  return report;
}

using InPlace = Emulated;

TEST_F(InPlace, CopiesOnlyTheEndsOfAnUnalignedArrayInOnePieceOrMany) {
  emulated::use_machine(machine_of({igpu("igpu")}, 100));
  Rig rig;
  rig.wake();
  std::vector<std::size_t> pieces;

  for (const std::size_t items : {odd_items, odd_items, odd_items, 1UL, 15UL, 257UL, 4099UL}) {
    emulated::reset_counters();
    const tandem::DeviceReport device = bump_unaligned(rig, {}, items).devices.at(0);

    EXPECT_LE(copied_bytes(device), end_bytes) << items;
    EXPECT_EQ(device.bytes_in, emulated::counters().bytes_uploaded);
    EXPECT_EQ(device.bytes_out, emulated::counters().bytes_downloaded);
    pieces.push_back(device.decisions.size());
  }
  EXPECT_THAT(pieces, testing::AllOf(testing::Contains(1), testing::Contains(testing::Gt(1))));
}

TEST_F(InPlace, CopiesAnInputWhoseGapsOtherDevicesHalosWouldChange) {
  emulated::use_machine(machine_of({igpu("igpu"), discrete("a"), discrete("b")}, 100));
  Rig rig;
  const tandem::Kernel ring = rig.engine.compile(
      "kernel void job_ring(global const uint* from, global uint* to, int n) {"
      "  const int i = get_global_id(0); to[i] = from[(i + 1) % n] + from[(i + n - 1) % n]; }",
      "job_ring");
  constexpr int n = default_items;
  tandem::Array<std::uint32_t> a(rig.engine, Values(n, 1));
  tandem::Array<std::uint32_t> b(rig.engine, n);

  for (int step = 0; step < 10; ++step, std::swap(a, b)) {
    const tandem::Report report =
        rig.engine.run(ring, rig.evenly(), tandem::Grid{n}, in(a), out(b), n);

    EXPECT_GT(part_of(report, "igpu").bytes_in, n / 4);
  }
  EXPECT_TRUE(same(a.read(), Values(n, 1024)));
}

TEST_F(InPlace, CopiesOnlyTheEndsOfAnAlgorithmsOutput) {
  emulated::use_machine(machine_of({igpu("igpu")}));
  Rig rig;
  constexpr std::size_t items = 1'000'003;
  Unaligned from(some_values(items));
  Unaligned to{Values(items)};
  const auto bump = [&] {
    return tandem::transform(rig.engine, from.span(), to.span(), "3 * x + 1");
  };

  // Until the speed is known, a run has pieces that are too small to split.
  EXPECT_TRUE(eventually([&] { return copied_bytes(bump().devices.at(0)) < 4 * items / 50; }));
  EXPECT_TRUE(same(to.span(), bumped(some_values(items))));
}

TEST_F(InPlace, CopiesNothingOfAnUnalignedInputWithOrWithoutAReach) {
  emulated::use_machine(machine_of({igpu("igpu")}));
  Rig rig({.disk_cache = false, .infer_reaches = false});
  constexpr std::size_t items = 1 << 14;
  Unaligned from(some_values(items));

  for (const auto& input : {in(from.span()), in(from.span()).per_item()}) {
    Values to(items);
    const tandem::Report report = rig.engine.run(rig.program.kernel("job_copy"),
                                                 tandem::Grid{items}, input, out(to).per_item());

    EXPECT_TRUE(same(to, from.span()));
    EXPECT_EQ(copied_bytes(report.devices.at(0)), 0);
  }
}

TEST_F(InPlace, ReadsAReadOnlyMapWhetherOrNotTheDriverCanShareIt) {
  constexpr std::size_t header = 32;  // A .npy file's takes 128 bytes.
  const Values values = some_values(header + odd_items);
  const std::size_t bytes = std::span(values).size_bytes();
  void* const map = mmap(nullptr, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(map, values.data(), bytes);
  ASSERT_EQ(mprotect(map, bytes, PROT_READ), 0);
  const std::span from(static_cast<const std::uint32_t*>(map) + header, odd_items);

  for (const bool refuses : {false, true}) {
    emulated::use_machine(
        machine_of({igpu("igpu", fmt::format(R"("refuses_read_only_pages": {})", refuses))}));
    Rig rig;
    rig.wake();
    emulated::reset_counters();
    Values to(odd_items);

    rig.engine.run(rig.program.kernel("job_copy"), tandem::Grid{odd_items}, in(from).per_item(),
                   out(to).per_item());

    EXPECT_TRUE(same(to, from));
    EXPECT_EQ(emulated::counters().bytes_uploaded > end_bytes, refuses);
  }
  munmap(map, bytes);
}

TEST_F(InPlace, GivesWayToACopyWhenTheDriverRefusesTheMemory) {
  emulated::use_machine(machine_of({igpu("igpu")}));
  Rig rig;
  rig.wake();
  constexpr int invalid_host_pointer = -37;
  emulated::arm({.call = "clCreateBuffer", .status = invalid_host_pointer});

  const tandem::DeviceReport device = run_inout(rig, {}, 1024).devices.at(0);

  EXPECT_EQ(device.error, "");
  EXPECT_EQ(device.bytes_out, 4096);
}

TEST_F(InPlace, LeavesAnUnalignedUpdateExactAfterAFaultAtAnyCall) {
  constexpr std::array kinds{Effect::refuse, Effect::fail_halfway, Effect::fail_after};
  for (std::uint64_t nth = 1; nth == 1 || emulated::counters().faults_fired > 0; ++nth) {
    emulated::use_machine(machine_of({discrete("sound"), igpu("faulty")}));
    Rig rig;
    rig.wake();
    emulated::arm({.device = "faulty", .nth = nth, .effect = kinds[nth % kinds.size()]});
    SCOPED_TRACE(nth);

    bump_unaligned(rig, rig.evenly(), 4099);
  }
}

/// The parameter describes two integrated GPUs, which work beside a discrete one.
class SharedMemoryDriver : public Emulated, public testing::WithParamInterface<const char*> {
 protected:
  SharedMemoryDriver() {
    emulated::use_machine(
        machine_of({igpu("first", GetParam()), igpu("second", GetParam()), discrete("card")}, 50));
  }
};

TEST_P(SharedMemoryDriver, GivesEveryJobItsExactResult) {
  Rig rig;
  rig.wake();

  for (const Job& job : all_jobs) {
    SCOPED_TRACE(job.name);
    job.run(rig, rig.evenly(), default_items + 6);
    job.run(rig, {.device = 0}, default_items);
  }
}

TEST_P(SharedMemoryDriver, CopiesOnlyTheEndsOfNeighbouringPieces) {
  Rig rig;

  const tandem::Report report = bump_unaligned(rig.wake(), rig.evenly());

  for (const char* name : {"first", "second"}) {
    const tandem::DeviceReport& device = part_of(report, name);
    EXPECT_GT(device.items, 0);
    EXPECT_LE(copied_bytes(device), end_bytes * device.decisions.size());
  }
}

TEST_P(SharedMemoryDriver, KeepsOtherDevicesResultsBetweenItsOwn) {
  Rig rig;
  const tandem::Kernel kernel = rig.engine.compile(R"(
      kernel void job_planes(global uint* values) {
        for (size_t i = get_global_id(0); i < 2 * get_global_size(0); i += get_global_size(0))
          values[i] = 3 * values[i] + 1;
      })",
                                                   "job_planes");
  Values values = some_values(2 * default_items);

  rig.engine.run(kernel, rig.evenly(), tandem::Grid{default_items},
                 inout(values).per_item().planes(2, default_items));

  EXPECT_TRUE(same(values, bumped(some_values(2 * default_items))));
}

INSTANTIATE_TEST_SUITE_P(Rules, SharedMemoryDriver,
                         testing::Values(R"("caches_writes": false)", R"("caches_writes": true)",
                                         R"("max_shared_bytes": 8192)"));

using Limits = Emulated;

TEST_F(Limits, PinnedMemoryTakesNoVideoMemoryOnAnIntelCard) {
  constexpr std::uint64_t budget = 1 << 20;
  emulated::use_machine(
      machine_of({discrete("arc", R"("extensions": "cl_intel_mem_force_host_memory")")}));
  Rig rig({.device_memory_budget = budget, .disk_cache = false});

  run_arrays(rig.wake(), {}, budget / 2);
  run_inout(rig, {});

  EXPECT_LE(emulated::counters().peak_memory_bytes, budget);
}

TEST_F(Limits, ADeviceWith32BitIdsSitsOutAGridWhoseIdsDoNotFit) {
  emulated::use_machine(
      machine_of({discrete("narrow", R"("address_bits": 32)"), discrete("wide")}));
  Rig rig;
  const tandem::Kernel kernel = rig.engine.compile("kernel void job_idle() {}", "job_idle");
  const auto run_up_to = [&](std::uint64_t end) {
    return part_of(rig.engine.run(kernel, rig.evenly(), tandem::Grid{4096}.offset(end - 4096)),
                   "narrow");
  };

  EXPECT_GT(run_up_to((1ULL << 32) - 1).items, 0);
  EXPECT_THAT(run_up_to((1ULL << 32) + 4096).error, testing::HasSubstr("32-bit"));
}

TEST(InferredReduction, OnOneCardIsUpdatedWhereItLies) {
  emulated::use_machine(machine_of({discrete("card")}));
  Rig rig;
  const tandem::Array<std::uint32_t> values(rig.engine, Values(default_items, 3));
  tandem::Array<std::uint32_t> bins(rig.engine, Values(16, 1));
  const auto count = [&](int times) {
    for (int i = 0; i < times; ++i) {
      rig.engine.enqueue(rig.program.kernel("job_count"), tandem::Grid{default_items},
                         tandem::in(values), tandem::inout(bins));
    }
    rig.engine.finish();
  };
  count(1);
  emulated::reset_counters();

  count(49);

  EXPECT_EQ(emulated::counters().bytes_uploaded + emulated::counters().bytes_downloaded, 0U);
  EXPECT_EQ(bins.read()[3], 1 + 50 * default_items);
}

}  // namespace
}  // namespace machines
