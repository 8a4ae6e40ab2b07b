#include "execute/placer.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace tandem::execute {
namespace {

/// Marking costs three small launches and a wait, which is about what uploading this much does.
constexpr std::uint64_t min_marked_bytes = 1 * memory::MiB;
/// A marked output in pinned memory is also spared a copy on its way back.
constexpr std::uint64_t min_marked_pinned_bytes = 256 * memory::KiB;

/// Lost elements of an Array can be written again only where a marker shows that all of them were.
bool rewrites_lost(const Binding& binding, const memory::ByteSet& bytes) {
  return binding.markable && !binding.filled && binding.array && binding.array->any_lost(bytes);
}

}  // namespace

Placer::Placer(const Launch& launch, std::shared_ptr<memory::Link> link, Terms terms)
    : launch_(launch),
      link_(std::move(link)),
      terms_(std::move(terms)),
      windows_(terms_.windows.size()) {}

Placement Placer::for_launch(const Binding& binding, bool probe) {
  if (binding.combined() || (binding.written() && !terms_.exclusive))
    return privately(binding, probe);
  const memory::ByteSet bytes(binding.whole());
  return shared(binding, bytes, probe, rewrites_lost(binding, bytes));
}

Placement Placer::for_piece(const Binding& binding, memory::ByteSet bytes, bool probe,
                            bool may_mark) {
  const bool lost = rewrites_lost(binding, bytes);
  Placement placement = shared(binding, std::move(bytes), probe, lost);
  if (binding.filled) {
    placement.assume_filled();
  } else if (binding.markable && !placement.is_in_place() && (lost || may_mark)) {
    const bool pinned = binding.pinned_for(*link_) != nullptr;
    placement.try_marker(lost ? 0 : pinned ? min_marked_pinned_bytes : min_marked_bytes);
  }
  return placement;
}

Placement Placer::privately(const Binding& binding, bool probe) {
  // One copy instead of four, but like any piece in place it cannot be taken back.
  if (terms_.in_place && !probe && !binding.always_copied && !binding.combined() &&
      binding.uses.front().base == 0) {
    return Placement::in_private_place(*link_, binding);
  }
  Placement placement = staged(binding, memory::ByteSet(binding.whole()));
  placement.make_private();
  return placement;
}

Placement Placer::shared(const Binding& binding, memory::ByteSet bytes, bool probe, bool lost) {
  if (probe || binding.always_copied) return staged(binding, std::move(bytes));
  if (const memory::Window* home = binding.array ? binding.array->home_on(*link_) : nullptr)
    return Placement::resident(*link_, binding, std::move(bytes), *home);
  if (terms_.in_place && !lost) {
    std::optional<Placement> placement = Placement::in_place(*link_, binding, bytes);
    if (placement && (launch_.signature->rewritten || placement->origin() == 0)) {
      if (terms_.recoverable && binding.updated()) placement->keep_old_values();
      return std::move(*placement);
    }
  }
  if (const memory::Window* window = window_over(binding, bytes.hull()))
    return Placement::resident(*link_, binding, std::move(bytes), *window);
  return staged(binding, std::move(bytes));
}

Placement Placer::staged(const Binding& binding, memory::ByteSet bytes) {
  Placement placement = Placement::staged(*link_, binding, std::move(bytes));
  if (binding.is_image()) placement.add_image(launch_.parameters()[binding.uses.front().index]);
  return placement;
}

const memory::Window* Placer::window_over(const Binding& binding, memory::Bytes needed) {
  const auto index = static_cast<std::size_t>(&binding - launch_.bindings.data());
  if (windows_.empty() || terms_.windows[index].size() == 0) return nullptr;
  memory::Window& window = windows_[index];
  if (!window.allocation) {
    // A little room to spare lets the boundary between devices move without a new window.
    const memory::Bytes share = terms_.windows[index];
    const std::uint64_t spare = share.size() / 32;
    try {
      window = binding.array->reside(
          link_, share,
          {memory::minus(share.begin, spare), std::min(share.end + spare, binding.bytes)});
    } catch (const memory::OutOfMemory&) {
      return nullptr;  // It streams instead.
    }
  }
  return window.extent.covers(needed) ? &window : nullptr;
}

}  // namespace tandem::execute
