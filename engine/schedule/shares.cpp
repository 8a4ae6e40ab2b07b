#include "schedule/shares.hpp"

#include "schedule/pace.hpp"

namespace tandem::schedule {

Shares proportional_shares(std::uint64_t units, std::span<const double> weights) {
  const double largest = *std::ranges::max_element(weights);
  const Team weighted =
      Team::all(weights.size()).where([&](std::size_t d) { return weights[d] > 0; });
  const double total = weighted.sum([&](std::size_t d) { return weights[d] / largest; });
  const auto exact = [&](std::size_t d) {
    return static_cast<double>(units) * (weights[d] / largest) / total;
  };

  // Each `end` holds a size until the shares are laid out.
  Shares shares(weights.size());
  std::uint64_t left = units;
  for (const std::size_t device : weighted) {
    if (exact(device) >= 1 && left > 0) shares[device].end = whole_units(exact(device), left);
    left -= shares[device].end;
  }
  for (; left > 0; --left) {
    const auto surplus = [&](std::size_t d) {
      return static_cast<double>(shares[d].end) - exact(d);
    };
    ++shares[weighted.lowest(surplus)].end;
  }
  std::uint64_t begin = 0;
  for (Range& share : shares) {
    if (share.empty()) continue;
    share = {begin, begin + share.end};
    begin = share.end;
  }
  return shares;
}

/// Units that two devices hold, as in a halo, are divided between them.
Shares held_shares(const Job& job, Team usable) {
  Shares shares(job.devices.size());
  Range* last = nullptr;
  for (const std::size_t device : usable) {
    const Range held{job.devices[device].held.begin,
                     std::min(job.devices[device].held.end, job.units)};
    const std::uint64_t covered = last == nullptr ? 0 : last->end;
    if (held.end <= covered || held.begin >= held.end) continue;
    if (held.begin > covered) return {};
    std::uint64_t cut = 0;
    if (last != nullptr) {
      const std::uint64_t overlap = covered - std::max(held.begin, last->begin);
      cut = last->end = covered - overlap / 2;
    }
    last = &(shares[device] = {cut, held.end});
  }
  if (last == nullptr || last->end < job.units) return {};
  return shares;
}

}  // namespace tandem::schedule
