#pragma once
#include <algorithm>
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
  void add(std::size_t owner, Range range) {
    if (!range.empty()) entries_.insert(entries_.begin(), {owner, range});
  }
  /// Up to `most` units from the start of the owner's next range.
  [[nodiscard]] Range peek(std::size_t owner, std::uint64_t most) const {
    const auto entry = std::ranges::find(entries_, owner, &Entry::owner);
    const Range next = entry == entries_.end() ? Range{} : entry->range;
    return {next.begin, next.begin + std::min(most, next.size())};
  }
  Range take(std::size_t owner, std::uint64_t most) {
    const auto entry = std::ranges::find(entries_, owner, &Entry::owner);
    const Range taken = peek(owner, most);
    entry->range.begin = taken.end;
    if (entry->range.empty()) entries_.erase(entry);
    return taken;
  }
  /// Lets anyone run the owner's units.
  void release(std::size_t owner) {
    for (Entry& entry : entries_) entry.owner = entry.owner == owner ? anyone : entry.owner;
  }
  [[nodiscard]] double units(std::size_t owner) const {
    std::uint64_t total = 0;
    for (const Entry& entry : entries_) total += entry.owner == owner ? entry.range.size() : 0;
    return static_cast<double>(total);
  }

 private:
  struct Entry {
    std::size_t owner;
    Range range;
  };

  std::vector<Entry> entries_;
};

}  // namespace tandem::schedule
