// PoCL's two CPU devices, and llvmpipe under both of Mesa's drivers.
#include <set>
#include <thread>

#include "platform/increment.hpp"
#include "platform/scratch.hpp"
#include "platform/selector.hpp"
#include "platform/sub_devices.hpp"
#include "platform/sysfs.hpp"
#include "tandem/error.hpp"

namespace tandem::platform {
namespace {

using testing::HasSubstr;
using testing::SizeIs;
using testing::ThrowsMessage;

/// PoCL 3 calls its devices pthread and basic, and later versions cpu and cpu-minimal.
constexpr const char* threaded_pocl = "pocl,-basic,-minimal";

// First, so that it meets the drivers before they have set themselves up.
TEST(RealDiscovery, GivesEveryThreadTheSameDevices) {
  std::array<std::vector<std::string>, 8> ids;
  std::vector<std::jthread> threads;
  threads.reserve(ids.size());
  for (auto& mine : ids) {
    threads.emplace_back([&mine] {
      for (const tandem::Device& device : list_devices()) mine.push_back(device.id);
    });
  }
  threads.clear();

  EXPECT_GE(std::set(ids[0].begin(), ids[0].end()).size(), 4);
  EXPECT_THAT(ids, testing::Each(ids[0]));
}

TEST(RealDiscovery, UsesBothPoclDevicesAndKeepsMesasSelectable) {
  const Inventory inventory = discover();
  const std::vector<Device> in_use = select(inventory, "cpu");

  ASSERT_THAT(in_use, SizeIs(2));
  for (const Device& device : in_use)
    EXPECT_EQ(device.info.platform, "Portable Computing Language");
  for (const Device& device : select(inventory, "llvmpipe")) {
    EXPECT_EQ(device.info.duplicate_of, in_use[0].info.id);
  }
  EXPECT_THAT(select(inventory, "pocl,rusticl,-gpu"), SizeIs(3));
}

TEST(Adopt, KeepsTheOrderAndTellsAllDevicesApart) {
  Device whole = select(discover(), threaded_pocl).at(0);
  const std::array<cl_device_partition_property, 3> singly{CL_DEVICE_PARTITION_EQUALLY, 1, 0};
  std::vector<cl::Device> parts;
  whole.handle.createSubDevices(singly.data(), &parts);

  const auto devices = adopt(std::array{parts.at(0)(), whole.handle(), parts.at(1)()});
  parts.clear();

  ASSERT_THAT(devices, SizeIs(3));
  EXPECT_EQ(devices[1].info.id, whole.info.id);
  EXPECT_EQ(devices[2].info.id, devices[0].info.id + "-2");
  EXPECT_NE(devices[0].info.id, whole.info.id);
  EXPECT_EQ(devices[2].info.index, 2);
  const ScratchFolder folder;
  const Cache cache(folder.path);
  for (const Device& device : devices) {
    const Context context = open(device);
    EXPECT_EQ(
        incremented(device, context, build(device, context, increment_source, "-DSTEP=2", &cache)),
        42);
  }
}

TEST(SubDevices, OutliveTheirLastContextSincePoclsThreadsStillReadThem) {
  const std::array<cl_device_partition_property, 3> singly{CL_DEVICE_PARTITION_EQUALLY, 1, 0};
  std::vector<cl::Device> parts;
  select(discover(), threaded_pocl).at(0).handle.createSubDevices(singly.data(), &parts);

  for (int round = 0; round < 2; ++round) (void)open(adopt(std::array{parts.at(0)()}).at(0));

  EXPECT_GT(parts.at(0).getInfo<CL_DEVICE_REFERENCE_COUNT>(),
            parts.at(1).getInfo<CL_DEVICE_REFERENCE_COUNT>());
}

TEST(SubDevices, OfOneWidthAreMadeOnce) {
  Device first = select(discover(), threaded_pocl).at(0);
  Device second = first;

  ASSERT_TRUE(narrow(first, 1));
  ASSERT_TRUE(narrow(second, 1));

  EXPECT_EQ(first.handle.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(), 1U);
  EXPECT_EQ(first.handle(), second.handle());
}

TEST(Adopt, RefusesNoDeviceAndANullOne) {
  EXPECT_THROW((void)adopt({}), ArgumentError);
  EXPECT_THAT([] { (void)adopt(std::array<cl_device_id, 1>{}); },
              ThrowsMessage<ArgumentError>(HasSubstr("device 0")));
}

TEST(Build, DoesNotMakePoclCompileEveryKernelAgainForTheCache) {
  const Device device = select(discover(), threaded_pocl).at(0);
  const ScratchFolder folder;
  const Cache cache(folder.path);

  (void)build(device, open(device), "__kernel void a() {} __kernel void b() {}", "", &cache);

  EXPECT_THAT(sysfs::list(folder.path), SizeIs(0));
}

class RealDriver : public testing::TestWithParam<const char*> {
 protected:
  const Device device = select(discover(), std::string(GetParam()) + ",-gpu").at(0);
  const Context context = open(device);
};
INSTANTIATE_TEST_SUITE_P(Each, RealDriver, testing::Values(threaded_pocl, "rusticl", "clover"));

TEST_P(RealDriver, RunsKernelsInPlaceAtTheMeasuredAlignment) {
  ASSERT_EQ(context.in_place_alignment, 1);
  alignas(16) std::array<cl_uchar, 4> bytes{};
  const cl::Buffer buffer(context.handle, CL_MEM_USE_HOST_PTR, bytes.size() - 1, &bytes[1]);
  bytes[1] = 40;

  run_increment(device, context, build(device, context, increment_source, "-DSTEP=2", nullptr),
                buffer);

  EXPECT_THAT(bytes, testing::ElementsAre(0, 42, 0, 0));
}

TEST_P(RealDriver, RunsAKernelFromItsCachedBinary) {
  const ScratchFolder folder;
  const Cache cache(folder.path);
  (void)build(device, context, increment_source, "-DSTEP=2", &cache);

  const cl::Program program = build(device, context, increment_source, "-DSTEP=2", &cache);

  std::size_t source_bytes = 0;
  clGetProgramInfo(program(), CL_PROGRAM_SOURCE, 0, nullptr, &source_bytes);
  EXPECT_LE(source_bytes, 1);
  EXPECT_EQ(incremented(device, context, program), 42);
}

TEST_P(RealDriver, ThrowsTheCompilersLog) {
  EXPECT_THAT([&] { (void)build(device, context, "__kernel void k() { oops; }", "", nullptr); },
              ThrowsMessage<BuildError>(HasSubstr("oops")));
}

TEST(Describe, NamesTheCallAndTheStatus) {
  EXPECT_EQ(describe(cl::Error(-5, "clFinish")), "clFinish failed with CL_OUT_OF_RESOURCES");
  EXPECT_EQ(describe(cl::Error(-9999, "clFinish")), "clFinish failed with status -9999");
}

}  // namespace
}  // namespace tandem::platform
