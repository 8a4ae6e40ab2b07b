#include "execute/placement.hpp"

#include <algorithm>
#include <utility>

#include "memory/merge.hpp"

namespace tandem::runtime {
namespace {

using memory::ByteSet;
using Role = Binding::Role;

memory::ImageLayout layout_of(const Binding& image) {
  return image_layout(image.memory(), image.role == Role::input);
}

}  // namespace

cl::Buffer wrap_host_memory(const memory::DeviceContext& context, std::byte* first,
                            std::uint64_t bytes, bool writable) {
  // With both of the flags for an input, Intel's driver copies pages that it cannot pin, such as a
  // read-only map's, rather than refuse them.
  // A coherent device pins nothing. Intel's CPU runtime would copy a read-only buffer as it is
  // made, unless it is aligned to 128 bytes, and so miss what the kernels ahead in the queue write.
  const cl_mem_flags access = writable || context.opencl.coherent
                                  ? CL_MEM_READ_WRITE
                                  : CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY;
  return cl::Buffer(
      clCreateBuffer(context.opencl.handle(), access | CL_MEM_USE_HOST_PTR, bytes, first, nullptr));
}

Placement::Placement(Kind kind, memory::DeviceContext& context, const Binding& binding,
                     ByteSet bytes)
    : kind_(kind), context_(&context), binding_(&binding), bytes_(std::move(bytes)) {}

Placement Placement::in_place(memory::DeviceContext& context, const Binding& binding, ByteSet bytes,
                              BufferExtent extent, bool may_pack) {
  Placement placement(Kind::in_place, context, binding, std::move(bytes));
  placement.may_pack_ = may_pack;
  placement.origin_ = extent.origin;
  placement.wrapper_bytes_ = extent.bytes;
  return placement;
}

Placement Placement::staged(memory::DeviceContext& context, const Binding& binding, ByteSet bytes,
                            bool may_pack) {
  Placement placement(Kind::staged, context, binding, std::move(bytes));
  placement.may_pack_ = may_pack;
  placement.allocate_copy();
  return placement;
}

void Placement::allocate_copy() {
  kind_ = Kind::staged;
  lacking_ = bytes_;
  const BufferExtent extent = extent_of_copy(*binding_, bytes_, may_pack_);
  origin_ = extent.origin;
  packing_ = extent.packing;
  allocation_ = binding_->is_image() ? context_->memory.allocate(layout_of(*binding_))
                                     : context_->memory.allocate(extent.bytes);
  image_ = allocation_->image;
}

Placement Placement::resident(memory::DeviceContext& context, const Binding& binding, ByteSet bytes,
                              const memory::Window& window) {
  Placement placement(Kind::resident, context, binding, std::move(bytes));
  placement.lacking_ = binding.array.lacking(context, placement.bytes_, binding.is_image(),
                                             placement.window_copies_);
  placement.origin_ = window.origin;
  placement.packing_ = window.packing;
  placement.allocation_ = window.allocation;
  return placement;
}

void Placement::try_comparing() {
  if (kind_ == Kind::staged && !marked_ && !filled_)
    old_values_ = memory::OldValues::try_allocate(*context_, bytes_.hull().end - origin_);
}

void Placement::enqueue_setup(memory::TransferBatch& batch) {
  batch.await_now(window_copies_);
  if (old_values_ && !old_values_->keep(buffer(), batch)) old_values_.reset();
  if (!binding_->is_image() || !is_resident()) return;
  auto use = binding_->array.use_as_image(*context_, layout_of(*binding_),
                                          filled_ ? ByteSet() : bytes_, lacking_);
  image_ = std::move(use.image);
  for (cl::Event& command : use.commands) batch.track(std::move(command));
}

void Placement::find_changes(memory::TransferBatch& batch) {
  if (!old_values_) return;
  unchanged_ = (bytes_.shifted(-origin_) - old_values_->changes(buffer(), batch)).shifted(origin_);
}

void Placement::make_private() { private_copy_ = context_->host->scratch(binding_->bytes); }

memory::Transfer Placement::transfer(std::byte* host, ByteSet bytes) const {
  return {.buffer = &buffer(),
          .origin = origin_,
          .host = host,
          .bytes = std::move(bytes),
          .resident = is_resident(),
          .packing = packing_,
          .image = is_resident() ? nullptr : image_.get()};
}

void Placement::prepare(std::vector<memory::Transfer>& uploads, memory::Traffic& traffic) {
  const Binding& binding = *binding_;
  std::byte* source = binding.host;
  if (!starts_from_identity()) {
    make_host_current(traffic);
  } else if (binding.role == Role::appended) {
    return;
  } else {
    source = private_copy_.get();
    memory::fill_identity({source, binding.bytes}, binding.scalar,
                          binding.memory().reach.reduction);
  }
  // The padding of an image does not come back from the device, and must not look changed.
  if (private_copy_ && host_pixels(binding.memory()))
    context_->host->team().copy({private_copy_.get(), binding.host, binding.bytes});
  // Only now, since a driver may copy the host's memory when the buffer is made.
  if (is_in_place()) wrap();
  if (filled_ || marked_ || lacking_.empty()) return;
  uploads.push_back(transfer(source, lacking_));
  if (source != binding.host) return;
  uploads.back().direct = binding.pinned_for(*context_);
  uploads.back().is_blank = binding.array && binding.array.whole().host_is_blank();
}

bool Placement::starts_from_identity() const {
  // Floats are often compared as integers, by which infinity is no identity. Starting from the
  // caller's value harms only a sum, and is right for a kernel that reads it.
  const bool keeps_start =
      binding_->role == Role::reduced && binding_->memory().reach.reduction != Reduction::sum;
  return private_copy_ && binding_->combined() && !keeps_start;
}

void Placement::make_host_current(memory::Traffic& traffic) {
  const memory::ArrayPart& array = binding_->array;
  if (!array) return;
  if (filled_) {
    if (!is_resident()) array.discard(bytes_);
  } else if (binding_->written() && !is_resident() && !private_copy_) {
    array.reclaim(bytes_, /*replaced=*/marked_, &traffic);
  } else if (!marked_ && (is_in_place() || !lacking_.empty())) {
    array.fetch(is_in_place() ? bytes_ : lacking_, &traffic);
  }
}

void Placement::wrap() {
  const Binding& binding = *binding_;
  if (private_copy_)
    context_->host->team().copy({private_copy_.get(), binding.host, binding.bytes});
  std::byte* const host = private_copy_ ? private_copy_.get() : binding.host;
  wrapper_ = wrap_host_memory(*context_, host + origin_, wrapper_bytes_, binding.written());
  if (wrapper_() == nullptr) return allocate_copy();
  if (keeps_old_values_) {
    snapshot_ = context_->host->scratch(bytes_.total());
    context_->host->team().copy(copies_to_snapshot());
  }
}

std::vector<memory::Copy> Placement::copies_to_snapshot() const {
  std::vector<memory::Copy> copies;
  std::byte* to = snapshot_.get();
  for (const memory::Runs& runs : bytes_.runs()) {
    const std::uint64_t size = runs.first.size();
    copies.push_back({to, binding_->host + runs.first.begin, size, runs.count, size, runs.stride});
    to += runs.total();
  }
  return copies;
}

bool Placement::started() {
  if (!binding_->written() || std::exchange(started_, true)) return false;
  return is_resident() && binding_->array.begin_write(*context_, bytes_) && !binding_->markable &&
         !filled_;
}

void Placement::synchronise() const {
  if (!is_in_place() || !binding_->written() || context_->opencl.coherent) return;
  const memory::Queue& queue = context_->kernels;
  void* const mapped =
      queue.map(wrapper_, CL_MAP_READ, bytes_.hull().begin - origin_, bytes_.hull().size());
  memory::require_success(queue.outlast(queue.unmap(wrapper_, mapped)));
}

void Placement::add_downloads(std::vector<memory::Transfer>& downloads) const {
  if (kind_ != Kind::staged || !binding_->written()) return;
  // A direct download that fails may leave garbage, which matters unless all will be rewritten.
  const bool direct = (marked_ || filled_) && !isolated_;
  downloads.push_back(
      transfer(private_copy_ ? private_copy_.get() : binding_->host, bytes_ - unchanged_));
  if (direct) downloads.back().direct = binding_->pinned_for(*context_);
}

void Placement::commit() {
  started_ = false;
  if (private_copy_) {
    std::vector<memory::Copy> rest;
    for (const memory::Runs& runs : unchanged_.runs()) {
      rest.push_back({private_copy_.get() + runs.first.begin, binding_->host + runs.first.begin,
                      runs.first.size(), runs.count, runs.stride, runs.stride});
    }
    context_->host->team().copy(rest);
  }
  const memory::ArrayPart& array = binding_->array;
  if (!array || private_copy_) return;
  if (binding_->written()) {
    is_resident() ? array.written_on(*context_, bytes_, binding_->is_image())
                  : array.written_on_host(bytes_);
  } else if (is_resident() && !lacking_.empty()) {
    array.uploaded(*context_, lacking_, binding_->is_image());
  }
}

void Placement::commit_unmarked() {
  if (is_resident() && binding_->written()) {
    binding_->array.written_on(*context_, marked_ ? bytes_ - lacking_ : bytes_,
                               binding_->is_image());
  }
}

bool Placement::roll_back() {
  unwrap();
  if (!is_in_place() || private_copy_ || !binding_->updated() || !std::exchange(started_, false)) {
    return true;
  }
  if (!snapshot_) return false;
  std::vector<memory::Copy> copies = copies_to_snapshot();
  for (memory::Copy& copy : copies) copy = copy.reversed();
  context_->host->team().copy(copies);
  return true;
}

}  // namespace tandem::runtime
