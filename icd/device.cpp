// What the device says of itself. Its limits are the best member's, so that a program asks for no
// less than it would of that one, and members that cannot follow sit out.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "icd/platform.hpp"
#include "icd/queue.hpp"
#include "icd/virtual_device.hpp"
#include "platform/drivers.hpp"

namespace tandem::icd {
namespace {

void check_device(cl_device_id handle) { require(handle == the_device(), CL_INVALID_DEVICE); }

/// What does not depend on the members.
std::optional<Info> fixed_answer(cl_device_info query) {
  switch (query) {
    case CL_DEVICE_TYPE:
      return info(cl_device_type{CL_DEVICE_TYPE_GPU});
    case CL_DEVICE_PLATFORM:
      return info(the_platform());
    case CL_DEVICE_VENDOR:
      return info(platform::own_platform_name);
    case CL_DEVICE_VERSION:
      return info(version_text);
    case CL_DEVICE_NUMERIC_VERSION:
      return info(version_number);
    case CL_DRIVER_VERSION:
      return info(TANDEM_VERSION);
    case CL_DEVICE_OPENCL_C_VERSION:
      return info("OpenCL C 1.2 Tandem");
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED:
      return info("v0000-01-01-00");
    case CL_DEVICE_EXECUTION_CAPABILITIES:
      return info(cl_device_exec_capabilities{CL_EXEC_KERNEL});
    case CL_DEVICE_QUEUE_ON_HOST_PROPERTIES:
      return info(supported_queue_properties);
    case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES:
      return info(cl_bitfield{CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP});
    case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES:
      return info(cl_bitfield{CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL |
                              CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP});
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS:
      return info(cl_uint{3});
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
    case CL_DEVICE_LINKER_AVAILABLE:
    case CL_DEVICE_PREFERRED_INTEROP_USER_SYNC:
    case CL_DEVICE_REFERENCE_COUNT:
      return info(cl_uint{1});
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION:
      return info(std::size_t{1000});

    // The rest are features that it lacks, by the type of the answer.
    case CL_DEVICE_VENDOR_ID:
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
    case CL_DEVICE_IMAGE_PITCH_ALIGNMENT:
    case CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT:
    case CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS:
    case CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE:
    case CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE:
    case CL_DEVICE_MAX_ON_DEVICE_QUEUES:
    case CL_DEVICE_MAX_ON_DEVICE_EVENTS:
    case CL_DEVICE_MAX_PIPE_ARGS:
    case CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS:
    case CL_DEVICE_PIPE_MAX_PACKET_SIZE:
    case CL_DEVICE_PIPE_SUPPORT:
    case CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT:
    case CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT:
    case CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT:
    case CL_DEVICE_MAX_NUM_SUB_GROUPS:
    case CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS:
    case CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT:
    case CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT:
    case CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT:
      return info(cl_uint{0});
    case CL_DEVICE_PARTITION_AFFINITY_DOMAIN:
    case CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES:
    case CL_DEVICE_SVM_CAPABILITIES:
    case CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES:
      return info(cl_bitfield{0});
    case CL_DEVICE_PARENT_DEVICE:
    case CL_DEVICE_PARTITION_PROPERTIES:
    case CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE:
    case CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE:
      return info(std::size_t{0});
    case CL_DEVICE_BUILT_IN_KERNELS:
    case CL_DEVICE_IL_VERSION:
      return info("");
    case CL_DEVICE_PARTITION_TYPE:
    case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION:
    case CL_DEVICE_ILS_WITH_VERSION:
      return Info();
    default:
      return std::nullopt;
  }
}

std::string name_of(const VirtualDevice& device) {
  std::vector<std::string> names;
  names.reserve(device.ranking.size());
  for (const std::size_t d : device.ranking) names.push_back(device.member(d).info.name);
  // Programs keep a name in buffers as short as 128 bytes.
  const std::string all = fmt::format("Tandem ({})", fmt::join(names, " + "));
  return all.size() < 128 ? all
                          : fmt::format("Tandem ({:.100} + {} more)", names[0], names.size() - 1);
}

std::vector<cl_name_version> with_version(const std::vector<std::string>& names,
                                          cl_version version) {
  std::vector<cl_name_version> all;
  all.reserve(names.size());
  for (const std::string& name : names) all.push_back(named_version(name, version));
  return all;
}

std::vector<cl_name_version> language_features(const VirtualDevice& device) {
  std::vector<std::string> names{"__opencl_c_int64"};
  if (device.member(device.best_for_images).has_images) names.emplace_back("__opencl_c_images");
  for (const std::string feature : {"fp64", "3d_image_writes"}) {
    if (std::ranges::count(device.extensions, "cl_khr_" + feature) != 0)
      names.push_back("__opencl_c_" + feature);
  }
  return with_version(names, version_number);
}

std::vector<cl_name_version> language_versions(const platform::Device& best) {
  std::vector<cl_name_version> all;
  for (const cl_uint minor : {0U, 1U, 2U})
    all.push_back(named_version("OpenCL C", CL_MAKE_VERSION(1, minor, 0)));
  if (best.opencl_version >= 300) all.push_back(named_version("OpenCL C", version_number));
  return all;
}

/// The best member with the extension answers for it. Without one, the answer is `zero`.
template <class T>
Info ask_about(const VirtualDevice& device, const char* extension, cl_device_info query, T zero) {
  if (std::ranges::count(device.extensions, extension) == 0) return info(zero);
  return device.ask(*std::ranges::find_if(device.ranking,
                                          [&](std::size_t d) {
                                            return std::ranges::count(device.member(d).extensions,
                                                                      extension) != 0;
                                          }),
                    query);
}

Info device_info(cl_device_id handle, cl_device_info query) {
  check_device(handle);
  if (std::optional<Info> fixed = fixed_answer(query)) return *std::move(fixed);
  const VirtualDevice& device = VirtualDevice::get();
  const platform::Device& best = device.member(device.best);
  switch (query) {
    case CL_DEVICE_NAME:
      return info(name_of(device));
    case CL_DEVICE_EXTENSIONS:
      return info(fmt::format("{}", fmt::join(device.extensions, " ")));
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
      return info(with_version(device.extensions, CL_MAKE_VERSION(1, 0, 0)));
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
      return info(language_versions(best));
    case CL_DEVICE_OPENCL_C_FEATURES:
      return info(language_features(device));
    case CL_DEVICE_MAX_COMPUTE_UNITS: {
      cl_uint units = 0;
      for (const Device& member : device.engine.devices()) units += member.compute_units;
      return info(units);
    }
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
      return info(best.max_group_extent);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN:
      return info(static_cast<cl_uint>(8 * device.base_alignment));
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
      return info(cl_bool{device.machine().options.in_place && best.info.kind != DeviceKind::dgpu});
    case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return best.opencl_version >= 300 ? device.ask(device.best, query) : info(std::size_t{32});
    case CL_DEVICE_DOUBLE_FP_CONFIG:
      return ask_about(device, "cl_khr_fp64", query, cl_device_fp_config{0});
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
      return ask_about(device, "cl_khr_fp64", query, cl_uint{0});
    case CL_DEVICE_HALF_FP_CONFIG:
      return ask_about(device, "cl_khr_fp16", query, cl_device_fp_config{0});
    case CL_DEVICE_IMAGE_SUPPORT:
    case CL_DEVICE_MAX_READ_IMAGE_ARGS:
    case CL_DEVICE_MAX_WRITE_IMAGE_ARGS:
    case CL_DEVICE_MAX_SAMPLERS:
    case CL_DEVICE_IMAGE2D_MAX_WIDTH:
    case CL_DEVICE_IMAGE2D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_WIDTH:
    case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_DEPTH:
    case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE:
    case CL_DEVICE_IMAGE_MAX_ARRAY_SIZE:
      return device.ask(device.best_for_images, query);
    default:
      // These are OpenCL 1.2's queries. The others belong to extensions that it does not offer.
      require(query >= CL_DEVICE_TYPE && query <= CL_DEVICE_PRINTF_BUFFER_SIZE, CL_INVALID_VALUE);
      return device.ask(device.best, query);
  }
}

void create_sub_devices(cl_device_id handle, const cl_device_partition_property*, cl_uint,
                        cl_device_id*, cl_uint*) {
  check_device(handle);
  throw Failure{CL_INVALID_VALUE};  // It supports no way to partition.
}

}  // namespace

void add_device_entries(cl_icd_dispatch& table) {
  table.clGetDeviceInfo = entry<device_info>;
  table.clRetainDevice = entry<check_device>;
  table.clReleaseDevice = entry<check_device>;
  table.clCreateSubDevices = entry<create_sub_devices>;
}

}  // namespace tandem::icd
