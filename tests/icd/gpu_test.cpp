// On two emulated cards: a large one, and a small one that alone has `double`.
#include <sys/mman.h>

#include "driver/control.hpp"
#include "icd/fixture.hpp"

namespace icd_test {
namespace {

using Gpu = Driver;

TEST_F(Gpu, TheLimitsAreThoseOfTheBestMember) {
  EXPECT_EQ(ask<std::size_t>(api().clGetDeviceInfo, device(), CL_DEVICE_MAX_WORK_GROUP_SIZE), 1024);
  EXPECT_EQ(ask<cl_uint>(api().clGetDeviceInfo, device(), CL_DEVICE_MAX_COMPUTE_UNITS), 65);
  EXPECT_EQ(ask_text(api().clGetDeviceInfo, device(), CL_DEVICE_NAME), "Tandem (large + small)");
}

TEST_F(Gpu, AMemberWithoutDoubleSitsOutEvenIfTheSourceWouldFallBackToFloat) {
  EXPECT_THAT(ask_text(api().clGetDeviceInfo, device(), CL_DEVICE_EXTENSIONS),
              testing::HasSubstr("cl_khr_fp64"));
  std::vector<double> values(64, 1.0);
  cl_mem memory = buffer(8 * values.size(), CL_MEM_COPY_HOST_PTR, values.data());

  run(kernel("#ifdef cl_khr_fp64\ntypedef double real;\n#else\ntypedef float real;\n#endif\n"
             "kernel void third(global real* a) { a[get_global_id(0)] /= 3; }",
             "third"),
      {values.size()}, memory);
  EXPECT_CL(api().clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, 8 * values.size(), values.data(),
                                      0, nullptr, nullptr));

  EXPECT_THAT(values, testing::Each(1.0 / 3));
}

TEST_F(Gpu, ABufferThatIsNeverMappedTakesNoHostMemory) {
  // The heap would recycle a block of this size, once it has had one.
  constexpr std::size_t bytes = 12 << 20;
  for (int i = 0; i < 2; ++i) (void)counting(bytes / 2);
  cl_mem first = buffer_of(counting(bytes / 4));
  cl_mem second = buffer(bytes);
  const cl_uint zero = 0;
  EXPECT_CL(api().clEnqueueFillBuffer(queue, second, &zero, 4, 0, bytes, 0, nullptr, nullptr));
  EXPECT_CL(api().clEnqueueCopyBuffer(queue, first, second, 0, 0, bytes, 0, nullptr, nullptr));
  EXPECT_TRUE(read(second) == counting(bytes / 4));

  for (cl_mem memory : {first, second}) {
    void* const start = api().clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ, 0, 4, 0,
                                                 nullptr, nullptr, nullptr);
    std::vector<unsigned char> pages(bytes / 4096);
    ASSERT_EQ(mincore(start, bytes, pages.data()), 0);
    // The map may have brought in a huge page.
    EXPECT_LE(std::ranges::count_if(pages, [](unsigned char page) { return page & 1; }), 512);
    EXPECT_CL(api().clEnqueueUnmapMemObject(queue, memory, start, 0, nullptr, nullptr));
  }
}

TEST_F(Gpu, ANewBufferIsClearedOnTheDeviceAndNotUploaded) {
  constexpr std::size_t count = 1 << 18;
  cl_kernel scatter =
      kernel("kernel void scatter(global uint* a) { a[rotate((uint)get_global_id(0), 1u)] += 5; }",
             "scatter");
  Numbers expected(count);
  for (std::size_t i = 0; i < 64; ++i) expected[2 * i] = 5;
  emulated::reset_counters();

  // The first launches are measured, and the later ones repeat them.
  for (int round = 0; round < 8; ++round) {
    cl_mem memory = buffer(4 * count);
    run(scatter, {64}, memory);
    EXPECT_TRUE(read(memory) == expected);
  }

  EXPECT_EQ(emulated::counters("large").calls_by_name["clEnqueueWriteBuffer"], 0);
}

