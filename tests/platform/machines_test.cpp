// Discovery, opening and building on the machines that the test driver emulates.
#include <fmt/format.h>

#include <set>

#include "driver/control.hpp"
#include "platform/drivers.hpp"
#include "platform/increment.hpp"
#include "platform/scratch.hpp"
#include "platform/selector.hpp"

namespace tandem::platform {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A line for each device: what it is, its address, how it shares memory, and what it duplicates.
std::vector<std::string> summary_of(const std::string& machine) {
  emulated::use_machine(machine);
  const std::vector<Device> devices = discover().devices;
  EXPECT_EQ(emulated::counters().contexts_opened, 0);
  std::vector<std::string> lines;
  std::set<std::string> ids;
  for (const Device& device : devices) {
    const tandem::Device& info = device.info;
    EXPECT_EQ(info.index, lines.size());
    EXPECT_TRUE(ids.insert(info.id).second) << info.id;
    std::string& line = lines.emplace_back(
        fmt::format("{} {} '{}'", to_string(info.vendor), to_string(info.kind), info.name));
    if (device.claims.pci) line += " at " + format_address(*device.claims.pci).substr(5);
    if (!info.has_double) line += ", no double";
    if (const std::size_t alignment = open(device).in_place_alignment) {
      line += fmt::format(", in place at {}", alignment);
    }
    for (const Device& other : devices) {
      if (other.info.id == info.duplicate_of) line += fmt::format(", same as {}", other.info.index);
    }
  }
  return lines;
}

TEST(Discovery, KnowsAnIvyBridgeLaptop) {
  EXPECT_THAT(summary_of("ivy_bridge"),
              ElementsAre("Intel CPU 'Intel(R) Core(TM) i5-3210M CPU @ 2.50GHz', in place at 4096",
                          "Intel iGPU 'Intel(R) HD Graphics 4000', no double, in place at 4096",
                          "NVIDIA dGPU 'GeForce GT 640' at 01:00.0"));
}

TEST(Discovery, KnowsAHybridLaptop) {
  EXPECT_THAT(
      summary_of("hybrid_laptop"),
      ElementsAre(
          "Intel iGPU 'Intel(R) Iris(R) Xe Graphics' at 00:02.0, no double, in place at 4096",
          "NVIDIA dGPU 'NVIDIA GeForce RTX 4060 Laptop GPU' at 01:00.0"));
}

TEST(Discovery, KnowsAnApuThatDeniesSharingMemory) {
  EXPECT_THAT(
      summary_of("amd_apu"),
      ElementsAre(
          "AMD iGPU 'AMD Radeon Vega 8 Graphics (gfx902:xnack+)' at 03:00.0, in place at 4096",
          "AMD dGPU 'AMD Radeon RX 5700 XT (gfx1010)' at 09:00.0"));
}

TEST(Discovery, KnowsThreeVendorsAndMesasSecondView) {
  EXPECT_THAT(
      summary_of("three_vendors"),
      ElementsAre("Intel iGPU 'Intel(R) UHD Graphics 770' at 00:02.0, no double, in place at 4096",
                  "NVIDIA dGPU 'NVIDIA GeForce RTX 3060' at 01:00.0",
                  "AMD dGPU 'Radeon RX 580 Series (gfx803)' at 05:00.0",
                  testing::EndsWith("LLVM 7.0.1)', same as 2")));
}

TEST(Discovery, KeepsFourIdenticalCardsFour) {
  EXPECT_THAT(summary_of("four_cards"),
              ElementsAre("NVIDIA dGPU 'Tesla V100-SXM2-16GB' at 1a:00.0",
                          "NVIDIA dGPU 'Tesla V100-SXM2-16GB' at 1b:00.0",
                          "NVIDIA dGPU 'Tesla V100-SXM2-16GB' at 3d:00.0",
                          "NVIDIA dGPU 'Tesla V100-SXM2-16GB' at 3e:00.0"));
}

TEST(Discovery, SeesThroughOpenClOn12) {
  EXPECT_THAT(
      summary_of("windows_on12"),
      ElementsAre(
          "Intel iGPU 'Intel(R) Iris(R) Xe Graphics' at 00:02.0, no double, in place at 4096",
          "NVIDIA dGPU 'NVIDIA GeForce RTX 3060' at 01:00.0",
          "other CPU 'Microsoft Basic Render Driver', no double",
          "NVIDIA dGPU 'NVIDIA GeForce RTX 3060', no double, same as 1",
          "Intel iGPU 'Intel(R) Iris(R) Xe Graphics', no double, same as 0"));
}

TEST(Discovery, LooksPastABrokenPlatform) {
  EXPECT_THAT(summary_of("broken_platform"),
              ElementsAre("NVIDIA dGPU 'GeForce GTX 960' at 01:00.0"));
  EXPECT_THAT(discover().problems, ElementsAre("platform AMD Accelerated Parallel Processing: "
                                               "clGetDeviceIDs failed with CL_OUT_OF_HOST_MEMORY"));
}

TEST(Discovery, LeavesOutADriverOlderThanOpenCl12) {
  EXPECT_THAT(summary_of(R"({"platforms": [{"name": "NVIDIA CUDA",
      "version": "OpenCL 1.1 CUDA 6.5.51", "devices": [{"name": "GeForce GT 240"}]}]})"),
              ElementsAre());
  EXPECT_THAT(discover().problems, ElementsAre(HasSubstr("Tandem needs 1.2")));
}

