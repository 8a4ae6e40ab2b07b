#pragma once
#include <cstddef>
#include <vector>

#include "schedule/job.hpp"
#include "schedule/team.hpp"

namespace tandem::schedule {

/// The units that no device is working on or has finished, each with the device that must run it.
class Backlog {
 public:
  /// The owner of units that any device may run.
  static constexpr std::size_t anyone = max_devices;

  /// The range is handed out before those of the same owner that were added earlier.
  void add(std::size_t owner, Range range);
  /// Takes up to `most` units from the start of the owner's next range.
  Range take(std::size_t owner, std::uint64_t most);
  /// Lets anyone run the owner's units.
  void release(std::size_t owner);

  /// What `take` would take.
  [[nodiscard]] Range peek(std::size_t owner, std::uint64_t most) const;
  [[nodiscard]] std::uint64_t units(std::size_t owner) const;

 private:
  struct Entry {
    std::size_t owner;
    Range range;
  };

  std::vector<Entry> entries_;
};

}  // namespace tandem::schedule
