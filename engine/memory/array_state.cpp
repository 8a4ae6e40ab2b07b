#include "memory/array_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "memory/courier.hpp"
#include "tandem/error.hpp"

namespace tandem::memory {
namespace {

/// Windows start at multiples of this, so that every OpenCL type is aligned in them.
constexpr std::uint64_t window_alignment = 128;

/// How long a device that has failed may take to return data, before that counts as lost.
double rescue_seconds(const Link& link, std::uint64_t bytes) {
  return (link.health() == Link::Health::hung ? 2 : 30) + static_cast<double>(bytes) / 100e6;
}

}  // namespace

ArrayState::ArrayState(std::shared_ptr<Host> host, const Link* pin_with, std::uint64_t bytes,
                       std::size_t element_bytes)
    : host_(std::move(host)),
      bytes_(bytes),
      element_bytes_(element_bytes),
      on_host_(Bytes{0, bytes}) {
  if (pin_with && bytes <= pin_with->device.max_allocation_bytes && host_->reserve_pinned(bytes)) {
    try {
      pinned_ = std::make_shared<Pinned>(pin_with->context, pin_with->pinning, bytes);
    } catch (const cl::Error&) {
      host_->release_pinned(bytes);
    }
  }
  if (!pinned_) pages_ = allocate_pages(bytes);
  host_->team().for_blocks(bytes, 4 * KiB, [&](std::size_t begin, std::size_t end) {
    std::memset(data() + begin, 0, end - begin);
  });
}

ArrayState::ArrayState(const std::shared_ptr<Link>& link, const cl::Buffer& home,
                       std::uint64_t bytes, std::size_t element_bytes)
    : host_(link->host),
      bytes_(bytes),
      element_bytes_(element_bytes),
      pages_(allocate_pages(bytes)),
      home_link_(link),
      home_{std::make_shared<Allocation>(Allocation{home, bytes}), {0, bytes}},
      replicas_{{link, home_, ByteSet(home_.extent)}} {}

void ArrayState::settle() {
  if (!adopted()) return;
  const ByteSet all(home_.extent);
  const Transfer transfer{.buffer = &home_.allocation->buffer,
                          .host = data(),
                          .bytes = lacking(*home_link_, all),
                          .resident = true};
  fetch(transfer.bytes, nullptr);
  Gate gate;
  Courier courier(*home_link_, gate, Courier::Route::kernel_queue, nullptr);
  courier.upload({&transfer, 1});
  courier.await();
  written_on(*home_link_, all);
}

ArrayState::~ArrayState() {
  try {
    settle();
  } catch (const std::exception&) {
    // Only a call of settle() can report this.
  }
  if (pinned_) host_->release_pinned(bytes_);
}

std::shared_ptr<const Pinned> ArrayState::pinned_for(const Link& link) const {
  return pinned_ && pinned_->belongs_to(link.context.handle) ? pinned_ : nullptr;
}

void ArrayState::fetch(const ByteSet& bytes, Traffic* traffic) {
  const std::lock_guard lock(mutex_);
  for (Replica& replica : replicas_) write_back(replica, bytes, traffic);
  require_on_host(bytes);
}

void ArrayState::reclaim(const ByteSet& bytes, bool replaced, Traffic* traffic) {
  const std::lock_guard lock(mutex_);
  for (Replica& replica : replicas_) write_back(replica, bytes, traffic);
  if (!replaced) require_on_host(bytes);
  for (Replica& replica : replicas_) replica.current -= bytes;
}

void ArrayState::discard(const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  for (Replica& replica : replicas_) replica.current -= bytes;
}

void ArrayState::written_on_host(const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  on_host_ += bytes;
  for (Replica& replica : replicas_) replica.current -= bytes;
}

bool ArrayState::any_lost(const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  // What lies only on a device that has failed may be gone; the way to know is to ask for it.
  for (Replica& replica : replicas_) {
    if (!replica.link->working()) write_back(replica, bytes);
  }
  return current_nowhere(bytes);
}

Window ArrayState::reside(const std::shared_ptr<Link>& link, Bytes needed, Bytes extent) {
  link->memory.note_use(weak_from_this());
  {
    const std::lock_guard lock(mutex_);
    Replica* const old = replica_on(*link);
    if (old && old->window.extent.covers(needed)) return old->window;
    // Replicas on failed devices go too, so that their links can close.
    replicas_.remove_if([&](Replica& replica) {
      const bool idle = replica.window.allocation.use_count() == 1;
      if (&replica != old && !(idle && !replica.link->working())) return false;
      write_back(replica, ByteSet(Bytes{0, bytes_}));
      return true;
    });
  }
  // Unlocked, since making room evicts other arrays, whose launches may be evicting this one.
  extent.begin -= extent.begin % window_alignment;
  Window window{link->memory.allocate(extent.size()), extent};
  const std::lock_guard lock(mutex_);
  replicas_.push_back({link, window});
  return window;
}

ByteSet ArrayState::lacking(const Link& link, const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  return bytes - replica_on(link)->current;
}

void ArrayState::uploaded(const Link& link, const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  replica_on(link)->current += bytes;
}

bool ArrayState::unsettle(const Link& link, const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  replica_on(link)->current -= bytes;
  return current_nowhere(bytes);
}

void ArrayState::written_on(const Link& link, const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  on_host_ -= bytes;
  for (Replica& replica : replicas_) {
    if (replica.link.get() == &link) {
      replica.current += bytes;
    } else {
      replica.current -= bytes;
    }
  }
}

void ArrayState::evict(const DeviceMemory& memory) {
  const std::lock_guard lock(mutex_);
  const auto replica = std::find_if(replicas_.begin(), replicas_.end(),
                                    [&](const Replica& r) { return &r.link->memory == &memory; });
  if (replica == replicas_.end() || replica->window.allocation.use_count() > 1) return;
  write_back(*replica, ByteSet(Bytes{0, bytes_}));
  replicas_.erase(replica);
}

void ArrayState::note_view(Bytes range, bool reads, bool writes) {
  if (range.size() * 2 < bytes_) return;
  const std::lock_guard lock(mutex_);
  if (reads) habits_.host_reads();
  if (writes) {
    habits_.host_writes();
    layout_ = {};
  }
}

bool ArrayState::note_launch(bool reads, bool writes) {
  const std::lock_guard lock(mutex_);
  const bool streams = !adopted() && habits_.passes_through(reads, writes);
  if (reads) habits_.launch_reads();
  if (writes) habits_.launch_writes();
  being_written_ = writes;
  return streams;
}

Layout ArrayState::layout() {
  const std::lock_guard lock(mutex_);
  return layout_;
}

void ArrayState::set_layout(const Layout& layout) {
  const std::lock_guard lock(mutex_);
  layout_ = layout;
}

ArrayState::Replica* ArrayState::replica_on(const Link& link) {
  for (Replica& replica : replicas_) {
    if (replica.link.get() == &link) return &replica;
  }
  return nullptr;
}

void ArrayState::write_back(Replica& replica, const ByteSet& bytes, Traffic* traffic) {
  Link& link = *replica.link;
  Transfer transfer{.buffer = &replica.window.allocation->buffer,
                    .origin = static_cast<std::int64_t>(replica.window.extent.begin),
                    .host = data(),
                    .bytes = (bytes - on_host_) & replica.current};
  if (transfer.bytes.empty()) return;

  // A failed read may have been a passing fault, and the data exists nowhere else: try again.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const bool working = link.working();
    transfer.direct = working ? pinned_for(link) : nullptr;
    Gate gate;
    if (!working) gate.set_deadline(now() + rescue_seconds(link, transfer.bytes.total()));
    try {
      // A buffer that kernels only read can be read beside them, which hides a halo's journey.
      const bool beside_kernels = !being_written_ || link.health() == Link::Health::hung;
      transfer.resident = beside_kernels;
      Courier courier(
          link, gate,
          beside_kernels ? Courier::Route::separate_queues : Courier::Route::kernel_queue, traffic);
      const Gate::Pass pass = courier.download({&transfer, 1}, /*all_or_nothing=*/false);
      on_host_ += transfer.bytes;
      return;
    } catch (const cl::Error&) {
      link.retire(Link::Health::failed);
    } catch (const TimedOut&) {
      break;
    }
  }
  replica.current = {};
}

void ArrayState::require_on_host(const ByteSet& bytes) const {
  const ByteSet lost = bytes - on_host_;
  if (lost.empty()) return;
  const Bytes first = lost.ranges().front();
  throw DeviceError(fmt::format(
      "Elements [{}, {}) of an Array{} were lost: the device that held their only copy failed. "
      "Set them again, through overwrite() or a launch that writes them all as `out`.",
      first.begin / element_bytes_, divide_up(first.end, element_bytes_),
      lost.ranges().size() > 1 ? ", and others," : ""));
}

bool ArrayState::current_nowhere(const ByteSet& bytes) const {
  ByteSet rest = bytes - on_host_;
  for (const Replica& replica : replicas_) rest -= replica.current;
  return !rest.empty();
}

}  // namespace tandem::memory
