#include "icd/fixture.hpp"

namespace icd_test {
namespace {

using Kernels = Driver;
using testing::HasSubstr;

// One source, so that it is compiled once.
constexpr const char* kernels_source = R"(
  kernel void twice(global const uint* a, global uint* b) { b[get_global_id(0)] = 2 * a[get_global_id(0)]; }
  kernel void overrun(global const uint* a, global uint* b) {
    const size_t i = get_global_id(0);
    b[i] = a[i] + (a[i + 1] == 0x12345678);
  }
  kernel void ragged(global uint4* a) { ((global uint*)a)[get_global_id(0)] += 1; }
  kernel void in_place(read_only image2d_t a, write_only image2d_t b) {
    const sampler_t s = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
    const int2 p = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(b, p, read_imageui(a, s, p) + 1);
  }
  kernel void gather(read_only image1d_t a, read_only image1d_buffer_t b, read_only image1d_array_t c,
                     read_only image2d_array_t d, read_only image3d_t e, sampler_t s, global uint* out) {
    const int i = get_global_id(0);
    out[i] = read_imageui(a, s, i).x + read_imageui(b, i).x + read_imageui(c, s, (int2)(i % 8, i / 8)).x +
             read_imageui(d, s, (int4)(i % 4, i / 4 % 4, i / 16, 0)).x +
             read_imageui(e, s, (int4)(i % 4, i / 4 % 4, i / 16, 0)).x;
  }
  __attribute__((reqd_work_group_size(4, 1, 1)))
  kernel void mirror(global uint* a, local uint* tile, uint3 add) {
    tile[get_local_id(0)] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = tile[3 - get_local_id(0)] + add.z;
  })";

TEST_F(Kernels, ThereIsOnePlatformWithOneGpu) {
  cl_uint count = 0;
  EXPECT_EQ(ask_text(api().clGetPlatformInfo, platform(), CL_PLATFORM_NAME), "Tandem");
  EXPECT_CL(api().clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count));
  EXPECT_EQ(count, 1);
  EXPECT_EQ(api().clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 0, nullptr, &count),
            CL_DEVICE_NOT_FOUND);
  EXPECT_EQ(ask<cl_device_type>(api().clGetDeviceInfo, device(), CL_DEVICE_TYPE),
            CL_DEVICE_TYPE_GPU);
  EXPECT_EQ(api().clSVMAlloc(context, 0, 4, 0), nullptr);
}

TEST_F(Kernels, AKernelIsSharedAndTheReportSaysSo) {
  cl_mem doubled = buffer(4 << 16);

  run(kernel(kernels_source, "twice"), {1 << 16}, buffer_of(Numbers(1 << 16, 21)), doubled);

  EXPECT_TRUE(read(doubled) == Numbers(1 << 16, 42));
  const nlohmann::json report = reported("twice");
  EXPECT_EQ(report["shared_launches"], 1);
  EXPECT_EQ(report["devices"][0]["items"], 1 << 15);
  EXPECT_EQ(report["devices"][1]["items"], 1 << 15);
}

TEST_F(Kernels, ThoseThatRepeatAreFusedAndTheReportSaysSo) {
  cl_kernel count = kernel("kernel void count(global uint* a) { ++a[get_global_id(0)]; }", "count");
  cl_mem counts = buffer_of(counting(1024));
  cl_uint launches = 0;

  do {
    for (int i = 0; i < 480; ++i, ++launches) run(count, {1024}, counts);
    ASSERT_TRUE(read(counts) == counting(1024, launches));
    ASSERT_LT(launches, 1'000'000U);
  } while (reported("count")["reason"].get<std::string>().find("fused") == std::string::npos);
}

TEST_F(Kernels, OneThatReadsPastItsBufferRunsWholeAndTheReportSaysWhy) {
  cl_mem copy = buffer(4 * 1000);

  run(kernel(kernels_source, "overrun"), {1000}, buffer_of(counting(1000)), copy);

  EXPECT_EQ(read(copy), counting(1000));
  const nlohmann::json report = reported("overrun");
  EXPECT_EQ(report["shared_launches"], 0);
  EXPECT_THAT(report["reason"].get<std::string>(), HasSubstr("needs 1001 elements"));
}

TEST_F(Kernels, ABufferNeedNotHoldAWholeNumberOfItsParametersType) {
  cl_mem values = buffer_of(counting(1001));

  run(kernel(kernels_source, "ragged"), {1001}, values);

  EXPECT_EQ(read(values), counting(1001, 1));
}

TEST_F(Kernels, OneThatCannotBeAnalysedLeavesWriteProtectedMemoryAlone) {
  static constexpr std::array<cl_uint, 1024> table{7};
  cl_mem lent = buffer(sizeof table, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY,
                       const_cast<cl_uint*>(table.data()));
  cl_mem copy = buffer(sizeof table);

  run(kernel("kernel void opaque(global uint* a, global uint* b) {"
             "  __asm__(\"\"); b[get_global_id(0)] = a[get_global_id(0)]; }",
             "opaque"),
      {table.size()}, lent, copy);
  // A map would bring back what the kernel might have written.
  void* const mapped = api().clEnqueueMapBuffer(queue, lent, CL_TRUE, CL_MAP_READ, 0, sizeof table,
                                                0, nullptr, nullptr, nullptr);
  EXPECT_CL(api().clEnqueueUnmapMemObject(queue, lent, mapped, 0, nullptr, nullptr));

  EXPECT_TRUE(read(copy) == Numbers(table.begin(), table.end()));
  EXPECT_THAT(reported("opaque")["reason"].get<std::string>(), HasSubstr("inline assembly"));
}

