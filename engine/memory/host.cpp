#include "memory/host.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "memory/arithmetic.hpp"
#include "platform/host.hpp"

namespace tandem::memory {
namespace {

constexpr std::size_t max_idle_blocks = 16;

}  // namespace

void FreePages::operator()(std::byte* pages) const {
  if (block) return std::free(block);
  ::operator delete (pages, std::align_val_t{page_bytes});
}

Pages allocate_pages(std::size_t bytes) {
  return Pages(static_cast<std::byte*>(
      ::operator new (round_up(bytes, page_bytes), std::align_val_t{page_bytes})));
}

Pages allocate_zeroed_pages(std::size_t bytes) {
  std::size_t room = round_up(bytes, page_bytes) + page_bytes;
  void* const block = std::calloc(room, 1);
  if (!block) throw std::bad_alloc();
  void* first = block;
  return {static_cast<std::byte*>(std::align(page_bytes, bytes, first, room)), FreePages{block}};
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
