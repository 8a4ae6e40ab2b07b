// What real kernels use, beyond arrays and scalars.
#include <array>
#include <filesystem>
#include <fstream>
#include <random>

#include "engine/fixture.hpp"
#include "platform/selector.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(Features);

constexpr const char* features_source = R"(
typedef struct { float3 at; int id; } Body;
constant int squares[4] = {0, 1, 4, 9};
kernel void move(global Body* restrict bodies, Body by, constant int* extra, global const int* absent) {
  size_t i = get_global_id(0);
  bodies[i].at += by.at;
  bodies[i].id += by.id + squares[i % 4] + extra[1] + (absent ? *absent : 0);
}
kernel void wide(global double8* a) { a[get_global_id(0)] *= 2; }
kernel __attribute__((reqd_work_group_size(8, 1, 1))) void mirror(global int* a) {
  local int tile[8];
  tile[get_local_id(0)] = a[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  a[get_global_id(0)] = tile[7 - get_local_id(0)];
}
kernel void strided(global int* a, int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) a[i] = i;
}
kernel void caller(global int* a, int n) { strided(a, n); }
kernel void group_size(global int* a) { a[get_global_id(0)] = get_local_size(0); }
kernel void speak(global int* a) { printf("item %d\n", (int)get_global_id(0)); a[get_global_id(0)] = 1; }
kernel void shift(read_only image2d_t src, sampler_t sampler, write_only image2d_t dst) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x > 0) write_imagef(dst, at, read_imagef(src, sampler, at - (int2)(0, 1)));
}
kernel void slices(read_only image3d_t src, global uint* out) {
  const sampler_t nearest = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
  out[get_global_id(0)] = read_imageui(src, nearest, (int4)(1, 1, get_global_id(0), 0)).y;
}
)";

struct alignas(16) Body {
  std::array<float, 4> at;
  int id;
};

TEST_P(Features, AKernelMayHaveTheNameOfABuiltInFunction) {
  const Kernel step =
      engine.compile("kernel void step(global int* a) { a[get_global_id(0)] += 1; }", "step");
  auto a = counting(1000);

  engine.run(step, halves, Grid{a.size()}, inout(a).per_item());

  EXPECT_TRUE(same(a, counting(1000, 1)));
}

TEST_P(Features, StructsConstantsAndNullBuffersPassThrough) {
  std::vector<Body> bodies(9, Body{{1, 2, 3}, 100});
  const std::vector<int> extra{0, 1000};

  engine.run(engine.compile(features_source, "move"), halves, Grid{9}, inout(bodies).per_item(),
             Body{{10, 20, 30}, 5}, in(extra), nullptr);

  for (int i = 0; i < 9; ++i) {
    EXPECT_EQ(bodies[i].at[2], 33);
    EXPECT_EQ(bodies[i].id, 1105 + (i % 4) * (i % 4));
  }
}

TEST_P(Features, AWideVectorWorksAtAnyAddressAndCountsAsOneElement) {
  auto a = counting<double>(8 * 10 + 1);

  engine.run(engine.compile(features_source, "wide"), halves, Grid{10},
             inout(std::span(a).subspan(1)).per_item());

  EXPECT_TRUE(same(a, tabulate(a.size(), [](int i) { return 2.0 * i; })));
}

TEST_P(Features, ARequiredGroupSizeIsUsedWhenNoneIsStated) {
  auto a = counting(40);

  engine.run(engine.compile(features_source, "mirror"), halves, Grid{40}, inout(a).per_item());

  EXPECT_TRUE(same(a, tabulate(40, [](int i) { return i ^ 7; })));
}

TEST_P(Features, AKernelThatSeesItsGroupSeesTheSameSizeOnEveryDevice) {
  std::vector<int> sizes(3000);

  engine.run(engine.compile(features_source, "group_size"), halves, Grid{3000},
             out(sizes).per_item());

  EXPECT_THAT(sizes, Each(250));
}

TEST_P(Features, AGridStrideLoopInACalledKernelCoversTheArray) {
  std::vector<int> a(1003);

  const Report report =
      engine.run(engine.compile(features_source, "caller"), halves, Grid{64}, out(a), 1003);

  EXPECT_TRUE(same(a, counting(1003)));
  EXPECT_EQ(devices_used(report), 2U);
}

TEST_P(Features, EachItemPrintsOnce) {
  std::vector<int> a(4);
  const Kernel speak = engine.compile(features_source, "speak");

  testing::internal::CaptureStdout();
  engine.run(speak, halves, Grid{4}, out(a).per_item());
  const std::string printed = testing::internal::GetCapturedStdout();

  EXPECT_THAT(printed, AllOf(HasSubstr("item 0\n"), HasSubstr("item 3\n"), testing::SizeIs(28)));
}

