// Devices, sub-devices and contexts.
#include <algorithm>
#include <chrono>
#include <numeric>

#include "objects.hpp"

namespace emulated {
namespace {

// Queries of cl_nv_device_attribute_query that Khronos's headers lack.
constexpr cl_device_info nv_pci_bus = 0x4008;
constexpr cl_device_info nv_pci_slot = 0x4009;
constexpr cl_device_info nv_pci_domain = 0x400A;
constexpr cl_device_info first_extension_query = 0x2000;

void list_devices(cl_platform_id handle, cl_device_type type, cl_uint room, cl_device_id* handles,
                  cl_uint* count) {
  const Lock held = lock();
  const Platform& platform = *static_cast<Platform*>(handle);
  require_success(platform.spec.list_status);
  cl_uint found = 0;
  for (const auto& device : platform.devices) {
    const bool is_default = (type & CL_DEVICE_TYPE_DEFAULT) != 0 && device == platform.devices[0];
    if ((type & device->hardware->spec.type) == 0 && !is_default) continue;
    if (handles != nullptr && found < room) handles[found] = device->handle();
    ++found;
  }
  if (count != nullptr) *count = found;
  require(found > 0, CL_DEVICE_NOT_FOUND);
}

Info flag(bool value) { return info<cl_bool>(value ? CL_TRUE : CL_FALSE); }

/// AMD's 24 bytes start with a little-endian 1 for PCIe, and end with bus, device and function.
Info amd_topology(const DeviceSpec& spec) {
  std::array<cl_uchar, 24> topology{1};
  for (std::size_t i = 1; i < 4; ++i) topology[20 + i] = static_cast<cl_uchar>(spec.pci[i]);
  return info(topology);
}

Info extension_info(const DeviceSpec& spec, cl_device_info query) {
  const auto through = [&](const char* extension, Info answer) {
    require(spec.has(extension), CL_INVALID_VALUE);
    return answer;
  };
  const char* const uuid = "cl_khr_device_uuid";
  const char* const nvidia = "cl_nv_device_attribute_query";
  const char* const amd = "cl_amd_device_attribute_query";
  const bool has_luid = spec.luid != decltype(spec.luid){};
  switch (query) {
    case CL_DEVICE_UUID_KHR:
    case CL_DRIVER_UUID_KHR:
      return through(uuid, info(spec.uuid));
    case CL_DEVICE_LUID_VALID_KHR:
      return through(uuid, flag(has_luid));
    // An invalid LUID is whatever lay on the driver's stack, so devices may share it.
    case CL_DEVICE_LUID_KHR:
      return through(uuid, has_luid ? info(spec.luid) : info(cl_ulong{0x7ffc7a129e60}));
    case CL_DEVICE_NODE_MASK_KHR:
      return through(uuid, flag(has_luid));
    case CL_DEVICE_PCI_BUS_INFO_KHR:
      return through("cl_khr_pci_bus_info", info(spec.pci));
    case nv_pci_domain:
      return through(nvidia, info(spec.pci[0]));
    case nv_pci_bus:
      return through(nvidia, info(spec.pci[1]));
    case nv_pci_slot:
      return through(nvidia, info(spec.pci[2] << 3 | spec.pci[3]));
    case CL_DEVICE_INTEGRATED_MEMORY_NV:
      return through(nvidia, flag(spec.shares_memory()));
    case CL_DEVICE_TOPOLOGY_AMD:
      return through(amd, amd_topology(spec));
    case CL_DEVICE_BOARD_NAME_AMD:
      return through(amd, info(spec.board_name));
    default:
      require(query < first_extension_query, CL_INVALID_VALUE);
      return ask_pocl(pocl().api->clGetDeviceInfo, pocl().device, query);
  }
}

Info device_info(cl_device_id handle, cl_device_info query) {
  Device& device = Device::from(handle);
  const DeviceSpec& spec = device.hardware->spec;
  {
    Lock held = lock();
    if (const auto fault = device.hardware->note_call("clGetDeviceInfo", false))
      suffer(held, *device.hardware, *fault);
  }
  const bool divisible = spec.type == CL_DEVICE_TYPE_CPU;
  using Partitions = std::array<cl_device_partition_property, 2>;
  switch (query) {
    case CL_DEVICE_PLATFORM:
      return info<cl_platform_id>(device.platform);
    case CL_DEVICE_NAME:
      return info(spec.name);
    case CL_DEVICE_VENDOR:
      return info(spec.vendor);
    case CL_DEVICE_VENDOR_ID:
      return info(spec.vendor_id);
    case CL_DEVICE_VERSION:
      return info(spec.version);
    case CL_DEVICE_OPENCL_C_VERSION:
      return info(spec.c_version);
    case CL_DRIVER_VERSION:
      return info(spec.driver_version);
    case CL_DEVICE_TYPE:
      return info(spec.type);
    case CL_DEVICE_EXTENSIONS:
      return info(spec.extensions);
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
      return flag(true);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
      return info(device.compute_units);
    case CL_DEVICE_ADDRESS_BITS:
      return info(spec.address_bits);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY:
      return info(spec.clock_mhz);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return info(spec.max_group_items);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
      return info(spec.max_group_extent);
    case CL_DEVICE_LOCAL_MEM_SIZE:
      return info(spec.local_memory_bytes);
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE:
      return info(spec.max_constant_bytes);
    case CL_DEVICE_IMAGE_SUPPORT:
      return flag(spec.images);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
      return info(spec.memory_bytes);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
      return info(spec.max_allocation_bytes);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN:
      return info(cl_uint{base_alignment_bytes * 8});
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
      return flag(spec.claims_unified_memory);
    case CL_DEVICE_DOUBLE_FP_CONFIG:
      return info(cl_device_fp_config{spec.has("cl_khr_fp64") ? 0x3FU : 0U});
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
      return flag(spec.has("cl_khr_fp64"));
    case CL_DEVICE_PARENT_DEVICE:
      return info(device.parent ? device.parent->handle() : nullptr);
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
      return info(divisible ? device.compute_units : 0);
    case CL_DEVICE_PARTITION_PROPERTIES:
      return divisible
                 ? info(Partitions{CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS})
                 : info(cl_device_partition_property{0});
    default:
      return extension_info(spec, query);
  }
}

void create_sub_devices(cl_device_id handle, const cl_device_partition_property* partition,
                        cl_uint room, cl_device_id* handles, cl_uint* count) {
  Device& parent = Device::from(handle);
  require(parent.hardware->spec.type == CL_DEVICE_TYPE_CPU && partition != nullptr,
          CL_INVALID_VALUE);
  std::vector<cl_uint> parts;
  if (partition[0] == CL_DEVICE_PARTITION_EQUALLY && partition[1] > 0) {
    const auto each = static_cast<cl_uint>(partition[1]);
    parts.assign(parent.compute_units / each, each);
  } else {
    require(partition[0] == CL_DEVICE_PARTITION_BY_COUNTS, CL_INVALID_VALUE);
    for (const auto* part = partition + 1; *part != 0; ++part)
      parts.push_back(static_cast<cl_uint>(*part));
  }
  require(!parts.empty() && std::reduce(parts.begin(), parts.end()) <= parent.compute_units,
          CL_INVALID_DEVICE_PARTITION_COUNT);
  if (count != nullptr) *count = static_cast<cl_uint>(parts.size());
  if (handles == nullptr) return;
  require(room >= parts.size(), CL_INVALID_VALUE);
  for (const cl_uint compute_units : parts) {
    const auto device = std::make_shared<Device>();
    device->platform = parent.platform;
    device->hardware = parent.hardware;
    device->parent = parent.shared_from_this();
    device->compute_units = compute_units;
    *handles++ = device->hand_out();
  }
}

void retain_device(cl_device_id handle) {
  if (Device::from(handle).parent) Device::retain(handle);
}

void release_device(cl_device_id handle) {
  if (Device::from(handle).parent) Device::release(handle);
}

using ContextCallback = void(CL_CALLBACK*)(const char*, const void*, std::size_t, void*);

cl_context create_context(const cl_context_properties*, cl_uint count, const cl_device_id* devices,
                          ContextCallback, void*) {
  require(count == 1 && devices != nullptr, CL_INVALID_VALUE);
  const auto context = std::make_shared<Context>();
  context->device = Device::share(devices[0]);
  Hardware& hardware = context->hardware();
  {
    Lock held = lock();
    if (const auto fault = hardware.note_call("clCreateContext", true))
      suffer(held, hardware, *fault);
    require(!hardware.gone, CL_DEVICE_NOT_AVAILABLE);
    ++hardware.counters.contexts_opened;
    context->life = hardware.life;
    context->wait_until(held, hardware.awake_at(now()));
  }
  return context->hand_out();
}

cl_context create_context_of_type(const cl_context_properties* properties, cl_device_type type,
                                  ContextCallback, void*) {
  require(properties != nullptr && properties[0] == CL_CONTEXT_PLATFORM, CL_INVALID_PLATFORM);
  cl_device_id first = nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): how OpenCL passes the platform
  list_devices(reinterpret_cast<cl_platform_id>(properties[1]), type, 1, &first, nullptr);
  return create_context(properties, 1, &first, nullptr, nullptr);
}

Info context_info(cl_context handle, cl_context_info query) {
  const Context& context = Context::from(handle);
  switch (query) {
    case CL_CONTEXT_NUM_DEVICES:
      return info(cl_uint{1});
    case CL_CONTEXT_DEVICES:
      return info(context.device->handle());
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

/// An error must not tell the host that the device has stopped while it still writes.
[[noreturn]] void fail_once_still(Lock& held, Hardware& hardware) {
  hardware.changed.wait(held, [&] { return hardware.commands_working == 0; });
  throw Failure{hardware.lost_status};
}

}  // namespace

void suffer(Lock& held, Hardware& hardware, const Fault& fault) {
  if (fault.effect == Effect::hang) {
    const std::uint64_t releases = hardware.hang_releases;
    hardware.changed.wait(held, [&] { return hardware.hang_releases != releases; });
    return;
  }
  require(loses(fault.effect), fault.status);
  hardware.lose(fault.effect, fault.status);
  fail_once_still(held, hardware);
}

void Context::enter(const char* call) const {
  Lock held = lock();
  if (const auto fault = hardware().note_call(call, true)) suffer(held, hardware(), *fault);
  require_alive(held);
}

void Context::require_alive(Lock& held) const {
  if (lost()) fail_once_still(held, hardware());
}

void Context::wait_until(Lock& held, double time) const {
  const std::chrono::duration<double> wait(time - now());
  if (wait.count() > 0) hardware().changed.wait_for(held, wait, [&] { return lost(); });
}

void add_device_entries(cl_icd_dispatch& table) {
  table.clGetDeviceIDs = entry<list_devices>;
  table.clGetDeviceInfo = entry<device_info>;
  table.clCreateSubDevices = entry<create_sub_devices>;
  table.clRetainDevice = entry<retain_device>;
  table.clReleaseDevice = entry<release_device>;
  table.clCreateContext = entry<create_context>;
  table.clCreateContextFromType = entry<create_context_of_type>;
  table.clRetainContext = entry<Context::retain>;
  table.clReleaseContext = entry<Context::release>;
  table.clGetContextInfo = entry<context_info>;
}

}  // namespace emulated
