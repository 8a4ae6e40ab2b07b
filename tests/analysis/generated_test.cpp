// Generated kernels, cut at random, against one plain OpenCL launch of the unmodified source.
#include <gmock/gmock.h>

#include <algorithm>
#include <span>

#include "analysis/bind_piece.hpp"
#include "analysis/generator.hpp"
#include "platform/opencl.hpp"
#include "tandem/tandem.hpp"

namespace tandem::generated {
namespace {

using Values = std::vector<std::uint32_t>;

struct Launch {
  Grid::Extent size{{1, 1, 1}};
  Grid::Extent local{{1, 1, 1}};
  Grid::Extent offset;
  Values a;
  Values b;
  Values c;
};

Launch random_launch(const Kernel& kernel, bool with_offset, std::mt19937& random) {
  Launch launch;
  launch.size.dimensions = kernel.dimensions;
  launch.local.dimensions = kernel.group[0] != 0 ? kernel.dimensions : 0;
  launch.offset.dimensions = with_offset ? kernel.dimensions : 0;
  std::size_t count = Kernel::per_item;
  for (unsigned d = 0; d < kernel.dimensions; ++d) {
    constexpr std::size_t most_groups[] = {700, 20, 6};
    launch.local.values[d] = std::max<std::size_t>(kernel.group[d], 1);
    launch.size.values[d] = launch.local[d] * (1 + random() % most_groups[kernel.dimensions - 1]);
    launch.offset.values[d] = with_offset ? random() % 1000 : 0;
    count *= launch.size[d];
  }
  for (Values* values : {&launch.a, &launch.b, &launch.c}) {
    values->resize(count);
    std::generate(values->begin(), values->end(), std::ref(random));
  }
  return launch;
}

cl::NDRange range_of(const Grid::Extent& extent, unsigned dimensions) {
  if (dimensions == 1) return {extent[0]};
  return dimensions == 2 ? cl::NDRange(extent[0], extent[1])
                         : cl::NDRange(extent[0], extent[1], extent[2]);
}

/// One device, used without the engine.
class PlainDevice {
 public:
  PlainDevice(const cl::Device& device, const std::string& source)
      : context_(device), queue_(context_, device), program_(context_, source) {
    program_.build();
  }

  [[nodiscard]] Launch run(const Kernel& kernel, Launch launch) const {
    cl::Kernel built(program_, kernel.name.c_str());
    // A local size of one, where any will do, spares PoCL a compilation for each grid.
    enqueue(built, {launch.a, launch.b, launch.c}, launch.offset, launch.size, launch.local);
    return launch;
  }

  /// Runs the groups `[first, last)` of the last dimension of a rewritten kernel. The buffer for
  /// `c` holds only what they touch, and a kernel that allows it gets surplus items.
  void run_piece(const Kernel& kernel, const analysis::KernelFacts& facts, Launch& launch,
                 std::uint64_t first, std::uint64_t last) const {
    const unsigned cut = kernel.dimensions - 1;
    analysis::PieceIds ids{};
    for (unsigned d = 0; d < 3; ++d) {
      ids.group_count[d] = launch.size[d] / launch.local[d];
      ids.first_group[d] = d == cut ? first : 0;
      ids.first_item[d] = launch.offset[d] + ids.first_group[d] * launch.local[d];
      ids.items[d] = d == cut ? (last - first) * launch.local[d] : launch.size[d];
      ids.global_size[d] = launch.size[d];
      ids.global_offset[d] = launch.offset[d];
    }
    Grid::Extent size = launch.size;
    Grid::Extent local = launch.local;
    for (unsigned d = 0; d <= cut; ++d) {
      if (kernel.group[0] == 0 && facts.entries.back().guards(d)) local.values[d] = 4;
      size.values[d] = ids.launched[d] = (ids.items[d] + local[d] - 1) / local[d] * local[d];
    }
    const std::size_t per_group = launch.c.size() / ids.group_count[cut];
    const Slice c = Slice(launch.c).subspan(first * per_group, (last - first) * per_group);

    const std::int64_t shifts[] = {0, 0, (launch.c.data() - c.data()) * 4};
    ids.shifts = shifts;
    auto [built, at] = analysis::bind_piece(program_, facts, ids);
    Grid::Extent offset = launch.offset;
    std::ranges::copy(at, offset.values.begin());
    enqueue(built, {launch.a, launch.b, c}, offset, size, local);
  }

 private:
  using Slice = std::span<std::uint32_t>;

