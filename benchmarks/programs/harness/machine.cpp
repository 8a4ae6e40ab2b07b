#include "harness/machine.hpp"

#include <span>
#include <stdexcept>

#include "devices.hpp"

namespace programs {
namespace {

/// Two cores can only be halved, so to be unequal one half builds without optimisation.
std::vector<Member> pair_of(cl::Device cpu, bool equal) {
  const cl_uint cores = cpu.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  if (cpu.getInfo<CL_DEVICE_TYPE>() != CL_DEVICE_TYPE_CPU || cores < 2)
    throw std::runtime_error("--pair needs a CPU of two cores or more. Add --devices cpu.");
  const cl_uint fewer = std::max(1U, cores / (equal ? 2 : 3));
  const cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, cores - fewer,
                                                 fewer, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
  std::vector<cl::Device> parts;
  cpu.createSubDevices(counts, &parts);
  return {{parts[0], ""}, {parts[1], cores == 2 && !equal ? "-cl-opt-disable" : ""}};
}

std::vector<Member> members_of(const std::vector<tandem::platform::Device>& devices) {
  std::vector<Member> members(devices.size());
  for (std::size_t d = 0; d < devices.size(); ++d) members[d].device = devices[d].handle;
  return members;
}

}  // namespace

Machine::Machine(Settings settings, const std::vector<tandem::platform::Device>& devices)
    : Settings(std::move(settings)),
      best_id(devices[0].info.id),
      members(uses_pair ? pair_of(devices[0].handle, pair_is_equal) : members_of(devices)),
      engine(recording, members, !copies),
      opencl(devices[0].handle) {
  engine.run_options.split = split;
  if (!driver.empty()) virtual_device.emplace(bench::virtual_device_of(driver));
  if (against == Against::declared)
    baselines.emplace_back(recording, members, !copies).run_options.split = split;
  if (against < Against::alone) return;
  for (const Member& member :
       std::span(members).first(against == Against::best ? 1 : members.size()))
    baselines.emplace_back(recording, std::vector{member}, !copies);
}

}  // namespace programs
