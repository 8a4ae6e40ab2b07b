#include "execute/combine.hpp"

#include <vector>

#include "memory/merge.hpp"

namespace tandem::runtime {

bool combine_results(const Launch& launch, std::span<const LaunchBuffers* const> devices,
                     memory::Traffic& traffic) {
  std::vector<memory::Versions> arrays;
  for (const Binding& binding : launch.bindings) {
    memory::Versions& versions =
        arrays.emplace_back(memory::Versions{.original = {binding.host, binding.bytes},
                                             .unit = binding.store_unit,
                                             .scalar = binding.scalar,
                                             .reduction = binding.memory().reach.reduction,
                                             .max_count = binding.memory().reach.max_count});
    for (const LaunchBuffers* held : devices) {
      if (!held->result(binding)) continue;
      // Without a marker, gaps in a list could not be found.
      if (binding.role == Binding::Role::appended && !held->context().marker.prepare())
        return false;
      versions.copies.push_back(held->result(binding));
      versions.markers.push_back(held->context().marker.word());
    }
    if (versions.copies.empty()) continue;
    if (binding.role == Binding::Role::reduced) versions.kind = memory::Versions::Kind::reduced;
    if (binding.role == Binding::Role::appended) {
      versions.kind = memory::Versions::Kind::appended;
      versions.unit = binding.slot_bytes();
      versions.counter =
          static_cast<std::size_t>(&launch.counter_of(binding) - launch.bindings.data());
    }
    if (binding.array) binding.array.reclaim(memory::ByteSet(binding.whole()), false, &traffic);
  }
  // A second run would print everything again.
  return memory::merge(launch.machine().host->team(), arrays,
                       /*any_wins=*/launch.signature->facts.prints);
}

}  // namespace tandem::runtime