TEST_F(Gpu, ASmallImageIsReadStraightFromTheDevicesImage) {
  constexpr std::size_t side = 64;
  cl_mem picture =
      image({CL_R, CL_UNSIGNED_INT32},
            {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = side, .image_height = side});
  cl_kernel paint = kernel(
      "kernel void paint(write_only image2d_t to, uint first) {"
      "  int2 at = (int2)(get_global_id(0), get_global_id(1));"
      "  write_imageui(to, at, (uint4)(first + 64 * at.y + at.x)); }",
      "paint");
  const auto read_box = [&](Three origin, Three size) {
    Numbers pixels(size[0] * size[1]);
    EXPECT_CL(api().clEnqueueReadImage(queue, picture, CL_TRUE, origin.data(), size.data(), 0, 0,
                                       pixels.data(), 0, nullptr, nullptr));
    return pixels;
  };

  std::size_t direct_rounds = 0;
  for (cl_uint first = 0; first < 24; ++first) {
    run(paint, {side, side}, picture, first);
    EXPECT_CL(api().clFinish(queue));
    emulated::reset_counters();
    EXPECT_EQ(read_box({0, 0, 0}, {side, side, 1}), counting(side * side, first));
    EXPECT_EQ(read_box({0, 3, 0}, {side, 5, 1}), counting(5 * side, first + 3 * side));
    EXPECT_EQ(read_box({9, 2, 0}, {7, 1, 1}), counting(7, first + 2 * side + 9));
    auto calls = emulated::counters().calls_by_name;
    direct_rounds += calls["clEnqueueReadImage"] == 3 && calls["clEnqueueCopyImageToBuffer"] == 0;
  }

  // A launch that is measured may run on the other card too.
  EXPECT_GE(direct_rounds, 12);
}

TEST_F(Gpu, NvidiasLimitOnOneBufferIsNoStricterThanOnItsDriver) {
  const auto stated = ask<cl_ulong>(api().clGetDeviceInfo, device(), CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  const auto all = ask<cl_ulong>(api().clGetDeviceInfo, device(), CL_DEVICE_GLOBAL_MEM_SIZE);
  cl_int status = CL_SUCCESS;

  EXPECT_NE(buffer(2 * stated), nullptr);
  EXPECT_EQ(api().clCreateBuffer(context, 0, all + 1, nullptr, &status), nullptr);

  EXPECT_EQ(status, CL_INVALID_BUFFER_SIZE);
}

TEST_F(Gpu, FinishingAQueueDoesNotWaitForLaterCommandsOfAnother) {
  cl_kernel add_one = bump();
  cl_command_queue other = new_queue();
  run(add_one, {1024}, buffer_of(counting(1024)));
  EXPECT_CL(api().clFinish(queue));
  set_arguments(add_one, buffer_of(counting(1024)));
  emulated::arm({.call = "clEnqueueNDRangeKernel",
                 .times = emulated::forever,
                 .effect = emulated::Effect::hang});
  const std::size_t size = 1024;
  cl_event later = nullptr;
  cl_event marker = nullptr;
  EXPECT_CL(
      api().clEnqueueNDRangeKernel(other, add_one, 1, nullptr, &size, nullptr, 0, nullptr, &later));

  EXPECT_CL(api().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker));
  EXPECT_CL(api().clWaitForEvents(1, &marker));
  EXPECT_CL(api().clFinish(queue));

  const auto status = [&] {
    return ask<cl_int>(api().clGetEventInfo, later, CL_EVENT_COMMAND_EXECUTION_STATUS);
  };
  EXPECT_GT(status(), CL_COMPLETE);
  EXPECT_CL(api().clEnqueueBarrierWithWaitList(queue, 1, &later, nullptr));
  emulated::disarm();
  emulated::release_hangs();
  EXPECT_CL(api().clFinish(queue));
  EXPECT_EQ(status(), CL_COMPLETE);
  for (cl_event event : {later, marker}) EXPECT_CL(api().clReleaseEvent(event));
}

TEST_F(Gpu, AMemberThatIsStillBuildingIsNotGivenEveryOtherSource) {
  const auto build = [&](int number) {
    kernel("kernel void k(global int* a) { *a = " + std::to_string(number) + "; }", "k");
  };
  emulated::reset_counters();
  emulated::arm({.device = "small",
                 .call = "clBuildProgram",
                 .times = emulated::forever,
                 .effect = emulated::Effect::hang});

  for (int number = 0; number < 3; ++number) build(number);

  EXPECT_LE(emulated::counters("small").faults_fired, 1);
  emulated::disarm();
  emulated::release_hangs();
}