TEST(Discovery, ReadsAnAmdBusNumberAbove127) {
  EXPECT_THAT(summary_of(R"({"platforms": [{"name": "AMD", "devices": [{"name": "gfx1030",
      "extensions": "cl_amd_device_attribute_query", "pci": "0000:c3:00.0"}]}]})"),
              ElementsAre(HasSubstr("at c3:00.0")));
}

TEST(Discovery, LosesAtMostTheDeviceThatRefusesAQuery) {
  for (std::uint64_t nth = 1;; ++nth) {
    emulated::use_machine("hybrid_laptop");
    emulated::arm({.device = "igpu", .call = "clGetDeviceInfo", .nth = nth});
    const Inventory inventory = discover();
    if (emulated::counters().faults_fired == 0) break;

    ASSERT_EQ(inventory.devices.size() + inventory.problems.size(), 2) << nth;
    ASSERT_EQ(inventory.devices.back().info.vendor, Vendor::nvidia) << nth;
  }
  emulated::disarm();
}

TEST(Discovery, RunsKernelsOnADriverThatTheLoaderDoesNotKnow) {
  emulated::use_machine("hybrid_laptop");
  const std::array known{KnownDriver{"portable computing", {"libabsent.so", "libpocl.so.2"}}};

  const Device device = select(discover(known), "pocl").at(0);

  const Context context = open(device);
  EXPECT_EQ(
      incremented(device, context, build(device, context, increment_source, "-DSTEP=2", nullptr)),
      42);
}

TEST(Discovery, DoesNotLookForADriverThatIsPresent) {
  emulated::use_machine("hybrid_laptop");
  const std::array known{KnownDriver{"nvidia cuda", {"libpocl.so.2"}}};

  EXPECT_THAT(discover(known).devices, testing::SizeIs(2));
}

TEST(Open, FindsTheLeastAlignmentWithoutBuildingAnything) {
  for (const auto [needed, found] : {std::array{1, 1}, {16, 64}, {64, 64}, {4096, 4096}, {0, 0}}) {
    emulated::use_machine(fmt::format(R"({{"platforms": [{{"name": "p", "devices": [{{"name": "d",
        "claims_unified_memory": true, "in_place_alignment": {}}}]}}]}})",
                                      needed));

    EXPECT_EQ(open(discover().devices.at(0)).in_place_alignment, found) << needed;
    EXPECT_EQ(emulated::counters().source_builds, 0);
  }
}

TEST(Open, NeverClaimsTooMuchOrLeaksWhenACallFails) {
  for (std::uint64_t nth = 1;; ++nth) {
    emulated::use_machine("hybrid_laptop");
    emulated::arm({.device = "igpu", .nth = nth});
    try {
      EXPECT_THAT(open(discover().devices.at(0)).in_place_alignment, testing::AnyOf(0, 4096));
    } catch (const cl::Error& error) {
      EXPECT_EQ(error.err(), CL_OUT_OF_RESOURCES);
    }
    emulated::wait_until_idle();
    EXPECT_EQ(emulated::live_handles(), 0) << nth;
    if (emulated::counters().faults_fired == 0) break;
  }
  emulated::disarm();
}

class CachedBuild : public testing::Test {
 protected:
  CachedBuild() { emulated::use_machine("four_cards"); }

  int result_on(const Device& device, const char* options = "-DSTEP=2") {
    const Context context = open(device);
    return incremented(device, context, build(device, context, increment_source, options, &cache));
  }

  ScratchFolder folder;
  Cache cache{folder.path};
};

TEST_F(CachedBuild, CompilesOnceForIdenticalCards) {
  for (const Device& device : discover().devices) EXPECT_EQ(result_on(device), 42);

  EXPECT_EQ(emulated::counters().source_builds, 1);
  EXPECT_EQ(emulated::counters().binary_builds, 3);
}

TEST_F(CachedBuild, CompilesAgainForOtherOptionsOrAnotherDriver) {
  Device device = discover().devices.at(0);
  EXPECT_EQ(result_on(device), 42);
  EXPECT_EQ(result_on(device, "-DSTEP=3"), 43);
  device.info.driver_version += ".1";
  EXPECT_EQ(result_on(device), 42);

  EXPECT_EQ(emulated::counters().source_builds, 3);
}

TEST_F(CachedBuild, FallsBackOnTheSourceWhenTheDriverRejectsTheBinary) {
  const Device device = discover().devices.at(0);
  ASSERT_EQ(result_on(device), 42);

  for (const char* call : {"clCreateProgramWithBinary", "clBuildProgram"}) {
    emulated::arm({.call = call, .status = CL_INVALID_BINARY});
    EXPECT_EQ(result_on(device), 42) << call;
  }
  EXPECT_EQ(emulated::counters().faults_fired, 2);
}

TEST_F(CachedBuild, BlamesTheDeviceAndNotTheSourceWhenItRunsOutOfResources) {
  emulated::arm({.call = "clBuildProgram"});

  EXPECT_THROW(result_on(discover().devices.at(0)), cl::Error);
}

}  // namespace
}  // namespace tandem::platform
