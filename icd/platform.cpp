// What the loader sees: one exported function, the platform, and the dispatch table.
#include "icd/platform.hpp"

#include <string_view>

#include "icd/virtual_device.hpp"
#include "platform/drivers.hpp"

namespace tandem::icd {
namespace {

void list_platforms(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  require(platforms != nullptr || count != nullptr, CL_INVALID_VALUE);
  answer_list({the_platform()}, room, platforms, count);
}

void check_platform(cl_platform_id platform) {
  require(platform == nullptr || platform == the_platform(), CL_INVALID_PLATFORM);
}

Info platform_info(cl_platform_id handle, cl_platform_info query) {
  check_platform(handle);
  switch (query) {
    case CL_PLATFORM_PROFILE:
      return info("FULL_PROFILE");
    case CL_PLATFORM_VERSION:
      return info(version_text);
    case CL_PLATFORM_NUMERIC_VERSION:
      return info(version_number);
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR:
      return info(platform::own_platform_name);
    case CL_PLATFORM_EXTENSIONS:
      return info("cl_khr_icd");
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
      return info(named_version("cl_khr_icd", CL_MAKE_VERSION(1, 0, 0)));
    case CL_PLATFORM_HOST_TIMER_RESOLUTION:
      return info(cl_ulong{0});
    case CL_PLATFORM_ICD_SUFFIX_KHR:
      return info("TANDEM");
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

void list_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices,
                  cl_uint* count) {
  check_platform(platform);
  require(devices != nullptr ? room != 0 : count != nullptr, CL_INVALID_VALUE);
  if (count != nullptr) *count = 0;
  match_device_type(type);
  // A loader counts each platform's devices while it starts, and must not be called back then.
  if (devices != nullptr) (void)VirtualDevice::get();
  answer_list({the_device()}, room, devices, count);
}

void* CL_API_CALL function_address(const char* name) {
  const std::string_view wanted = name != nullptr ? name : "";
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(entry<list_platforms>);
  // Debian's loader asks for this one by name too.
  if (wanted == "clGetPlatformInfo") return reinterpret_cast<void*>(entry<platform_info>);
  return nullptr;
}

void* CL_API_CALL function_address_for(cl_platform_id platform, const char* name) {
  return platform == the_platform() ? function_address(name) : nullptr;
}

void unload_compiler() {}

cl_icd_dispatch make_table() {
  cl_icd_dispatch table{};
  table.clGetPlatformIDs = entry<list_platforms>;
  table.clGetPlatformInfo = entry<platform_info>;
  table.clGetDeviceIDs = entry<list_devices>;
  table.clGetExtensionFunctionAddress = function_address;
  table.clGetExtensionFunctionAddressForPlatform = function_address_for;
  table.clUnloadCompiler = entry<unload_compiler>;
  table.clUnloadPlatformCompiler = entry<check_platform>;
  for (const auto add :
       {add_device_entries, add_context_entries, add_queue_entries, add_event_entries,
        add_buffer_entries, add_image_entries, add_sampler_entries, add_transfer_entries,
        add_map_entries, add_program_entries, add_kernel_entries, add_launch_entries,
        add_unsupported_entries})
    add(table);
  return table;
}

}  // namespace

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch table = make_table();
  return table;
}

cl_platform_id the_platform() {
  static _cl_platform_id platform{&dispatch_table()};
  return &platform;
}

cl_device_id the_device() {
  static _cl_device_id device{&dispatch_table()};
  return &device;
}

void match_device_type(cl_device_type type) {
  constexpr cl_device_type matching = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_GPU;
  constexpr cl_device_type known =
      matching | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
  require((type & known) != 0, CL_INVALID_DEVICE_TYPE);
  require((type & matching) != 0, CL_DEVICE_NOT_FOUND);
}

void check_devices(cl_uint count, const cl_device_id* devices) {
  require((count == 0) == (devices == nullptr), CL_INVALID_VALUE);
  for (cl_uint i = 0; i < count; ++i) require(devices[i] == the_device(), CL_INVALID_DEVICE);
}

cl_name_version named_version(const std::string& name, cl_version version) {
  cl_name_version result{.version = version};
  name.copy(result.name, sizeof result.name - 1);
  return result;
}

}  // namespace tandem::icd

// Every other function is reached through a handle's table. On Windows, exports.def exports it.
#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
void* CL_API_CALL
clGetExtensionFunctionAddress(const char* func_name) {
  return tandem::icd::function_address(func_name);
}
