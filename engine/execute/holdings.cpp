#include "execute/holdings.hpp"

#include <algorithm>
#include <utility>

#include "memory/merge.hpp"

namespace tandem::execute {

using memory::Courier;
using memory::Gate;

bool Holdings::settle_in(Placer& placer, bool probe) {
  std::vector<Placement> placed;
  placed.reserve(launch_.bindings.size());
  std::vector<memory::Transfer> uploads;
  Courier courier(link_, gate_, Courier::Route::kernel_queue, &traffic_);
  Gate::Pass pass = gate_.enter();
  for (const Binding& binding : launch_.bindings) {
    if (!launch_.lasts(binding)) continue;
    placed.push_back(placer.for_launch(binding, probe));
    placed.back().prepare(uploads, traffic_);
  }
  pass.reset();
  courier.upload(uploads);
  for (Placement& placement : placed) {
    placement.unpack_image(courier);
    if (placement.binding().role == Binding::Role::appended && link_.marker.prepare()) {
      const std::lock_guard lock(link_.launching);
      courier.track(
          link_.marker.plant(link_.kernels, placement.buffer(), placement.binding().whole()));
    }
  }
  courier.await();

  pass = gate_.enter();
  for (Placement& placement : placed) {
    if (!placement.binding().written()) placement.commit();
  }
  placements_ = std::move(placed);
  settled_ = true;
  return !uploads.empty() || has_private_results();
}

bool Holdings::has_private_results() const {
  return std::ranges::any_of(placements_, &Placement::result);
}

void Holdings::note_piece() {
  if (std::ranges::any_of(placements_, [](auto& one) { return one.binding().written(); }))
    uncollected_ = true;
}

Gate::Pass Holdings::collect() {
  Courier courier(link_, gate_, Courier::Route::kernel_queue, &traffic_);
  std::vector<memory::Transfer> privately;
  std::vector<memory::Transfer> to_caller;
  for (const Placement& placement : placements_) {
    placement.pack_image(courier);
    if (placement.binding().role != Binding::Role::appended) {
      placement.add_downloads(placement.result() ? privately : to_caller);
    }
  }
  courier.download(privately, /*all_or_nothing=*/false).reset();

  // Now that the counters are known, only the used part of each list needs to travel.
  privately.clear();
  for (const Placement& placement : placements_) {
    const Binding& list = placement.binding();
    if (list.role != Binding::Role::appended) continue;
    placement.add_downloads(privately);
    const Binding& counter = launch_.counter_of(list);
    const std::uint64_t slots = memory::read_counter(result(counter), counter.scalar);
    privately.back().bytes = memory::ByteSet(memory::Bytes{0, list.bytes_of_slots(slots)});
  }
  courier.download(privately, /*all_or_nothing=*/false).reset();

  Gate::Pass pass = courier.download(to_caller, /*all_or_nothing=*/true);
  for (Placement& placement : placements_) placement.commit();
  uncollected_ = false;
  return pass;
}

const std::byte* Holdings::result(const Binding& binding) const {
  for (const Placement& placement : placements_) {
    if (&placement.binding() == &binding) return placement.result();
  }
  return nullptr;
}

void Holdings::interrupt() {
  for (Placement& placement : placements_) {
    if (placement.is_resident() && uncollected_) placement.commit();
  }
}

bool Holdings::roll_back() {
  bool whole = true;
  for (Placement& placement : placements_) whole = placement.roll_back() && whole;
  return whole;
}

}  // namespace tandem::execute
