#include "execute/placer.hpp"

#include <algorithm>
#include <utility>

namespace tandem::runtime {
namespace {

/// Lost elements of an Array can be written again only where a marker shows that all of them were.
bool rewrites_lost(const Binding& binding, const memory::ByteSet& bytes) {
  return binding.markable && !binding.filled && binding.array && binding.array.any_lost(bytes);
}

}  // namespace

Placer::Placer(const Launch& launch, std::shared_ptr<memory::DeviceContext> context, Terms terms)
    : launch_(launch),
      context_(std::move(context)),
      policy_(launch, context_->device, context_.get(), std::move(terms)),
      windows_(launch.bindings.size()) {}

Placement Placer::for_launch(const Binding& binding, bool probe) {
  PlacementPolicy::Choice choice = policy_.for_launch(binding, probe);
  const bool is_private = choice.is_private;
  const bool lost = !is_private && rewrites_lost(binding, choice.bytes);
  Placement placement = place(std::move(choice), lost);
  if (is_private) placement.make_private();
  // An Array could be left with no values at all, if the launch ended early.
  if (binding.filled && !is_private && !binding.array) placement.assume_filled();
  if (policy_.compares(binding, is_private)) placement.try_comparing();
  return placement;
}

Placement Placer::for_piece(PlacementPolicy::Choice choice, bool may_mark) {
  const Binding& binding = *choice.binding;
  const bool lost = rewrites_lost(binding, choice.bytes);
  Placement placement = place(std::move(choice), lost);
  if (binding.filled) placement.assume_filled();
  if ((lost || may_mark) && policy_.marks(binding, placement.lacking(), lost))
    placement.try_marker();
  if (policy_.compares(binding, /*is_private=*/false)) placement.try_comparing();
  return placement;
}

Placement Placer::place(PlacementPolicy::Choice choice, bool lost) {
  const Binding& binding = *choice.binding;
  if (choice.kind == PlacementKind::in_place && !lost) {
    Placement placement = Placement::in_place(*context_, binding, std::move(choice.bytes),
                                              choice.extent, policy_.may_pack(binding));
    if (policy_.terms().recoverable && binding.updated() && !choice.is_private)
      placement.keep_old_values();
    return placement;
  }
  if (choice.kind == PlacementKind::resident) {
    if (const memory::Window* window = window_over(binding, choice.bytes))
      return Placement::resident(*context_, binding, std::move(choice.bytes), *window);
  }
  Placement placement =
      Placement::staged(*context_, binding, std::move(choice.bytes), policy_.may_pack(binding));
  if (launch_.options.isolate) placement.isolate();
  return placement;
}

const memory::Window* Placer::window_over(const Binding& binding, const memory::ByteSet& needed) {
  memory::Window& window = windows_[static_cast<std::size_t>(&binding - launch_.bindings.data())];
  if (!window.allocation) {
    try {
      const std::optional<memory::Window> home = binding.array.home_on(*context_);
      window = home ? *home
                    : binding.array.reside(context_, policy_.window(binding), binding.bytes,
                                           policy_.may_pack(binding));
    } catch (const memory::OutOfMemory&) {
      return nullptr;  // It streams instead.
    }
  }
  return window.covers(needed, policy_.may_pack(binding)) ? &window : nullptr;
}

}  // namespace tandem::runtime
