#include "platform/query.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "platform/text.hpp"
#include "tandem/error.hpp"

namespace tandem::platform {
namespace {

// From cl_nv_device_attribute_query, but not in Khronos's headers.
constexpr cl_device_info nvidia_pci_bus = 0x4008;
constexpr cl_device_info nvidia_pci_slot = 0x4009;
constexpr cl_device_info nvidia_pci_domain = 0x400A;

/// What CL_DEVICE_TOPOLOGY_AMD returns. Khronos's headers have the query, but not its type.
struct AmdTopology {
  static constexpr cl_uint pcie = 1;
  cl_uint type;
  std::array<cl_uchar, 17> unused;
  cl_uchar bus, device, function;
};
static_assert(sizeof(AmdTopology) == 24);

template <class T>
std::optional<T> optional_info(cl_device_id device, cl_device_info name) {
  T value{};
  if (clGetDeviceInfo(device, name, sizeof(T), &value, nullptr) != CL_SUCCESS) return std::nullopt;
  return value;
}

template <class T>
T required_info(cl_device_id device, cl_device_info name) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer.
  check_status(clGetDeviceInfo(device, name, sizeof(T), &value, nullptr), "clGetDeviceInfo");
  return value;
}

/// Drivers pad their strings with spaces and with extra terminators.
template <class Query, class Handle>
std::string text_info(Query query, const char* call, Handle handle, cl_uint name) {
  std::size_t size = 0;
  check_status(query(handle, name, 0, nullptr, &size), call);
  std::string text(size, '\0');
  if (size != 0) check_status(query(handle, name, size, text.data(), nullptr), call);
  return std::string(trimmed(text.substr(0, text.find('\0'))));
}

std::string device_text(cl_device_id device, cl_device_info name) {
  return text_info(clGetDeviceInfo, "clGetDeviceInfo", device, name);
}

/// 120 for "OpenCL 1.2 CUDA".
unsigned parse_version(std::string_view text) {
  const auto is_digit = [&](std::size_t i) { return text[i] >= '0' && text[i] <= '9'; };
  if (text.size() < 10 || !text.starts_with("OpenCL ") || !is_digit(7) || text[8] != '.' ||
      !is_digit(9)) {
    throw DeviceError(fmt::format("'{}' is not an OpenCL version", text));
  }
  return static_cast<unsigned>((text[7] - '0') * 100 + (text[9] - '0') * 10);
}

bool supports(const Device& device, std::string_view extension) {
  return std::ranges::count(device.extensions, extension) != 0;
}

/// Empty if the driver refuses, or leaves it all zero.
template <std::size_t size>
std::string identifier_info(cl_device_id device, cl_device_info name) {
  const auto bytes = optional_info<std::array<char, size>>(device, name);
  if (!bytes || *bytes == std::array<char, size>{}) return {};
  return {bytes->begin(), bytes->end()};
}

std::optional<PciAddress> query_pci_address(const Device& device) {
  cl_device_id handle = device.handle();
  if (supports(device, "cl_khr_pci_bus_info")) {
    if (const auto pci =
            optional_info<cl_device_pci_bus_info_khr>(handle, CL_DEVICE_PCI_BUS_INFO_KHR)) {
      return PciAddress{pci->pci_domain, pci->pci_bus, pci->pci_device, pci->pci_function};
    }
  }
  if (supports(device, "cl_nv_device_attribute_query")) {
    const auto bus = optional_info<cl_uint>(handle, nvidia_pci_bus);
    const auto slot = optional_info<cl_uint>(handle, nvidia_pci_slot);
    if (bus && slot) {
      return PciAddress{optional_info<cl_uint>(handle, nvidia_pci_domain), *bus, *slot >> 3U,
                        *slot & 7U};
    }
  }
  if (supports(device, "cl_amd_device_attribute_query")) {
    const auto topology = optional_info<AmdTopology>(handle, CL_DEVICE_TOPOLOGY_AMD);
    if (topology && topology->type == AmdTopology::pcie) {
      return PciAddress{std::nullopt, topology->bus, topology->device, topology->function};
    }
  }
  return std::nullopt;
}

/// AMD calls a GPU by its instruction set, "gfx1030". People know it by its board's name.
std::string query_name(const Device& device) {
  std::string name = device_text(device.handle(), CL_DEVICE_NAME);
  if (!supports(device, "cl_amd_device_attribute_query")) return name;
  const auto text = optional_info<std::array<char, 256>>(device.handle(), CL_DEVICE_BOARD_NAME_AMD);
  if (!text) return name;
  const std::string board(text->begin(), std::ranges::find(*text, '\0'));
  if (trimmed(board).empty() || trimmed(board) == name) return name;
  return fmt::format("{} ({})", trimmed(board), name);
}

Claims query_claims(const Device& device) {
  cl_device_id handle = device.handle();
  Claims claims{
      .platform = device.info.platform,
      .name = query_name(device),
      .vendor = device_text(handle, CL_DEVICE_VENDOR),
      .vendor_id = required_info<cl_uint>(handle, CL_DEVICE_VENDOR_ID),
      .type = Claims::Type::other,
      // Deprecated since OpenCL 2.0, so a driver may refuse it.
      .unified_memory = optional_info<cl_bool>(handle, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE,
      .pci = query_pci_address(device)};

  // A simulator such as Oclgrind claims every type at once.
  const auto type = required_info<cl_device_type>(handle, CL_DEVICE_TYPE) &
                    ~cl_device_type{CL_DEVICE_TYPE_DEFAULT};
  if (type == CL_DEVICE_TYPE_CPU) claims.type = Claims::Type::cpu;
  if (type == CL_DEVICE_TYPE_GPU) claims.type = Claims::Type::gpu;

  if (supports(device, "cl_nv_device_attribute_query")) {
    if (const auto integrated = optional_info<cl_bool>(handle, CL_DEVICE_INTEGRATED_MEMORY_NV)) {
      claims.unified_memory = *integrated == CL_TRUE;
    }
  }
  if (supports(device, "cl_khr_device_uuid")) {
    claims.uuid = identifier_info<CL_UUID_SIZE_KHR>(handle, CL_DEVICE_UUID_KHR);
    if (optional_info<cl_bool>(handle, CL_DEVICE_LUID_VALID_KHR) == CL_TRUE) {
      claims.luid = identifier_info<CL_LUID_SIZE_KHR>(handle, CL_DEVICE_LUID_KHR);
    }
  }
  if (device.opencl_version >= 120 &&
      required_info<cl_device_id>(handle, CL_DEVICE_PARENT_DEVICE) != nullptr) {
    claims.sub_device_units = device.info.compute_units;
  }
  return claims;
}

void query_limits(Device& device) {
  cl_device_id handle = device.handle();
  device.info.memory_bytes = required_info<cl_ulong>(handle, CL_DEVICE_GLOBAL_MEM_SIZE);
  device.info.compute_units = required_info<cl_uint>(handle, CL_DEVICE_MAX_COMPUTE_UNITS);
  device.info.has_double = supports(device, "cl_khr_fp64");
  device.info.has_half = supports(device, "cl_khr_fp16");
  device.has_images = required_info<cl_bool>(handle, CL_DEVICE_IMAGE_SUPPORT) == CL_TRUE;
  const auto floats = optional_info<cl_device_fp_config>(handle, CL_DEVICE_SINGLE_FP_CONFIG);
  device.has_denormals = (floats.value_or(0) & CL_FP_DENORM) != 0;
  device.claims_gpu =
      (required_info<cl_device_type>(handle, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  device.address_bits = required_info<cl_uint>(handle, CL_DEVICE_ADDRESS_BITS);
  device.max_allocation_bytes = required_info<cl_ulong>(handle, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device.max_constant_bytes = required_info<cl_ulong>(handle, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  device.local_memory_bytes = required_info<cl_ulong>(handle, CL_DEVICE_LOCAL_MEM_SIZE);
  device.max_group_items = required_info<std::size_t>(handle, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  auto extents = device.handle.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  extents.resize(device.max_group_extent.size(), 1);
  std::ranges::copy(extents, device.max_group_extent.begin());
}

}  // namespace

std::string platform_text(cl_platform_id platform, cl_platform_info name) {
  return text_info(clGetPlatformInfo, "clGetPlatformInfo", platform, name);
}

Device query_device(cl_device_id handle) {
  Device device;
  auto* platform = required_info<cl_platform_id>(handle, CL_DEVICE_PLATFORM);
  device.info.platform = platform_text(platform, CL_PLATFORM_NAME);
  device.platform_vendor = platform_text(platform, CL_PLATFORM_VENDOR);
  device.platform_version = platform_text(platform, CL_PLATFORM_VERSION);
  // The loader would jump to a function that such a driver lacks. Clover claims 1.1, but has them.
  if (parse_version(device.platform_version) < 120 && device.info.platform != "Clover") {
    throw DeviceError(
        fmt::format("its driver is {}, and Tandem needs 1.2", device.platform_version));
  }
  device.handle = cl::Device(handle, /*retainObject=*/true);

  device.opencl_version = parse_version(device_text(handle, CL_DEVICE_VERSION));
  device.extensions = split(device_text(handle, CL_DEVICE_EXTENSIONS), ' ');
  device.info.driver_version = device_text(handle, CL_DRIVER_VERSION);
  query_limits(device);
  device.claims = query_claims(device);
  device.info.name = device.claims.name;
  device.info.vendor = vendor_of(device.claims);
  device.info.kind = kind_of(device.claims);

  if (required_info<cl_bool>(handle, CL_DEVICE_AVAILABLE) == CL_FALSE) {
    throw DeviceError(fmt::format("{} is not available", device.info.name));
  }
  if (required_info<cl_bool>(handle, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
    throw DeviceError(fmt::format("{} has no compiler", device.info.name));
  }
  return device;
}

}  // namespace tandem::platform
