#include "algorithms/merge.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "algorithms/scalars.hpp"
#include "memory/arithmetic.hpp"

namespace tandem::algorithms {
namespace {

constexpr std::uint64_t merge_task_items = 1 << 16;

/// Writes `[begin, end)` of what merging each even run with the next gives.
template <class Bits>
void merge_part(const SortedRuns& from, const SortedRuns& to, std::uint64_t begin,
                std::uint64_t end) {
  const Ranking ranking(from.key_type);
  const std::uint64_t flip = from.order == Order::descending ? ~std::uint64_t{} : 0;
  const auto rank = [&](std::uint64_t i) {
    return ranking(read_as<Bits>(from.keys + i * sizeof(Bits))) ^ flip;
  };
  while (begin < end) {
    const std::uint64_t first = begin - begin % (2 * from.run);
    const std::uint64_t middle = std::min(first + from.run, from.size);
    const std::uint64_t last = std::min(middle + from.run, from.size);

    // How far into the left run the merge has come by `begin`.
    std::uint64_t left = std::max(first, memory::minus(begin, last - middle));
    for (std::uint64_t limit = std::min(begin, middle); left < limit;) {
      const std::uint64_t probe = (left + limit) / 2;
      if (rank(probe) <= rank(middle + (begin - probe) - 1)) {
        left = probe + 1;
      } else {
        limit = probe;
      }
    }
    for (std::uint64_t right = middle + (begin - left); begin < std::min(end, last); ++begin) {
      const bool from_right = left == middle || (right < last && rank(right) < rank(left));
      const std::uint64_t i = from_right ? right : left;
      right += from_right;
      left += !from_right;
      std::memcpy(to.keys + begin * sizeof(Bits), from.keys + i * sizeof(Bits), sizeof(Bits));
      if (const std::size_t bytes = from.value_bytes) {
        std::memcpy(to.values + begin * bytes, from.values + i * bytes, bytes);
      }
    }
  }
}

}  // namespace

void merge_runs(memory::Host& host, const SortedRuns& runs) {
  const std::size_t key_bytes = size_of(runs.key_type);
  const auto merge = key_bytes == 1   ? merge_part<std::uint8_t>
                     : key_bytes == 2 ? merge_part<std::uint16_t>
                     : key_bytes == 4 ? merge_part<std::uint32_t>
                                      : merge_part<std::uint64_t>;
  const memory::Host::Scratch spare = host.scratch(runs.size * (key_bytes + runs.value_bytes));
  SortedRuns from = runs;
  SortedRuns to = runs;
  to.keys = spare.get();
  to.values = spare.get() + runs.size * key_bytes;
  while (from.run < runs.size) {
    host.team().for_each(memory::divide_up(runs.size, merge_task_items), [&](std::size_t task) {
      merge(from, to, task * merge_task_items, std::min((task + 1) * merge_task_items, runs.size));
    });
    to.run = 2 * from.run;
    std::swap(from, to);
  }
  if (from.keys == runs.keys) return;
  host.team().copy({runs.keys, from.keys, runs.size * key_bytes});
  if (runs.value_bytes != 0)
    host.team().copy({runs.values, from.values, runs.size * runs.value_bytes});
}

}  // namespace tandem::algorithms
