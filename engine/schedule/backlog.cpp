#include "schedule/backlog.hpp"

#include <algorithm>

namespace tandem::schedule {

void Backlog::add(std::size_t owner, Range range) {
  if (!range.empty()) entries_.insert(entries_.begin(), {owner, range});
}

Range Backlog::take(std::size_t owner, std::uint64_t most) {
  const auto entry = std::ranges::find(entries_, owner, &Entry::owner);
  const Range taken = peek(owner, most);
  entry->range.begin = taken.end;
  if (entry->range.empty()) entries_.erase(entry);
  return taken;
}

Range Backlog::peek(std::size_t owner, std::uint64_t most) const {
  const auto entry = std::ranges::find(entries_, owner, &Entry::owner);
  const Range next = entry == entries_.end() ? Range{} : entry->range;
  return {next.begin, next.begin + std::min(most, next.size())};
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
