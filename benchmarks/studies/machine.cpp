#include "studies/machine.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>
#include <utility>

#include "devices.hpp"

namespace bench {
namespace {

Engine engine_on(std::span<const cl::Device> devices, tandem::EngineOptions options = {}) {
  std::vector<cl_device_id> handles;
  for (const cl::Device& device : devices) handles.push_back(device());
  options.disk_cache = false;
  Engine engine(handles, options);
  return engine;
}

std::vector<cl::Device> selected(std::string_view selector) {
  std::vector<cl::Device> devices;
  for (const auto& device : devices_by_rank(selector)) {
    devices.push_back(device.handle);
  }
  return devices;
}

}  // namespace

Team::Team(std::vector<cl::Device> members)
    : devices(std::move(members)), together(engine_on(devices)) {
  for (const cl::Device& device : devices) alone.push_back(engine_on({&device, 1}));
}

Engine Team::new_engine(tandem::EngineOptions options) const {
  return engine_on(devices, std::move(options));
}

std::string name_alone(std::size_t device) { return "alone_" + std::to_string(device); }

std::vector<Contender> Team::contenders(const Job& job) {
  std::vector result{on_engine("cpp", job, together)};
  for (std::size_t d = 0; d < alone.size(); ++d) {
    result.push_back(on_engine(name_alone(d), job, alone[d]));
  }
  return result;
}

Team& Machine::whole() { return whole_ ? *whole_ : whole_.emplace(selected("")); }

Team& Machine::unequal_pair() {
  if (unequal_pair_) return *unequal_pair_;
  cl::Device cpu = selected("cpu").front();
  const cl_uint cores = cpu.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  if (cores < 2)
    throw std::runtime_error("Two sub-devices need a CPU device of two cores or more.");
  const cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS,
                                                 std::max(1U, cores * 3 / 16), cores * 10 / 16,
                                                 CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
  std::vector<cl::Device> parts;
  cpu.createSubDevices(counts, &parts);
  return unequal_pair_.emplace(std::move(parts));
}

}  // namespace bench
