#include "cluster/distributed_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "memory/arithmetic.hpp"
#include "tandem/error.hpp"

namespace tandem::cluster {
namespace {

using memory::Bytes;
using memory::ByteSet;

Bounds in_bytes(Bounds elements, std::size_t element_bytes) {
  for (std::uint64_t& bound : elements) bound = memory::times(bound, element_bytes);
  return elements;
}

Spans borrow_from(const UntypedArray& storage, Bytes window, Exchange& exchange,
                  UntypedArray::Access access, const ByteSet& bytes) {
  Spans spans;
  for (const Bytes range : bytes.ranges()) {
    std::shared_ptr<void> loan = storage.borrow(access, range.begin - window.begin, range.size());
    spans.emplace_back(static_cast<std::byte*>(loan.get()), range.size());
    exchange.keep(std::move(loan));
  }
  return spans;
}

}  // namespace

Bounds scaled_to(Bounds bounds, std::uint64_t total) {
  const std::uint64_t last = bounds.back();
  if (last == total) return bounds;
  const double factor = static_cast<double>(total) / static_cast<double>(last);
  for (std::uint64_t& bound : bounds) {
    bound = bound == last ? total
                          : std::min(total, static_cast<std::uint64_t>(
                                                std::round(static_cast<double>(bound) * factor)));
  }
  return bounds;
}

Bounds equal_bounds(std::size_t ranks, std::uint64_t total) {
  Bounds bounds(ranks + 1);
  std::iota(bounds.begin(), bounds.end(), 0);
  return scaled_to(std::move(bounds), total);
}

DistributedState::DistributedState(Engine& engine, std::size_t rank, HostType of_type,
                                   const Bounds& elements, std::uint64_t with_number)
    : type(of_type),
      number(with_number),
      last_shares{elements},
      engine_(engine),
      rank_(rank),
      bounds_(in_bytes(elements, type.size)),
      window_(window_around(block())),
      storage_(engine, window_.size(), 1) {}

/// A little room to spare lets a halo come, or a boundary move, without a new window. Whole pages
/// keep elements aligned as they would be in the whole array.
Bytes DistributedState::window_around(Bytes bytes) const {
  if (bytes.size() == 0) return {};
  const std::uint64_t step = std::lcm(4 * memory::KiB, type.size);
  const std::uint64_t spare = bytes.size() / 32;
  return {memory::minus(bytes.begin, spare) / step * step,
          std::min(memory::times(memory::plus(bytes.end, spare) / step + 1, step), bounds_.back())};
}

Memory DistributedState::storage() const {
  return {.array = storage_.state(), .bytes = window_.size(), .type = type};
}

std::shared_ptr<void> DistributedState::lend(Access access, Bytes bytes) const {
  std::shared_ptr<void> loan =
      storage_.borrow(access, bytes.size() == 0 ? 0 : bytes.begin - window_.begin, bytes.size());
  void* const address = loan.get();
  return {std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<int>>>(
              std::move(loan), access == Access::read ? readers_ : writers_),
          address};
}

void DistributedState::require_no_view(bool only_read) const {
  if (writers_.use_count() == 1 && (only_read || readers_.use_count() == 1)) return;
  throw ArgumentError(fmt::format(
      "There is still a view of distributed array {}, which would go stale. Let the view go out of "
      "scope first.",
      number));
}

Spans DistributedState::borrow(Exchange& exchange, Access access, const ByteSet& bytes) const {
  return borrow_from(storage_, window_, exchange, access, bytes);
}

void DistributedState::fetch(Exchange& exchange, const Bounds& next,
                             std::span<const ByteSet> needs) {
  const auto wanted_by = [&](std::size_t rank) {
    ByteSet wanted(Bytes{next[rank], next[rank + 1]});
    return wanted += needs[rank];
  };
  const ByteSet own(block());
  const ByteSet wanted = wanted_by(rank_);
  Bytes window = window_around(wanted.hull());
  const bool stays = window_.covers(wanted.hull()) && window_.size() / 2 <= window.size();
  if (stays) window = window_;
  const UntypedArray storage = stays ? storage_ : UntypedArray(engine_, window.size(), 1);
  const auto room_for = [&](const ByteSet& bytes) {
    return borrow_from(storage, window, exchange, Access::overwrite, bytes);
  };

  if (!stays) copy(room_for(wanted & own), borrow(exchange, Access::read, wanted & own));
  for (std::size_t rank = 0; rank < needs.size(); ++rank) {
    if (rank == rank_) continue;
    exchange.send(rank, borrow(exchange, Access::read, own & wanted_by(rank)));
    exchange.receive(rank, room_for(wanted & ByteSet(block(rank))));
  }
  exchange.then([this, next = next, window, storage = storage]() mutable {
    bounds_ = std::move(next);
    window_ = window;
    storage_ = std::move(storage);
  });
}

void DistributedState::write_back(Exchange& exchange, std::span<const ByteSet> written) {
  for (std::size_t rank = 0; rank < written.size(); ++rank) {
    if (rank == rank_) continue;
    exchange.send(rank, borrow(exchange, Access::read, written[rank_] & ByteSet(block(rank))));
    exchange.receive(rank, borrow(exchange, Access::overwrite, written[rank] & ByteSet(block())));
  }
}

void DistributedState::gather(Exchange& exchange, std::byte* whole) {
  const Spans own = borrow(exchange, Access::read, ByteSet(block()));
  if (rank_ != 0) return exchange.send(0, own);
  copy({{whole, block().size()}}, own);
  for (std::size_t rank = 1; rank + 1 < bounds_.size(); ++rank) {
    exchange.receive(rank, {{whole + block(rank).begin, block(rank).size()}});
  }
}

void DistributedState::scatter(Exchange& exchange, std::byte* whole) {
  const Spans own = borrow(exchange, Access::overwrite, ByteSet(block()));
  if (rank_ != 0) return exchange.receive(0, own);
  copy(own, {{whole, block().size()}});
  for (std::size_t rank = 1; rank + 1 < bounds_.size(); ++rank) {
    exchange.send(rank, {{whole + block(rank).begin, block(rank).size()}});
  }
}

}  // namespace tandem::cluster
