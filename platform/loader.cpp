// Tandem's OpenCL calls come here, and go on to the ICD loader. The loader is opened at the first
// call and not linked, so that a program starts on a machine that lacks it.
#include "platform/loader.hpp"

#include <tuple>
#include <type_traits>

#include "platform/opencl.hpp"
#include "platform/system.hpp"

namespace tandem::platform {
namespace {

template <class Function>
struct LoaderEntry;

template <class R, class... Parameters>
struct LoaderEntry<R CL_API_CALL(Parameters...)> {
  using Result = R;
  template <std::size_t Index>
  using Parameter = std::tuple_element_t<Index, std::tuple<Parameters...>>;

  /// Stands in for a function that the loader lacks.
  static R CL_API_CALL fail(Parameters... arguments) {
    [[maybe_unused]] const auto last = std::get<sizeof...(Parameters) - 1>(std::tie(arguments...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
      if (last != nullptr) *last = CL_INVALID_OPERATION;
    }
    if constexpr (std::is_pointer_v<R>) {
      return nullptr;
    } else {
      return CL_INVALID_OPERATION;
    }
  }

  static auto find(const char* name) {
    const auto address = load_opencl_function(name).address;
    return address != nullptr ? reinterpret_cast<decltype(&fail)>(address) : &fail;
  }
};

}  // namespace

// A loader from before OpenCL 1.2 lacks this function.
std::string loader_error() { return load_opencl_function("clRetainDevice").error; }

}  // namespace tandem::platform

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define TANDEM_LIST_1(each, name) each(name, 0)
#define TANDEM_LIST_2(each, name) TANDEM_LIST_1(each, name), each(name, 1)
#define TANDEM_LIST_3(each, name) TANDEM_LIST_2(each, name), each(name, 2)
#define TANDEM_LIST_4(each, name) TANDEM_LIST_3(each, name), each(name, 3)
#define TANDEM_LIST_5(each, name) TANDEM_LIST_4(each, name), each(name, 4)
#define TANDEM_LIST_6(each, name) TANDEM_LIST_5(each, name), each(name, 5)
#define TANDEM_LIST_7(each, name) TANDEM_LIST_6(each, name), each(name, 6)
#define TANDEM_LIST_8(each, name) TANDEM_LIST_7(each, name), each(name, 7)
#define TANDEM_LIST_9(each, name) TANDEM_LIST_8(each, name), each(name, 8)
#define TANDEM_LIST_10(each, name) TANDEM_LIST_9(each, name), each(name, 9)
#define TANDEM_LIST_11(each, name) TANDEM_LIST_10(each, name), each(name, 10)
#define TANDEM_LIST_12(each, name) TANDEM_LIST_11(each, name), each(name, 11)
#define TANDEM_LIST_13(each, name) TANDEM_LIST_12(each, name), each(name, 12)
#define TANDEM_LIST_14(each, name) TANDEM_LIST_13(each, name), each(name, 13)

#define TANDEM_ENTRY(name) tandem::platform::LoaderEntry<decltype(name)>
#define TANDEM_PARAMETER(name, index) TANDEM_ENTRY(name)::Parameter<index> argument##index
#define TANDEM_ARGUMENT(name, index) argument##index

/// Defines the OpenCL function `name`, which has `count` parameters.
#define TANDEM_FORWARD(name, count)                                                          \
  TANDEM_ENTRY(name)::Result CL_API_CALL name(TANDEM_LIST_##count(TANDEM_PARAMETER, name)) { \
    static const auto function = TANDEM_ENTRY(name)::find(#name);                            \
    return function(TANDEM_LIST_##count(TANDEM_ARGUMENT, name));                             \
  }

// CMakeLists.txt reads this list, and gives each name a prefix wherever Tandem uses it.
TANDEM_FORWARD(clBuildProgram, 6)
TANDEM_FORWARD(clCompileProgram, 9)
TANDEM_FORWARD(clCreateBuffer, 5)
TANDEM_FORWARD(clCreateCommandQueue, 4)
TANDEM_FORWARD(clCreateContext, 6)
TANDEM_FORWARD(clCreateContextFromType, 5)
TANDEM_FORWARD(clCreateImage, 6)
TANDEM_FORWARD(clCreateKernel, 3)
TANDEM_FORWARD(clCreateKernelsInProgram, 4)
TANDEM_FORWARD(clCreateProgramWithBinary, 7)
TANDEM_FORWARD(clCreateProgramWithSource, 5)
TANDEM_FORWARD(clCreateSampler, 5)
TANDEM_FORWARD(clCreateSubBuffer, 5)
TANDEM_FORWARD(clCreateSubDevices, 5)
TANDEM_FORWARD(clCreateUserEvent, 2)
TANDEM_FORWARD(clEnqueueBarrierWithWaitList, 4)
TANDEM_FORWARD(clEnqueueCopyBuffer, 9)
TANDEM_FORWARD(clEnqueueCopyBufferRect, 13)
TANDEM_FORWARD(clEnqueueCopyBufferToImage, 9)
TANDEM_FORWARD(clEnqueueCopyImage, 9)
TANDEM_FORWARD(clEnqueueCopyImageToBuffer, 9)
TANDEM_FORWARD(clEnqueueFillBuffer, 9)
TANDEM_FORWARD(clEnqueueFillImage, 8)
TANDEM_FORWARD(clEnqueueMapBuffer, 10)
TANDEM_FORWARD(clEnqueueMapImage, 12)
TANDEM_FORWARD(clEnqueueMarkerWithWaitList, 4)
TANDEM_FORWARD(clEnqueueMigrateMemObjects, 7)
TANDEM_FORWARD(clEnqueueNDRangeKernel, 9)
TANDEM_FORWARD(clEnqueueReadBuffer, 9)
TANDEM_FORWARD(clEnqueueReadBufferRect, 14)
TANDEM_FORWARD(clEnqueueReadImage, 11)
TANDEM_FORWARD(clEnqueueUnmapMemObject, 6)
TANDEM_FORWARD(clEnqueueWriteBuffer, 9)
TANDEM_FORWARD(clEnqueueWriteBufferRect, 14)
TANDEM_FORWARD(clEnqueueWriteImage, 11)
TANDEM_FORWARD(clFinish, 1)
TANDEM_FORWARD(clFlush, 1)
TANDEM_FORWARD(clGetCommandQueueInfo, 5)
TANDEM_FORWARD(clGetContextInfo, 5)
TANDEM_FORWARD(clGetDeviceIDs, 5)
TANDEM_FORWARD(clGetDeviceInfo, 5)
TANDEM_FORWARD(clGetEventInfo, 5)
TANDEM_FORWARD(clGetEventProfilingInfo, 5)
TANDEM_FORWARD(clGetExtensionFunctionAddressForPlatform, 2)
TANDEM_FORWARD(clGetImageInfo, 5)
TANDEM_FORWARD(clGetKernelArgInfo, 6)
TANDEM_FORWARD(clGetKernelInfo, 5)
TANDEM_FORWARD(clGetKernelWorkGroupInfo, 6)
TANDEM_FORWARD(clGetMemObjectInfo, 5)
TANDEM_FORWARD(clGetPlatformIDs, 3)
TANDEM_FORWARD(clGetPlatformInfo, 5)
TANDEM_FORWARD(clGetProgramBuildInfo, 6)
TANDEM_FORWARD(clGetProgramInfo, 5)
TANDEM_FORWARD(clGetSamplerInfo, 5)
TANDEM_FORWARD(clGetSupportedImageFormats, 6)
TANDEM_FORWARD(clLinkProgram, 9)
TANDEM_FORWARD(clReleaseCommandQueue, 1)
TANDEM_FORWARD(clReleaseContext, 1)
TANDEM_FORWARD(clReleaseDevice, 1)
TANDEM_FORWARD(clReleaseEvent, 1)
TANDEM_FORWARD(clReleaseKernel, 1)
TANDEM_FORWARD(clReleaseMemObject, 1)
TANDEM_FORWARD(clReleaseProgram, 1)
TANDEM_FORWARD(clReleaseSampler, 1)
TANDEM_FORWARD(clRetainCommandQueue, 1)
TANDEM_FORWARD(clRetainContext, 1)
TANDEM_FORWARD(clRetainDevice, 1)
TANDEM_FORWARD(clRetainEvent, 1)
TANDEM_FORWARD(clRetainKernel, 1)
TANDEM_FORWARD(clRetainMemObject, 1)
TANDEM_FORWARD(clRetainProgram, 1)
TANDEM_FORWARD(clRetainSampler, 1)
TANDEM_FORWARD(clSetEventCallback, 4)
TANDEM_FORWARD(clSetKernelArg, 4)
TANDEM_FORWARD(clSetMemObjectDestructorCallback, 3)
TANDEM_FORWARD(clSetUserEventStatus, 2)
TANDEM_FORWARD(clUnloadPlatformCompiler, 1)
TANDEM_FORWARD(clWaitForEvents, 2)
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
