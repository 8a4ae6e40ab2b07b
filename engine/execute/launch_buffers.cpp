#include "execute/launch_buffers.hpp"

#include <algorithm>
#include <utility>

#include "memory/merge.hpp"

namespace tandem::runtime {

using memory::Gate;
using memory::TransferBatch;

namespace {

/// A device that runs alone continues the caller's list instead.
bool is_private_list(const Placement& placement) {
  return placement.binding().role == Binding::Role::appended && placement.result();
}

}  // namespace

bool LaunchBuffers::load(Placer& placer, bool probe) {
  std::vector<Placement> placed;
  placed.reserve(launch_.bindings.size());
  std::vector<memory::Transfer> uploads;
  TransferBatch batch(context_, gate_, TransferBatch::Route::kernel_queue, &traffic_);
  Gate::Pass pass = gate_.enter();
  for (const Binding& binding : launch_.bindings) {
    if (binding.sliced) continue;
    placed.push_back(placer.for_launch(binding, probe));
    placed.back().prepare(uploads, traffic_);
  }
  pass.reset();
  batch.upload(uploads);
  for (Placement& placement : placed) {
    placement.enqueue_setup(batch);
    if (is_private_list(placement) && context_.marker.prepare()) {
      const std::lock_guard lock(context_.launching);
      batch.track(context_.marker.plant(context_.kernels, placement.buffer(),
                                        {placement.binding().whole()}));
    }
  }
  batch.await();

  pass = gate_.enter();
  for (Placement& placement : placed) {
    if (!placement.binding().written()) placement.commit();
  }
  placements_ = std::move(placed);
  loaded_ = true;
  return !uploads.empty() || has_private_results();
}

bool LaunchBuffers::has_private_results() const {
  return std::ranges::any_of(placements_, &Placement::result);
}

void LaunchBuffers::note_piece() {
  if (std::ranges::any_of(placements_, [](auto& one) { return one.binding().written(); }))
    uncollected_ = true;
}

Gate::Pass LaunchBuffers::collect() {
  TransferBatch batch(context_, gate_, TransferBatch::Route::kernel_queue, &traffic_);
  std::vector<memory::Transfer> privately;
  std::vector<memory::Transfer> to_caller;
  for (Placement& placement : placements_) {
    placement.find_changes(batch);
    if (!is_private_list(placement)) {
      placement.add_downloads(placement.result() ? privately : to_caller);
    }
  }
  batch.download(privately, /*all_or_nothing=*/false).reset();

  // Now that the counters are known, only the used part of each list needs to travel.
  privately.clear();
  for (const Placement& placement : placements_) {
    const Binding& list = placement.binding();
    if (!is_private_list(placement)) continue;
    placement.add_downloads(privately);
    const Binding& counter = launch_.counter_of(list);
    const std::uint64_t slots = memory::read_counter(result(counter), counter.scalar);
    privately.back().bytes = memory::ByteSet(memory::Bytes{0, list.bytes_of_slots(slots)});
  }
  batch.download(privately, /*all_or_nothing=*/false).reset();

  Gate::Pass pass = batch.download(to_caller, /*all_or_nothing=*/true);
  for (Placement& placement : placements_) placement.commit();
  uncollected_ = false;
  return pass;
}

const std::byte* LaunchBuffers::result(const Binding& binding) const {
  for (const Placement& placement : placements_) {
    if (&placement.binding() == &binding) return placement.result();
  }
  return nullptr;
}

void LaunchBuffers::interrupt() {
  for (Placement& placement : placements_) {
    if (placement.is_resident() && uncollected_) placement.commit();
  }
}

bool LaunchBuffers::roll_back() {
  bool whole = true;
  for (Placement& placement : placements_) whole = placement.roll_back() && whole;
  return whole;
}

}  // namespace tandem::runtime
