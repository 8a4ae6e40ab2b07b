// The test driver through plain OpenCL, so that tests built on it can be believed.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <chrono>
#include <numeric>
#include <span>
#include <vector>

#include "driver/control.hpp"
#include "platform/opencl.hpp"

namespace {

using emulated::Effect;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* test_machine = R"({
  "kernels": {"slow": {"cost": 1e4, "curve": [1, 3], "extent": 2048}},
  "platforms": [{"name": "Test", "devices": [
    {"name": "discrete", "extensions": "cl_khr_fp64", "memory_bytes": 65536},
    {"name": "shared", "type": "cpu", "in_place_alignment": 4096}]}]})";

constexpr const char* test_source = R"(
  kernel void bump(global int* a) { a[get_global_id(0)] += 1; }
  kernel void slow() {}
  kernel void flip(read_only image2d_t from, sampler_t how, write_only image2d_t to) {
    const int x = get_global_id(0);
    write_imagei(to, (int2)(x, 0), read_imagei(from, how, (int2)(3 - x, 0)));
  })";

constexpr std::size_t item_count = 1024;
constexpr std::size_t byte_count = item_count * sizeof(int);

std::vector<cl::Device> all_devices() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Device> devices;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> own;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &own);
    devices.insert(devices.end(), own.begin(), own.end());
  }
  return devices;
}

template <class Call>
cl_int status_of(const Call& call) {
  try {
    call();
    return CL_SUCCESS;
  } catch (const cl::Error& error) {
    return error.err();
  }
}

template <class Call>
double seconds_for(const Call& call) {
  const auto begun = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count();
}

cl_int status_now(const cl::Event& event) {
  return event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
}

struct Opened {
  explicit Opened(const cl::Device& device)
      : context(device), queue(context, device), program(context, test_source, true) {}

  cl::Event bump(const cl::Buffer& buffer) const {
    cl::Kernel kernel(program, "bump");
    kernel.setArg(0, buffer);
    cl::Event event;
    queue.enqueueNDRangeKernel(kernel, {}, {item_count}, {64}, nullptr, &event);
    return event;
  }
  void run_slow(std::size_t first) const {
    queue.enqueueNDRangeKernel(cl::Kernel(program, "slow"), {first}, {item_count});
    queue.finish();
  }
  cl::Buffer zeros() const {
    cl::Buffer buffer(context, CL_MEM_READ_WRITE, byte_count);
    queue.enqueueFillBuffer(buffer, 0, 0, byte_count);
    return buffer;
  }
  std::vector<int> read(const cl::Buffer& buffer) const {
    std::vector<int> values(item_count);
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, byte_count, values.data());
    return values;
  }

  cl::Context context;
  cl::CommandQueue queue;
  cl::Program program;
};

class Driver : public testing::Test {
 protected:
  Driver() { emulated::use_machine(test_machine); }
  ~Driver() override { EXPECT_EQ(emulated::live_handles(), 0); }

  static cl::Device discrete() { return all_devices().at(0); }
  static cl::Device shared() { return all_devices().at(1); }

  struct alignas(4096) Pages {
    int values[2 * item_count] = {};
  };
};

TEST_F(Driver, PresentsEachDescribedMachine) {
  const std::map<std::string, std::size_t> device_counts{{"ivy_bridge", 3}, {"hybrid_laptop", 2},
                                                         {"amd_apu", 2},    {"three_vendors", 4},
                                                         {"four_cards", 4}, {"windows_on12", 5}};
  for (const auto& [name, count] : device_counts) {
    emulated::use_machine(name);
    EXPECT_EQ(all_devices().size(), count) << name;
  }
  emulated::use_machine("broken_platform");
  EXPECT_EQ(status_of(all_devices), CL_OUT_OF_HOST_MEMORY);
}

TEST_F(Driver, RefusesAMisspeltKeyOrLabel) {
  EXPECT_THROW(emulated::use_machine(R"({"platforms": [{"devices": [{"nmae": "x"}]}]})"),
               std::invalid_argument);
  EXPECT_THROW(emulated::arm({.device = "absent"}), std::invalid_argument);
}

TEST_F(Driver, FillsFreshBuffersWithGarbage) {
  const Opened device(discrete());

  EXPECT_THAT(device.read(cl::Buffer(device.context, 0, byte_count)), Each(testing::Ne(0)));
}

TEST_F(Driver, WorksInPlaceOnlyOnAlignedMemoryOfASharedDevice) {
  const auto seen_before_mapping = [](const cl::Device& handle, std::size_t first) {
    const Opened device(handle);
    Pages pages;
    const cl::Buffer buffer(device.context, CL_MEM_USE_HOST_PTR, byte_count, pages.values + first);
    device.bump(buffer).wait();
    const int seen = pages.values[first];
    device.queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ, 0, byte_count);
    EXPECT_EQ(pages.values[first], 1);
    return seen;
  };

  EXPECT_EQ(seen_before_mapping(shared(), 0), 1);
  EXPECT_EQ(seen_before_mapping(shared(), 16), 0);
  EXPECT_EQ(seen_before_mapping(discrete(), 0), 0);
}

