#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cluster/exchange.hpp"
#include "memory/byte_set.hpp"
#include "tandem/array.hpp"

namespace tandem::cluster {

/// Cuts between ranks: rank `r` has `[bounds[r], bounds[r + 1])`.
using Bounds = std::vector<std::uint64_t>;

/// `bounds` in proportion, so that the last is `total`.
[[nodiscard]] Bounds scaled_to(Bounds bounds, std::uint64_t total);
[[nodiscard]] Bounds equal_bounds(std::size_t ranks, std::uint64_t total);

/// One rank's side of a distributed array. It keeps a window of the array in an Array of its
/// engine: its own block, which is always current, and room around that for what launches read.
class DistributedState {
 public:
  using Access = UntypedArray::Access;

  /// How the last launch shared its units out, and so where the blocks lie in a grid.
  struct LastShares {
    Bounds units;
    std::uint64_t launch = 0;
  };

  /// Zeroed. `elements` are the blocks' bounds.
  DistributedState(Engine& engine, std::size_t rank, HostType of_type, const Bounds& elements,
                   std::uint64_t with_number);

  [[nodiscard]] std::uint64_t count() const { return bounds_.back() / type.size; }
  [[nodiscard]] const Bounds& bounds() const { return bounds_; }  ///< In bytes.
  [[nodiscard]] memory::Bytes block(std::size_t rank) const {
    return {bounds_[rank], bounds_[rank + 1]};
  }
  [[nodiscard]] memory::Bytes block() const { return block(rank_); }
  [[nodiscard]] Elements elements() const {
    return {block().begin / type.size, block().end / type.size};
  }
  [[nodiscard]] memory::Bytes window() const { return window_; }
  /// The window, as an engine takes it.
  [[nodiscard]] Memory storage() const;

  /// A view of this rank's block, or of a part of it.
  [[nodiscard]] std::shared_ptr<void> lend(Access access) const { return lend(access, block()); }
  [[nodiscard]] std::shared_ptr<void> lend(Access access, memory::Bytes bytes) const;
  /// Throws ArgumentError if a view that writes lives; unless `only_read`, if any does.
  void require_no_view(bool only_read) const;

  // Each of these adds this rank's side to an exchange, and takes the same arguments on every rank.

  /// Moves the boundaries to `next`, and brings each rank what it `needs` beyond its block.
  void fetch(Exchange& exchange, const Bounds& next, std::span<const memory::ByteSet> needs);
  /// Takes what each rank has `written` beyond its block to the rank that holds it.
  void write_back(Exchange& exchange, std::span<const memory::ByteSet> written);
  /// `whole` has room for the array on the root, and is not used on the others.
  void gather(Exchange& exchange, std::byte* whole);
  void scatter(Exchange& exchange, std::byte* whole);

  const HostType type;
  const std::uint64_t number;  ///< Counts its cluster's arrays, alike on every rank.
  LastShares last_shares;

 private:
  [[nodiscard]] memory::Bytes window_around(memory::Bytes bytes) const;
  [[nodiscard]] Spans borrow(Exchange& exchange, Access access, const memory::ByteSet& bytes) const;

  Engine& engine_;  ///< Used only in collective calls, while the cluster lives.
  const std::size_t rank_;
  Bounds bounds_;
  memory::Bytes window_;
  UntypedArray storage_;
  // Each view holds a copy of one.
  const std::shared_ptr<int> readers_ = std::make_shared<int>();
  const std::shared_ptr<int> writers_ = std::make_shared<int>();
};

}  // namespace tandem::cluster
