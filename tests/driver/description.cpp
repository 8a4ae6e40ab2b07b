#include "description.hpp"

#include <CL/cl.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace emulated {
namespace {

using nlohmann::json;

/// Takes the keys of a JSON object one by one, so that a misspelt one is left over.
class Fields {
 public:
  explicit Fields(json object) : object_(std::move(object)) {}

  template <class T>
  T take(const char* key, const T& fallback) {
    T value = object_.value(key, fallback);
    object_.erase(key);
    return value;
  }
  template <class T>
  void read(const char* key, T& value) {
    value = take(key, value);
  }
  template <class T>
  T choose(const char* key, const std::string& fallback, const std::map<std::string, T>& choices) {
    const std::string name = take(key, fallback);
    if (!choices.contains(name)) throw std::invalid_argument("unknown " + name + " for " + key);
    return choices.at(name);
  }
  void finish() const {
    if (!object_.empty()) throw std::invalid_argument("unknown key " + object_.begin().key());
  }

 private:
  json object_;
};

template <std::size_t Size>
std::array<std::uint8_t, Size> parse_bytes(std::string digits) {
  std::erase(digits, '-');
  std::array<std::uint8_t, Size> bytes{};
  for (std::size_t i = 0; i < digits.size() / 2; ++i)
    bytes.at(i) = static_cast<std::uint8_t>(std::stoul(digits.substr(2 * i, 2), nullptr, 16));
  return bytes;
}

std::array<std::uint32_t, 4> parse_pci(const std::string& text) {
  std::array<std::uint32_t, 4> pci{};
  char mark = 0;
  std::istringstream stream(text);
  if (!(stream >> std::hex >> pci[0] >> mark >> pci[1] >> mark >> pci[2] >> mark >> pci[3]))
    throw std::invalid_argument("PCI address " + text + " is not like 0000:01:00.0");
  return pci;
}

void read_identity(Fields& fields, DeviceSpec& device) {
  fields.read("name", device.name);
  device.label = fields.take("label", device.name);
  fields.read("vendor", device.vendor);
  device.vendor_id = static_cast<std::uint32_t>(
      std::stoul(fields.take<std::string>("vendor_id", "0"), nullptr, 16));
  fields.read("version", device.version);
  fields.read("c_version", device.c_version);
  fields.read("driver_version", device.driver_version);
  fields.read("board_name", device.board_name);
  device.type = fields.choose<std::uint64_t>("type", "gpu",
                                             {{"gpu", CL_DEVICE_TYPE_GPU},
                                              {"cpu", CL_DEVICE_TYPE_CPU},
                                              {"accelerator", CL_DEVICE_TYPE_ACCELERATOR}});
  device.extensions =
      "cl_khr_icd cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics "
      "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "
      "cl_khr_local_int32_extended_atomics " +
      fields.take<std::string>("extensions", "");
  device.uuid = parse_bytes<16>(fields.take<std::string>("uuid", ""));
  device.luid = parse_bytes<8>(fields.take<std::string>("luid", ""));
  device.pci = parse_pci(fields.take<std::string>("pci", "0000:00:00.0"));
}

void read_limits(Fields& fields, DeviceSpec& device) {
  fields.read("compute_units", device.compute_units);
  fields.read("clock_mhz", device.clock_mhz);
  fields.read("max_group_items", device.max_group_items);
  device.max_group_extent.fill(device.max_group_items);
  fields.read("max_group_extent", device.max_group_extent);
  fields.read("local_memory_bytes", device.local_memory_bytes);
  fields.read("max_constant_bytes", device.max_constant_bytes);
  fields.read("images", device.images);
  fields.read("memory_bytes", device.memory_bytes);
  device.free_memory_bytes = fields.take("free_memory_bytes", device.memory_bytes);
  device.max_allocation_bytes = fields.take("max_allocation_bytes", device.memory_bytes / 4);
  fields.read("in_place_alignment", device.in_place_alignment);
  device.claims_unified_memory = fields.take("claims_unified_memory", device.shares_memory());
  fields.read("caches_writes", device.caches_writes);
  fields.read("refuses_read_only_pages", device.refuses_read_only_pages);
  fields.read("max_shared_bytes", device.max_shared_bytes);
  fields.read("address_bits", device.address_bits);
}

void read_speeds(Fields& fields, DeviceSpec& device) {
  fields.read("items_per_second", device.items_per_second);
  fields.read("fill_items", device.fill_items);
  fields.read("launch_seconds", device.launch_seconds);
  fields.read("link_bytes_per_second", device.link_bytes_per_second);
  device.pageable_bytes_per_second =
      fields.take("pageable_bytes_per_second", device.link_bytes_per_second);
  fields.read("link_seconds", device.link_seconds);
  fields.read("bus", device.bus);
  fields.read("wake_seconds", device.wake_seconds);
  fields.read("sleep_after_seconds", device.sleep_after_seconds);
  fields.read("build_seconds", device.build_seconds);
  for (const json& step : fields.take("throttle", json::array()))
    device.throttle.push_back({step.at("after_seconds"), step.at("speed")});
}

PlatformSpec read_platform(Fields fields) {
  PlatformSpec platform;
  fields.read("name", platform.name);
  fields.read("vendor", platform.vendor);
  fields.read("version", platform.version);
  fields.read("list_status", platform.list_status);
  const json each = fields.take("each", json::object());
  for (const json& own : fields.take("devices", json::array())) {
    json merged = each;
    merged.update(own);
    Fields device_fields(merged);
    DeviceSpec& device = platform.devices.emplace_back();
    read_identity(device_fields, device);
    read_limits(device_fields, device);
    read_speeds(device_fields, device);
    device_fields.finish();
  }
  fields.finish();
  return platform;
}

KernelSpec read_kernel(Fields fields) {
  KernelSpec kernel;
  fields.read("cost", kernel.cost);
  fields.read("curve", kernel.curve);
  fields.read("extent", kernel.extent);
  fields.read("dimension", kernel.dimension);
  fields.read("offset_parameter", kernel.offset_parameter);
  fields.read("bytes_per_item", kernel.bytes_per_item);
  fields.finish();
  return kernel;
}

Fault read_fault(Fields fields) {
  Fault fault;
  fields.read("device", fault.device);
  fields.read("call", fault.call);
  fields.read("nth", fault.nth);
  fields.read("times", fault.times);
  fields.read("status", fault.status);
  fault.effect = fields.choose<Effect>("effect", "refuse",
                                       {{"refuse", Effect::refuse},
                                        {"fail_unrun", Effect::fail_unrun},
                                        {"fail_halfway", Effect::fail_halfway},
                                        {"fail_after", Effect::fail_after},
                                        {"garble", Effect::garble},
                                        {"hang", Effect::hang},
                                        {"lose_context", Effect::lose_context},
                                        {"lose_device", Effect::lose_device},
                                        {"reset", Effect::reset},
                                        {"crash", Effect::crash}});
  fields.finish();
  return fault;
}

json load_json(const std::string& machine) {
  if (machine.find('{') != std::string::npos) return json::parse(machine);
  const std::string path =
      machine.ends_with(".json") ? machine : EMULATED_MACHINES_DIR "/" + machine + ".json";
  std::ifstream file(path);
  if (!file) throw std::invalid_argument("cannot open " + path);
  return json::parse(file);
}

}  // namespace