  void enqueue(cl::Kernel& kernel, const std::array<Slice, 3>& arrays, const Grid::Extent& offset,
               const Grid::Extent& size, const Grid::Extent& local) const {
    std::array<cl::Buffer, 3> buffers;
    for (cl_uint i = 0; i < 3; ++i) {
      buffers[i] = cl::Buffer(queue_, arrays[i].begin(), arrays[i].end(), /*readOnly=*/false);
      kernel.setArg(i, buffers[i]);
    }
    queue_.enqueueNDRangeKernel(kernel, range_of(offset, size.dimensions),
                                range_of(size, size.dimensions), range_of(local, size.dimensions));
    for (cl_uint i = 0; i < 3; ++i)
      cl::copy(queue_, buffers[i], arrays[i].begin(), arrays[i].end());
  }

  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Program program_;
};

/// The devices of the first platform that has any.
std::vector<cl::Device> first_devices() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Device> devices;
  for (std::size_t i = 0; devices.empty(); ++i)
    platforms.at(i).getDevices(CL_DEVICE_TYPE_ALL, &devices);
  return devices;
}

/// Declares, if `declared`, every reach that the kernel keeps to.
Report run_split(Engine& engine, const Program& program, const Kernel& kernel,
                 const RunOptions& options, bool declared, Launch& launch) {
  Memory a = in(launch.a);
  Memory b = out(launch.b);
  Memory c = inout(launch.c);
  if (declared) {
    if (!kernel.gathers) a = a.per_item(Kernel::per_item);
    if (kernel.stores <= Kernel::Stores::some_of_its_own) b = b.per_item(Kernel::per_item);
    if (kernel.stores == Kernel::Stores::one_per_group) b = b.per_group();
    c = c.per_item(Kernel::per_item);
  }
  return engine.run(program.kernel(kernel.name), options,
                    Grid(launch.size, launch.local, launch.offset), a, b, c);
}

/// Pass `--gtest_random_seed=N` for other kernels.
class GeneratedKernels : public testing::Test {
 protected:
  GeneratedKernels() {
    for (std::size_t i = 0; i < 15; ++i) source += kernels.emplace_back(kernel(i, random)).source;
  }

  std::mt19937 random{static_cast<unsigned>(GTEST_FLAG_GET(random_seed))};
  std::vector<Kernel> kernels;
  std::string source = preamble();
  std::vector<cl::Device> devices = first_devices();
};

void expect_same(const Launch& actual, const Launch& expected) {
  EXPECT_EQ(actual.a, expected.a);
  EXPECT_EQ(actual.b, expected.b);
  EXPECT_EQ(actual.c, expected.c);
}

TEST_F(GeneratedKernels, GiveTheSameBitsUnderAnySplit) {
  ASSERT_EQ(devices.size(), 2U) << "set POCL_DEVICES to 'pthread basic'";
  const PlainDevice plain(devices[0], source);
  const std::array<cl_device_id, 2> pair{devices[0](), devices[1]()};
  int runs = 0;
  int shared_runs = 0;
  for (const bool in_place : {true, false}) {
    Engine engine(pair, {.in_place = in_place});
    const Program program = engine.build(source);
    for (const Kernel& each : kernels) {
      // Reaches count from id zero, so declared launches get no offset.
      for (const bool declared : {false, true, true}) {
        Launch launch = random_launch(each, /*with_offset=*/!declared, random);
        const Launch expected = plain.run(each, launch);
        const RunOptions options{.split = {1.0 + random() % 5, 1.0 + random() % 5}};

        const Report report = run_split(engine, program, each, options, declared, launch);

        SCOPED_TRACE(testing::Message()
                     << "declared " << declared << ", in place " << in_place << "\n"
                     << to_string(report) << each.source);
        expect_same(launch, expected);
        ++runs;
        shared_runs += report.devices[0].items != 0 && report.devices[1].items != 0;
      }
    }
  }
  EXPECT_GT(shared_runs, runs * 3 / 4) << "only the smallest grids may stay on one device";
}

// For Oclgrind, which checks every access but cannot run two launches at once in one process.
TEST_F(GeneratedKernels, GiveTheSameBitsPieceByPieceOnExactSlices) {
  const PlainDevice plain(devices[0], source);
  const analysis::Analysis analysed = analysis::analyse(source, "", {});
  const PlainDevice rewritten(devices[0], analysed.rewritten);
  for (const Kernel& each : kernels) {
    const auto facts = std::ranges::find(analysed.kernels, each.name, &analysis::KernelFacts::name);
    Launch launch = random_launch(each, /*with_offset=*/true, random);
    const Launch expected = plain.run(each, launch);

    const unsigned cut = each.dimensions - 1;
    for (std::uint64_t last = launch.size[cut] / launch.local[cut]; last != 0;) {
      const std::uint64_t first = random() % last;
      rewritten.run_piece(each, *facts, launch, first, last);
      last = first;
    }

    SCOPED_TRACE(each.source);
    expect_same(launch, expected);
  }
}

}  // namespace
}  // namespace tandem::generated
