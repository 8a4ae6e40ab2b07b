#include "cluster/state.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "cluster/agreement.hpp"
#include "cluster/rank_devices.hpp"

namespace tandem::cluster {
namespace {

struct Introduction {
  std::string name;
  double width = 0;

  friend auto fields(Introduction& i) { return std::tie(i.name, i.width); }
};

/// Roughly the work-items that keep a device busy, which is a rank's smallest piece. Ranks that
/// share a device use it one after another or have cores of their own, so each needs as many.
double width_of(const Device& device) {
  const bool narrow = device.kind == DeviceKind::cpu || device.vendor == Vendor::intel;
  return std::max(device.compute_units, 1U) * (narrow ? 256.0 : 2048.0);
}

}  // namespace

State::State(MPI_Comm ranks, const EngineOptions& options) : network(ranks) {
  DeviceRequest request{.host = network.first_on_host()};
  try_on_all_ranks(network, [&] {
    for (const Device& device : engine.emplace(options).devices()) {
      (device.kind == DeviceKind::cpu ? request.cpus : request.gpus).push_back(device.id);
    }
  });
  const RankDevices own =
      network.broadcast(assign_devices(network.gather(request)))[network.rank()];

  Introduction introduction;
  try_on_all_ranks(network, [&] {
    EngineOptions narrowed = options;
    narrowed.devices = fmt::format("{}", fmt::join(own.devices, ","));
    std::vector<std::string> device_names;
    std::uint64_t least_memory = std::numeric_limits<std::uint64_t>::max();
    for (const Device& device : engine->devices()) {
      if (std::ranges::count(own.devices, device.id) == 0) continue;
      device_names.push_back(device.name);
      introduction.width += width_of(device);
      least_memory = std::min(least_memory, device.memory_bytes);
    }
    if (own.users > 1 && options.device_memory_budget == 0) {
      narrowed.device_memory_budget = (least_memory - least_memory / 10) / own.users;
    }
    introduction.name = fmt::format("rank {} on {}: {}", network.rank(), Network::host_name(),
                                    fmt::join(device_names, ", "));
    engine.emplace(narrowed);
  });
  for (Introduction& other : network.gather(introduction)) {
    names.push_back(std::move(other.name));
    widths.push_back(other.width);
  }
}

std::shared_ptr<DistributedState> State::new_array(HostType type, const Bounds& bounds) {
  const std::uint64_t number = ++arrays_made_;
  std::shared_ptr<DistributedState> array;
  try_on_all_ranks(network, [&] {
    array = std::make_shared<DistributedState>(*engine, network.rank(), type, bounds, number);
    std::erase_if(arrays_, [](const auto& entry) { return entry.second.expired(); });
    arrays_[number] = array;
  });
  return array;
}

bool State::owns(const DistributedState& array) const {
  const auto found = arrays_.find(array.number);
  return found != arrays_.end() && found->second.lock().get() == &array;
}

std::string State::name_of(const DistributedState& array) const {
  return owns(array) ? fmt::format("distributed array {}", array.number)
                     : "another cluster's array";
}

void State::require_usable(const DistributedState& array, bool only_read) const {
  if (!owns(array)) {
    throw ArgumentError(
        "A distributed array is another cluster's. Gather it, and scatter it here.");
  }
  array.require_no_view(only_read);
}

}  // namespace tandem::cluster
