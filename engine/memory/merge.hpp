#pragma once
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "memory/copy_team.hpp"
#include "tandem/parameter.hpp"
#include "tandem/reach.hpp"

namespace tandem::memory {

/// An array, and what each device or rank made of its own copy of it.
struct Versions {
  enum class Kind { changed, reduced, appended };

  Kind kind = Kind::changed;
  std::span<std::byte> original;
  std::vector<const std::byte*> copies;
  /// Changed: 1, 2, 4 or 8 bytes, of which no store covers only a part. Appended: a slot's bytes.
  std::uint64_t unit = 1;
  Scalar scalar = Scalar::none;  ///< Reduced.
  Reduction reduction = Reduction::sum;
  std::uint64_t max_count = UINT64_MAX;  ///< Reduced: see `Reach::max_count`.
  /// Appended: the position of its counter among the arrays, whose copies are in the same order,
  std::size_t counter = 0;
  std::vector<std::uint32_t> markers;  ///< and the word with which each copy was filled.
};

/// Puts each array's copies together in its original. False, with nothing changed, if two copies
/// changed one unit to different bits, a list has a slot that was taken and left unwritten, or a
/// counter would pass its `max_count`. With `any_wins` the first of two such copies counts, as one
/// of two racing work-items would.
[[nodiscard]] bool merge(CopyTeam& team, std::span<const Versions> arrays, bool any_wins);

/// Keeps a kernel whose copies conflict time after time from always running twice. The launch after
/// a first conflict is split again; each further one in a row keeps more launches whole.
/// Thread-safe.
class ConflictHistory {
 public:
  /// Counts a launch.
  [[nodiscard]] bool allows_split();
  /// Tells how a launch that was allowed to split has ended.
  void note(bool conflicted);

 private:
  std::atomic<int> in_a_row_ = 0;
  std::atomic<int> whole_launches_ = 0;
};

/// Sets every scalar to the value that `reduction` leaves unchanged.
void fill_identity(std::span<std::byte> values, Scalar scalar, Reduction reduction);

/// The value of an unsigned counter of 4 or 8 bytes.
[[nodiscard]] std::uint64_t read_counter(const std::byte* counter, Scalar scalar);

}  // namespace tandem::memory
