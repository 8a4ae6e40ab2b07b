#include "memory/merge.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "memory/arithmetic.hpp"
#include "memory/scalar.hpp"

namespace tandem::memory {
namespace {

/// Calls `visit(begin, bytes, copies)` for each stretch that some copies changed, naming them.
/// Nearly every stretch is changed by one device at most, and is then handled as a whole.
template <class Visit>
void for_changed_stretches(CopyTeam& team, const Versions& versions, Visit visit) {
  constexpr std::size_t stretch = 16 * KiB;
  team.for_blocks(versions.original.size(), stretch, [&](std::size_t begin, std::size_t end) {
    std::vector<const std::byte*> changers;
    for (std::size_t at = begin; at < end; at += stretch) {
      const std::size_t bytes = end - at < stretch ? end - at : stretch;
      changers.clear();
      for (const std::byte* copy : versions.copies) {
        if (std::memcmp(copy + at, &versions.original[at], bytes) != 0) changers.push_back(copy);
      }
      if (!changers.empty()) visit(at, bytes, changers);
    }
  });
}

/// Calls `visit(at, old, rest)` for each unit of a stretch that some of `copies` changed, with its
/// old value and the copies from the first of those on.
template <class Visit>
void for_changed_units(const Versions& versions, std::size_t begin, std::size_t length,
                       std::span<const std::byte* const> copies, Visit visit) {
  constexpr Scalar by_size[] = {Scalar::u8, Scalar::u16, Scalar::u32, Scalar::u64};
  visit_type(by_size[std::countr_zero(versions.unit | length | 8)], [&]<class T>(T) {
    if constexpr (std::is_unsigned_v<T>) {
      for (std::size_t at = begin; at < begin + length; at += sizeof(T)) {
        const T old = read_as<T>(&versions.original[at]);
        const auto first = std::ranges::find_if(
            copies, [&](const std::byte* copy) { return read_as<T>(copy + at) != old; });
        if (first != copies.end()) visit(at, old, std::span(first, copies.end()));
      }
    }
  });
}

template <class T>
T identity_of(Reduction reduction) {
  using Limits = std::numeric_limits<T>;
  switch (reduction) {
    case Reduction::min:
      return Limits::has_infinity ? Limits::infinity() : Limits::max();
    case Reduction::max:
      return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    case Reduction::bit_and:
      return static_cast<T>(-1);
    default:
      return static_cast<T>(-0.0);  // Adding +0.0 would turn -0.0 into +0.0.
  }
}

template <class T>
T reduce_pair(T a, T b, Reduction reduction) {
  if constexpr (std::is_floating_point_v<T>) {
    if (reduction == Reduction::sum) return a + b;
    return reduction == Reduction::min ? std::fmin(a, b) : std::fmax(a, b);
  } else {
    if (reduction == Reduction::min) return std::min(a, b);
    if (reduction == Reduction::max) return std::max(a, b);
    if (reduction == Reduction::bit_xor) return static_cast<T>(a ^ b);
    using Bits = std::make_unsigned_t<T>;
    if (reduction == Reduction::sum) return static_cast<T>(Bits(a) + Bits(b));
    return static_cast<T>(reduction == Reduction::bit_or ? a | b : a & b);
  }
}

bool conflict(CopyTeam& team, const Versions& versions) {
  if (versions.copies.size() < 2) return false;
  std::atomic<bool> found = false;
  for_changed_stretches(team, versions, [&](std::size_t begin, std::size_t length, auto& changers) {
    if (changers.size() < 2) return;
    for_changed_units(versions, begin, length, changers, [&]<class T>(auto at, T old, auto rest) {
      for (const std::byte* other : rest.subspan(1)) {
        const T value = read_as<T>(other + at);
        if (value != old && value != read_as<T>(rest[0] + at)) found = true;
      }
    });
  });
  return found;
}

void merge_changes(CopyTeam& team, const Versions& versions) {
  for_changed_stretches(team, versions, [&](std::size_t begin, std::size_t length, auto& changers) {
    if (changers.size() == 1) {
      std::memcpy(&versions.original[begin], changers[0] + begin, length);
      return;
    }
    for_changed_units(versions, begin, length, changers, [&](auto at, auto old, auto rest) {
      std::memcpy(&versions.original[at], rest[0] + at, sizeof(old));
    });
  });
}

/// Integer sums wrap, as OpenCL's atomics do.
void merge_reduced(CopyTeam& team, const Versions& versions) {
  visit_type(versions.scalar, [&]<class T>(T) {
    const T zero = identity_of<T>(Reduction::sum);
    team.for_blocks(versions.original.size(), sizeof(T), [&](std::size_t begin, std::size_t end) {
      for (const std::byte* copy : versions.copies) {
        for (std::size_t at = begin; at < end; at += sizeof(T)) {
          std::byte* const total = &versions.original[at];
          // What no device touched may not be a float at all, and must keep its bits.
          const void* const start =
              versions.reduction == Reduction::sum ? static_cast<const void*>(&zero) : total;
          if (std::is_floating_point_v<T> && std::memcmp(copy + at, start, sizeof(T)) == 0)
            continue;
          const T value = reduce_pair(read_as<T>(total), read_as<T>(copy + at), versions.reduction);
          std::memcpy(total, &value, sizeof(T));
        }
      }
    });
  });
}

std::uint64_t bytes_of_slots(const Versions& list, std::uint64_t slots) {
  return std::min<std::uint64_t>(list.original.size(), times(slots, list.unit));
}

/// A slot that was taken but not filled holds nothing that could be moved to another position.
bool has_gaps(const Versions& list, const Versions& counter) {
  for (std::size_t i = 0; i < list.copies.size(); ++i) {
    const std::uint64_t end = bytes_of_slots(list, read_counter(counter.copies[i], counter.scalar));
    for (std::uint64_t at = 0; at + 4 <= end; at += 4) {
      if (read_as<std::uint32_t>(list.copies[i] + at) == list.markers[i]) return true;
    }
  }
  return false;
}

bool overflows(const Versions& counter) {
  if (counter.max_count == UINT64_MAX || counter.copies.empty()) return false;
  std::uint64_t count = read_counter(counter.original.data(), counter.scalar);
  for (const std::byte* copy : counter.copies)
    count = plus(count, read_counter(copy, counter.scalar));
  return count > counter.max_count;
}

/// Continues the caller's list with each copy, as far as there is room.
void join(CopyTeam& team, const Versions& list, const Versions& counter) {
  std::uint64_t slots = read_counter(counter.original.data(), counter.scalar);
  for (std::size_t i = 0; i < list.copies.size(); ++i) {
    const std::uint64_t begin = bytes_of_slots(list, slots);
    slots = plus(slots, read_counter(counter.copies[i], counter.scalar));
    team.copy({list.original.data() + begin, list.copies[i], bytes_of_slots(list, slots) - begin});
  }
}

}  // namespace

bool merge(CopyTeam& team, std::span<const Versions> arrays, bool any_wins) {
  using enum Versions::Kind;
  for (const Versions& array : arrays) {
    if (array.kind == changed && !any_wins && conflict(team, array)) return false;
    if (array.kind == reduced && overflows(array)) return false;
    if (array.kind == appended && has_gaps(array, arrays[array.counter])) return false;
  }
  // Lists first, while their counters still hold the caller's values.
  for (const Versions& array : arrays) {
    if (array.kind == appended) join(team, array, arrays[array.counter]);
  }
  for (const Versions& array : arrays) {
    if (array.copies.empty() || array.kind == appended) continue;
    array.kind == reduced ? merge_reduced(team, array) : merge_changes(team, array);
  }
  return true;
}

bool ConflictHistory::allows_split() { return whole_launches_ <= 0 || --whole_launches_ < 0; }

void ConflictHistory::note(bool conflicted) {
  constexpr int max_doublings = 6;
  const int before = in_a_row_;
  in_a_row_ = conflicted ? std::min(before + 1, max_doublings) : 0;
  whole_launches_ = conflicted ? (1 << before) - 1 : 0;
}

void fill_identity(std::span<std::byte> values, Scalar scalar, Reduction reduction) {
  visit_type(scalar, [&]<class T>(T) {
    const T identity = identity_of<T>(reduction);
    for (std::size_t at = 0; at < values.size(); at += sizeof(T)) {
      std::memcpy(&values[at], &identity, sizeof(T));
    }
  });
}

std::uint64_t read_counter(const std::byte* counter, Scalar scalar) {
  return size_of(scalar) == 4 ? read_as<std::uint32_t>(counter) : read_as<std::uint64_t>(counter);
}

}  // namespace tandem::memory
