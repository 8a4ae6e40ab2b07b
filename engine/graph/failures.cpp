#include "graph/failures.hpp"

#include <algorithm>
#include <utility>

namespace tandem::graph {

void SpoiltBytes::add(const std::shared_ptr<Failure>& failure, memory::Bytes addresses,
                      std::shared_ptr<const void> owner) {
  remove(addresses);
  const auto known = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.owner == owner && (entry.failure == failure || entry.addresses.empty());
  });
  Entry& entry = known != entries_.end() ? *known : entries_.emplace_back();
  entry.failure = failure;
  entry.addresses += memory::ByteSet(addresses);
  entry.owner = std::move(owner);
}

void SpoiltBytes::remove(memory::Bytes addresses) {
  for (Entry& entry : entries_) entry.addresses -= memory::ByteSet(addresses);
}

std::shared_ptr<Failure> SpoiltBytes::find(memory::Bytes addresses, std::uint64_t command) const {
  for (const Entry& entry : entries_) {
    if (command < entry.failure->seen_before &&
        !(entry.addresses & memory::ByteSet(addresses)).empty())
      return entry.failure;
  }
  return nullptr;
}

std::vector<std::shared_ptr<const void>> SpoiltBytes::forget_seen() {
  std::vector<std::shared_ptr<const void>> owners;
  std::erase_if(entries_, [&](const Entry& entry) {
    const bool forgotten = entry.failure->seen() || entry.addresses.empty();
    if (forgotten) owners.push_back(entry.owner);
    return forgotten;
  });
  return owners;
}

}  // namespace tandem::graph