TEST_F(Driver, HasDoubleOnlyWhereDescribed) {
  const char* source =
      "#ifndef cl_khr_fp64\n#warning lacking\n#endif\nkernel void k(global double* a) {}";
  cl::Program with(cl::Context(discrete()), source);
  cl::Program without(cl::Context(shared()), source);

  EXPECT_EQ(status_of([&] { with.build(); }), CL_SUCCESS);
  EXPECT_EQ(status_of([&] { without.build(); }), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(without.getBuildInfo<CL_PROGRAM_BUILD_LOG>(shared()),
              testing::AllOf(HasSubstr("lacking"), HasSubstr(":4:")));
}

TEST_F(Driver, RunsOutOfMemoryAtFirstUse) {
  const Opened device(discrete());
  std::vector<cl::Buffer> buffers;
  buffers.reserve(16);
  for (int i = 0; i < 16; ++i) buffers.push_back(device.zeros());
  const cl::Buffer extra(device.context, 0, byte_count);

  EXPECT_EQ(status_of([&] { device.bump(extra); }), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EXPECT_EQ(status_of([&] { cl::Buffer(device.context, 0, 16385); }), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(emulated::counters("discrete").peak_memory_bytes, 65536);

  device.queue.finish();
  buffers.pop_back();
  EXPECT_EQ(status_of([&] { device.bump(extra).wait(); }), CL_SUCCESS);
}

TEST_F(Driver, RunsNothingUntilFlushed) {
  const Opened device(discrete());
  const cl::Event event = device.bump(device.zeros());
  emulated::wait_until_idle();
  EXPECT_EQ(status_now(event), CL_QUEUED);

  device.queue.flush();
  emulated::wait_until_idle();
  EXPECT_EQ(status_now(event), CL_COMPLETE);
}

TEST_F(Driver, TimesKernelsByCostCurveSpeedAndShareOfTheDevice) {
  const auto modelled_seconds = [](const cl::Device& handle, std::size_t first) {
    const Opened device(handle);
    emulated::reset_counters();
    const double taken = seconds_for([&] { device.run_slow(first); });
    EXPECT_GE(taken, emulated::counters().longest_kernel_seconds);
    return emulated::counters().longest_kernel_seconds;
  };
  const cl_device_partition_property quarters[] = {CL_DEVICE_PARTITION_EQUALLY, 2, 0};
  std::vector<cl::Device> parts;
  shared().createSubDevices(quarters, &parts);

  EXPECT_NEAR(modelled_seconds(discrete(), 0), 0.01024, 1e-4);
  EXPECT_NEAR(modelled_seconds(discrete(), 512), 0.02048, 1e-4);
  EXPECT_NEAR(modelled_seconds(parts.at(3), 0), 0.04096, 1e-4);
  emulated::set_speed("discrete", 0.5);
  EXPECT_NEAR(modelled_seconds(discrete(), 0), 0.02048, 1e-4);
}

TEST_F(Driver, TakesAtLeastTheTimeToWakeAndToShareABus) {
  emulated::use_machine(R"({"buses": {"narrow": 204800}, "platforms": [{"name": "Test", "devices": [
    {"name": "a", "bus": "narrow", "wake_seconds": 0.03}, {"name": "b", "bus": "narrow"}]}]})");
  EXPECT_GE(seconds_for([] { const cl::Context context(all_devices().at(0)); }), 0.03);
  const Opened a(all_devices().at(0));
  const Opened b(all_devices().at(1));
  const std::vector<int> values(item_count);

  const double both_uploads = seconds_for([&] {
    for (const Opened* device : {&a, &b}) {
      device->queue.enqueueWriteBuffer(device->zeros(), CL_FALSE, 0, byte_count, values.data());
      device->queue.flush();
    }
    emulated::wait_until_idle();
  });

  EXPECT_GE(both_uploads, 0.039);  // Each has the bus for 20 ms.
}

TEST_F(Driver, FailsAKernelAfterAsMuchWorkAsTheFaultSays) {
  const Opened device(discrete());
  for (const auto& [effect, done] : {std::pair{Effect::fail_unrun, 0},
                                     {Effect::fail_halfway, 512},
                                     {Effect::fail_after, 1024}}) {
    const cl::Buffer buffer = device.zeros();
    emulated::arm({.call = "clEnqueueNDRangeKernel", .effect = effect, .status = -6});

    const cl::Event event = device.bump(buffer);
    const std::vector<int> values = device.read(buffer);

    EXPECT_EQ(status_now(event), -6);
    EXPECT_EQ(std::reduce(values.begin(), values.end()), done);
  }
}