TEST_F(Gpu, MappedPinnedMemoryTravelsWithoutStaging) {
  constexpr std::size_t bytes = 64 << 20;
  cl_mem pinned = buffer(bytes, CL_MEM_ALLOC_HOST_PTR);
  cl_mem target = buffer(bytes);
  const std::span mapped(
      static_cast<cl_uint*>(api().clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_WRITE, 0, bytes,
                                                     0, nullptr, nullptr, nullptr)),
      bytes / 4);
  std::ranges::fill(mapped, 5);
  emulated::reset_counters();

  EXPECT_CL(api().clEnqueueWriteBuffer(queue, target, CL_TRUE, 0, bytes, mapped.data(), 0, nullptr,
                                       nullptr));
  std::ranges::fill(mapped, 0);
  EXPECT_CL(api().clEnqueueReadBuffer(queue, target, CL_TRUE, 0, bytes, mapped.data(), 0, nullptr,
                                      nullptr));

  EXPECT_EQ(std::ranges::count(mapped, 5), mapped.size());
  // One for each band. Staging takes one for every 2 MiB at the least.
  EXPECT_LE(emulated::counters().calls_by_name["clEnqueueWriteBuffer"], 16);
  EXPECT_LE(emulated::counters().calls_by_name["clEnqueueReadBuffer"], 16);
  EXPECT_CL(api().clEnqueueUnmapMemObject(queue, pinned, mapped.data(), 0, nullptr, nullptr));
}

TEST_F(Gpu, CodeThatMayRelyOnLockstepRunsUnchangedOnTheBestMember) {
  cl_mem values = buffer_of(counting(1024));

  run(kernel("kernel void lockstep(global uint* a) { volatile __local uint s[1024];"
             "  s[get_local_id(0)] = 1; a[get_global_id(0)] += s[get_local_id(0)]; }",
             "lockstep"),
      {1024}, values);

  EXPECT_EQ(read(values), counting(1024, 1));
  const nlohmann::json report = reported("lockstep");
  EXPECT_THAT(report["reason"].get<std::string>(), testing::HasSubstr("GPU's lockstep"));
  EXPECT_EQ(report["devices"][1]["items"], 1024);
}

TEST_F(Gpu, TheBestMembersFormOfAKernelRunsThoughOnlyAnothersCanBeAnalysed) {
  cl_program built = program(
      "#ifndef __opencl_c_fp64\n#sccs \"a vendor's own\"\n#endif\n"
      "kernel void vendors(global uint* a) { a[get_global_id(0)] += 1; }");
  EXPECT_CL(api().clBuildProgram(built, 0, nullptr, nullptr, nullptr, nullptr));
  // To answer this, every member has to build.
  EXPECT_EQ(api().clCreateKernel(built, "absent", nullptr), nullptr);
  cl_mem values = buffer_of(counting(1024));

  run(kernel_of(built, "vendors"), {1024}, values);

  EXPECT_EQ(read(values), counting(1024, 1));
  const nlohmann::json report = reported("vendors");
  EXPECT_THAT(report["reason"].get<std::string>(), testing::HasSubstr("could not be analysed"));
  EXPECT_EQ(report["devices"][1]["items"], 1024);
}

// These two come last, since a member rests for a while after a failure.

TEST_F(Gpu, AFailingMemberCostsOnlyTime) {
  cl_kernel add = kernel(
      "kernel void add(global const uint* a, global uint* b) {"
      "  b[get_global_id(0)] = a[get_global_id(0)] + 1; }",
      "add");
  cl_mem sums = buffer(4096);
  emulated::reset_counters();
  emulated::arm({.call = "clEnqueueNDRangeKernel", .effect = emulated::Effect::fail_halfway});

  run(add, {1024}, buffer_of(counting(1024)), sums);

  EXPECT_EQ(read(sums), counting(1024, 1));
  EXPECT_EQ(emulated::counters().faults_fired, 1);
}

TEST_F(Gpu, WhenEveryMemberFailsTheEventDoesAndTheContextIsToldWhy) {
  cl_kernel add_one = bump();
  set_arguments(add_one, buffer_of(counting(1024)));
  emulated::arm({.call = "clEnqueueNDRangeKernel", .times = emulated::forever});
  const std::size_t size = 1024;
  cl_event event = nullptr;

  EXPECT_CL(
      api().clEnqueueNDRangeKernel(queue, add_one, 1, nullptr, &size, nullptr, 0, nullptr, &event));

  EXPECT_EQ(api().clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(ask<cl_int>(api().clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS),
            CL_OUT_OF_RESOURCES);
  EXPECT_THAT(std::exchange(errors, ""), testing::HasSubstr("bump"));
  EXPECT_CL(api().clReleaseEvent(event));
  emulated::disarm();
}

}  // namespace
}  // namespace icd_test
