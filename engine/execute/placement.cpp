#include "execute/placement.hpp"

#include <algorithm>
#include <utility>

#include "memory/merge.hpp"

namespace tandem::execute {
namespace {

using memory::Bytes;
using memory::ByteSet;
using Role = Binding::Role;

/// Each range takes two launches to mark and check.
constexpr std::size_t max_marked_ranges = 16;

}  // namespace

Placement::Placement(Kind kind, memory::Link& link, const Binding& binding, ByteSet bytes)
    : kind_(kind), link_(&link), binding_(&binding), bytes_(std::move(bytes)) {}

std::optional<Placement> Placement::in_place(memory::Link& link, const Binding& binding,
                                             const ByteSet& bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(binding.host);
  if ((address + binding.uses.front().base) % binding.alignment != 0) return std::nullopt;

  // The buffer is widened to the device's alignment, but never past the caller's range.
  const std::uint64_t step = link.context.in_place_alignment;
  const std::uint64_t lead = (address + bytes.hull().begin) % step;
  const std::uint64_t size = memory::round_up(lead + bytes.hull().size(), step);
  const std::uint64_t owned =
      binding.array ? memory::round_up(binding.bytes, memory::page_bytes) : binding.bytes;
  if (lead > bytes.hull().begin || bytes.hull().begin - lead + size > owned) return std::nullopt;

  Placement placement(Kind::in_place, link, binding, bytes);
  placement.origin_ = static_cast<std::int64_t>(bytes.hull().begin - lead);
  const cl_mem_flags access = binding.written() ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
  placement.wrapper_ = cl::Buffer(link.context.handle, access | CL_MEM_USE_HOST_PTR, size,
                                  binding.host + placement.origin_);
  return placement;
}

Placement Placement::in_private_place(memory::Link& link, const Binding& binding) {
  Placement placement(Kind::in_place, link, binding, ByteSet(binding.whole()));
  placement.make_private();  // Whole pages, which suit any device.
  placement.wrapper_ =
      cl::Buffer(link.context.handle, cl_mem_flags{CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR},
                 memory::round_up(binding.bytes, link.context.in_place_alignment),
                 placement.private_copy_.get());
  return placement;
}

Placement Placement::staged(memory::Link& link, const Binding& binding, ByteSet bytes) {
  Placement placement(Kind::staged, link, binding, std::move(bytes));
  placement.lacking_ = placement.bytes_;
  // The origin keeps the first argument aligned as it would be in a buffer of its own.
  constexpr std::int64_t alignment = 128;
  const Bytes hull = placement.bytes_.hull();
  const auto begin = static_cast<std::int64_t>(hull.begin);
  const auto past_base = begin - binding.uses.front().zero();
  placement.origin_ = begin - (past_base % alignment + alignment) % alignment;
  placement.allocation_ = link.memory.allocate(hull.end - placement.origin_);
  return placement;
}

Placement Placement::resident(memory::Link& link, const Binding& binding, ByteSet bytes,
                              const memory::Window& window) {
  Placement placement(Kind::resident, link, binding, std::move(bytes));
  placement.lacking_ = binding.array->lacking(link, placement.bytes_);
  placement.origin_ = static_cast<std::int64_t>(window.extent.begin);
  placement.allocation_ = window.allocation;
  return placement;
}

void Placement::add_image(const Parameter& parameter) {
  image_ = std::make_unique<DeviceImage>(*link_, parameter, binding_->memory());
}

void Placement::make_private() { private_copy_ = link_->host->scratch(binding_->bytes); }

void Placement::try_marker(std::uint64_t min_bytes) {
  const std::span<const Bytes> ranges = lacking_.ranges();
  marked_ = !ranges.empty() && ranges.size() <= max_marked_ranges &&
            lacking_.total() >= min_bytes &&
            std::all_of(ranges.begin(), ranges.end(),
                        [](Bytes range) { return (range.begin | range.end) % 4 == 0; }) &&
            link_->marker.prepare();
}

std::vector<Bytes> Placement::marked_ranges() const {
  if (!marked_) return {};
  std::vector<Bytes> ranges(lacking_.ranges().begin(), lacking_.ranges().end());
  for (Bytes& range : ranges) range = {range.begin - origin_, range.end - origin_};
  return ranges;
}

void Placement::prepare(std::vector<memory::Transfer>& uploads, memory::Traffic& traffic) {
  const Binding& binding = *binding_;
  memory::ArrayState* const array = binding.array;
  if (filled_) {
    if (array && !is_resident()) array->discard(bytes_);
    return;
  }
  std::byte* source = binding.host;
  // Floats are often compared as integers, by which infinity is no identity. Starting from the
  // caller's value does no harm to a minimum or a maximum.
  const bool keeps_start = binding.role == Role::reduced && is_floating(binding.scalar) &&
                           binding.memory().reach.reduction != Reduction::sum;
  if (private_copy_ && binding.combined() && !keeps_start) {
    if (binding.role == Role::appended) return;
    source = private_copy_.get();
    memory::fill_identity({source, binding.bytes}, binding.scalar,
                          binding.memory().reach.reduction);
  } else if (array && binding.written() && !is_resident() && !private_copy_) {
    array->reclaim(bytes_, /*replaced=*/marked_, &traffic);
  } else if (array && !marked_ && (is_in_place() || !lacking_.empty())) {
    array->fetch(is_in_place() ? bytes_ : lacking_, &traffic);
  }

  if (is_in_place() && private_copy_)
    link_->host->team().copy({private_copy_.get(), binding.host, binding.bytes});
  if (keeps_old_values_) {
    snapshot_ = link_->host->scratch(bytes_.total());
    link_->host->team().copy(copies_to_snapshot());
  }
  if (marked_ || lacking_.empty()) return;
  uploads.push_back({.buffer = &buffer(),
                     .origin = origin_,
                     .host = source,
                     .bytes = lacking_,
                     .direct = source == binding.host ? binding.pinned_for(*link_) : nullptr,
                     .resident = is_resident()});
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
  return is_resident() && binding_->array->unsettle(*link_, bytes_) && !binding_->markable &&
         !filled_;
}

void Placement::synchronise() const {
  // A CPU's caches are the host's own.
  if (!is_in_place() || !binding_->written() || link_->device.info.kind == DeviceKind::cpu) return;
  // Mapping a buffer that is the host's memory copies nothing, so gaps in it are safe.
  const memory::Queue& queue = link_->kernels;
  void* const mapped =
      queue.map(wrapper_, CL_MAP_READ, bytes_.hull().begin - origin_, bytes_.hull().size());
  memory::require_success(queue.outlast(queue.unmap(wrapper_, mapped)));
}

void Placement::add_downloads(std::vector<memory::Transfer>& downloads) const {
  if (kind_ != Kind::staged || !binding_->written()) return;
  // Going direct risks rubbish after a failure, which matters unless every byte will be rewritten.
  const bool direct = marked_ || filled_;
  downloads.push_back({.buffer = &buffer(),
                       .origin = origin_,
                       .host = private_copy_ ? private_copy_.get() : binding_->host,
                       .bytes = bytes_,
                       .direct = direct ? binding_->pinned_for(*link_) : nullptr});
}

void Placement::commit() {
  started_ = false;
  memory::ArrayState* const array = binding_->array;
  if (!array || private_copy_) return;
  if (binding_->written()) {
    is_resident() ? array->written_on(*link_, bytes_) : array->written_on_host(bytes_);
  } else if (is_resident() && !lacking_.empty()) {
    array->uploaded(*link_, lacking_);
  }
}

void Placement::commit_unmarked() {
  if (is_resident() && binding_->written()) {
    binding_->array->written_on(*link_, marked_ ? bytes_ - lacking_ : bytes_);
  }
}

bool Placement::roll_back() {
  if (!is_in_place() || private_copy_ || !binding_->updated() || !std::exchange(started_, false)) {
    return true;
  }
  if (!snapshot_) return false;
  std::vector<memory::Copy> copies = copies_to_snapshot();
  for (memory::Copy& copy : copies) copy = {const_cast<std::byte*>(copy.from), copy.to, copy.bytes};
  link_->host->team().copy(copies);
  return true;
}

}  // namespace tandem::execute