TEST_F(Driver, PassesOnAFailureThatHadNoEvent) {
  const Opened device(discrete());
  emulated::arm({.call = "clEnqueueFillBuffer", .effect = Effect::garble});
  const cl::Buffer buffer = device.zeros();

  EXPECT_EQ(status_of([&] { device.read(buffer); }), CL_OUT_OF_RESOURCES);
  EXPECT_THAT(device.read(buffer), Each(testing::Ne(0)));
}

TEST_F(Driver, RefusesTheNthCallOfOneDevice) {
  emulated::arm({.device = "shared", .nth = 2, .status = CL_OUT_OF_HOST_MEMORY});
  std::vector<cl_int> statuses;

  for (const cl::Device& device : {shared(), discrete(), shared(), shared()})
    statuses.push_back(status_of([&] { const cl::Context context(device); }));

  EXPECT_THAT(statuses, ElementsAre(0, 0, CL_OUT_OF_HOST_MEMORY, 0));
}

TEST_F(Driver, RunsAHungKernelOnceReleased) {
  const Opened device(discrete());
  const cl::Buffer buffer = device.zeros();
  emulated::arm({.call = "clEnqueueNDRangeKernel", .effect = Effect::hang});
  const cl::Event event = device.bump(buffer);
  device.queue.flush();
  Opened(discrete()).run_slow(0);
  EXPECT_EQ(status_now(event), CL_SUBMITTED);

  emulated::release_hangs();

  EXPECT_THAT(device.read(buffer), Each(1));
}

TEST_F(Driver, LosesAContextUntilANewOneIsMadeOrADeviceForGood) {
  const Opened device(discrete());
  emulated::arm({.call = "clEnqueueNDRangeKernel", .effect = Effect::lose_context});

  EXPECT_NE(status_of([&] { device.run_slow(0); }), CL_SUCCESS);
  EXPECT_NE(status_of([&] { device.zeros(); }), CL_SUCCESS);
  EXPECT_EQ(status_of([&] { Opened(discrete()).run_slow(0); }), CL_SUCCESS);
  emulated::lose("discrete", Effect::lose_device);
  EXPECT_EQ(status_of([&] { const cl::Context context(discrete()); }), CL_DEVICE_NOT_AVAILABLE);
}

TEST_F(Driver, LoadsABinaryOnlyOnTheModelThatBuiltIt) {
  Opened device(discrete());
  const auto binaries = device.program.getInfo<CL_PROGRAM_BINARIES>();

  device.program = cl::Program(device.context, {discrete()}, binaries);
  device.program.build();
  const cl::Buffer buffer = device.zeros();
  device.bump(buffer);

  EXPECT_THAT(device.read(buffer), Each(1));
  EXPECT_EQ(status_of([&] { cl::Program(cl::Context(shared()), {shared()}, binaries); }),
            CL_INVALID_BINARY);
}

TEST_F(Driver, RunsKernelsOnImages) {
  const Opened device(discrete());
  const cl::ImageFormat format(CL_R, CL_SIGNED_INT32);
  const cl::Image2D from(device.context, CL_MEM_READ_ONLY, format, 4, 1);
  const cl::Image2D to(device.context, CL_MEM_WRITE_ONLY, format, 4, 1);
  cl::Kernel flip(device.program, "flip");
  flip.setArg(0, from);
  flip.setArg(1, cl::Sampler(device.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST));
  flip.setArg(2, to);
  std::vector pixels{1, 2, 3, 4};

  device.queue.enqueueWriteImage(from, CL_FALSE, {0, 0, 0}, {4, 1, 1}, 0, 0, pixels.data());
  device.queue.enqueueNDRangeKernel(flip, {}, {4});
  device.queue.enqueueReadImage(to, CL_TRUE, {0, 0, 0}, {4, 1, 1}, 0, 0, pixels.data());

  EXPECT_THAT(pixels, ElementsAre(4, 3, 2, 1));
}

TEST_F(Driver, CopiesBetweenBuffersAndImagesAndEndsAMarkerAfterThem) {
  const Opened device(discrete());
  const cl::Image2D image(device.context, 0, cl::ImageFormat(CL_R, CL_SIGNED_INT32), 2, 2);
  const cl::Buffer from = device.zeros();
  const cl::Buffer to = device.zeros();
  cl::Event marker;

  device.queue.enqueueFillBuffer(from, 7, 8, 8);
  device.queue.enqueueCopyBufferToImage(from, image, 4, {0, 0, 0}, {2, 2, 1});
  device.queue.enqueueCopyImageToBuffer(image, to, {1, 0, 0}, {1, 2, 1}, 0);
  device.queue.enqueueCopyBuffer(to, to, 0, 8, 8);
  device.queue.enqueueMarkerWithWaitList(nullptr, &marker);
  marker.wait();

  std::array<int, 5> values{};
  cl::CommandQueue(device.context).enqueueReadBuffer(to, CL_TRUE, 0, sizeof values, values.data());
  EXPECT_THAT(values, ElementsAre(7, 0, 7, 0, 0));
}