TEST_F(Kernels, OneImageMayBeBothReadAndWritten) {
  Numbers pixels = counting(std::size_t{4} * 32 * 32);
  cl_mem both = image({CL_RGBA, CL_UNSIGNED_INT32}, {CL_MEM_OBJECT_IMAGE2D, 32, 32},
                      CL_MEM_COPY_HOST_PTR, pixels.data());

  run(kernel(kernels_source, "in_place"), {32, 32}, both, both);
  EXPECT_CL(api().clEnqueueReadImage(queue, both, CL_TRUE, Three{}.data(), Three{32, 32, 1}.data(),
                                     0, 0, pixels.data(), 0, nullptr, nullptr));

  EXPECT_EQ(pixels, counting(pixels.size(), 1));
}

TEST_F(Kernels, EveryTypeOfImageReachesAKernel) {
  Numbers pixels = counting(std::size_t{4} * 64);
  constexpr cl_image_format format{CL_RGBA, CL_UNSIGNED_INT32};
  const auto filled = [&](cl_image_desc description) {
    return image(format, description, CL_MEM_COPY_HOST_PTR, pixels.data());
  };
  cl_image_desc over_buffer{CL_MEM_OBJECT_IMAGE1D_BUFFER, 64};
  over_buffer.buffer = buffer_of(pixels);
  cl_sampler sampler =
      keep(api().clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, nullptr),
           api().clReleaseSampler);
  cl_mem sums = buffer(std::size_t{4} * 64);

  run(kernel(kernels_source, "gather"), {64}, filled({CL_MEM_OBJECT_IMAGE1D, 64}),
      image(format, over_buffer), filled({CL_MEM_OBJECT_IMAGE1D_ARRAY, 8, 0, 0, 8}),
      filled({CL_MEM_OBJECT_IMAGE2D_ARRAY, 4, 4, 0, 4}), filled({CL_MEM_OBJECT_IMAGE3D, 4, 4, 4}),
      sampler, sums);

  Numbers expected = counting(64);
  for (cl_uint& sum : expected) sum *= 5 * 4;
  EXPECT_EQ(read(sums), expected);
}

TEST_F(Kernels, WhatIsWrittenToAnImageOverABufferReachesThatBuffer) {
  cl_image_desc over_buffer{CL_MEM_OBJECT_IMAGE1D_BUFFER, 256};
  over_buffer.buffer = buffer(std::size_t{16} * 256);
  cl_mem pixels = image({CL_RGBA, CL_UNSIGNED_INT32}, over_buffer);
  cl_kernel paint = kernel(
      "kernel void paint(global const uint4* a, write_only image1d_buffer_t b) {"
      "  for (int i = 0; i < 256; ++i) write_imageui(b, i, a[i]); }",
      "paint");
  cl_kernel add_one = bump();

  for (cl_uint round = 0; round < 20; ++round) {
    // One item keeps the image on one device, which then has to copy it to the buffer.
    run(paint, {1}, buffer_of(counting(1024, round)), pixels);
    run(add_one, {1024}, over_buffer.buffer);
  }

  EXPECT_TRUE(read(over_buffer.buffer) == counting(1024, 20));
}

TEST_F(Kernels, WrongArgumentsAndGroupsAreRefusedAtOnce) {
  cl_kernel mirror = kernel(kernels_source, "mirror");
  cl_mem values = buffer_of(counting(8));
  const auto launch = [&](std::size_t size, std::size_t group) {
    return api().clEnqueueNDRangeKernel(queue, mirror, 1, nullptr, &size, &group, 0, nullptr,
                                        nullptr);
  };
  const Numbers add{0, 0, 10, 0};
  set_arguments(mirror, values);
  EXPECT_EQ(launch(8, 4), CL_INVALID_KERNEL_ARGS);
  EXPECT_EQ(api().clSetKernelArg(mirror, 3, 4, add.data()), CL_INVALID_ARG_INDEX);
  EXPECT_EQ(api().clSetKernelArg(mirror, 2, 8, add.data()), CL_INVALID_ARG_SIZE);
  EXPECT_EQ(api().clSetKernelArg(mirror, 1, 16, add.data()), CL_INVALID_ARG_VALUE);
  EXPECT_CL(api().clSetKernelArg(mirror, 2, 16, add.data()));
  EXPECT_CL(api().clSetKernelArg(mirror, 1, std::size_t{1} << 40, nullptr));
  EXPECT_EQ(launch(8, 4), CL_OUT_OF_RESOURCES);
  EXPECT_CL(api().clSetKernelArg(mirror, 1, 16, nullptr));
  EXPECT_EQ(launch(8, 2), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(launch(6, 4), CL_INVALID_WORK_GROUP_SIZE);

  EXPECT_CL(launch(0, 4));
  EXPECT_CL(launch(8, 4));

  EXPECT_EQ(read(values), (Numbers{13, 12, 11, 10, 17, 16, 15, 14}));
}

}  // namespace
}  // namespace icd_test
