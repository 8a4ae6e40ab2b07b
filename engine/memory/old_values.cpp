#include "memory/old_values.hpp"

#include <mutex>
#include <utility>
#include <vector>

namespace tandem::memory {

OldValues::OldValues(DeviceContext& context, std::uint64_t bytes)
    : context_(&context),
      bytes_(bytes),
      blocks_(bytes / Marker::block_bytes),
      copy_(context.memory.allocate(bytes)),
      flags_(context.memory.allocate(blocks_ * sizeof(cl_uint))) {}

std::optional<OldValues> OldValues::try_allocate(DeviceContext& context, std::uint64_t bytes) {
  if (!context.memory.has_room_for(bytes) || !context.marker.prepare()) return std::nullopt;
  try {
    return OldValues(context, bytes);
  } catch (const cl::Error& error) {
    if (!is_out_of_memory(error)) throw;
    return std::nullopt;
  }
}

bool OldValues::keep(const cl::Buffer& buffer, TransferBatch& batch) const {
  try {
    batch.track(context_->kernels.enqueue([&](const cl::CommandQueue& queue, cl::Event* event) {
      queue.enqueueCopyBuffer(buffer, copy_->buffer, 0, 0, bytes_, nullptr, event);
    }));
    return true;
  } catch (const cl::Error& error) {
    if (!is_out_of_memory(error)) throw;
    return false;
  }
}

ByteSet OldValues::changes(const cl::Buffer& buffer, TransferBatch& batch) const {
  constexpr std::uint64_t block = Marker::block_bytes;
  {
    const std::lock_guard lock(context_->launching);
    Marker& marker = context_->marker;
    batch.track(marker.reset(context_->kernels, flags_->buffer, blocks_));
    batch.track(
        marker.compare(context_->kernels, buffer, copy_->buffer, blocks_ * block, flags_->buffer));
  }
  batch.await();
  std::vector<cl_uint> flags(blocks_);
  const Transfer transfer{.buffer = &flags_->buffer,
                          .host = reinterpret_cast<std::byte*>(flags.data()),
                          .bytes = ByteSet(Bytes{0, blocks_ * sizeof(cl_uint)})};
  batch.download({&transfer, 1}, /*all_or_nothing=*/false).reset();

  std::vector<Bytes> changed{{blocks_ * block, bytes_}};
  for (std::uint64_t i = 0; i < blocks_; ++i) {
    if (flags[i] != 0) changed.push_back({i * block, (i + 1) * block});
  }
  return ByteSet(std::move(changed));
}

}  // namespace tandem::memory