/// A machine of one GPU that shares memory in blocks of 64 bytes.
cl::Device integrated(const std::string& more) {
  emulated::use_machine(R"({"platforms": [{"name": "Test", "devices": [{"name": "igpu", )" + more +
                        R"(, "in_place_alignment": 64}]}]})");
  return all_devices().at(0);
}

TEST_F(Driver, KeepsAKernelsWritesFromTheHostUntilAMapIfItCachesThem) {
  const Opened device(integrated(R"("caches_writes": true)"));
  Pages pages;
  const cl::Buffer buffer(device.context, CL_MEM_USE_HOST_PTR, byte_count, pages.values);

  device.bump(buffer).wait();
  EXPECT_EQ(pages.values[0], 0);
  device.queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ, 0, sizeof(int));

  EXPECT_THAT(std::span(pages.values, 2), ElementsAre(1, 0));
  EXPECT_EQ(emulated::counters().bytes_downloaded, 0);
}

TEST_F(Driver, WritesBackAllOfABufferThatItCouldNotShareOnAnyMap) {
  const Opened device(integrated(R"("max_shared_bytes": 1024)"));
  Pages pages;
  const cl::Buffer buffer(device.context, CL_MEM_USE_HOST_PTR, byte_count, pages.values);

  device.bump(buffer).wait();
  EXPECT_EQ(pages.values[0], 0);
  device.queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ, 0, sizeof(int));

  EXPECT_EQ(pages.values[item_count - 1], 1);
}

TEST_F(Driver, RefusesReadOnlyPagesUnlessTheFlagsLetItCopyThem) {
  const Opened device(integrated(R"("refuses_read_only_pages": true)"));
  void* const page = mmap(nullptr, byte_count, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const auto wrap = [&](cl_mem_flags flags) {
    return status_of(
        [&] { cl::Buffer(device.context, CL_MEM_USE_HOST_PTR | flags, byte_count, page); });
  };

  EXPECT_EQ(wrap(CL_MEM_READ_ONLY), CL_OUT_OF_HOST_MEMORY);
  EXPECT_EQ(wrap(CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY), CL_SUCCESS);
  EXPECT_EQ(emulated::counters().bytes_uploaded, byte_count);
  munmap(page, byte_count);
}

class UndefinedUseDeathTest : public Driver {
 protected:
  UndefinedUseDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  const Opened device{shared()};
  Pages pages;
  const cl::Buffer buffer{device.context, CL_MEM_USE_HOST_PTR, byte_count, pages.values};
};

TEST_F(UndefinedUseDeathTest, OfOverlappingWritableHostBuffersEndsTheProcess) {
  const cl::Buffer other(device.context, CL_MEM_USE_HOST_PTR, byte_count, pages.values + 1023);
  device.bump(buffer).wait();

  EXPECT_DEATH(device.bump(other), "buffers overlap");
}

TEST_F(UndefinedUseDeathTest, OfHostMemoryWithoutAMapEndsTheProcess) {
  void* const mapped = device.queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_WRITE, 0, byte_count);
  pages.values[5] = 1;
  device.queue.enqueueUnmapMemObject(buffer, mapped);
  device.bump(buffer).wait();

  EXPECT_DEATH((pages.values[5] = 0, device.bump(buffer).wait()), "without a map");
}

TEST_F(UndefinedUseDeathTest, OfAMappedBufferEndsTheProcess) {
  device.queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ, 0, byte_count);

  EXPECT_DEATH(device.bump(buffer), "is mapped");
}

TEST_F(UndefinedUseDeathTest, OfABufferThatAnotherQueueChangesEndsTheProcessWhateverTheTiming) {
  const cl::CommandQueue other(device.context);
  const std::vector<cl::Event> bumped{device.bump(buffer)};
  device.queue.flush();
  emulated::wait_until_idle();
  int value = 0;

  EXPECT_DEATH(other.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof value, &value), "two queues");
  other.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof value, &value, &bumped);
  EXPECT_EQ(value, 1);
}

TEST(DriverDeathTest, CrashesOnCue) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  emulated::use_machine(test_machine);
  emulated::arm({.call = "clCreateContext", .effect = Effect::crash});

  EXPECT_DEATH(cl::Context{all_devices().at(0)}, "");
}

}  // namespace
