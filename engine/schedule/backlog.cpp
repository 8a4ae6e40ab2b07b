#include "schedule/backlog.hpp"

#include <algorithm>

namespace tandem::schedule {

void Backlog::add(std::size_t owner, Range range) {
  if (!range.empty()) entries_.insert(entries_.begin(), {owner, range});
}

Range Backlog::take(std::size_t owner, std::uint64_t most) {
  const auto entry = std::ranges::find(entries_, owner, &Entry::owner);
  Range& rest = entry->range;
  const Range taken{rest.begin, rest.begin + std::min(most, rest.size())};
  rest.begin = taken.end;
  if (rest.empty()) entries_.erase(entry);
  return taken;
}

void Backlog::release(std::size_t owner) {
  for (Entry& entry : entries_)
    if (entry.owner == owner) entry.owner = anyone;
}

std::uint64_t Backlog::units(std::size_t owner) const {
  std::uint64_t total = 0;
  for (const Entry& entry : entries_)
    if (entry.owner == owner) total += entry.range.size();
  return total;
}

}  // namespace tandem::schedule