TEST_P(Features, ImagesAreSampledAndWrittenAcrossTheCut) {
  const ImageShape shape{.width = 5, .height = 6, .channels = 4};
  const auto src = counting<float>(120);
  const Kernel shift = engine.compile(features_source, "shift");
  for (const RunOptions& options : {halves, RunOptions{.device = 1}}) {
    std::vector<float> dst(120, -1);

    engine.run(shift, options, Grid{5, 6}, in(src).image(shape), Sampler{}, out(dst).image(shape));

    EXPECT_TRUE(same(dst, tabulate(120, [](int i) {
                       return static_cast<float>(i % 20 < 4 ? -1 : i < 20 ? i : i - 20);
                     })));
  }
}

TEST_P(Features, AVolumeIsReadByEveryDevice) {
  const auto volume = counting<std::uint8_t>(2 * 2 * 6 * 4);
  std::vector<unsigned> seen(6);

  engine.run(engine.compile(features_source, "slices"), halves, Grid{6},
             in(volume).image({.width = 2, .height = 2, .depth = 6, .channels = 4}),
             out(seen).per_item());

  EXPECT_THAT(seen, ElementsAre(13, 29, 45, 61, 77, 93));
}

TEST_P(Features, EachDeviceCanHaveItsOwnBuildOptions) {
  const Kernel whose =
      engine.compile("kernel void whose(global int* a) { a[get_global_id(0)] = WHO; }", "whose",
                     [&](const Device& device) {
                       return device.id == engine.devices()[0].id ? "-DWHO=1" : "-DWHO=2";
                     });
  std::vector<int> a(4);

  engine.run(whose, halves, Grid{4}, out(a).per_item());

  EXPECT_THAT(a, ElementsAre(1, 1, 2, 2));
}

TEST_P(Features, ADeviceThatCannotBuildSitsOutAndSaysWhy) {
  const Kernel whose = engine.compile(
      "kernel void whose(global int* a) { a[get_global_id(0)] = WHO; }", "whose",
      [&](const Device& device) { return device.id == engine.devices()[0].id ? "" : "-DWHO=2"; });
  std::vector<int> a(4);

  const Report report = engine.run(whose, halves, Grid{4}, out(a).per_item());

  EXPECT_THAT(a, Each(2));
  EXPECT_THAT(report.devices[0].error, HasSubstr("WHO"));
}

TEST_P(Features, NewerLanguageVersionsHaveLinearIds) {
  const Kernel linear = engine.compile(
      "kernel void linear(global int* a) { a[get_global_linear_id()] = get_global_linear_id(); }",
      "linear", "-cl-std=CL3.0");
  std::vector<int> a(35);

  const Report report = engine.run(linear, halves, Grid{5, 7}, out(a).per_item());

  EXPECT_TRUE(same(a, counting(35)));
  EXPECT_EQ(devices_used(report), 2U);
}

TEST_P(Features, AChangedIncludeIsBuiltAgain) {
  const std::filesystem::path folder =
      testing::TempDir() + "tandem-include-test-" + std::to_string(std::random_device()());
  std::filesystem::create_directories(folder);
  for (const int value : {1, 2}) {
    std::ofstream(folder / "value.h") << "#define VALUE " << value << "\n";
    std::vector<int> a(1);

    engine.run(
        engine.compile("#include \"value.h\"\nkernel void set(global int* a) { *a = VALUE; }",
                       "set", "-I " + folder.string()),
        Grid{1}, out(a));

    EXPECT_EQ(a[0], value);
  }
  std::error_code still_being_read;
  std::filesystem::remove_all(folder, still_being_read);
}

TEST(Engine, RunsOnTheCallersOwnSubDevices) {
  const cl::Device whole = platform::select(platform::discover(), widest_cpu().id).front().handle;
  const cl_device_partition_property singles[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
  std::vector<cl::Device> parts;
  cl::Device(whole).createSubDevices(singles, &parts);
  Engine engine{parts.at(0)(), parts.at(1)()};
  auto a = counting(100);

  const Report report = engine.run(engine.compile(common_source, "step_on"), {.split = {1, 1}},
                                   Grid{100}, inout(a).per_item(), 0);

  EXPECT_TRUE(same(a, tabulate(100, [](int i) { return 3 * i; })));
  EXPECT_EQ(devices_used(report), 2U);
  EXPECT_NE(report.devices[0].id, report.devices[1].id);
}

TEST(Engine, ACapOnThreadsNarrowsTheCpuDevice) {
  Engine engine(EngineOptions{.devices = widest_cpu().id, .max_cpu_threads = 1});
  auto a = counting(100);

  engine.run(engine.compile(common_source, "step_on"), Grid{100}, inout(a).per_item(), 0);

  EXPECT_EQ(engine.devices().at(0).compute_units, 1U);
  EXPECT_EQ(a[99], 297);
}

}  // namespace
}  // namespace tandem::test
