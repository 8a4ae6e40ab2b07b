#include "launch/spans.hpp"

#include <algorithm>

#include "memory/packing.hpp"

namespace tandem::runtime {
namespace {

std::uint64_t sliced_bytes(const Launch& launch, bool only_staying) {
  std::uint64_t bytes = 0;
  for (const Binding& binding : launch.bindings)
    bytes += binding.sliced && (binding.stays || !only_staying) ? binding.bytes : 0;
  return bytes;
}

}  // namespace

bool outgrows_devices(const Launch& launch, bool only_staying) {
  const std::uint64_t room = launch.machine().room_for_copies();
  return room > 0 && sliced_bytes(launch, only_staying) > room;
}

void measure_spans(Launch& launch) {
  std::uint64_t ample = memory::unbounded;  // Every device holds this much for each piece.
  for (const DeviceState& state : launch.machine().devices) {
    ample = std::min({ample, state.budget() / (2 * (pipeline_depth + 1)),
                      state.device().max_allocation_bytes / 2});
  }
  if (sliced_bytes(launch, /*only_staying=*/false) <= ample || !launch.whole_because.empty())
    return;

  const std::uint64_t units = launch.units.size();
  for (Binding& binding : launch.bindings) {
    if (!binding.sliced || binding.is_image()) continue;
    std::uint64_t packed = 0;
    // A halo wraps at the ends.
    for (const std::uint64_t unit : {std::uint64_t{0}, units / 2, units - 1}) {
      const memory::ByteSet bytes = launch.footprint(binding, launch.box({unit, unit + 1}));
      if (bytes.empty()) continue;
      binding.unit_span = std::max(binding.unit_span, bytes.hull().size());
      packed = std::max(packed, memory::Packing::tightest_for(bytes).length(bytes.hull()));
    }
    // Each packed array slows every access of the kernel a little.
    if (binding.unit_span - packed > ample / launch.bindings.size() / 2)
      binding.gap_bytes = binding.unit_span - packed;
  }
}

std::vector<unsigned> packable_arguments(const Launch& launch, std::size_t first,
                                         std::size_t count) {
  std::vector<unsigned> arguments;
  for (const Binding& binding : launch.bindings) {
    for (const Binding::Use& use : binding.uses) {
      if (binding.gap_bytes != 0 && use.index >= first && use.index < first + count)
        arguments.push_back(static_cast<unsigned>(use.index - first));
    }
  }
  std::ranges::sort(arguments);
  return arguments;
}

}  // namespace tandem::runtime
