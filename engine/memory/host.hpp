#pragma once
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/byte_set.hpp"
#include "memory/copy_team.hpp"

namespace tandem::memory {

class Pinned;

inline constexpr std::size_t page_bytes = 4096;

struct FreePages {
  std::size_t mapped_bytes = 0;  ///< Zero unless they came straight from the system.

  void operator()(std::byte* pages) const;
};

/// Uninitialised memory in whole pages, which any device that works in place can use.
using Pages = std::unique_ptr<std::byte, FreePages>;

[[nodiscard]] Pages allocate_pages(std::size_t bytes);
/// If they `may_stay_unused`, or are many, each takes memory only when it is first written.
[[nodiscard]] Pages allocate_zeroed_pages(std::size_t bytes, bool may_stay_unused);

/// The host's side of an engine's memory. Arrays share it, so it may outlive the engine.
class Host {
  struct Return {
    Host* host;
    std::size_t bytes;
    void operator()(std::byte* pages) const { host->keep(Pages(pages), bytes); }
  };

 public:
  using Scratch = std::unique_ptr<std::byte, Return>;

  explicit Host(unsigned threads);

  [[nodiscard]] CopyTeam& team() { return team_; }

  /// Temporary memory, uninitialised. Recent blocks are kept, since touching fresh pages costs
  /// several times as much as copying into them.
  [[nodiscard]] Scratch scratch(std::size_t bytes);

  /// Counts `bytes` against the limit on pinned memory, which the system cannot page out. False,
  /// and nothing counted, if they do not fit.
  [[nodiscard]] bool reserve_pinned(std::uint64_t bytes);
  void release_pinned(std::uint64_t bytes) { pinned_bytes_ -= bytes; }
  /// An Array's pinned memory, which the caller may also pass as a range.
  void note_pinned(const std::shared_ptr<const Pinned>& block, Bytes addresses);
  /// The one of those that holds all of these addresses, or null.
  [[nodiscard]] std::shared_ptr<const Pinned> pinned_at(Bytes addresses);

 private:
  struct Idle {
    Pages pages;
    std::size_t bytes;
  };

  void keep(Pages pages, std::size_t bytes);

  CopyTeam team_;
  const std::uint64_t memory_bytes_;
  std::atomic<std::uint64_t> pinned_bytes_ = 0;
  std::mutex mutex_;
  std::vector<Idle> idle_;  ///< Oldest first.
  std::vector<std::pair<Bytes, std::weak_ptr<const Pinned>>> pinned_;
};

}  // namespace tandem::memory
