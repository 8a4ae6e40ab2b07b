#include "icd/virtual_device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <locale>
#include <numeric>
#include <sstream>

#include "icd/issuer.hpp"
#include "icd/records.hpp"
#include "icd/settings.hpp"
#include "launch/work.hpp"
#include "platform/fork.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"

namespace tandem::icd {
namespace {

/// Those that only the compiler has to know, and that mean the same on every device.
constexpr std::array portable_extensions{"cl_khr_byte_addressable_store",
                                         "cl_khr_global_int32_base_atomics",
                                         "cl_khr_global_int32_extended_atomics",
                                         "cl_khr_local_int32_base_atomics",
                                         "cl_khr_local_int32_extended_atomics",
                                         "cl_khr_int64_base_atomics",
                                         "cl_khr_int64_extended_atomics",
                                         "cl_khr_3d_image_writes",
                                         "cl_khr_fp16"};

std::vector<std::size_t> rank_members(const runtime::Machine& machine) {
  std::vector<std::size_t> order(machine.devices.size());
  std::iota(order.begin(), order.end(), 0);
  // A program that asks for a GPU expects a GPU's limits.
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t d) {
    return std::pair(machine.devices[d].device().claims_gpu, machine.hardware[d].speed_guess);
  });
  return order;
}

std::size_t best_with_images(const VirtualDevice& device) {
  const auto found = std::ranges::find_if(
      device.ranking, [&](std::size_t d) { return device.member(d).has_images; });
  return found != device.ranking.end() ? *found : device.best;
}

std::vector<double> read_split(const std::vector<Device>& members) {
  const std::string text = platform::environment(split_variable).value_or("");
  std::vector<double> weights(text.empty() ? 0 : members.size());
  for (const std::string& term : platform::split(text, ',')) {
    const std::size_t sign = term.rfind('=');
    const auto member = std::ranges::find(members, term.substr(0, sign), &Device::id);
    std::istringstream number(term.substr(sign + 1));
    number.imbue(std::locale::classic());
    if (member == members.end() || !(number >> weights[member - members.begin()])) {
      throw ArgumentError(fmt::format(
          "{}: '{}' is not a device's id, '=' and a weight. `tandem devices` lists the ids.",
          split_variable, term));
    }
  }
  runtime::check_shares({}, weights, members.size(), "devices");
  return weights;
}

std::vector<std::string> offered_extensions(const VirtualDevice& device) {
  std::vector<std::string> offered;
  for (const char* name : portable_extensions) {
    if (std::ranges::count(device.member(device.best).extensions, name) != 0)
      offered.emplace_back(name);
  }
  if (std::ranges::any_of(device.engine.devices(), &Device::has_double))
    offered.emplace_back("cl_khr_fp64");
  return offered;
}

std::size_t common_alignment(const VirtualDevice& device) {
  std::size_t bytes = sizeof(cl_long16);
  for (const std::size_t d : device.ranking)
    bytes = std::max<std::size_t>(
        bytes, device.member(d).handle.getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8);
  return bytes;
}

}  // namespace

VirtualDevice::VirtualDevice()
    : engine(
          EngineOptions{.in_place = platform::environment(copy_variable) != "1", .lenient = true}),
      state(detail::state_of(engine)),
      commands(state.queue()),
      ranking(rank_members(machine())),
      best(ranking.front()),
      best_for_images(best_with_images(*this)),
      split(read_split(engine.devices())),
      extensions(offered_extensions(*this)),
      base_alignment(common_alignment(*this)),
      issuer(std::make_unique<Issuer>(commands)),
      records(std::make_unique<Records>(state)) {}

VirtualDevice::~VirtualDevice() = default;

VirtualDevice& VirtualDevice::get() {
  static std::atomic<VirtualDevice*> ready = nullptr;
  platform::refuse_forked_child();
  if (VirtualDevice* const device = ready.load(std::memory_order_acquire)) return *device;

  // A member's driver may list the machine's devices while it starts, as hwloc does.
  thread_local bool starting = false;
  require(!std::exchange(starting, true), CL_DEVICE_NOT_FOUND);
  static std::once_flag once;
  std::call_once(once, [] {
    try {
      ready = new VirtualDevice;
    } catch (const std::exception& error) {
      print_error(error.what());
    }
  });
  starting = false;
  require(ready != nullptr, CL_DEVICE_NOT_FOUND);
  return *ready;
}

std::shared_ptr<memory::DeviceContext> VirtualDevice::first_device() const {
  if (!split.empty() || !machine().hardware[best].has_own_memory || machine().holds_back(best))
    return nullptr;
  try {
    return context_of(best);
  } catch (const cl::Error& error) {
    machine().devices[best].failed(platform::describe(error));
    return nullptr;
  }
}

Info VirtualDevice::ask(std::size_t index, cl_device_info query) const {
  std::size_t size = 0;
  require_success(clGetDeviceInfo(member(index).handle(), query, 0, nullptr, &size));
  Info bytes(size);
  require_success(clGetDeviceInfo(member(index).handle(), query, size, bytes.data(), nullptr));
  return bytes;
}

}  // namespace tandem::icd
