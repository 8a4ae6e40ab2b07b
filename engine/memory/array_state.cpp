#include "memory/array_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "memory/transfer_batch.hpp"
#include "platform/fork.hpp"
#include "tandem/error.hpp"

namespace tandem::memory {

ArrayState::ArrayState(std::shared_ptr<Host> host, const DeviceContext* pin_with,
                       std::uint64_t bytes, std::size_t element_bytes)
    : host_(std::move(host)),
      bytes_(bytes),
      element_bytes_(element_bytes),
      on_host_(Bytes{0, bytes}) {
  if (pin_with && bytes <= pin_with->device.max_allocation_bytes && host_->reserve_pinned(bytes)) {
    try {
      pinned_ = std::make_shared<Pinned>(pin_with->opencl, pin_with->pinning, bytes);
      host_->note_pinned(pinned_, addresses_of(data(), {0, bytes}));
    } catch (const cl::Error&) {
      host_->release_pinned(bytes);
    }
  }
  if (!pinned_) pages_ = allocate_pages(bytes);
  host_->team().for_blocks(bytes, 4 * KiB, [&](std::size_t begin, std::size_t end) {
    std::memset(data() + begin, 0, end - begin);
  });
}

ArrayState::ArrayState(const std::shared_ptr<DeviceContext>& context, const cl::Buffer& home,
                       std::uint64_t bytes, std::size_t element_bytes)
    : host_(context->host),
      bytes_(bytes),
      element_bytes_(element_bytes),
      pages_(allocate_pages(bytes)),
      home_context_(context),
      home_{std::make_shared<Allocation>(Allocation{home, bytes}), 0,
            static_cast<std::int64_t>(bytes)},
      replicas_{{context, home_, ByteSet(Bytes{0, bytes})}},
      latest_context_(context.get()) {}

ArrayState::ArrayState(std::shared_ptr<Host> host, std::byte* memory, std::uint64_t bytes,
                       std::weak_ptr<DeviceContext> first_device)
    : host_(std::move(host)),
      bytes_(bytes),
      element_bytes_(1),
      pages_(memory ? nullptr : allocate_zeroed_pages(bytes, !first_device.expired())),
      borrowed_(memory),
      on_host_(Bytes{0, bytes}),
      first_device_(std::move(first_device)),
      host_is_blank_(memory == nullptr) {}

void ArrayState::settle() {
  if (!adopted()) return;
  const ByteSet all(Bytes{0, bytes_});
  std::vector<cl::Event> copies;
  const Transfer transfer{.buffer = &home_.allocation->buffer,
                          .host = data(),
                          .bytes = lacking(*home_context_, all, /*as_image=*/false, copies),
                          .resident = true};
  fetch(transfer.bytes, nullptr);
  Gate gate;
  TransferBatch batch(*home_context_, gate, TransferBatch::Route::kernel_queue, nullptr);
  batch.await_now(copies);
  batch.upload({&transfer, 1});
  batch.await();
  written_on(*home_context_, all, /*through_image=*/false);
}

ArrayState::~ArrayState() {
  try {
    settle();
  } catch (const std::exception&) {
    // Only a call of settle() can report this.
  }
  if (pinned_) host_->release_pinned(bytes_);
}

std::shared_ptr<const Pinned> ArrayState::pinned_for(const DeviceContext& context) const {
  return pinned_ && pinned_->belongs_to(context.opencl.handle) ? pinned_ : nullptr;
}

void ArrayState::fetch(const ByteSet& bytes, Traffic* traffic) {
  const std::lock_guard lock(mutex_);
  for (Replica& replica : replicas_) {
    if (traffic) replica.halos.note_read_elsewhere(bytes & replica.current);
    write_back(replica, bytes, traffic, /*direct=*/!traffic);
  }
  require_on_host(bytes);
}

void ArrayState::reclaim(const ByteSet& bytes, bool replaced, Traffic* traffic) {
  const std::lock_guard lock(mutex_);
  for (Replica& replica : replicas_) write_back(replica, bytes, traffic, /*direct=*/!traffic);
  if (!replaced) require_on_host(bytes);
  host_is_blank_ = false;
  for (Replica& replica : replicas_) replica.current -= bytes;
}

void ArrayState::discard(const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  for (Replica& replica : replicas_) replica.current -= bytes;
}

void ArrayState::written_on_host(const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  host_is_blank_ = false;
  on_host_ += bytes;
  for (Replica& replica : replicas_) replica.current -= bytes;
}

void ArrayState::lose(const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  on_host_ -= bytes;
}

bool ArrayState::is_on_host(const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  return on_host_.covers(bytes);
}

bool ArrayState::any_lost(const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  // What lies only on a device that has failed may be gone; the way to know is to ask for it.
  for (Replica& replica : replicas_) {
    if (!replica.context->working()) write_back(replica, bytes, nullptr, /*direct=*/false);
  }
  return current_nowhere(bytes);
}

Window ArrayState::reside(const std::shared_ptr<DeviceContext>& context, const ByteSet& needed,
                          bool takes_packed, Window wanted) {
  context->memory.note_use(weak_from_this());
  {
    const std::lock_guard lock(mutex_);
    on_several_ = on_several_ || (latest_context_ && latest_context_ != context.get());
    latest_context_ = context.get();
    Replica* const old = replica_on(*context);
    if (old && old->window.covers(needed, takes_packed)) return old->window;
    // Another argument of the same launch can be another part of this Array.
    if (old && old->window.allocation.use_count() > 1)
      throw OutOfMemory("it has no room for two parts of one Array");
    // Replicas on failed devices go too, so that their links can close.
    replicas_.remove_if([&](Replica& replica) {
      const bool idle = replica.window.allocation.use_count() == 1;
      if (&replica != old && !(idle && !replica.context->working())) return false;
      write_back(replica, ByteSet(Bytes{0, bytes_}), nullptr, /*direct=*/false);
      return true;
    });
  }
  // Unlocked, since making room evicts other arrays, whose launches may be evicting this one.
  wanted.origin &= -static_cast<std::int64_t>(Packing::alignment);
  wanted.allocation =
      context->memory.allocate(static_cast<std::uint64_t>(wanted.end - wanted.origin));
  const std::lock_guard lock(mutex_);
  replicas_.emplace_back(context, wanted);
  return wanted;
}

ByteSet ArrayState::lacking(const DeviceContext& context, const ByteSet& bytes, bool as_image,
                            std::vector<cl::Event>& copies) {
  const std::lock_guard lock(mutex_);
  Replica& replica = *replica_on(context);
  replica.review_copies();
  ByteSet lacking = bytes - replica.current;
  replica.update_window(as_image ? lacking : bytes, copies);
  // Once the kernel is in the queue, a neighbour's halo could leave the image only behind it.
  replica.update_window(replica.halos.expected(), copies);
  return lacking;
}

void ArrayState::uploaded(const DeviceContext& context, const ByteSet& bytes, bool as_image) {
  const std::lock_guard lock(mutex_);
  Replica& replica = *replica_on(context);
  if (as_image) {
    replica.current += bytes;
  } else {
    replica.note_written(bytes, /*through_image=*/false);
  }
}

Replica::ImageUse ArrayState::use_as_image(const DeviceContext& context, Bytes all,
                                           const ImageLayout& layout, const ByteSet& needed,
                                           const ByteSet& uploaded) {
  const std::lock_guard lock(mutex_);
  return replica_on(context)->use_as_image(all, layout, needed, uploaded);
}

bool ArrayState::begin_write(const DeviceContext& context, const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  replica_on(context)->current -= bytes;
  return current_nowhere(bytes);
}

void ArrayState::written_on(const DeviceContext& context, const ByteSet& bytes,
                            bool through_image) {
  const std::lock_guard lock(mutex_);
  make_only_copy(*replica_on(context), bytes, through_image);
}

void ArrayState::make_only_copy(Replica& replica, const ByteSet& bytes, bool through_image) {
  on_host_ -= bytes;
  for (Replica& other : replicas_) {
    if (&other != &replica) other.current -= bytes;
  }
  replica.note_written(bytes, through_image);
  replica.halos.note_written(bytes);
}

Presence ArrayState::look_up(const DeviceContext& context, const ByteSet& bytes, QueuedUse use) {
  const std::lock_guard lock(mutex_);
  Replica* const replica = replica_on(context);
  if (!replica || !replica->window.covers(bytes, use.takes_packed))
    return {.has_other_window = replica != nullptr};
  Presence presence{.window = replica->window};
  if (!replica->current.covers(bytes)) presence.lacking = bytes - replica->current;
  presence.is_behind_image = replica->is_behind_image(use.as_image ? presence.lacking : bytes);
  if (presence.is_behind_image && use.only_downloads) {
    presence.image = replica->image_with(bytes);
    presence.image_origin = replica->image_origin();
    presence.is_behind_image = !presence.image;
  }
  // From here on, a download of other bytes has to keep to the kernels' queue.
  if (use.writes || presence.is_behind_image) replica->last_write = use.ticket;
  return presence;
}

void ArrayState::update_window(const DeviceContext& context, const ByteSet& bytes,
                               std::vector<cl::Event>& commands) {
  const std::lock_guard lock(mutex_);
  replica_on(context)->update_window(bytes, commands);
}

ArrayState::Queued ArrayState::note_queued(const DeviceContext& context, const ByteSet& bytes,
                                           QueuedUse use) {
  const std::lock_guard lock(mutex_);
  Queued queued{.host_reads_next = use.writes && history_.passes_through(false, true)};
  history_.note_launch(use.reads, use.writes);
  if (!on_several_) latest_context_ = &context;
  if (!use.writes) return queued;
  if (on_host_.hull().overlaps(bytes.hull())) queued.was_on_host = on_host_ & bytes;
  Replica& replica = *replica_on(context);
  make_only_copy(replica, bytes, use.as_image);
  queued.halos = replica.halos.expected() & bytes;
  return queued;
}

void ArrayState::undo_queued(const DeviceContext& context, const ByteSet& changed,
                             const ByteSet& was_on_host) {
  const std::lock_guard lock(mutex_);
  if (Replica* const replica = replica_on(context)) replica->current -= changed;
  on_host_ += was_on_host;
}

void ArrayState::note_download(const DeviceContext& context, std::uint64_t ticket,
                               const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  replica_on(context)->downloads.emplace_back(ticket, bytes);
}

void ArrayState::deliver(const DeviceContext& context, std::uint64_t ticket, const ByteSet& bytes,
                         std::span<const Copy> copies) {
  const std::lock_guard lock(mutex_);
  Replica* const replica = replica_on(context);
  const auto is_this = [&](const auto& download) {
    return download.first == ticket && download.second.covers(bytes);
  };
  if (!replica || std::erase_if(replica->downloads, is_this) == 0) return;
  host_is_blank_ = false;
  host_->team().copy(copies);
  on_host_ += bytes;
}

void ArrayState::evict(const DeviceMemory& memory) {
  const std::lock_guard lock(mutex_);
  const auto replica = std::find_if(replicas_.begin(), replicas_.end(), [&](const Replica& r) {
    return &r.context->memory == &memory;
  });
  if (replica == replicas_.end() || replica->window.allocation.use_count() > 1) return;
  write_back(*replica, ByteSet(Bytes{0, bytes_}), nullptr, /*direct=*/false);
  replicas_.erase(replica);
}

void ArrayState::note_view(Bytes range, bool reads, bool writes) {
  if (range.size() * 2 < bytes_) return;
  const std::lock_guard lock(mutex_);
  if (reads) history_.host_reads();
  if (writes) {
    history_.host_writes();
    layout_ = {};
  }
}

std::shared_ptr<const void> ArrayState::register_writer() {
  const std::lock_guard lock(mutex_);  // So that a read which has begun beside kernels ends first.
  return writers_;
}

bool ArrayState::note_launch(bool reads, bool writes) {
  const std::lock_guard lock(mutex_);
  const bool streams = !adopted() && history_.passes_through(reads, writes);
  history_.note_launch(reads, writes);
  latest_context_ = home_context_.get();
  first_device_.reset();
  on_several_ = false;
  return streams;
}

void ArrayState::note_copy(bool reads) {
  const std::lock_guard lock(mutex_);
  history_.note_launch(reads, !reads);
}

Layout ArrayState::layout() {
  const std::lock_guard lock(mutex_);
  return layout_;
}

void ArrayState::set_layout(const Layout& layout) {
  const std::lock_guard lock(mutex_);
  layout_ = layout;
}

std::shared_ptr<DeviceContext> ArrayState::latest_device() {
  const std::lock_guard lock(mutex_);
  for (const Replica& replica : replicas_) {
    if (replica.context.get() == latest_context_ && !on_several_ && replica.context->working())
      return replica.context;
  }
  std::shared_ptr<DeviceContext> first = latest_context_ ? nullptr : first_device_.lock();
  return first && first->working() ? first : nullptr;
}

std::shared_ptr<DeviceContext> ArrayState::holder(const ByteSet& bytes) {
  const std::lock_guard lock(mutex_);
  for (const Replica& replica : replicas_) {
    if (replica.context->working() && !replica.window.packing && replica.current.covers(bytes))
      return replica.context;
  }
  return nullptr;
}

Replica* ArrayState::replica_on(const DeviceContext& context) {
  for (Replica& replica : replicas_) {
    if (replica.context.get() == &context) return &replica;
  }
  return nullptr;
}

void ArrayState::write_back(Replica& replica, const ByteSet& bytes, Traffic* traffic, bool direct) {
  DeviceContext& context = *replica.context;
  const Transfer transfer{.buffer = &replica.window.allocation->buffer,
                          .origin = replica.window.origin,
                          .host = data(),
                          .bytes = (bytes - on_host_) & replica.current,
                          .direct = direct ? pinned_for(context) : nullptr,
                          .packing = replica.window.packing};
  if (transfer.bytes.empty()) return;
  host_is_blank_ = false;

  // A buffer that kernels only read can be read beside them, which hides a halo's transfer.
  const bool being_written =
      writers_.use_count() > 1 || replica.last_write > context.confirmed_ticket;
  const bool awaits_image =
      !replica.review_copies().empty() || replica.is_behind_image(transfer.bytes);
  std::function<void(TransferBatch&)> update_window;
  if (awaits_image) {
    update_window = [&](TransferBatch& batch) {
      std::vector<cl::Event> copies = replica.review_copies();
      replica.update_window(transfer.bytes, copies);
      for (cl::Event& copy : copies) batch.track(std::move(copy));
    };
  }
  if (rescue(context, transfer,
             awaits_image || (being_written && context.health() != DeviceContext::Health::hung),
             traffic, update_window)) {
    on_host_ += transfer.bytes & replica.current;
  } else {
    replica.current = {};
  }
}

void ArrayState::require_on_host(const ByteSet& bytes) const {
  const ByteSet lost = bytes - on_host_;
  if (lost.empty()) return;
  const Bytes first = lost.runs().front().first;
  throw DeviceError(fmt::format(
      "Elements [{}, {}) of an Array{} were lost: the device that held their only copy failed. "
      "Set them again, through overwrite() or a launch that writes them all as `out`.",
      first.begin / element_bytes_, divide_up(first.end, element_bytes_),
      lost.is_one_range() ? "" : ", and others,"));
}

bool ArrayState::current_nowhere(const ByteSet& bytes) const {
  ByteSet rest = bytes - on_host_;
  for (const Replica& replica : replicas_) rest -= replica.current;
  return !rest.empty();
}

std::shared_ptr<std::byte> begin_view(const std::shared_ptr<ArrayState>& array, Bytes range,
                                      bool reads, bool writes) {
  const HostAccess access{addresses_of(array->data(), range), reads, writes};
  array->users().begin_view(access);
  return {array->data() + range.begin, [array, access](std::byte*) {
            if (!platform::is_forked_child()) array->users().end_view(access);
          }};
}

}  // namespace tandem::memory
