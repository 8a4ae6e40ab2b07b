#include "execute/combine.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "memory/merge.hpp"

namespace tandem::execute {
namespace {

/// Continues the caller's list with each device's, as far as there is room.
void join_lists(memory::CopyTeam& team, const Binding& list, const Binding& counter,
                std::span<const Holdings* const> devices) {
  std::uint64_t slots = memory::read_counter(counter.host, counter.scalar);
  for (const Holdings* held : devices) {
    const std::uint64_t begin = list.bytes_of_slots(slots);
    slots = memory::plus(slots, memory::read_counter(held->result(counter), counter.scalar));
    team.copy({list.host + begin, held->result(list), list.bytes_of_slots(slots) - begin});
  }
}

/// A slot that was taken but not filled holds nothing that could be moved to another position.
bool has_gaps(const Binding& list, const Binding& counter,
              std::span<const Holdings* const> devices) {
  return std::any_of(devices.begin(), devices.end(), [&](const Holdings* held) {
    const std::uint64_t slots = memory::read_counter(held->result(counter), counter.scalar);
    return held->link().marker.survives_in({held->result(list), list.bytes_of_slots(slots)});
  });
}

}  // namespace

bool combine_results(const Launch& launch, std::span<const Holdings* const> devices,
                     memory::Traffic& traffic) {
  memory::CopyTeam& team = launch.machine().host->team();
  std::vector<std::pair<const Binding*, memory::Versions>> arrays;
  for (const Binding& binding : launch.bindings) {
    memory::Versions versions{.original = {binding.host, binding.bytes}};
    for (const Holdings* held : devices) {
      if (const std::byte* copy = held->result(binding)) versions.copies.push_back(copy);
    }
    if (versions.copies.empty()) continue;
    // Elements of overlapping arguments may straddle each other, so take what spans them all.
    for (const Binding::Use& use : binding.uses) {
      versions.element_bytes = std::lcm(versions.element_bytes, use.element_bytes);
    }
    if (binding.array) binding.array->reclaim(memory::ByteSet(binding.whole()), false, &traffic);
    if (!binding.combined() && memory::conflict(team, versions)) return false;
    if (binding.role == Binding::Role::appended &&
        has_gaps(binding, launch.counter_of(binding), devices)) {
      return false;
    }
    arrays.emplace_back(&binding, std::move(versions));
  }

  // Lists first, while their counters still hold the caller's values.
  for (const auto& [binding, versions] : arrays) {
    if (binding->role == Binding::Role::appended) {
      join_lists(team, *binding, launch.counter_of(*binding), devices);
    }
  }
  for (const auto& [binding, versions] : arrays) {
    if (binding->role == Binding::Role::reduced) {
      memory::merge_reduced(team, versions, binding->scalar, binding->memory().reach.reduction);
    } else if (!binding->combined()) {
      memory::merge_changes(team, versions);
    }
  }
  return true;
}

}  // namespace tandem::execute
