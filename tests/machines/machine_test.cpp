// Sound machines: the described ones, and the limits that the engine has to respect.
#include <cmath>
#include <stdexcept>
#include <stop_token>
#include <thread>

#include "machines/rig.hpp"

namespace machines {
namespace {

using tandem::Grid;
using testing::HasSubstr;

class DescribedMachine : public Emulated, public testing::WithParamInterface<const char*> {};

TEST_P(DescribedMachine, GivesExactResultsMeasuredAndOnAllItsDevices) {
  emulated::use_machine(GetParam());
  Rig rig;
  rig.wake();

  for (const Job& job : all_jobs) {
    SCOPED_TRACE(job.name);
    job.run(rig, {}, default_items);
    for (const auto& device : job.run(rig, rig.evenly(), default_items).devices) {
      EXPECT_GT(device.items, 0) << device.name;
      EXPECT_EQ(device.error, "") << device.name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, DescribedMachine,
                         testing::Values("ivy_bridge", "hybrid_laptop", "amd_apu", "three_vendors",
                                         "four_cards", "windows_on12", "broken_platform"),
                         [](const auto& machine) { return machine.param; });

using HybridLaptop = Emulated;

TEST_F(HybridLaptop, SitsOutTheDeviceWithoutDouble) {
  emulated::use_machine("hybrid_laptop");
  tandem::Engine engine({.disk_cache = false});
  const tandem::Kernel third =
      engine.compile("kernel void third(global double* a) { a[get_global_id(0)] /= 3; }", "third");
  std::vector<double> values(default_items, 1);

  const tandem::Report report =
      engine.run(third, {.split = {1, 1}}, Grid{default_items}, tandem::inout(values).per_item());

  EXPECT_EQ(std::ranges::count(values, 1.0 / 3), default_items);
  EXPECT_EQ(part_of(report, "Iris").items, 0);
  EXPECT_THAT(part_of(report, "Iris").error, HasSubstr("double"));
}

TEST_F(HybridLaptop, NeverOpensTheDiscreteGpuForSmallJobs) {
  // Jobs on a host that stalls are not small, and rightly wake it.
  EXPECT_TRUE(eventually([] {
    emulated::use_machine("hybrid_laptop");
    {
      Rig rig;
      for (int i = 0; i < 10; ++i) run_out(rig, {}, 1024);
    }
    expect_no_leaks();
    return emulated::counters("dgpu").calls == 0;
  }));
}

TEST_F(HybridLaptop, WakesTheDiscreteGpuForALongJob) {
  emulated::use_machine(machine_of(
      {in_place("igpu"), discrete("dgpu", R"("items_per_second": 2e11, "wake_seconds": 0.2)")},
      1e5));
  Rig rig;

  const tandem::Report report = run_out(rig, {}, 1 << 20);  // 105 s on the iGPU alone.

  EXPECT_GT(part_of(report, "dgpu").items, part_of(report, "igpu").items);
}

using Transfers = Emulated;

TEST_F(Transfers, AreNoneForADeviceThatSharesMemoryWhateverItClaims) {
  emulated::use_machine("amd_apu");
  Rig rig({.devices = "gfx902", .disk_cache = false});
  run_out(rig, {});
  emulated::reset_counters();

  const tandem::Report report = run_out(rig, {});

  EXPECT_EQ(report.devices.at(0).bytes_in + report.devices.at(0).bytes_out, 0);
  EXPECT_EQ(emulated::counters().bytes_uploaded + emulated::counters().bytes_downloaded, 0);
}

TEST_F(Transfers, AreReportedAsTheDriverSawThem) {
  emulated::use_machine(machine_of({discrete("a"), discrete("b")}));
  Rig rig;
  rig.wake();
  emulated::reset_counters();

  const tandem::Report report = run_inout(rig, rig.evenly());

  for (const tandem::DeviceReport& device : report.devices) {
    EXPECT_EQ(device.bytes_in, default_items / 2 * sizeof(std::uint32_t));
    EXPECT_EQ(device.bytes_in, emulated::counters(device.name).bytes_uploaded);
    EXPECT_EQ(device.bytes_out, emulated::counters(device.name).bytes_downloaded);
  }
}

TEST_F(Transfers, LeaveOutASmallPinnedOutputButKeepWhatIsUnwritten) {
  emulated::use_machine(machine_of({discrete("wide", R"("compute_units": 64)")}));
  Rig rig;
  constexpr std::size_t n = 100'003;
  const Values from = some_values(n);
  const Values old = some_values(n, 1);
  Values scaled = old;
  for (std::size_t i = 0; i < n; ++i) scaled[i] = i % 7 != 0 ? 3 * from[i] + 1 : old[i];
  tandem::Array<std::uint32_t> to(rig.wake().engine, n);
  // A fixed split keeps it one piece, whatever the timings.
  const auto uploaded_by = [&](const char* kernel) {
    std::ranges::copy(old, to.overwrite().begin());
    return rig.engine
        .run(rig.program.kernel(kernel), rig.evenly(), Grid{n}, tandem::in(from).per_item(),
             tandem::out(to).per_item())
        .devices.at(0)
        .bytes_in;
  };

  for (int launch = 0; launch < 3; ++launch) {  // The output first stays, and then streams.
    EXPECT_EQ(uploaded_by("job_copy"), 4 * n);
    EXPECT_TRUE(same(to.read(), from));
  }
  uploaded_by("job_scale");
  EXPECT_TRUE(same(to.read(), scaled));
}

using DeviceMemory = Emulated;

constexpr std::uint64_t small_budget = 256 << 10;
constexpr std::size_t four_budgets = small_budget;  // In elements of four bytes.

TEST_F(DeviceMemory, StaysWithinTheBudgetWhileLargerDataStreamsThrough) {
  for (const auto run : {run_out, run_inout, run_reduced, run_arrays}) {
    emulated::use_machine(machine_of({discrete("a"), discrete("b")}));
    Rig rig({.device_memory_budget = small_budget, .disk_cache = false});

    run(rig.wake(), {}, four_budgets);
    run(rig, rig.evenly(), four_budgets);

    EXPECT_LE(emulated::counters().peak_memory_bytes, small_budget);
  }
}

TEST_F(DeviceMemory, LeavesRoomForTheDisplayByDefault) {
  emulated::use_machine(machine_of({discrete("small", R"("memory_bytes": 16777216)")}));
  Rig rig;

  std::vector<tandem::Array<std::uint32_t>> arrays;
  arrays.reserve(16);

  for (int i = 0; i < 16; ++i) {
    rig.engine.run(rig.program.kernel("job_bump"), Grid{1 << 18},
                   tandem::inout(arrays.emplace_back(rig.engine, 1 << 18)).per_item());
  }

  EXPECT_GT(emulated::counters().peak_memory_bytes, 16777216 * 0.5);
  EXPECT_LT(emulated::counters().peak_memory_bytes, 16777216 * 0.95);
  for (const auto& array : arrays) EXPECT_TRUE(same(array.read(), Values(1 << 18, 1)));
}

TEST_F(DeviceMemory, StreamsAnArrayLargerThanTheLargestAllocation) {
  for (const auto make : {discrete, in_place}) {
    emulated::use_machine(machine_of({make("only", R"("max_allocation_bytes": 4194304)")}));
    Rig rig;

    EXPECT_EQ(run_inout(rig, {}, 5 << 18).devices.at(0).error, "");
    EXPECT_EQ(run_arrays(rig, {}, 5 << 18).devices.at(0).error, "");
  }
}

TEST_F(DeviceMemory, ThatAnUndeclaredArrayOutgrowsGivesAnErrorNamingAReach) {
  emulated::use_machine(machine_of({discrete("a"), discrete("b")}));
  Rig rig({.device_memory_budget = small_budget, .disk_cache = false});

  EXPECT_THAT([&] { run_undeclared(rig, {}, four_budgets); },
              testing::ThrowsMessage<tandem::Error>(
                  testing::AllOf(HasSubstr("'values'"), HasSubstr("per_item"))));
}

class LongJob : public Emulated {
 protected:
  static constexpr std::size_t items = 1 << 18;

  /// The job takes this long on one device.
  static void use_devices(const std::vector<std::string>& devices, double seconds) {
    emulated::use_machine(machine_of(devices, seconds * 1e9 / items));
  }
};

TEST_F(LongJob, StaysUnderTheDisplayWatchdogOnItsFirstRun) {
  use_devices({discrete("only")}, 3);
  Rig rig;

  run_inout(rig, {}, items);

  EXPECT_LT(emulated::counters().longest_kernel_seconds, 2);
}

TEST_F(LongJob, StaysUnderTheDisplayWatchdogWithAFixedSplit) {
  use_devices({discrete("a"), in_place("b")}, 5);
  Rig rig;

  run_out(rig.wake(), rig.evenly(), items);

  EXPECT_LT(emulated::counters().longest_kernel_seconds, 2);
}

TEST_F(LongJob, IsSharedInProportionToSpeed) {
  use_devices({discrete("slow"), discrete("fast", R"("items_per_second": 3e9)")}, 4);
  tandem::Report report;

  EXPECT_TRUE(eventually([&] {
    Rig rig;
    report = run_inout(rig.wake(), {}, items);
    return std::abs(static_cast<double>(part_of(report, "fast").items) / items - 0.75) < 0.12;
  })) << to_string(report);
}

TEST_F(LongJob, IsNotCutEverFinerBecauseEachTransferHasALatency) {
  const char* const slow_to_start = R"("link_seconds": 0.004)";

  EXPECT_TRUE(eventually([&] {
    use_devices({discrete("a", slow_to_start), discrete("b", slow_to_start)}, 0.2);
    Rig rig;
    run_inout(rig.wake(), {}, items);
    emulated::reset_counters();
    run_inout(rig, {}, items);
    return emulated::counters().kernels < 64;
  })) << emulated::counters().kernels;
}

TEST_F(LongJob, StopsLaunchingWhenCancelled) {
  use_devices({discrete("a"), in_place("b")}, 20);  // 128 kernels of 0.16 s.
  Rig rig;
  std::stop_source stop;
  std::uint64_t begun_at_stop = 0;
  const auto cancel = [&](double) {
    if (stop.request_stop()) begun_at_stop = emulated::counters().kernels;
  };

  EXPECT_THROW(run_out(rig, {.progress = cancel, .stop = stop.get_token()}, items),
               tandem::Cancelled);

  constexpr std::uint64_t lanes = 4 + 1;  // Each may have had a piece that had yet to begin.
  EXPECT_LE(emulated::counters().kernels, begun_at_stop + lanes);
}

TEST_F(LongJob, PassesOnAnExceptionFromTheProgressCallback) {
  use_devices({discrete("a"), in_place("b")}, 1);
  Rig rig;
  const auto give_up = [](double) { throw std::domain_error("the caller's own"); };

  EXPECT_THROW(run_inout(rig.wake(), {.progress = give_up}, items), std::domain_error);
  run_inout(rig, {}, 1024);
}

using ManyThreads = Emulated;

TEST_F(ManyThreads, GetExactResultsFromOneEngineWhileADeviceKeepsResetting) {
  emulated::use_machine(machine_of({discrete("sound"), discrete("a"), in_place("b")}, 100));
  Rig rig;
  rig.wake();
  for (std::uint64_t nth = 50; nth < 2000; nth += 150) {
    emulated::arm({.device = "a", .nth = nth, .effect = Effect::lose_context});
    emulated::arm({.device = "b", .nth = nth, .effect = Effect::fail_halfway});
  }

  {
    std::vector<std::jthread> threads;
    for (const auto run : {run_out, run_inout, run_undeclared, run_reduced, run_appended}) {
      threads.emplace_back([&rig, run] {
        for (int i = 0; i < 20; ++i)
          EXPECT_NO_THROW(run(rig, i % 2 == 0 ? rig.evenly() : tandem::RunOptions{}, 4096));
      });
    }
  }

  EXPECT_GT(emulated::counters().faults_fired, 0);
}

}  // namespace
}  // namespace machines
