#include "platform/drivers.hpp"

#include "platform/system.hpp"

namespace tandem::platform {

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
  const auto list_platforms = reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(
      reinterpret_cast<FindFunction>(find.address)("clIcdGetPlatformIDsKHR"));
  if (list_platforms == nullptr) return {.error = "it has no clIcdGetPlatformIDsKHR"};

  cl_uint count = 0;
  if (list_platforms(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  if (list_platforms(count, platforms.data(), nullptr) != CL_SUCCESS) return {};
  return {.platforms = std::move(platforms)};
}

}  // namespace tandem::platform
