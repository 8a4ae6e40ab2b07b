#include "memory/host.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "memory/arithmetic.hpp"
#include "platform/host.hpp"

namespace tandem::memory {
namespace {

constexpr std::size_t max_idle_blocks = 16;
/// Clearing a smaller block that the heap recycles is faster than faulting new pages in.
constexpr std::size_t min_mapped_bytes = 16 * MiB;

}  // namespace

void FreePages::operator()(std::byte* pages) const {
  if (mapped_bytes != 0) return platform::unmap_pages(pages, mapped_bytes);
  ::operator delete (pages, std::align_val_t{page_bytes});
}

Pages allocate_pages(std::size_t bytes) {
  return Pages(static_cast<std::byte*>(
      ::operator new (round_up(bytes, page_bytes), std::align_val_t{page_bytes})));
}

Pages allocate_zeroed_pages(std::size_t bytes, bool may_stay_unused) {
  if (may_stay_unused || bytes >= min_mapped_bytes)
    return {static_cast<std::byte*>(platform::map_pages(bytes)), FreePages{bytes}};
  Pages pages = allocate_pages(bytes);
  std::memset(pages.get(), 0, bytes);
  return pages;
}

Host::Host(unsigned threads) : team_(threads), memory_bytes_(platform::host_memory_bytes()) {}

Host::Scratch Host::scratch(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto fit = std::find_if(idle_.begin(), idle_.end(), [&](const Idle& block) {
    return bytes <= block.bytes && block.bytes / 4 <= bytes;
  });
  if (fit == idle_.end()) return {allocate_pages(bytes).release(), Return{this, bytes}};
  Scratch reused(fit->pages.release(), Return{this, fit->bytes});
  idle_.erase(fit);
  return reused;
}

void Host::keep(Pages pages, std::size_t bytes) {
  const std::uint64_t limit = std::min(memory_bytes_ / 32, 1024 * MiB);
  if (bytes > limit) return;
  const std::lock_guard lock(mutex_);
  idle_.push_back({std::move(pages), bytes});
  std::uint64_t total = 0;
  for (const Idle& block : idle_) total += block.bytes;
  while (total > limit || idle_.size() > max_idle_blocks) {
    total -= idle_.front().bytes;
    idle_.erase(idle_.begin());
  }
}

void Host::note_pinned(const std::shared_ptr<const Pinned>& block, Bytes addresses) {
  const std::lock_guard lock(mutex_);
  std::erase_if(pinned_, [](const auto& known) { return known.second.expired(); });
  pinned_.emplace_back(addresses, block);
}

std::shared_ptr<const Pinned> Host::pinned_at(Bytes addresses) {
  const std::lock_guard lock(mutex_);
  for (const auto& [range, block] : pinned_) {
    if (range.covers(addresses)) return block.lock();
  }
  return nullptr;
}

bool Host::reserve_pinned(std::uint64_t bytes) {
  if ((pinned_bytes_ += bytes) <= memory_bytes_ / 2) return true;
  release_pinned(bytes);
  return false;
}

}  // namespace tandem::memory
