#include "pocl.hpp"

#include <dlfcn.h>

#include <map>
#include <mutex>

namespace emulated {
namespace {

Pocl load_pocl() {
  void* library = dlopen("libpocl.so.2", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) die(std::string("cannot load PoCL: ") + dlerror());
  const auto find =
      reinterpret_cast<void* (*)(const char*)>(dlsym(library, "clGetExtensionFunctionAddress"));
  cl_platform_id platform = nullptr;
  reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(find("clIcdGetPlatformIDsKHR"))(1, &platform,
                                                                              nullptr);
  Pocl loaded{.api = *reinterpret_cast<const cl_icd_dispatch**>(platform)};
  if (loaded.api->clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &loaded.device, nullptr) != 0)
    die("PoCL has no CPU device");
  loaded.context =
      loaded.api->clCreateContext(nullptr, 1, &loaded.device, nullptr, nullptr, nullptr);
  return loaded;
}

/// Makes every use of `double` an error whose message says why.
std::string without_double(std::string_view source) {
  std::string text = "#undef cl_khr_fp64\n#undef __opencl_c_fp64\n";
  for (const std::string width : {"", "2", "3", "4", "8", "16"})
    text.append("#define double").append(width).append(" double_requires_cl_khr_fp64\n");
  if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
  return text.append("#line 1\n").append(source);
}

PoclBuild build_afresh(const std::string& source, const std::string& options) {
  const cl_icd_dispatch& api = *pocl().api;
  const char* text = source.c_str();
  PoclBuild build;
  build.program = api.clCreateProgramWithSource(pocl().context, 1, &text, nullptr, &build.status);
  if (build.status != CL_SUCCESS) return build;
  build.status = api.clBuildProgram(build.program, 0, nullptr,
                                    (options + " -cl-kernel-arg-info").c_str(), nullptr, nullptr);
  const Info log =
      ask_pocl(api.clGetProgramBuildInfo, build.program, pocl().device, CL_PROGRAM_BUILD_LOG);
  if (!log.empty()) build.log = log.data();
  // Asking for the size of the binary is what makes PoCL generate code.
  std::size_t size = 0;
  if (build.status == CL_SUCCESS)
    api.clGetProgramInfo(build.program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  return build;
}

/// Takes over a handle from one of PoCL's `clCreate...` functions.
template <class Release, class Create, class... Args>
auto create(Release release, Create function, Args... args) {
  cl_int status = CL_SUCCESS;
  auto* handle = function(args..., &status);
  require_success(status);
  return std::shared_ptr<std::remove_pointer_t<decltype(handle)>>(handle, release);
}

std::shared_ptr<_cl_mem> wrap_image(const ImageShape& shape, void* pixels) {
  const cl_image_desc description{.image_type = shape.type,
                                  .image_width = shape.pixels[0],
                                  .image_height = shape.pixels[1],
                                  .image_depth = shape.pixels[2]};
  const cl_icd_dispatch& api = *pocl().api;
  return create(api.clReleaseMemObject, api.clCreateImage, pocl().context, CL_MEM_USE_HOST_PTR,
                &shape.format, &description, pixels);
}

/// PoCL's handle for the argument, or null if it is a value or local memory.
std::shared_ptr<void> wrap_argument(const PoclArgument& argument) {
  const cl_icd_dispatch& api = *pocl().api;
  if (const auto& sampler = argument.sampler)
    return create(api.clReleaseSampler, api.clCreateSampler, pocl().context, sampler->normalized,
                  sampler->addressing, sampler->filter);
  if (argument.image) return wrap_image(*argument.image, argument.memory.data());
  if (argument.memory.empty()) return nullptr;
  return create(api.clReleaseMemObject, api.clCreateBuffer, pocl().context, CL_MEM_USE_HOST_PTR,
                argument.memory.size(), argument.memory.data());
}

}  // namespace

const Pocl& pocl() {
  static const Pocl loaded = load_pocl();
  return loaded;
}

PoclBuild build_on_pocl(std::string_view source, const std::string& options, bool with_double) {
  struct Builds {
    std::mutex mutex;
    std::multimap<std::string, PoclBuild> by_input;
  };
  static auto* const builds = new Builds;

  const std::string text = with_double ? std::string(source) : without_double(source);
  const std::string key = options + '\0' + text;
  const bool may_have_changed = text.find("include") != std::string::npos;
  const std::lock_guard guard(builds->mutex);
  const auto known = builds->by_input.find(key);
  if (known != builds->by_input.end() && !may_have_changed) return known->second;
  return builds->by_input.emplace(key, build_afresh(text, options))->second;
}

PoclKernel make_pocl_kernel(cl_program program, const std::string& name) {
  return create(pocl().api->clReleaseKernel, pocl().api->clCreateKernel, program, name.c_str());
}

Info ask_pocl_group(const PoclKernel& kernel, cl_kernel_work_group_info query) {
  return ask_pocl(pocl().api->clGetKernelWorkGroupInfo, kernel.get(), pocl().device, query);
}

std::size_t pixel_bytes(const cl_image_format& format) {
  std::array<cl_float, 4> widest_pixel{};
  const auto image = wrap_image({format, CL_MEM_OBJECT_IMAGE2D, {1, 1, 1}}, widest_pixel.data());
  return value_of<std::size_t>(
      ask_pocl(pocl().api->clGetImageInfo, image.get(), CL_IMAGE_ELEMENT_SIZE));
}

void run_on_pocl(cl_program program, const std::string& name,
                 std::span<const PoclArgument> arguments, const Range& range) {
  const cl_icd_dispatch& api = *pocl().api;
  const PoclKernel kernel = make_pocl_kernel(program, name);
  std::vector<std::shared_ptr<void>> handles;
  for (cl_uint i = 0; i < arguments.size(); ++i) {
    const PoclArgument& argument = arguments[i];
    void* handle = handles.emplace_back(wrap_argument(argument)).get();
    const void* value = argument.bytes.empty() ? nullptr : argument.bytes.data();
    if (handle != nullptr) value = &handle;
    require_success(api.clSetKernelArg(kernel.get(), i, argument.size, value));
  }
  const auto queue =
      create(api.clReleaseCommandQueue, api.clCreateCommandQueue, pocl().context, pocl().device, 0);
  // Devices share their programs, and PoCL 5 aborts if two launches of one kernel overlap and
  // differ in width.
  static auto* const one_at_a_time = new std::mutex;
  const std::lock_guard guard(*one_at_a_time);
  require_success(api.clEnqueueNDRangeKernel(queue.get(), kernel.get(), range.dimensions,
                                             range.offset.data(), range.global.data(),
                                             range.local.data(), 0, nullptr, nullptr));
  require_success(api.clFinish(queue.get()));
}

}  // namespace emulated