double KernelSpec::mean_cost(std::size_t first, std::size_t count) const {
  if (curve.empty()) return cost;
  const double stretch = static_cast<double>(extent) / static_cast<double>(curve.size());
  const auto begin = static_cast<double>(first);
  const auto end = static_cast<double>(first + count);
  double sum = 0;
  for (std::size_t i = 0; i < curve.size(); ++i) {
    const double from = stretch * static_cast<double>(i);
    const double to = i + 1 == curve.size() ? never : from + stretch;
    sum += curve[i] * std::max(0.0, std::min(end, to) - std::max(begin, from));
  }
  return cost * sum / (end - begin);
}

MachineSpec read_machine(const std::string& machine) try {
  Fields fields(load_json(machine));
  MachineSpec spec;
  fields.take("sources", json::object());
  fields.read("buses", spec.buses);
  for (const json& platform : fields.take("platforms", json::array()))
    spec.platforms.push_back(read_platform(Fields(platform)));
  const json kernels = fields.take("kernels", json::object());
  for (const auto& [name, kernel] : kernels.items())
    spec.kernels[name] = read_kernel(Fields(kernel));
  for (const json& fault : fields.take("faults", json::array()))
    spec.faults.push_back(read_fault(Fields(fault)));
  fields.finish();
  return spec;
} catch (const std::exception& error) {
  throw std::invalid_argument(std::string("bad machine description: ") + error.what());
}

}  // namespace emulated
