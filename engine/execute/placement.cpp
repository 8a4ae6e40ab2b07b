#include "execute/placement.hpp"

#include <algorithm>
#include <utility>

#include "memory/merge.hpp"

namespace tandem::runtime {
namespace {

using memory::Bytes;
using memory::ByteSet;
using Role = Binding::Role;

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
                              BufferExtent extent) {
  Placement placement(Kind::in_place, context, binding, std::move(bytes));
  placement.origin_ = extent.origin;
  placement.wrapper_bytes_ = extent.bytes;
  return placement;
}

Placement Placement::staged(memory::DeviceContext& context, const Binding& binding, ByteSet bytes) {
  Placement placement(Kind::staged, context, binding, std::move(bytes));
  placement.allocate_copy();
  return placement;
}

void Placement::allocate_copy() {
  kind_ = Kind::staged;
  lacking_ = bytes_;
  const BufferExtent extent = extent_of_copy(*binding_, bytes_.hull());
  origin_ = extent.origin;
  allocation_ = context_->memory.allocate(extent.bytes);
}

Placement Placement::resident(memory::DeviceContext& context, const Binding& binding, ByteSet bytes,
                              const memory::Window& window) {
  Placement placement(Kind::resident, context, binding, std::move(bytes));
  placement.lacking_ = binding.array.lacking(context, placement.bytes_, binding.is_image());
  placement.origin_ = window.origin;
  placement.allocation_ = window.allocation;
  return placement;
}

void Placement::unpack_image(memory::TransferBatch& batch) {
  if (!binding_->is_image()) return;
  const memory::ImageLayout layout =
      image_layout(binding_->memory(), binding_->role == Role::input);
  if (is_resident()) {
    auto use = binding_->array.use_as_image(*context_, bytes_.hull(), layout, !lacking_.empty());
    image_ = std::move(use.image);
    for (cl::Event& command : use.commands) batch.track(std::move(command));
  } else {
    image_ = context_->images.take(layout);
    batch.track(image_->unpack(context_->kernels, buffer()));
  }
}

void Placement::pack_image(memory::TransferBatch& batch) const {
  if (image_ && binding_->written() && !is_resident())
    batch.track(image_->pack(context_->kernels, buffer()));
}

void Placement::make_private() { private_copy_ = context_->host->scratch(binding_->bytes); }

std::vector<Bytes> Placement::marked_ranges() const {
  if (!marked_) return {};
  std::vector<Bytes> ranges(lacking_.ranges().begin(), lacking_.ranges().end());
  for (Bytes& range : ranges) range = {range.begin - origin_, range.end - origin_};
  return ranges;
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
  // Only now, since a driver may copy the host's memory when the buffer is made.
  if (is_in_place()) wrap();
  if (filled_ || marked_ || lacking_.empty()) return;
  uploads.push_back({.buffer = &buffer(),
                     .origin = origin_,
                     .host = source,
                     .bytes = lacking_,
                     .direct = source == binding.host ? binding.pinned_for(*context_) : nullptr,
                     .resident = is_resident()});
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
  for (const Bytes range : bytes_.ranges()) {
    copies.push_back({to, binding_->host + range.begin, range.size()});
    to += range.size();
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
  downloads.push_back({.buffer = &buffer(),
                       .origin = origin_,
                       .host = private_copy_ ? private_copy_.get() : binding_->host,
                       .bytes = bytes_,
                       .direct = direct ? binding_->pinned_for(*context_) : nullptr});
}

void Placement::commit() {
  started_ = false;
  const memory::ArrayPart& array = binding_->array;
  if (!array || private_copy_) return;
  if (binding_->written()) {
    is_resident() ? array.written_on(*context_, bytes_, binding_->is_image())
                  : array.written_on_host(bytes_);
  } else if (is_resident() && !lacking_.empty()) {
    array.uploaded(*context_, lacking_);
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
  for (memory::Copy& copy : copies) copy = {const_cast<std::byte*>(copy.from), copy.to, copy.bytes};
  context_->host->team().copy(copies);
  return true;
}

}  // namespace tandem::runtime
