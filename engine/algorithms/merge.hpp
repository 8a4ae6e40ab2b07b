#pragma once
#include <cstddef>
#include <cstdint>

#include "memory/host.hpp"
#include "tandem/untyped.hpp"

namespace tandem::algorithms {

/// Keys and their values on the host, sorted within each run.
struct SortedRuns {
  std::byte* keys = nullptr;
  std::byte* values = nullptr;
  Scalar key_type = Scalar::none;
  std::size_t value_bytes = 0;  ///< Zero if there are none.
  std::uint64_t size = 0;
  std::uint64_t run = 0;  ///< The length of each but the last.
  Order order = Order::ascending;
};

/// Makes them one run, stably, on the host's threads. Needs as much memory again.
void merge_runs(memory::Host& host, const SortedRuns& runs);

}  // namespace tandem::algorithms
