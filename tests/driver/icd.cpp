// What the loader sees: one exported function, the platforms, and the dispatch table.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "objects.hpp"

namespace emulated {
namespace {

void list_platforms(cl_uint room, cl_platform_id* handles, cl_uint* count) {
  const std::span<Platform> all = platforms();
  if (count != nullptr) *count = static_cast<cl_uint>(all.size());
  require(!all.empty(), CL_PLATFORM_NOT_FOUND_KHR);
  for (std::size_t i = 0; handles != nullptr && i < room && i < all.size(); ++i)
    handles[i] = &all[i];
}

Info platform_info(cl_platform_id handle, cl_platform_info query) {
  const Lock held = lock();
  const PlatformSpec& spec = static_cast<Platform*>(handle)->spec;
  switch (query) {
    case CL_PLATFORM_PROFILE:
      return info(std::string("FULL_PROFILE"));
    case CL_PLATFORM_VERSION:
      return info(spec.version);
    case CL_PLATFORM_NAME:
      return info(spec.name);
    case CL_PLATFORM_VENDOR:
      return info(spec.vendor);
    case CL_PLATFORM_EXTENSIONS:
      return info(std::string("cl_khr_icd"));
    case CL_PLATFORM_ICD_SUFFIX_KHR:
      return info(std::string("EMU"));
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

void* CL_API_CALL function_address(const char* name) {
  if (std::string_view(name) == "clIcdGetPlatformIDsKHR")
    return reinterpret_cast<void*>(entry<list_platforms>);
  if (std::string_view(name) == "clGetPlatformInfo")
    return reinterpret_cast<void*>(entry<platform_info>);
  return nullptr;
}

void CL_API_CALL missing_entry() { die("the program made an OpenCL call that is not emulated"); }

cl_icd_dispatch make_table() {
  std::array<decltype(&missing_entry), sizeof(cl_icd_dispatch) / sizeof(void*)> missing{};
  missing.fill(missing_entry);
  cl_icd_dispatch table;
  std::memcpy(&table, missing.data(), sizeof table);

  table.clGetPlatformIDs = entry<list_platforms>;
  table.clGetPlatformInfo = entry<platform_info>;
  table.clGetExtensionFunctionAddress = function_address;
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char* name) {
    return function_address(name);
  };
  add_device_entries(table);
  add_memory_entries(table);
  add_program_entries(table);
  add_queue_entries(table);
  add_transfer_entries(table);
  add_launch_entries(table);
  return table;
}

}  // namespace

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch table = make_table();
  return table;
}

void die(const std::string& message) {
  std::fprintf(stderr, "test driver: %s\n", message.c_str());
  std::abort();
}

}  // namespace emulated

extern "C" EMULATED_DRIVER_EXPORT void* CL_API_CALL
clGetExtensionFunctionAddress(const char* func_name) {
  return emulated::function_address(func_name);
}
