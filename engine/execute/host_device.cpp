#include "execute/host_device.hpp"

#include <algorithm>
#include <exception>
#include <mutex>

namespace tandem::runtime {
namespace {

/// Enough parts for each thread to even out work that varies along the grid.
constexpr std::uint64_t parts_per_thread = 8;

std::vector<void*> array_addresses(const Launch& launch) {
  std::vector<void*> addresses(launch.arguments.size());
  for (const Binding& binding : launch.bindings) {
    for (const Binding::Use& use : binding.uses) addresses[use.index] = binding.host + use.zero();
  }
  return addresses;
}

}  // namespace

memory::Gate::Pass run_on_host(const Launch& launch, schedule::Range units, memory::Gate& gate,
                               memory::Traffic& traffic) {
  memory::Gate::Pass pass = gate.enter();
  for (const Binding& binding : launch.bindings) {
    if (!binding.array) continue;
    const memory::ByteSet bytes = launch.footprint(binding, launch.box(units));
    binding.written() ? binding.array.reclaim(bytes, /*replaced=*/false, &traffic)
                      : binding.array.fetch(bytes, &traffic);
  }

  const std::vector<void*> addresses = array_addresses(launch);
  const unsigned threads = launch.machine().host_device.compute_units;
  const std::uint64_t part_units = memory::divide_up(units.size(), parts_per_thread * threads);
  const auto parts = static_cast<std::int64_t>(memory::divide_up(units.size(), part_units));
  std::mutex mutex;
  std::exception_ptr failure;
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (parts > 1)
#endif
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::uint64_t begin = units.begin + static_cast<std::uint64_t>(part) * part_units;
    try {
      launch.options.host(
          {launch.box({begin, std::min(begin + part_units, units.end)}), addresses.data()});
    } catch (...) {
      const std::lock_guard lock(mutex);
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  return pass;
}

}  // namespace tandem::runtime
