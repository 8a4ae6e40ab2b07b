// The rewritten source on each real compiler at hand, which also has the last word on guesses and
// on the sizes of types.
#include "analysis/bind_piece.hpp"
#include "analysis/support.hpp"
#include "platform/text.hpp"

namespace tandem::analysis {
namespace {

/// By a part of the platform's name.
class Compiler : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    std::vector<cl::Device> devices;
    for (const cl::Platform& platform : platforms) {
      if (platform.getInfo<CL_PLATFORM_NAME>().find(GetParam()) != std::string::npos)
        platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    }
    ASSERT_FALSE(devices.empty()) << "install this driver: " << GetParam();
    device_ = devices.front();
    context_ = cl::Context(device_);
  }

  /// Builds as the engine does. Throws if that takes more than two corrections.
  Analysis build(const std::string& source, const std::string& options = "") {
    Predefined predefined;
    for (int corrections = 0;; ++corrections) {
      Analysis analysis = analyse(source, "", predefined);
      program_ = cl::Program(context_, analysis.rewritten);
      try {
        program_.build(device_, options.c_str());
      } catch (const cl::BuildError&) {
        throw std::runtime_error(program_.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
      }
      const auto kernels = platform::split(program_.getInfo<CL_PROGRAM_KERNEL_NAMES>(), ';');
      if (!analysis.kernels.empty()) last_ = analysis.kernels.back();
      if (!correct_guesses(analysis.guesses, kernels, predefined)) return analysis;
      if (corrections == 2) throw std::runtime_error("too many corrections");
    }
  }

  /// Runs the last kernel, `k(global uint*)`, on items 1005 to 1007 of a grid of 2000 that starts
  /// at 1000, with one surplus item, on a buffer that holds the elements from `first` on.
  std::array<cl_uint, 4> run_piece(std::int64_t first = 5) {
    std::array<cl_uint, 4> slice{};
    const cl::CommandQueue queue(context_, device_);
    const cl::Buffer buffer(queue, slice.begin(), slice.end(), /*readOnly=*/false);
    const std::int64_t shifts[] = {-first * std::int64_t{sizeof(cl_uint)}};
    auto [kernel, offset] = bind_piece(program_, last_,
                                       {.first_item = {1005},
                                        .items = {3, 1, 1},
                                        .launched = {4, 1, 1},
                                        .global_size = {2000, 1, 1},
                                        .global_offset = {1000},
                                        .shifts = shifts});
    EXPECT_EQ(kernel.getInfo<CL_KERNEL_FUNCTION_NAME>(), "tandem_ragged_k");
    kernel.setArg(0, buffer);
    queue.enqueueNDRangeKernel(kernel, offset[0], slice.size(), slice.size());
    cl::copy(queue, buffer, slice.begin(), slice.end());
    return slice;
  }

 private:
  cl::Device device_;
  cl::Context context_;
  cl::Program program_;
  KernelFacts last_;
};

TEST_P(Compiler, RunsAPieceOnItsSliceWithTheIdsOfTheWholeLaunch) {
  build(R"(
    uint size(void);
    kernel void inner(global uint* const to) { to[get_global_linear_id()] = get_global_id(0) + size(); }
    kernel void k(global uint to[]) { inner(to); }
    uint size(void) { return get_global_size(0) * get_global_size(1); })");

  EXPECT_THAT(run_piece(), testing::ElementsAre(3005, 3006, 3007, 0));
}

TEST_P(Compiler, RunsAPieceOfAnElementwiseKernelThroughItsSpecialisedEntry) {
  for (const char* options : {"-Werror", "-Werror -cl-std=CL1.1", "-Werror -cl-opt-disable"}) {
    build("kernel void k(global uint* restrict to) { int i = get_global_id(0); to[i] = i; }",
          options);

    EXPECT_THAT(run_piece(1005), testing::ElementsAre(1005, 1006, 1007, 0)) << options;
  }
}

TEST_P(Compiler, CorrectsWrongGuessesAtItsOwnMacros) {
  const Analysis analysis = build(R"(
    #if defined(M_PI_F) && CHAR_BIT == 8 && SCHAR_MIN == -128 && ULONG_MAX > 0xffffffff && LONG_MIN < 0 && \
        !defined(NOBODY_DEFINES_THIS)
    kernel void right() {}
    #else
    kernel void wrong() {}
    #endif)");

  EXPECT_EQ(analysis.kernels.at(0).name, "right");
}

TEST_P(Compiler, AnswersQuestionsAboutItsFeatures) {
  const Analysis analysis = build(R"(
    #if defined(__has_builtin) && __has_builtin(__builtin_expect) && !__has_attribute(no_such_thing)
    kernel void right() {}
    #endif)");

  EXPECT_EQ(analysis.kernels.size(), 1U);
}

TEST_P(Compiler, AgreesOnSizesAndHasNoWarningsForTheRewrite) {
  const Analysis analysis = build(R"(
    typedef struct { char c; float3 v; union { short s[3]; int i; } u; enum { A } e; } Padded;
    typedef struct __attribute__((packed)) { char c; long l __attribute__((aligned(2))); int i; } Packed;
    #pragma pack(push, 2)
    typedef struct { char c; int i; } Squeezed;
    #pragma pack(pop)
    typedef global Packed* const Fixed;
    typedef enum { B = 200 } __attribute__((packed)) Byte;
    kernel void k(constant Padded* a, Fixed b, volatile global Squeezed* restrict c, global void* d,
                  const global float (*e)[3], global half* f, global Byte* g) {})",
                                  "-Werror");

  std::vector<std::size_t> sizes;
  for (const Parameter& parameter : analysis.kernels.at(0).parameters)
    sizes.push_back(parameter.type.size);
  EXPECT_THAT(sizes, testing::ElementsAre(48, 14, 6, 0, 12, 2, 1));
}

TEST_P(Compiler, AcceptsPragmasAtTheTopOfAKernel) {
  build(R"(
    kernel void k(global uint* to) {
      #pragma OPENCL FP_CONTRACT OFF
      #pragma unroll
      for (int i = 0; i < 2; ++i) to[get_global_id(0) - 1000] += 2;
    })");

  EXPECT_THAT(run_piece(), testing::ElementsAre(4, 4, 4, 0));
}

TEST_P(Compiler, RefusesASizeThatTheAnalysisGotWrong) {
  EXPECT_THROW(build("typedef enum { A = (long)1e10 } Wide; kernel void k(global Wide* p) {}"),
               std::runtime_error);
}

INSTANTIATE_TEST_SUITE_P(Installed, Compiler,
                         testing::Values("Portable Computing Language", "rusticl", "Clover"));

}  // namespace
}  // namespace tandem::analysis
