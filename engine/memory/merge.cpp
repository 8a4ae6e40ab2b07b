#include "memory/merge.hpp"

#include <algorithm>
#include <atomic>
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
  const std::size_t stretch = round_up(16 * KiB, versions.element_bytes);
  team.for_blocks(versions.original.size(), stretch, [&](std::size_t begin, std::size_t end) {
    std::vector<const std::byte*> changers;
    for (std::size_t at = begin; at < end; at += stretch) {
      const std::size_t bytes = std::min(stretch, end - at);
      changers.clear();
      for (const std::byte* copy : versions.copies) {
        if (std::memcmp(copy + at, &versions.original[at], bytes) != 0) changers.push_back(copy);
      }
      if (!changers.empty()) visit(at, bytes, changers);
    }
  });
}

/// Calls `visit(at, bytes, first)` for each element that some of `copies` changed, with the first
/// of those.
template <class Visit>
void for_changed_elements(const Versions& versions, std::size_t begin, std::size_t length,
                          std::span<const std::byte* const> copies, Visit visit) {
  for (std::size_t at = begin; at < begin + length; at += versions.element_bytes) {
    const std::size_t bytes = std::min(versions.element_bytes, begin + length - at);
    const auto first = std::find_if(copies.begin(), copies.end(), [&](const std::byte* copy) {
      return std::memcmp(copy + at, &versions.original[at], bytes) != 0;
    });
    if (first != copies.end()) visit(at, bytes, first);
  }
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
  if (reduction == Reduction::min) return std::min(a, b);
  if (reduction == Reduction::max) return std::max(a, b);
  if constexpr (std::is_floating_point_v<T>) {
    return a + b;
  } else {
    using Bits = std::make_unsigned_t<T>;
    if (reduction == Reduction::sum) return static_cast<T>(Bits(a) + Bits(b));
    return static_cast<T>(reduction == Reduction::bit_or ? a | b : a & b);
  }
}

}  // namespace

bool conflict(CopyTeam& team, const Versions& versions) {
  if (versions.copies.size() < 2) return false;
  std::atomic<bool> found = false;
  for_changed_stretches(team, versions, [&](std::size_t begin, std::size_t length, auto& changers) {
    if (changers.size() < 2) return;
    const std::span<const std::byte* const> copies = changers;
    for_changed_elements(versions, begin, length, copies, [&](auto at, auto bytes, auto first) {
      for (auto other = first + 1; other != copies.end(); ++other) {
        if (std::memcmp(*other + at, &versions.original[at], bytes) != 0 &&
            std::memcmp(*other + at, *first + at, bytes) != 0) {
          found = true;
        }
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
    for_changed_elements(versions, begin, length, changers, [&](auto at, auto bytes, auto first) {
      std::memcpy(&versions.original[at], *first + at, bytes);
    });
  });
}

void fill_identity(std::span<std::byte> values, Scalar scalar, Reduction reduction) {
  visit_type(scalar, [&]<class T>(T) {
    const T identity = identity_of<T>(reduction);
    for (std::size_t at = 0; at < values.size(); at += sizeof(T)) {
      std::memcpy(&values[at], &identity, sizeof(T));
    }
  });
}

void merge_reduced(CopyTeam& team, const Versions& versions, Scalar scalar, Reduction reduction) {
  visit_type(scalar, [&]<class T>(T) {
    team.for_blocks(versions.original.size(), sizeof(T), [&](std::size_t begin, std::size_t end) {
      for (const std::byte* copy : versions.copies) {
        for (std::size_t at = begin; at < end; at += sizeof(T)) {
          std::byte* const total = &versions.original[at];
          const T value = reduce_pair(read_as<T>(total), read_as<T>(copy + at), reduction);
          std::memcpy(total, &value, sizeof(T));
        }
      }
    });
  });
}

std::uint64_t read_counter(const std::byte* counter, Scalar scalar) {
  return size_of(scalar) == 4 ? read_as<std::uint32_t>(counter) : read_as<std::uint64_t>(counter);
}

}  // namespace tandem::memory
