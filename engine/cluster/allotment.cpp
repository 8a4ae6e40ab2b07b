#include "cluster/allotment.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace tandem::cluster {
namespace {

std::vector<std::string> all_of(const Claim& claim) {
  std::vector<std::string> ids = claim.gpus;
  ids.insert(ids.end(), claim.cpus.begin(), claim.cpus.end());
  return ids;
}

void allot_host(std::span<const Claim> claims, std::span<const std::size_t> ranks,
                std::span<Allotment> allotments) {
  std::map<std::string, std::size_t> users;
  // Of two with as few, the one that has less to choose from comes first.
  const auto need = [&](std::size_t rank) {
    return std::pair(allotments[rank].devices.size(), all_of(claims[rank]).size());
  };
  for (const auto kind : {&Claim::gpus, &Claim::cpus}) {
    for (const std::size_t claimant : ranks) {
      for (const std::string& id : claims[claimant].*kind) {
        if (!users.emplace(id, 1).second) continue;
        std::size_t taker = claimant;
        for (const std::size_t rank : ranks) {
          if (std::ranges::count(claims[rank].*kind, id) != 0 && need(rank) < need(taker))
            taker = rank;
        }
        allotments[taker].devices.push_back(id);
      }
    }
  }
  const auto users_of = [&](const std::string& id) { return users[id]; };
  for (const std::size_t rank : ranks) {
    std::vector<std::string>& devices = allotments[rank].devices;
    if (!devices.empty()) continue;
    ++users[devices.emplace_back(std::ranges::min(all_of(claims[rank]), {}, users_of))];
  }
  for (const std::size_t rank : ranks) {
    allotments[rank].users = users[std::ranges::max(allotments[rank].devices, {}, users_of)];
  }
}

}  // namespace

std::vector<Allotment> allot(std::span<const Claim> claims) {
  std::map<std::size_t, std::vector<std::size_t>> hosts;
  for (std::size_t rank = 0; rank < claims.size(); ++rank) hosts[claims[rank].host].push_back(rank);
  std::vector<Allotment> allotments(claims.size());
  for (const auto& [host, ranks] : hosts) allot_host(claims, ranks, allotments);
  return allotments;
}

}  // namespace tandem::cluster
