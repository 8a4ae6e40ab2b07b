#include "cluster/rank_devices.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace tandem::cluster {
namespace {

std::vector<std::string> all_of(const DeviceRequest& request) {
  std::vector<std::string> ids = request.gpus;
  ids.insert(ids.end(), request.cpus.begin(), request.cpus.end());
  return ids;
}

void assign_on_host(std::span<const DeviceRequest> requests, std::span<const std::size_t> ranks,
                    std::span<RankDevices> assigned) {
  std::map<std::string, std::size_t> users;
  // Of two with as few, the one that has less to choose from comes first.
  const auto need = [&](std::size_t rank) {
    return std::pair(assigned[rank].devices.size(), all_of(requests[rank]).size());
  };
  for (const auto kind : {&DeviceRequest::gpus, &DeviceRequest::cpus}) {
    for (const std::size_t requester : ranks) {
      for (const std::string& id : requests[requester].*kind) {
        if (!users.emplace(id, 1).second) continue;
        std::size_t taker = requester;
        for (const std::size_t rank : ranks) {
          if (std::ranges::count(requests[rank].*kind, id) != 0 && need(rank) < need(taker))
            taker = rank;
        }
        assigned[taker].devices.push_back(id);
      }
    }
  }
  const auto users_of = [&](const std::string& id) { return users[id]; };
  for (const std::size_t rank : ranks) {
    std::vector<std::string>& devices = assigned[rank].devices;
    if (!devices.empty()) continue;
    ++users[devices.emplace_back(std::ranges::min(all_of(requests[rank]), {}, users_of))];
  }
  for (const std::size_t rank : ranks) {
    assigned[rank].users = users[std::ranges::max(assigned[rank].devices, {}, users_of)];
  }
}

}  // namespace

std::vector<RankDevices> assign_devices(std::span<const DeviceRequest> requests) {
  std::map<std::size_t, std::vector<std::size_t>> hosts;
  for (std::size_t rank = 0; rank < requests.size(); ++rank)
    hosts[requests[rank].host].push_back(rank);
  std::vector<RankDevices> assigned(requests.size());
  for (const auto& [host, ranks] : hosts) assign_on_host(requests, ranks, assigned);
  return assigned;
}

}  // namespace tandem::cluster
