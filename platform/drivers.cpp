#include "platform/drivers.hpp"

#include <cstdint>

#include "platform/system.hpp"

namespace tandem::platform {
namespace {

/// How cl_khr_icd lays out the start of a handle. Only a version 2 driver has the second member.
struct IcdHandle {
  std::intptr_t* functions;
  void* dispatch_data;
};

/// A version 2 driver has this in place of its first function. It spells "OPENCL31", or "CL31".
constexpr auto icd2_tag = static_cast<std::intptr_t>(0x4F50454E434C3331);

using SetDispatchData = cl_int(CL_API_CALL*)(cl_platform_id, void*);

/// A current loader calls a version 2 driver through the dispatch data that it gave the driver when
/// it loaded it. In both ocl-icd and Khronos's loader that data is a table of functions, so the
/// table that the driver keeps for older loaders can stand in. False if it keeps none.
bool make_callable(cl_platform_id platform, SetDispatchData set_dispatch_data) {
  const auto* handle = reinterpret_cast<const IcdHandle*>(platform);
  if (handle->functions[0] != icd2_tag || handle->dispatch_data != nullptr) return true;
  const bool has_table = handle->functions[1] != 0;
  return has_table && set_dispatch_data != nullptr &&
         set_dispatch_data(platform, handle->functions) == CL_SUCCESS;
}

}  // namespace

std::vector<KnownDriver> known_drivers() {
#ifdef __linux__
  return {
      {"nvidia cuda", {"libnvidia-opencl.so.1"}},
      {"amd accelerated",
       {"libamdocl64.so", "/opt/rocm/lib/libamdocl64.so", "/opt/rocm/opencl/lib/libamdocl64.so"}},
      {"graphics",  // "Intel(R) OpenCL Graphics", and "... HD Graphics" before that.
       {"/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so",
        "/usr/lib64/intel-opencl/libigdrcl.so", "/usr/lib/intel-opencl/libigdrcl.so",
        "/usr/local/lib/intel-opencl/libigdrcl.so"}},
  };
#else
  return {};
#endif
}

LoadedDriver load_driver(const std::string& library) {
  using FindFunction = void*(CL_API_CALL*)(const char*);
  const LoadedFunction find = load_function(library, "clGetExtensionFunctionAddress");
  if (find.address == nullptr) return {.error = find.error, .absent = find.absent};
  const auto function_named = reinterpret_cast<FindFunction>(find.address);
  const auto list_platforms =
      reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(function_named("clIcdGetPlatformIDsKHR"));
  if (list_platforms == nullptr) return {.error = "it has no clIcdGetPlatformIDsKHR"};

  cl_uint count = 0;
  if (list_platforms(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  if (list_platforms(count, platforms.data(), nullptr) != CL_SUCCESS) return {};
  const auto set_dispatch_data =
      reinterpret_cast<SetDispatchData>(function_named("clIcdSetPlatformDispatchDataKHR"));
  std::erase_if(platforms, [&](cl_platform_id platform) {
    return platform == nullptr || !make_callable(platform, set_dispatch_data);
  });
  return {.platforms = std::move(platforms)};
}

}  // namespace tandem::platform
